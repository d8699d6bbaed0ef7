"""Encoded rows in their original order, and the distinct ones among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Examples, Patterns, ValidCodes
from qbm_engine.data.distinct import distinct, distinct_bits


@dataclass(frozen=True)
class Subset:
    """A selection of a dataset's rows, such as the training rows."""

    rows: Array | slice
    weights: Array | None = None
    """The weight of each selected row. Integers count observations. Without weights each row counts once."""

    def count(self, length: int) -> float:
        """How many observations these `length` rows hold. For fractional weights, Kish's (Σw)² / Σw²."""
        if self.weights is None:
            return length
        if self.weights.dtype.kind == "i":
            return int(self.weights.sum())
        return float(1 / np.square(self.weights / self.weights.sum()).sum())

    def repeated(self) -> "Subset":
        """The same subset without weights, in which each row is repeated as often as its count says."""
        assert isinstance(self.rows, np.ndarray)
        return self if self.weights is None else Subset(self.rows.repeat(self.weights))

    def shares(self, row_of: Array) -> Array:
        """Each distinct row's share of the total weight. `row_of` maps each row to its distinct row."""
        weights = np.bincount(row_of, self.weights)
        return np.asarray(weights / weights.sum())


ALL_ROWS = Subset(slice(None))


@dataclass(frozen=True)
class Bits:
    """Rows of bits in their original order. `observed` is False where a bit is missing."""

    bits: Array
    observed: Array | None = None
    weights: Array | None = None
    """The probability of each row, if the dataset is a distribution."""
    valid_codes: Sequence[ValidCodes] = ()
    sampled: bool = True
    """Whether the rows are random observations. Otherwise they are the whole of a distribution."""

    def __len__(self) -> int:
        return len(self.bits)

    def distinct(self, part: Subset = ALL_ROWS) -> tuple[Patterns, Array]:
        """The part's distinct rows, and the position of each of its rows among them."""
        bits = self.bits[part.rows]
        observed = None if self.observed is None else self.observed[part.rows]
        first, row_of = distinct_bits(bits if observed is None else np.hstack([bits, observed]))
        seen = np.ones((len(first), bits.shape[1]), bool) if observed is None else observed[first]
        weighed = part if self.weights is None else Subset(part.rows, self.weights[part.rows])
        shares = weighed.shares(row_of)
        count = part.count(len(bits)) if self.sampled else 0
        return Patterns(bits[first], seen, shares, self.valid_codes, count), row_of


@dataclass(frozen=True)
class Labeled:
    """Rows of features in their original order, each with its class."""

    features: Array
    labels: Array
    classes: int
    merged: bool = True
    """Whether `distinct` merges equal rows into one with their total weight."""

    def __len__(self) -> int:
        return len(self.labels)

    def distinct(self, part: Subset = ALL_ROWS) -> tuple[Examples, Array]:
        features, labels = self.features[part.rows], self.labels[part.rows]
        row_of = np.arange(len(labels))
        if self.merged:
            first, row_of = distinct([*features.view(np.uint64).T, labels.astype(np.uint64)])
            features, labels = features[first], labels[first]
        return Examples(features, labels, part.shares(row_of), self.classes, part.count(len(row_of))), row_of
