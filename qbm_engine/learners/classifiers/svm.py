"""Support vector machines on a given kernel, and their cross-validation. scikit-learn solves them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax

from qbm_engine.backends.outcomes import semidefinite
from qbm_engine.core.protocol import Array

FOLDS = 5
PENALTIES = (0.3, 3.0, 30.0, 300.0, 3000.0)
TEMPERATURES = np.geomspace(0.01, 30, 40)
SOLVER_STEPS_PER_ROW = 1000
"""Limits the solver's iterations. Where classes overlap, a large C can keep it from ever converging."""
LEAST_IMPROVEMENT = 0.02
"""A larger C makes the solver slower, so it is chosen only if it lowers the loss by this fraction."""
FEWEST_DISTINCT_ROWS, SPARSENESS = 20, 4


@dataclass(frozen=True, eq=False)
class SupportVectors:
    """An SVM for each pair of classes, in libsvm's layout. The support vectors are ordered by class."""

    support: Array
    counts: Array
    coefficients: Array
    intercepts: Array

    @classmethod
    def fit(cls, rows: Array, labels: Array, penalty: float, gamma: float | None = None) -> Self:
        """`rows` is the kernel matrix or, if γ is given, the points to compute an RBF kernel from.

        This calls the private solver behind `SVC`. A job makes hundreds of small fits, and the input checks
        of `SVC.fit` would double its time.
        """
        from sklearn.svm import _libsvm

        _libsvm.set_verbosity_wrap(0)
        support, _, counts, coefficients, intercepts, *_ = _libsvm.fit(
            np.ascontiguousarray(rows),
            labels.astype(float),
            kernel="rbf" if gamma else "precomputed",
            gamma=gamma or 0.0,
            C=penalty,
            cache_size=200,
            max_iter=SOLVER_STEPS_PER_ROW * max(len(rows), 100),
        )
        return cls(support, counts, coefficients, intercepts)

    def margins(self, kernel: Array) -> Array:
        """Each class's decision value against its closest rival, from the kernel with the support vectors."""
        ends = np.cumsum(self.counts)
        parts = (slice(end - count, end) for end, count in zip(ends, self.counts, strict=True))
        sums = np.array([self.coefficients[:, part] @ kernel[:, part].T for part in parts])
        margins, pair = np.full((len(sums), len(kernel)), np.inf), 0
        for first in range(len(sums) - 1):
            later = slice(first + 1, None)
            decisions = sums[first, first:] + sums[later, first]
            decisions += self.intercepts[pair : (pair := pair + len(decisions)), None]
            margins[first] = np.minimum(margins[first], decisions.min(axis=0))
            margins[later] = np.minimum(margins[later], -decisions)
        return margins.T


class Validation(NamedTuple):
    """How a penalty C did on held-out rows. `loss` is the log loss of softmax(temperature · margins)."""

    loss: float
    accuracy: float | None
    penalty: float
    temperature: float


def cross_validate(
    kernel: Array, labels: Array, penalties: Sequence[float] = PENALTIES, sampled: bool = False
) -> Validation:
    """Raise the penalty while the log loss improves. Accuracy would tie too often to decide by.

    A `sampled` kernel is made positive semidefinite on each fold's training rows.
    """
    folds = _folds(labels)
    parts = [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds[folds >= 0])]
    if not parts:
        return Validation(0.0, None, penalties[len(penalties) // 2], 1.0)
    blocks = [kernel[kept].take(kept, axis=1) for kept, _ in parts]
    if sampled:
        blocks = [semidefinite(block) for block in blocks]
    truth, best = np.concatenate([labels[held] for _, held in parts]), None
    for penalty in penalties:
        margins = []
        for (kept, held), block in zip(parts, blocks, strict=True):
            svm = SupportVectors.fit(block, labels[kept], penalty)
            margins.append(svm.margins(kernel[held].take(kept[svm.support], axis=1)))
        trial = _calibrated(np.concatenate(margins), truth, penalty)
        if best and trial.loss > (1 - LEAST_IMPROVEMENT) * best.loss:
            break
        best = trial
    assert best
    return best


def distinct_rows(features: Array, labels: Array) -> Array:
    """The indices of the rows without duplicates, since a duplicate in another fold rewards overfitting.

    If rows are few or fill the grid of their features' values, new rows will repeat them too, so all stay.
    Two-valued features are left out of that grid, since a category's indicators do not combine freely.
    """
    firsts = np.sort(np.unique(np.column_stack([features, labels]), axis=0, return_index=True)[1])
    values = 1 + np.count_nonzero(np.diff(np.sort(features, axis=0), axis=0), axis=0)
    sparse = np.log(values[values > 2]).sum() > np.log(SPARSENESS * len(firsts))
    return firsts if sparse and len(firsts) >= FEWEST_DISTINCT_ROWS else np.arange(len(labels))


def ranks(labels: Array) -> Array:
    """How many earlier rows have each row's class."""
    order, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    ranked = np.empty(len(labels), np.intp)
    ranked[order] = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranked


def _folds(labels: Array) -> Array:
    """Each class's rows go to the folds in turn. A class's only row gets −1, and is never held out."""
    return np.where(np.bincount(labels)[labels] > 1, (ranks(labels) + labels) % FOLDS, -1)


def _calibrated(margins: Array, labels: Array, penalty: float) -> Validation:
    """Choose the temperature. As in Platt scaling, the labels are smoothed by about 1/rows."""
    smoothing, logs = 2 / (len(labels) + 2), log_softmax(TEMPERATURES[:, None, None] * margins, axis=2)
    losses = -(1 - smoothing) * logs[:, np.arange(len(labels)), labels].mean(axis=1) - smoothing * logs.mean(
        (1, 2)
    )
    accuracy = float(np.mean(margins.argmax(axis=1) == labels))
    return Validation(float(losses.min()), accuracy, penalty, float(TEMPERATURES[losses.argmin()]))
