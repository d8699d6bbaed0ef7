"""Converting between a table's own names and values and a model's bits or features."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any, Self

import numpy as np
from pydantic import Field

from qbm_engine.core.errors import Fault, SpecError, pointer, shown
from qbm_engine.core.paulis import bit_rows
from qbm_engine.core.protocol import Array, Json
from qbm_engine.data.binning import even_edges, medians, tally
from qbm_engine.data.column_codes import (
    MISSING,
    as_number,
    as_value,
    cell_codes,
    codes_of_bits,
    has_unused_codes,
    valid_bits,
    value_labels,
)
from qbm_engine.data.data import Patterns, ValidCodes
from qbm_engine.data.distinct import distinct_bits
from qbm_engine.data.encodings import Bins, Listed, OneHot
from qbm_engine.data.layouts import Layout, Variable
from qbm_engine.data.rows import Bits, Subset
from qbm_engine.data.table_spec import ColumnNames
from qbm_engine.data.values import Value, plain


class Codec(Layout):
    """A layout together with the bins and scales fitted to the training data. It is stored with the model."""

    typical: dict[str, list[int | float]] = Field({})
    """For each binned variable, the median training value of each bin, which is what the bin decodes to."""
    centers: list[float] = Field([])
    scales: list[float] = Field([])
    seed: int | None = None
    """The seed of random training data, so that more can be drawn from the same distribution."""

    @classmethod
    def of_model(cls, document: Json) -> Self:
        """A stored model's codec. A model of a quantum state has none, and gets that of bit strings."""
        saved = document["codec"]
        return cls.model_validate(saved) if saved else cls.of_strings(document["usage"]["units"])

    def binned(self, columns: Sequence[Array], training: Subset) -> Self:
        """Fit each bin's median, and the edges that the spec did not give, to the columns' training rows."""
        variables, typical = [], {}
        for variable, column in zip(self.variables, columns, strict=True):
            if isinstance(bins := variable.encoding, Bins):
                if variable.reading == 1:
                    values, counts = tally(column, None)  # release 0.1.0 fitted its tables' bins to all rows
                else:
                    values, counts = tally(column[training.rows], training.weights)
                if not len(values):
                    values, counts = np.zeros(1), np.ones(1)
                edges = bins.edges or list(even_edges(values, counts, bins.levels))
                bins = Bins(count=bins.levels, edges=edges)
                typical[variable.name] = list(map(plain, medians(values, counts, bins.cuts)))
                variable = variable.model_copy(update={"encoding": bins})
            variables.append(variable)
        return self.model_copy(update={"variables": variables, "typical": typical})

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
    def valid_codes(self) -> list[ValidCodes]:
        """The valid codes of the columns that leave some codes unused."""
        return [ValidCodes(units, valid_bits(it)) for it, units in self._spans() if has_unused_codes(it)]

    @property
    def columns(self) -> list[ValidCodes]:
        """Every column's units and the codes of its values. For a classifier, the target is the only one."""
        if self.target:
            return [ValidCodes(slice(0, self.units), bit_rows(np.arange(len(self.classes)), self.units))]
        return [ValidCodes(units, valid_bits(variable)) for variable, units in self._spans()]

    def values_by_bits(self) -> list[tuple[str, dict[str, str]]]:
        """For each column that is encoded as units, the value that each code stands for: {"00": "red", …}."""
        columns = []
        for variable, _ in self._spans():
            strings = ("".join(map(str, bits)) for bits in valid_bits(variable))
            columns.append((variable.name, dict(zip(strings, value_labels(variable), strict=True))))
        return columns

    def encode(self, columns: Sequence[Array]) -> Bits:
        """Encode the columns that `read_column` returned as rows of bits."""
        bits = np.empty((self.units, len(columns[0])), np.uint8)
        observed = np.empty(bits.shape, bool)
        for (variable, units), column in zip(self._spans(), columns, strict=True):
            codes = cell_codes(variable, column)
            observed[units] = codes != MISSING
            bits[units] = valid_bits(variable).T.take(codes, axis=1) & observed[units]
        seen = None if observed.all() else np.ascontiguousarray(observed.T)
        return Bits(np.ascontiguousarray(bits.T), seen, valid_codes=self.valid_codes)

    def checked_strings(self, rows: Bits, where: str) -> Bits:
        """Check that in each bit string, every column's bits are a valid code or are all missing."""
        observed = np.ones(rows.bits.shape, bool) if rows.observed is None else rows.observed
        for variable, units in self._spans():
            if has_unused_codes(variable):
                spelled = observed[:, units].all(axis=1) & (
                    codes_of_bits(variable, rows.bits[:, units]) != MISSING
                )
                if len(wrong := np.flatnonzero(~spelled & observed[:, units].any(axis=1))):
                    message = (
                        f"In row {wrong[0]}, the bits of the model's column {shown(variable.name)} are not "
                        "the code of any of its values. Give the rows as a table, in its own values."
                    )
                    raise SpecError(Fault(where, message))
        return replace(rows, valid_codes=self.valid_codes)

    def decode(self, bits: Array, numbers: Mapping[str, Array] | None = None) -> list[Any]:
        """Decode rows of bits: as strings if the model was trained on strings, or else as {column: value}.

        A bin decodes to its median, unless `numbers` has that row's original number.
        """
        if self.origin == "strings":
            lines = np.pad(bits + ord("0"), [(0, 0), (0, 1)], constant_values=ord("\n"))
            return lines.tobytes().decode().splitlines()
        first, group_of = distinct_bits(bits)
        columns = {}
        for variable, units in self._spans():
            if isinstance(variable.encoding, Listed):
                values = np.array(variable.encoding.values, object)
            else:
                values = np.array([as_value(variable, it) for it in self.typical[variable.name]], object)
            columns[variable.name] = values[codes_of_bits(variable, bits[first, units])].tolist()
        built = map(dict, map(zip, repeat(list(columns)), zip(*columns.values(), strict=True)))
        rows = np.fromiter(built, object, len(first))[group_of]
        repeated = first[group_of] != np.arange(len(group_of))
        rows[repeated] = np.fromiter(map(dict.copy, rows[repeated]), object)  # far quicker than building it
        for variable in self.variables:
            if numbers and variable.name in numbers:
                for row, number in zip(rows, numbers[variable.name].tolist(), strict=True):
                    if not math.isnan(number):
                        row[variable.name] = as_value(variable, number)
        return list(rows)

    def condition(self, given: Mapping[str, Value | None]) -> Patterns:
        """Encode the given values as one row. Other columns, and any given as None, are missing."""
        bits, observed = np.zeros(self.units, np.uint8), np.zeros(self.units, bool)
        spans = list(self._spans())
        names = ColumnNames([variable.name for variable, _ in spans])
        for name, value in given.items():
            where = pointer("given", name)
            variable, units = spans[names.find(str(name), where, positions=False)]
            if value is None:
                continue
            if isinstance(variable.encoding, Bins):
                code = int(np.searchsorted(variable.encoding.cuts, as_number(variable, value, where)))
            else:
                code = variable.codes([value], where)[0]
            bits[units], observed[units] = valid_bits(variable)[code], True
        return Patterns(bits[None], observed[None], np.ones(1), self.valid_codes)

    def given_numbers(self, given: Mapping[str, Value | None]) -> dict[str, float]:
        """The given values of binned columns, as numbers. `condition` must already have accepted them."""
        names = ColumnNames([variable.name for variable in self.variables])
        found = [(self.variables[names.find(name, "", positions=False)], given[name]) for name in given]
        return {
            variable.name: as_number(variable, value, "")
            for variable, value in found
            if variable.name in self.typical and value is not None
        }

    def standardized(self, columns: Sequence[Array], training: Subset) -> Self:
        """Fit each feature's mean and spread to the training rows. Indicators are only centered."""
        centers, scales = [], []
        for feature, scaled in self._features([column[training.rows] for column in columns]):
            known = ~np.isnan(feature) & (training.weights is None or training.weights > 0)
            seen, weights = feature[known], None if training.weights is None else training.weights[known]
            centers.append(float(np.average(seen, weights=weights)) if len(seen) else 0.0)
            varies = scaled and len(seen) and np.ptp(seen)
            variance = np.average(np.square(seen - centers[-1]), weights=weights) if varies else 1.0
            scales.append(math.sqrt(variance) or 1.0)
        return self.model_copy(update={"centers": centers, "scales": scales})

    def features(self, columns: Sequence[Array]) -> Array:
        """Encode the columns as rows of standardized features. A missing cell gets its feature's mean."""
        features = np.empty((len(self.centers), len(columns[0])))
        for row, (feature, _) in enumerate(self._features(columns)):
            features[row] = np.where(np.isnan(feature), 0, (feature - self.centers[row]) / self.scales[row])
        return features.T

    def unscaled(self, features: Array) -> Array:
        """Undo the standardization, which gives the features in the table's own units."""
        return np.asarray(features * np.array(self.scales) + self.centers)

    def _features(self, columns: Sequence[Array]) -> Iterator[tuple[Array, bool]]:
        """Each raw feature, NaN where it is missing, and whether it is scaled as well as centered."""
        for variable, column in zip(self.variables, columns, strict=True):
            if isinstance(variable.encoding, Listed | Bins):
                column = cell_codes(variable, column)
                missing, levels = column == MISSING, variable.encoding.levels
                for level in range(levels == 2, levels):
                    yield np.where(missing, np.nan, column == level), levels == 2
            else:
                missing = np.isnan(column)
                yield column, True
            if variable.gaps:
                yield missing.astype(float), False

    def _spans(self) -> Iterator[tuple[Variable, slice]]:
        """Each variable that is encoded as units, with the slice of the units that it occupies."""
        start = 0
        for variable in [self.target] if self.target else self.variables:
            yield variable, slice(start, start := start + variable.encoding.units)
