"""Cutting a column of numbers into evenly filled intervals."""

import numpy as np

from qbm_engine.core.protocol import Array


def even_edges(values: Array, counts: Array, bins: int) -> list[float]:
    """The edges of so many bins, from a column's distinct values in rising order and their counts.

    Each edge is the highest value of its bin. No bin is empty while there are values to fill it: a column
    that is mostly at its maximum is cut below that.
    """
    below = np.cumsum(counts)
    edges: list[float] = []
    start = 0
    for left in range(bins, 1, -1):
        if start >= len(values) - 1 and edges:
            edges.append(float(np.nextafter(max(edges[-1], values[-1]), np.inf)))
            continue
        taken = below[start - 1] if start else 0
        candidates = below[start : max(start + 1, len(values) - left + 1)]
        start += int(np.abs(candidates - taken - (below[-1] - taken) / left).argmin()) + 1
        edges.append(float(values[start - 1]))
    return edges


def plain(number: float) -> int | float:
    """A number as a table shows it: 3, not 3.0."""
    return int(number) if float(number).is_integer() and abs(number) < 2**53 else float(number)
