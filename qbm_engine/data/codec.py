"""The way between a table's own names and values and a model's bits or features."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any, Self

import numpy as np
from pydantic import Field

from qbm_engine.core.errors import Fault, SpecError, shown
from qbm_engine.core.errors import pointer as step
from qbm_engine.core.paulis import basis_indices, bit_rows
from qbm_engine.core.protocol import Array, Json
from qbm_engine.data.binning import even_edges, plain
from qbm_engine.data.data import Patterns, Spelling
from qbm_engine.data.distinct import distinct_bits
from qbm_engine.data.encodings import Bins, Listed, Number, OneHot, Value, key
from qbm_engine.data.layouts import Layout, Variable
from qbm_engine.data.rows import Bits
from qbm_engine.data.table_spec import Column, Names

MISSING = -1


class Codec(Layout):
    """A layout with all that was learned from the training data. It is stored with a model, as JSON."""

    typical: dict[str, list[int | float]] = Field({})
    """For each binned variable, the number that stands for each bin: the median of those in it."""
    centers: list[float] = Field([])
    scales: list[float] = Field([])
    seed: int | None = None
    """What decided random training data, so that more can be drawn from the same distribution."""

    @classmethod
    def of_model(cls, document: Json) -> Self:
        """A stored model's. One that was trained on a quantum state speaks in bit strings."""
        saved = document["codec"]
        return cls.model_validate(saved) if saved else cls.of_strings(document["usage"]["units"])

    @classmethod
    def fitted(cls, layout: Layout, cells: Mapping[str, Array]) -> Self:
        """Settle the bins that a layout leaves open."""
        variables, typical = [], {}
        for variable in layout.variables:
            if isinstance(bins := variable.encoding, Bins):
                numbers = np.sort(cells[str(variable.position)].astype(float))
                numbers = numbers[~np.isnan(numbers)]
                edges = bins.edges or even_edges(*np.unique(numbers, return_counts=True), bins.levels)
                parts = np.split(numbers, np.searchsorted(numbers, edges, side="right"))
                inside = [*edges, edges[-1] + max(1, abs(edges[-1]))]
                typical[variable.name] = [
                    plain(part[len(part) // 2] if len(part) else spare)
                    for part, spare in zip(parts, inside, strict=True)
                ]
                variable = variable.model_copy(update={"encoding": Bins(count=bins.levels, edges=edges)})
            variables.append(variable)
        return cls(**{**dict(layout), "variables": variables}, typical=typical)

    @property
    def unit_names(self) -> list[str]:
        names = []
        for variable in [self.target] if self.target else self.variables:
            units = self.units if self.target else variable.encoding.units
            if isinstance(variable.encoding, OneHot) and not self.target:
                names += [f"{variable.name}={value}" for value in variable.encoding.values]
            else:
                names += [f"{variable.name}[{bit}]" for bit in range(units)] if units > 1 else [variable.name]
        return names

    @property
    def spellings(self) -> list[Spelling]:
        """Of the columns that leave codes unused."""
        return [Spelling(units, _spellings(it)) for it, units in self._spans() if _leaves_codes(it)]

    def encode(self, columns: Sequence[Array]) -> Bits:
        """Rows of bits from what `read` gave for each variable."""
        bits = np.empty((self.units, len(columns[0])), np.uint8)
        observed = np.empty(bits.shape, bool)
        for (variable, units), codes in zip(self._spans(), columns, strict=True):
            observed[units] = codes != MISSING
            bits[units] = _spellings(variable).T.take(codes, axis=1) & observed[units]
        seen = None if observed.all() else np.ascontiguousarray(observed.T)
        return Bits(np.ascontiguousarray(bits.T), seen, spellings=self.spellings)

    def adopt(self, rows: Bits, pointer: str) -> Bits:
        """Bit strings as rows of the table, if each of their columns is a value or is wholly missing."""
        observed = np.ones(rows.bits.shape, bool) if rows.observed is None else rows.observed
        for variable, units in self._spans():
            if _leaves_codes(variable):
                spelled = observed[:, units].all(axis=1) & (_codes(variable, rows.bits[:, units]) != MISSING)
                if len(wrong := np.flatnonzero(~spelled & observed[:, units].any(axis=1))):
                    message = f"Row {wrong[0]} spells no value of the model's column {shown(variable.name)}."
                    raise SpecError(Fault(pointer, f"{message} Give the rows as a table, in its own values."))
        return replace(rows, spellings=self.spellings)

    def decode(self, bits: Array, numbers: Mapping[str, Array] | None = None) -> list[Any]:
        """Bit strings for generated data; for a table, rows as {column: value}.

        A bin stands as its typical number, except where `numbers` has the row's own.
        """
        if self.origin == "strings":
            lines = np.pad(bits + ord("0"), [(0, 0), (0, 1)], constant_values=ord("\n"))
            return lines.tobytes().decode().splitlines()
        first, kinds = distinct_bits(bits)
        columns = {}
        for variable, units in self._spans():
            listed = variable.encoding.values if isinstance(variable.encoding, Listed) else None
            values = np.array(listed or self.typical[variable.name], object)
            columns[variable.name] = values[_codes(variable, bits[first, units])].tolist()
        built = map(dict, map(zip, repeat(list(columns)), zip(*columns.values(), strict=True)))
        rows, repeated = np.fromiter(built, object, len(first))[kinds], first[kinds] != np.arange(len(kinds))
        rows[repeated] = np.fromiter(map(dict.copy, rows[repeated]), object)  # far quicker than building it
        for name, own in (numbers or {}).items():
            for row, number in zip(rows, own.tolist(), strict=True):
                if not math.isnan(number):
                    row[name] = plain(number)
        return list(rows)

    def condition(self, given: Mapping[str, Value | None], pointer: str = "/given") -> Patterns:
        """One row that has these values, and gaps in the other columns. None fixes nothing."""
        bits, observed = np.zeros(self.units, np.uint8), np.zeros(self.units, bool)
        spans = list(self._spans())
        names = Names([variable.name for variable, _ in spans])
        for name, value in given.items():
            where = pointer + step(name)
            variable, units = spans[names.find(str(name), where, positions=False)]
            if value is None:
                continue
            if not isinstance(variable.encoding, Bins):
                code = variable.codes([value], where)[0]
            elif isinstance(number := key(value), float):
                code = int(np.searchsorted(variable.encoding.edges or [], number))
            else:
                message = f"Expected a number for column {shown(variable.name)}, got {shown(value)}."
                raise SpecError(Fault(where, message))
            bits[units], observed[units] = _spellings(variable)[code], True
        return Patterns(bits[None], observed[None], np.ones(1), self.spellings)

    def given_numbers(self, given: Mapping[str, Value | None]) -> dict[str, float]:
        """Those of the values that `condition` accepted which fall in a bin."""
        names = [variable.name for variable in self.variables]
        found = {names[Names(names).find(name, "", positions=False)]: value for name, value in given.items()}
        return {
            name: float(key(value))
            for name, value in found.items()
            if name in self.typical and value is not None
        }

    def standardized(self, columns: Sequence[Array], training: Array | slice) -> Self:
        """Learn each feature's mean from the training rows, and the spread of all but the indicators."""
        centers, scales = [], []
        for feature, scaled in self._features([column[training] for column in columns]):
            seen = feature[~np.isnan(feature)]
            centers.append(float(seen.mean()) if len(seen) else 0.0)
            scales.append(float(seen.std()) or 1.0 if scaled and len(seen) and np.ptp(seen) else 1.0)
        return self.model_copy(update={"centers": centers, "scales": scales})

    def features(self, columns: Sequence[Array]) -> Array:
        """Rows of features from what `read` gave for each variable; a missing one is at its mean."""
        features = np.empty((len(self.centers), len(columns[0])))
        for row, (feature, _) in enumerate(self._features(columns)):
            features[row] = np.where(np.isnan(feature), 0, (feature - self.centers[row]) / self.scales[row])
        return features.T

    def unscaled(self, features: Array) -> Array:
        """Features in the table's own units."""
        return np.asarray(features * np.array(self.scales) + self.centers)

    def _features(self, columns: Sequence[Array]) -> Iterator[tuple[Array, bool]]:
        """Each raw feature, NaN where it is missing, and whether it is scaled as well as centered."""
        for variable, column in zip(self.variables, columns, strict=True):
            if isinstance(variable.encoding, Listed | Bins):
                missing, levels = column == MISSING, variable.encoding.levels
                for level in range(levels == 2, levels):
                    yield np.where(missing, np.nan, column == level), levels == 2
            else:
                missing = np.isnan(column)
                yield column, True
            if variable.gaps:
                yield missing.astype(float), False

    def _spans(self) -> Iterator[tuple[Variable, slice]]:
        """The variables that are units, each with its own."""
        start = 0
        for variable in [self.target] if self.target else self.variables:
            yield variable, slice(start, start := start + variable.encoding.units)


def read(variable: Variable, column: Column, cells: Array, pointer: str) -> Array:
    """A stored column as the variable's codes, with −1 for a missing cell; or as its numbers."""
    numbers = cells.astype(float)
    if isinstance(variable.encoding, Number):
        return numbers
    if isinstance(variable.encoding, Bins):
        bins = np.searchsorted(variable.encoding.edges or [], numbers).astype(np.int16)
        return np.where(np.isnan(numbers), MISSING, bins)
    if column.kind == "text":
        values = column.values or []
        known = np.arange(len(values), dtype=float)
    else:
        known = np.unique(numbers[~np.isnan(numbers)]) if column.values is None else np.array(column.values)
        values = [plain(number) for number in known[:1000]]  # an encoding lists fewer, so no more are needed
    # NaN sorts past every value, to the last entry
    return np.array([*variable.codes(values, pointer), MISSING], np.int16)[np.searchsorted(known, numbers)]


def _leaves_codes(variable: Variable) -> bool:
    encoding = variable.encoding
    return isinstance(encoding, Listed | Bins) and encoding.levels < 1 << encoding.units


def _spellings(variable: Variable) -> Array:
    """The bits of each code."""
    encoding = variable.encoding
    assert isinstance(encoding, Listed | Bins)
    if isinstance(encoding, OneHot):
        return np.eye(encoding.levels, dtype=np.uint8)
    return bit_rows(np.arange(encoding.levels), encoding.units)


def _codes(variable: Variable, bits: Array) -> Array:
    """The code that each row spells, or −1."""
    if isinstance(variable.encoding, OneHot):
        return np.where(bits.sum(axis=1) == 1, bits.argmax(axis=1), MISSING)
    codes = basis_indices(bits)
    return np.where(codes < len(_spellings(variable)), codes, MISSING)
