"""Dividing training rows at random, to validate a choice without touching the test rows."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Examples, Patterns

AnyRows = TypeVar("AnyRows", bound=Patterns | Examples)


def fold_counts(data: Patterns | Examples, folds: int, random: Generator) -> Array:
    """How many of each distinct row's observations fall into each fold, as a matrix of folds by rows.

    Repeats of a row are dealt out one by one. A row with a fractional weight stays whole.
    """
    counts = data.weights * data.count
    turns = (random.permutation(len(counts)) - np.arange(folds)[:, None]) % folds
    whole = counts.round()
    if np.abs(counts - whole).max() > 1e-6 * max(1, whole.max()):
        return np.asarray(counts * (turns == 0))
    dealt = random.multinomial((whole - 1).clip(0).astype(np.int64), np.full(folds, 1 / folds)).T
    return np.asarray(dealt + (turns == 0) * (whole > 0), float)


def reweighted(data: AnyRows, counts: Array) -> AnyRows:
    """The rows that have a count above 0, weighted by those counts."""
    kept = counts > 0
    arrays = ("bits", "observed") if isinstance(data, Patterns) else ("features", "labels")
    rows = {name: getattr(data, name)[kept] for name in arrays}
    return replace(data, **rows, weights=counts[kept] / counts.sum(), count=float(counts.sum()))


def sampling_error(values: Array, data: Patterns | Examples) -> float:
    """The standard error of the weighted mean of one value for each row. It is 0 for a distribution."""
    variance = data.weights @ np.square(values - data.weights @ values)
    return float(np.sqrt(variance / (data.count - 1))) if data.count > 1 else 0.0
