"""Encoded rows in their original order, and how they shrink to the distinct ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Examples, Patterns, Spelling
from qbm_engine.data.distinct import distinct, distinct_bits

EVERY = slice(None)


@dataclass(frozen=True)
class Bits:
    bits: Array
    observed: Array | None = None
    weights: Array | None = None
    spellings: Sequence[Spelling] = ()

    def __len__(self) -> int:
        return len(self.bits)

    def distinct(self, chosen: Array | slice = EVERY) -> tuple[Patterns, Array]:
        """The chosen rows as data, and where each of them went."""
        bits = self.bits[chosen]
        observed = None if self.observed is None else self.observed[chosen]
        first, row_of = distinct_bits(bits if observed is None else np.hstack([bits, observed]))
        weights = np.bincount(row_of, None if self.weights is None else self.weights[chosen])
        seen = np.ones((len(first), bits.shape[1]), bool) if observed is None else observed[first]
        return Patterns(bits[first], seen, weights / weights.sum(), self.spellings), row_of


@dataclass(frozen=True)
class Labeled:
    features: Array
    labels: Array
    classes: int
    merged: bool = True
    """Whether equal rows become one."""

    def __len__(self) -> int:
        return len(self.labels)

    def distinct(self, chosen: Array | slice = EVERY) -> tuple[Examples, Array]:
        features, labels = self.features[chosen], self.labels[chosen]
        if not self.merged:
            shares = np.full(len(labels), 1 / len(labels))
            return Examples(features, labels, shares, self.classes), np.arange(len(labels))
        first, row_of = distinct([*features.view(np.uint64).T, labels.astype(np.uint64)])
        shares = np.bincount(row_of) / len(row_of)
        return Examples(features[first], labels[first], shares, self.classes), row_of
