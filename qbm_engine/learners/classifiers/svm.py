"""Support vector machines on a given kernel, and their cross-validation. scikit-learn solves them."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import log_softmax

from qbm_engine.exchange import Array

FOLDS = 5
PENALTIES = (0.3, 3.0, 30.0, 300.0, 3000.0)
TEMPERATURES = np.geomspace(0.01, 30, 40)
STEPS_A_ROW = 1000
"""Where classes overlap, a large C can keep the solver from ever meeting its tolerance."""
GAIN = 0.02
"""Each rise of C makes the solver slower, so it must lower the loss by this share."""
FEWEST_ORIGINALS, SPARSENESS = 20, 4


@dataclass(frozen=True, eq=False)
class SupportVectors:
    """A machine for each pair of classes, in libsvm's layout. The support vectors are ordered by class."""

    support: Array
    counts: Array
    coefficients: Array
    intercepts: Array

    @classmethod
    def fit(cls, rows: Array, labels: Array, penalty: float, **kernel: Any) -> Self:
        """`rows` are those of the kernel, unless scikit-learn's options name another."""
        from sklearn.svm import SVC

        options = {"kernel": "precomputed", "max_iter": STEPS_A_ROW * max(len(rows), 100)} | kernel
        with _unchecked():
            fitted = SVC(C=penalty, random_state=0, **options).fit(rows, labels)
        sign = -1 if len(fitted.classes_) == 2 else 1  # scikit-learn turns a single pair around
        return cls(fitted.support_, fitted.n_support_, sign * fitted.dual_coef_, sign * fitted.intercept_)

    @classmethod
    def load(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(*(arrays[name] for name in cls.__dataclass_fields__))

    def margins(self, kernel: Array) -> Array:
        """Each class's decision value against its closest rival, from the kernel with the support vectors."""
        classes, ends = len(self.counts), np.cumsum(self.counts)
        parts = [slice(end - count, end) for end, count in zip(ends, self.counts, strict=True)]
        sums = [kernel[:, part] @ self.coefficients[:, part].T for part in parts]
        margins, intercepts = np.full((classes, len(kernel)), np.inf), iter(self.intercepts)
        for a in range(classes):
            for b in range(a + 1, classes):
                decision = sums[a][:, b - 1] + sums[b][:, a] + next(intercepts)
                margins[a], margins[b] = np.minimum(margins[a], decision), np.minimum(margins[b], -decision)
        return margins.T


class Trial(NamedTuple):
    """How a penalty C did on rows that were held out. softmax(temperature · margins) has that `loss`."""

    loss: float
    accuracy: float | None
    penalty: float
    temperature: float


def cross_validate(
    kernel: Array,
    labels: Array,
    penalties: Sequence[float] = PENALTIES,
    repair: Callable[[Array], Array] = np.asarray,
) -> Trial:
    """The best of rising penalties. The log loss decides, since it tells apart what accuracy would tie.

    `repair` is applied to the kernel of each fold's training rows.
    """
    folds = _folds(labels)
    parts = [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds[folds >= 0])]
    if not parts:
        return Trial(0.0, None, penalties[len(penalties) // 2], 1.0)
    blocks = [repair(kernel[np.ix_(kept, kept)]) for kept, _ in parts]
    truth, best = np.concatenate([labels[held] for _, held in parts]), None
    for penalty in penalties:
        margins = []
        for (kept, held), block in zip(parts, blocks, strict=True):
            machine = SupportVectors.fit(block, labels[kept], penalty)
            margins.append(machine.margins(kernel[np.ix_(held, kept[machine.support])]))
        trial = _calibrated(np.concatenate(margins), truth, penalty)
        if best and trial.loss > (1 - GAIN) * best.loss:
            break
        best = trial
    assert best
    return best


def originals(features: Array, labels: Array) -> Array:
    """The rows that are no copies of earlier ones. A copy in another fold rewards learning by heart.

    Where rows are few or fill the grid of their features' values, new rows repeat them too, and all are kept.
    Two-valued features are left out of that grid, since a category's indicators do not combine freely.
    """
    firsts = np.sort(np.unique(np.column_stack([features, labels]), axis=0, return_index=True)[1])
    values = 1 + np.count_nonzero(np.diff(np.sort(features, axis=0), axis=0), axis=0)
    sparse = np.log(values[values > 2]).sum() > np.log(SPARSENESS * len(firsts))
    return firsts if sparse and len(firsts) >= FEWEST_ORIGINALS else np.arange(len(labels))


def ranks(labels: Array) -> Array:
    """How many earlier rows have each row's class."""
    order, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    ranked = np.empty(len(labels), np.intp)
    ranked[order] = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranked


def nearest_kernel(measured: Array) -> Array:
    """The nearest positive semidefinite matrix: shot noise gives a kernel negative eigenvalues."""
    values, vectors = np.linalg.eigh(measured)
    root = vectors * np.sqrt(values.clip(0))
    return np.asarray(root @ root.T)


def _folds(labels: Array) -> Array:
    """Each class is dealt round the folds. The only row of a class is in none, and always trains."""
    return np.where(np.bincount(labels)[labels] > 1, (ranks(labels) + labels) % FOLDS, -1)


def _calibrated(margins: Array, labels: Array, penalty: float) -> Trial:
    """As in Platt's method, the targets stop short of certainty by about one row's worth."""
    doubt, logs = 2 / (len(labels) + 2), log_softmax(TEMPERATURES[:, None, None] * margins, axis=2)
    losses = -(1 - doubt) * logs[:, np.arange(len(labels)), labels].mean(axis=1) - doubt * logs.mean((1, 2))
    accuracy = float(np.mean(margins.argmax(axis=1) == labels))
    return Trial(float(losses.min()), accuracy, penalty, float(TEMPERATURES[losses.argmin()]))


@contextmanager
def _unchecked() -> Iterator[None]:
    """The input is ours, and checking it would take longer than solving a small problem."""
    from sklearn import config_context

    with config_context(assume_finite=True, skip_parameter_validation=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solver terminated early|The number of unique classes")
        yield
