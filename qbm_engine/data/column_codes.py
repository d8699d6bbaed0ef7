"""Converting one column between its cells, the codes of its values, and the bits of those codes."""

import math
from itertools import pairwise

import numpy as np

from qbm_engine.core.errors import Fault, SpecError, shown
from qbm_engine.core.paulis import basis_indices, bit_rows
from qbm_engine.core.protocol import Array
from qbm_engine.data.encodings import Bins, Listed, OneHot
from qbm_engine.data.layouts import Variable
from qbm_engine.data.table_spec import Column
from qbm_engine.data.values import BLANK, Value, date_of, days_of, key, plain

MISSING = -1


def read_column(variable: Variable, column: Column, cells: Array, empty: Array | None, pointer: str) -> Array:
    """Read a stored column as numbers or, if the encoding lists values, as their codes with −1 for missing.

    `empty` tells which NaN cells are empty ones, where the column also has marks for missing cells.
    """
    numbers, values = cells.astype(float), column.spellings or column.values or []
    if not isinstance(variable.encoding, Listed):
        if column.kind != "text":
            return numbers
        return np.array([*map(key, values), np.nan])[np.searchsorted(np.arange(len(values)), numbers)]
    if column.kind == "text":
        known = np.arange(len(values), dtype=float)
    elif column.kind == "number" and column.values is not None:
        known = np.array(column.values)
    else:
        known = np.unique(numbers[~np.isnan(numbers)])
        values = values or [plain(number) for number in known[:1000]]  # more than any encoding lists
    # NaN sorts past every value, to the last entry
    codes = np.array([*variable.codes(values, pointer), MISSING], np.int16)[np.searchsorted(known, numbers)]
    if column.blanks:
        codes[np.isnan(numbers) if empty is None else empty] = blank_value(variable)
    return codes


def blank_value(variable: Variable) -> float:
    """What `read_column` gives for an empty cell."""
    if not isinstance(variable.encoding, Listed):
        return math.nan
    return variable.encoding.values.index(BLANK) if BLANK in variable.encoding.values else MISSING


def cell_codes(variable: Variable, column: Array) -> Array:
    """The code of each cell's value or bin, for a column that `read_column` returned."""
    if not isinstance(variable.encoding, Bins):
        return column
    bins = np.searchsorted(variable.encoding.cuts, column).astype(np.int16)
    bins[np.isnan(column)] = MISSING
    return bins


def as_number(variable: Variable, value: Value, pointer: str) -> float:
    number = days_of(str(value)) if variable.dates else key(value)
    if not isinstance(number, float):
        wanted = "a date such as 2024-02-29" if variable.dates else "a number"
        message = f"Expected {wanted} for column {shown(variable.name)}, got {shown(value)}."
        raise SpecError(Fault(pointer, message))
    return number


def as_value(variable: Variable, number: float) -> Value:
    return date_of(number) if variable.dates else plain(number)


def value_labels(variable: Variable) -> list[str]:
    """Each value or bin as text."""
    if isinstance(variable.encoding, Listed):
        return list(map(str, variable.encoding.values))
    assert isinstance(variable.encoding, Bins)
    edges = [as_value(variable, cut) if variable.dates else f"{cut:.8g}" for cut in variable.encoding.cuts]
    return [f"≤ {edges[0]}", *(f"{low} to {high}" for low, high in pairwise(edges)), f"> {edges[-1]}"]


def has_unused_codes(variable: Variable) -> bool:
    encoding = variable.encoding
    return isinstance(encoding, Listed | Bins) and encoding.levels < 1 << encoding.units


def valid_bits(variable: Variable) -> Array:
    """A matrix with a row of bits for each of the variable's values or bins."""
    encoding = variable.encoding
    assert isinstance(encoding, Listed | Bins)
    if isinstance(encoding, OneHot):
        return np.eye(encoding.levels, dtype=np.uint8)
    return bit_rows(np.arange(encoding.levels), encoding.units)


def codes_of_bits(variable: Variable, bits: Array) -> Array:
    """The position of each row's value or bin, or −1 if its bits are an unused code."""
    if isinstance(variable.encoding, OneHot):
        return np.where(bits.sum(axis=1) == 1, bits.argmax(axis=1), MISSING)
    codes = basis_indices(bits)
    return np.where(codes < len(valid_bits(variable)), codes, MISSING)
