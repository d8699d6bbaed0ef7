"""Encoded rows in their original order, and the distinct ones among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Examples, Patterns, ValidCodes
from qbm_engine.data.distinct import distinct, distinct_bits


@dataclass(frozen=True)
class Subset:
    """Some rows of a dataset, such as those to train on."""

    rows: Array | slice
    weights: Array | None = None
    """One for each of `rows`: integers are counts of observations. Without them each row counts once."""

    def count(self, length: int) -> float:
        """How many observations these `length` rows are. For fractional weights, Kish's (Σw)² / Σw²."""
        if self.weights is None:
            return length
        if self.weights.dtype.kind == "i":
            return int(self.weights.sum())
        return float(1 / np.square(self.weights / self.weights.sum()).sum())

    def repeated(self) -> "Subset":
        """Each row as often as its count says."""
        assert isinstance(self.rows, np.ndarray)
        return self if self.weights is None else Subset(self.rows.repeat(self.weights))

    def shares(self, row_of: Array) -> Array:
        """The share of each distinct row, given which of them each row is."""
        weights = np.bincount(row_of, self.weights)
        return np.asarray(weights / weights.sum())


ALL_ROWS = Subset(slice(None))


@dataclass(frozen=True)
class Bits:
    bits: Array
    observed: Array | None = None
    weights: Array | None = None
    """The rows' probabilities, where a distribution gave them."""
    valid_codes: Sequence[ValidCodes] = ()

    def __len__(self) -> int:
        return len(self.bits)

    def distinct(self, part: Subset = ALL_ROWS) -> tuple[Patterns, Array]:
        """The part's distinct rows, and the position of each of its rows among them."""
        bits = self.bits[part.rows]
        observed = None if self.observed is None else self.observed[part.rows]
        first, row_of = distinct_bits(bits if observed is None else np.hstack([bits, observed]))
        seen = np.ones((len(first), bits.shape[1]), bool) if observed is None else observed[first]
        weighed = part if self.weights is None else Subset(part.rows, self.weights[part.rows])
        return Patterns(
            bits[first], seen, weighed.shares(row_of), self.valid_codes, part.count(len(bits))
        ), row_of


@dataclass(frozen=True)
class Labeled:
    features: Array
    labels: Array
    classes: int
    merged: bool = True
    """Whether equal rows become one."""

    def __len__(self) -> int:
        return len(self.labels)

    def distinct(self, part: Subset = ALL_ROWS) -> tuple[Examples, Array]:
        features, labels = self.features[part.rows], self.labels[part.rows]
        row_of = np.arange(len(labels))
        if self.merged:
            first, row_of = distinct([*features.view(np.uint64).T, labels.astype(np.uint64)])
            features, labels = features[first], labels[first]
        return Examples(features, labels, part.shares(row_of), self.classes, part.count(len(row_of))), row_of
