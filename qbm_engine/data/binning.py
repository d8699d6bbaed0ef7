"""Cutting a column of numbers into evenly filled intervals."""

import numpy as np

from qbm_engine.core.protocol import Array


def even_edges(values: Array, counts: Array, bins: int) -> list[float]:
    """Edges for `bins` evenly filled bins, from a column's distinct values in rising order and their counts.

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


def medians(values: Array, counts: Array, edges: list[float]) -> list[float]:
    """The median of each bin, from distinct values in rising order. An empty bin gets a number inside it."""
    ends, found = np.searchsorted(values, edges, side="right"), []
    spares = [*edges, edges[-1] + max(1, abs(edges[-1]))]
    for inside, weights, spare in zip(np.split(values, ends), np.split(counts, ends), spares, strict=True):
        below = np.cumsum(weights)
        found.append(float(inside[np.searchsorted(below, below[-1] / 2, "right")]) if len(inside) else spare)
    return found


def tally(numbers: Array, weights: Array | None) -> tuple[Array, Array]:
    """A column's distinct numbers in rising order, and the weight of each. NaN and weight 0 are left out."""
    if weights is None:
        return np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    counted = ~np.isnan(numbers) & (weights > 0)
    values, positions = np.unique(numbers[counted], return_inverse=True)
    return values, np.bincount(positions, weights[counted])
