"""Stratified splits: holding out rows so that each class keeps its proportion."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.data.rows import Subset
from qbm_engine.data.spec import held_out, too_few_left

MOST_DRAWN = 10**9
"""NumPy can draw without replacement only from fewer observations than this."""


def split(
    strata: Array,
    weights: Array | None,
    categories: Sequence[Array],
    seed: int,
    test_fraction: float | None,
    validation_fraction: float | None,
) -> tuple[Subset, Subset | None, Subset | None]:
    """The training, test and validation subsets. `strata` are the classes; −1 or a weight of 0 drops a row.

    Integer weights count observations, so one row may be divided among the subsets. The test subset is
    the same with or without validation. Training keeps at least one observation of every class and,
    as far as the fractions allow, of every code in the columns `categories`.
    """
    rows = np.flatnonzero(strata >= 0 if weights is None else (strata >= 0) & (weights > 0))
    if not test_fraction and not validation_fraction:
        return Subset(rows, None if weights is None else weights[rows]), None, None
    random = np.random.default_rng([seed, 3])
    shuffled = random.permutation(rows)
    reserved = _last_of_each_code(shuffled, categories, len(strata))
    shuffled = shuffled[np.argsort(reserved[shuffled], kind="stable")]
    groups = [shuffled[strata[shuffled] == stratum] for stratum in np.unique(strata[rows])]
    counted = weights is not None and weights.dtype.kind == "i"
    left = np.zeros(len(strata), np.int64)
    left[rows] = weights[rows] if weights is not None and counted else 1
    total, held = int(left.sum()), []
    for name, fraction in ("test_fraction", test_fraction), ("validation_fraction", validation_fraction):
        sizes, wanted = np.array([left[group].sum() for group in groups]), held_out(total, fraction)
        if wanted > (sizes - 1).sum():
            raise too_few_left(total, name)
        taken = np.zeros_like(left)
        for group, share in zip(groups, _apportion(wanted, sizes), strict=True):
            if counted:
                taken[group] = _draw(left[group], reserved[group], share, random)
            else:
                taken[group[left[group] > 0][:share]] = 1
        left -= taken
        held.append(taken)

    def part(counts: Array) -> Subset:
        chosen = np.flatnonzero(counts)
        return Subset(chosen, None if weights is None else (counts if counted else weights)[chosen])

    test, validation = (part(counts) if counts.any() else None for counts in held)
    return part(left), test, validation


def _last_of_each_code(order: Array, categories: Sequence[Array], length: int) -> Array:
    """Mark, for each code of each column, the last row in this order that has it. −1 is a missing cell."""
    last = np.zeros(length, bool)
    for codes in categories:
        found, positions = np.unique(codes[order[::-1]], return_index=True)
        last[order[::-1][positions[found >= 0]]] = True
    return last


def _draw(counts: Array, reserved: Array, size: int, random: Generator) -> Array:
    """How many of each row's observations a random sample of this size takes.

    One observation of each reserved row is spared if the others suffice. Past NumPy's limit each is taken
    independently, so the sample has this size on average.
    """
    if (spared := (counts - reserved).clip(0)).sum() >= size:
        counts = spared
    if counts.sum() < MOST_DRAWN:
        return random.multivariate_hypergeometric(counts, size)
    return random.binomial(counts, size / counts.sum())


def _apportion(total: int, sizes: Array) -> Array:
    """Divide `total` among the groups by largest remainder, leaving each at least one row."""
    quotas = float(total) * sizes / sizes.sum()
    shares = np.minimum(quotas.astype(np.intp), sizes - 1)
    for _ in range(total - shares.sum()):
        shares[np.where(shares < sizes - 1, quotas - shares, -np.inf).argmax()] += 1
    return np.asarray(shares)
