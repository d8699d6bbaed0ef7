"""From a model's bit strings to the rows of its table.

Each column is encoded by a fixed number of consecutive bits. A column of three values takes two bits and
leaves one code unused. Sampling rejects the strings that hold an unused code.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from qbm_client.connection import Json

if TYPE_CHECKING:
    from numpy.typing import NDArray


def row_probabilities(probabilities: "NDArray[Any]", columns: list[Json]) -> "NDArray[Any]":
    """The probability with which each bit string is sampled: 0 if it is not a row, and renormalized."""
    import numpy as np

    if not columns:
        return probabilities
    valid = np.ones(1, bool)
    for column in columns:
        used = np.zeros(2 ** _width(column), bool)
        used[[int(code, 2) for code in column["values"]]] = True
        valid = np.outer(valid, used).ravel()
    return np.asarray(probabilities * valid / probabilities[valid].sum())


def decode(bits: str, columns: list[Json]) -> Iterator[object]:
    """The values of the row that a bit string encodes."""
    for column in columns:
        yield column["values"][bits[: _width(column)]]
        bits = bits[_width(column) :]


def _width(column: Json) -> int:
    return len(next(iter(column["values"])))
