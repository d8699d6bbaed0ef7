"""Datasets as objectives see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from qbm_engine.core.paulis import basis_indices, bit_rows
from qbm_engine.core.protocol import Array
from qbm_engine.data.distinct import distinct_bits

TINY = 1e-300
"""Stands for a probability that has underflowed, so that its logarithm is finite."""


class ValidCodes(NamedTuple):
    """The valid codes of a column that leaves some unused, as three categories leave one of four.

    A string is valid if it has a valid code in every column. A model of a table is conditioned on that.
    """

    units: slice
    bits: Array
    """A row for each value."""


@dataclass(frozen=True)
class Patterns:
    """Classical data as its distinct rows of bits, one column a visible unit."""

    bits: Array
    """uint8, rows × units; 0 where the cell is missing."""
    observed: Array
    """bool, rows × units; False where the cell is missing."""
    weights: Array
    """Each distinct row's share of the data, 1 in all. It is 0 only for a row that is just to be answered."""
    valid_codes: Sequence[ValidCodes] = ()
    count: float = 0
    """How many observations the rows stand for, or 0 if that is unknown."""

    @cached_property
    def indices(self) -> Array:
        """Each row's position among all strings, with its gaps read as 0."""
        return basis_indices(self.bits)

    @cached_property
    def gap_masks(self) -> Array:
        return basis_indices(~self.observed)

    @cached_property
    def valid(self) -> Array:
        """For every string, whether its bits are the code of a value in each column."""
        valid = np.ones(2 ** self.bits.shape[1], bool)
        for column, bits in self.valid_codes:
            unused = np.ones(2 ** bits.shape[1], bool)
            unused[basis_indices(bits)] = False
            valid.reshape(2**column.start, len(unused), -1)[:, unused] = False
        return valid

    def agreement(self, logs: Array) -> dict[str, float]:
        """How well the rows' weights agree with a model, from the logarithms of its probabilities."""
        counted = self.weights > 0
        weights, shares, logs = self.weights[counted], self._shares[counted], logs[counted]
        return {
            "log_likelihood": float(weights @ logs),
            "kl_divergence": max(0.0, float(weights @ (np.log(weights / shares) - logs))),
            "l1_distance": float(2 * np.maximum(weights - shares * np.exp(logs), 0).sum()),
        }

    @cached_property
    def _shares(self) -> Array:
        """For each row, the weight of all rows with the same cells missing. It is compared among those."""
        groups = distinct_bits(self.observed)[1]
        return np.asarray(np.bincount(groups, self.weights)[groups])


@dataclass(frozen=True)
class Examples:
    """Rows of features with their classes: the distinct rows or, for a numeric model, all in order."""

    features: Array
    """float64, rows × features; standardized by the training rows, with no gaps."""
    labels: Array
    """Each row's class, from 0."""
    weights: Array
    classes: int
    count: float = 0
    """How many observations the rows stand for, or 0 if that is unknown."""

    @cached_property
    def design(self) -> Array:
        """The features, after a column of ones."""
        return np.column_stack([np.ones(len(self.features)), self.features])


@dataclass(frozen=True)
class QuantumState:
    matrix: Array

    @property
    def diagonal(self) -> Patterns:
        """What measuring every unit would give."""
        weights = self.matrix.diagonal().real
        bits = bit_rows(np.flatnonzero(weights > 0), len(weights).bit_length() - 1)
        return Patterns(bits, np.ones(bits.shape, bool), weights[weights > 0])


@dataclass(frozen=True)
class Expectations:
    values: dict[str, float]


Data: TypeAlias = Patterns | Examples | QuantumState | Expectations
