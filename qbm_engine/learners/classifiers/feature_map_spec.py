"""How a classifier turns features into a quantum state, and how it scales them first."""

from abc import abstractmethod
from math import comb
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field

from qbm_engine.core.errors import shown
from qbm_engine.core.spec import Choice, Spec, invalid


class Repeated(Spec):
    repetitions: Annotated[int, Field(ge=1, le=20)] = 2
    """How often the Hadamards and rotations are applied."""

    @property
    @abstractmethod
    def strings(self) -> list[str]:
        """Each acts on every set of as many features."""

    def gates(self, qubits: int) -> int:
        return self.repetitions * (2 * qubits + sum(comb(qubits, len(string)) for string in self.strings))


class Zz(Repeated):
    """Havlíček et al.'s map: Z on every qubit, and ZZ on every pair."""

    type: Literal["zz"] = "zz"

    @property
    def strings(self) -> list[str]:
        return ["Z", "ZZ"]


class Z(Repeated):
    """Z on every qubit, with no entanglement."""

    type: Literal["z"] = "z"

    @property
    def strings(self) -> list[str]:
        return ["Z"]


def _pauli_string(string: str) -> str:
    if string.strip("IXYZ") or not string.strip("I") or len(string) > 8:
        raise invalid(f"Expected up to 8 of the letters I, X, Y and Z, not all I, got {shown(string)}.")
    return string


class Pauli(Repeated):
    """Any Pauli strings, as in Qiskit's `pauli_feature_map`. A bare list is short for this."""

    type: Literal["pauli"] = "pauli"
    paulis: Annotated[list[Annotated[str, AfterValidator(_pauli_string)]], Field(min_length=1, max_length=50)]
    """Such as ["Z", "YY"]. A string of k letters acts on every set of k features."""

    @property
    def strings(self) -> list[str]:
        return self.paulis


def _expand(given: Any) -> Any:
    return {"type": "pauli", "paulis": given} if isinstance(given, list) else given


FeatureMap: TypeAlias = Annotated[Zz | Z | Pauli, Choice(), BeforeValidator(_expand)]


class AutoScaling(Spec):
    """Whichever of `none` and several `standard` scalings cross-validates best on the training rows."""

    type: Literal["auto"] = "auto"


class NoScaling(Spec):
    """The features as they are."""

    type: Literal["none"] = "none"


class StandardScaling(Spec):
    """center + factor · (a standardized feature)."""

    type: Literal["standard"] = "standard"
    factor: Annotated[float, Field(gt=0, le=1e6)] = 1.0
    """The spread that the features get."""
    center: Annotated[float, Field(ge=-1e6, le=1e6)] = 0.0
    """The mean that they get."""


Scaling: TypeAlias = Annotated[AutoScaling | NoScaling | StandardScaling, Choice()]
