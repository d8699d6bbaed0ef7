"""Boltzmann machines: which Pauli terms a Hamiltonian has. Units are numbered from 0, visible ones first."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, Field

from qbm_engine.core.errors import Fault, SpecError, pointer, shown
from qbm_engine.core.limits import too_large
from qbm_engine.core.pauli_fields import Labels, PauliSum, check_width
from qbm_engine.core.paulis import LETTERS, Terms, X, dense, is_identity
from qbm_engine.core.protocol import Array
from qbm_engine.core.spec import AssetReference, Id, Spec, invalid
from qbm_engine.data.shapes import WIDEST_MODEL, Shape
from qbm_engine.models.fields import Connectivity, Tied
from qbm_engine.models.ties import Ties
from qbm_engine.objectives.spec import ObjectiveSpec

MAX_MODEL_TERMS = 2_000_000


class Family(Spec):
    parameters: ClassVar[str] = "qbm_engine.models.parameters:Parameters"
    """The class that maps an optimizer's vector to a machine, as "module:name"."""
    every_string: ClassVar[bool] = False
    """Whether the Hamiltonian has every Pauli string, so that `auto` takes the exact state."""
    state_l2: ClassVar[float | None] = None
    """What an open `l2` is for quantum data, if that is not left to the objective."""

    hidden: Annotated[int, Field(ge=0)] = 0
    """The number of hidden units."""
    connectivity: Connectivity = "full"
    """Which pairs of units are joined by an edge. `full` joins all pairs, and `semi_restricted` all except
    pairs of hidden units. `restricted` joins only visible units to hidden ones, and `chain` joins each unit
    to the next. You can also list the pairs, such as [[0, 1], [1, 2]]."""
    initial: PauliSum | None = None
    """Coefficients to start from, by label. The other terms get their usual starting values."""
    initial_model_id: Id | None = None
    """A stored model to start from. Coefficients in `initial` override that model's."""
    frozen: Labels | None = None
    """The labels of terms that are not trained. Each keeps the coefficient that `initial` or the initial
    model gives it. Without one, that is −0.5 for a single X, and 0 for any other term."""
    tied: Tied = False
    """Makes terms share one coefficient. With true, terms are tied if they differ only by a shift along the
    units, such as all ZZ at one distance. You can also give lists of labels. Frozen terms are never tied."""

    def references(self, pointer: str = "") -> Iterator[AssetReference]:
        if self.initial_model_id:
            yield AssetReference("model", self.initial_model_id, f"{pointer}/initial_model_id")

    def build(self, visible: int) -> Terms:
        """The terms over that many visible units, checked against `initial` and `frozen`."""
        for count, kind, where in (visible, "visible", "/dataset"), (self.hidden, "hidden", "/model/hidden"):
            if count > WIDEST_MODEL:
                figure = f"{count:,}" if count < 10**18 else "over 10^18"
                raise too_large(f"Expected at most {WIDEST_MODEL:,} {kind} units, got {figure}.", where)
        terms = self._terms(visible, self._joined(visible))
        for name in "initial", "frozen":
            labels = list(getattr(self, name) or ())
            if labels:
                _check_width(labels, visible, self.hidden, f"/model/{name}")
                for position in np.flatnonzero(terms.find(Terms.from_labels(labels, terms.units)) < 0)[:1]:
                    where = pointer("model", name, labels[position] if name == "initial" else position)
                    message = (
                        f"The model has no term {shown(labels[position])}. Remove it, or change the model."
                    )
                    raise SpecError(Fault(where, message))
        if isinstance(self.tied, list):
            self.ties(terms, visible)
        return terms

    def frozen_positions(self, terms: Terms) -> Array:
        return (
            terms.find(Terms.from_labels(self.frozen, terms.units)) if self.frozen else np.empty(0, np.intp)
        )

    def ties(self, terms: Terms, visible: int) -> Ties | None:
        if not isinstance(self.tied, list):
            return Ties.along_chain(terms, visible) if self.tied else None
        for number, labels in enumerate(self.tied):
            _check_width(labels, visible, self.hidden, f"/model/tied/{number}")
        return Ties.listed(terms, self.tied, self.frozen_positions(terms)) if self.tied else None

    @property
    def _classical_ties(self) -> bool | list[list[str]]:
        if not isinstance(self.tied, list):
            return self.tied
        groups = ([label for label in labels if not {"X", "Y"} & set(label)] for labels in self.tied)
        return [labels for labels in groups if labels]

    def check(self, shape: Shape, objective: ObjectiveSpec) -> None:
        """Refuse data or an objective that this kind of model cannot be trained on."""

    def optimizer_for(self, shape: Shape) -> str | None:
        """The type of optimizer that takes the place of `lbfgs` by default, if any."""
        return None

    @property
    def state_baseline(self) -> "Family | None":
        """The model that this one is compared with on quantum data, if any."""
        return None

    def classical(self, visible: int) -> "Family":
        """The classical twin: the model without its terms that flip units, and with nothing frozen."""
        return Ising(hidden=self.hidden, connectivity=self.connectivity, tied=self._classical_ties)

    @abstractmethod
    def _terms(self, visible: int, joined: Array) -> Terms: ...

    def _joined(self, visible: int) -> Array:
        """For each i < j, whether an edge joins them."""
        units = visible + self.hidden
        low, high = np.ogrid[:units, :units]
        match self.connectivity:
            case "full":
                return np.asarray(low < high)
            case "semi_restricted":
                return np.asarray((low < high) & (low < visible))
            case "restricted" if not self.hidden:
                message = "A restricted model has edges only to hidden units, and has none. Set hidden."
                raise SpecError(Fault("/model/hidden", message))
            case "restricted":
                return np.asarray((low < visible) & (high >= visible))
            case "chain":
                return np.asarray(low + 1 == high)
        joined = np.zeros((units, units), bool)
        for position, edge in enumerate(self.connectivity):
            if max(edge) >= units:
                message = f"Expected units from 0 to {units - 1}, got {shown(max(edge))}."
                raise SpecError(Fault(f"/model/connectivity/{position}", message))
            joined[min(edge), max(edge)] = True
        return joined


def _check_width(labels: Sequence[str], visible: int, hidden: int, where: str) -> None:
    meaning = f"for the data's {visible} visible units and the model's {hidden} hidden ones"
    check_width(labels, visible + hidden, where, meaning)


def _lattice(joined: Array, kinds: Sequence[str], classical: int = 0) -> Terms:
    """Each kind of term on every unit or edge, but only Z on the first `classical` units."""
    units, edges = np.repeat(np.arange(len(joined))[:, None], 2, axis=1), np.argwhere(joined)
    places = [edges if len(kind) == 2 else units for kind in kinds]
    if (count := sum(map(len, places))) > MAX_MODEL_TERMS:
        raise too_large(f"Expected at most {MAX_MODEL_TERMS:,} terms, got up to {count:,}.", "/model")
    codes = np.array([[LETTERS.index(letter) for letter in kind.ljust(2, "I")] for kind in kinds], np.uint8)
    sites, letters = np.concatenate(places).astype(np.int32), np.repeat(codes, [*map(len, places)], axis=0)
    return Terms(len(joined), sites, letters)[~((sites < classical) & (letters % 2 == 1)).any(axis=1)]


TWO_LOCAL = ["Z", "ZZ", "X", "Y", *map("".join, list(itertools.product("XYZ", repeat=2))[:-1])]


def _known_letters(given: list[str]) -> list[str]:
    for position, kind in enumerate(given):
        if kind.upper() not in TWO_LOCAL:
            raise invalid(f'Expected one or two of X, Y and Z, such as "ZZ", got {shown(kind)}.', position)
    return list(dict.fromkeys(kind.upper() for kind in given))


class TransverseIsing(Family):
    """Z on every unit, ZZ on every edge and X on every unit."""

    type: Literal["transverse_ising"] = "transverse_ising"

    def _terms(self, visible: int, joined: Array) -> Terms:
        return _lattice(joined, ["Z", "ZZ", "X"])


class Ising(Family):
    """Z on every unit and ZZ on every edge: the classical Boltzmann machine."""

    type: Literal["ising"] = "ising"

    def _terms(self, visible: int, joined: Array) -> Terms:
        return _lattice(joined, ["Z", "ZZ"])


class TwoLocal(Family):
    """Every Pauli term on one unit or on an edge, or those with chosen letters."""

    type: Literal["two_local"] = "two_local"
    letters: (
        Annotated[list[str], Field(min_length=1, max_length=100), AfterValidator(_known_letters)] | None
    ) = None
    """The kinds of term, such as ["ZZ", "X"]. A single letter acts on every unit. Two letters act on every
    edge, the first on the unit with the lower number. By default all twelve kinds."""

    def classical(self, visible: int) -> Family:
        if not self.letters:
            return super().classical(visible)
        letters = [kind for kind in self.letters if not kind.strip("Z")] or ["Z"]
        return TwoLocal(
            hidden=self.hidden, connectivity=self.connectivity, letters=letters, tied=self._classical_ties
        )

    def _terms(self, visible: int, joined: Array) -> Terms:
        if not len(terms := _lattice(joined, self.letters or TWO_LOCAL)):
            raise SpecError(
                Fault("/model/letters", "The model has no edges, and so no terms. Add a single letter.")
            )
        return terms


class SemiQuantum(Family):
    """Classical visible units and quantum hidden ones: `two_local` with only Z on the visible units."""

    type: Literal["semi_quantum"] = "semi_quantum"

    def _terms(self, visible: int, joined: Array) -> Terms:
        kinds = TWO_LOCAL if joined[visible:].any() else [k for k in TWO_LOCAL if len(k) == 1 or k[0] == "Z"]
        return _lattice(joined, kinds, classical=visible)


class Custom(Family):
    """Terms of your own. A term is kept only if `connectivity` joins all its units to each other."""

    type: Literal["custom"] = "custom"
    terms: Labels
    """Pauli labels over the visible units and then the hidden ones."""

    def classical(self, visible: int) -> Family:
        terms = self.build(visible)
        diagonal = terms[np.flatnonzero(~(terms.letters & X).any(axis=1))].labels
        return Custom(
            hidden=self.hidden,
            terms=diagonal or [f"Z{unit}" for unit in range(visible)],
            tied=self._classical_ties,
        )

    def _terms(self, visible: int, joined: Array) -> Terms:
        _check_width(self.terms, visible, self.hidden, "/model/terms")
        seen = {"I" * len(joined)}
        for position, label in enumerate(self.terms):
            if (padded := dense(label, len(joined))) in seen:
                why = "changes no state" if is_identity(label) else "is listed twice"
                raise SpecError(
                    Fault(f"/model/terms/{position}", f"The term {shown(label)} {why}. Remove it.")
                )
            seen.add(padded)
        terms = Terms.from_labels(self.terms, len(joined))
        if self.connectivity != "full":
            acting = (terms.grid() > 0).astype(np.float32)
            terms = terms[np.vecdot(acting @ np.triu(~joined, 1), acting) == 0]
        if not len(terms):
            raise SpecError(Fault("/model/connectivity", "No term lies on these edges. Add edges, or terms."))
        return terms
