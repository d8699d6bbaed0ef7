"""The data's side of the likelihood's gradient: each term's mean with the visible units held to the data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns
from qbm_engine.methods.sampling.annealing import anneal, resampled
from qbm_engine.methods.sampling.columns import Columns
from qbm_engine.methods.sampling.network import Network, TermIndex, base_for

CHUNK_ROWS = 1_000
SETTLING_TEMPERATURES = 20


class DataPhase(ABC):
    means: Array
    """The data's mean of each sampled unit, or 0 where it has none."""
    known: Array | float = 0.0
    """The part of the terms' means that needs no chains."""

    @property
    def base(self) -> Array:
        return base_for(self.means)

    def restart(self, random: Generator) -> None:  # noqa: B027
        """Training begins again from other coefficients."""

    @abstractmethod
    def epoch(self, batches: int, size: int, random: Generator) -> Sequence[Array]:
        """The rows of each minibatch."""

    @abstractmethod
    def batch(self, rows: Array, network: Any, random: Generator) -> Array | None:
        """A minibatch's chains, one sweep later than when they were last used."""

    @abstractmethod
    def term_means(self, network: Network, count: int, random: Generator) -> Array:
        """Over all the data. Unknown spins are drawn afresh, in at least `count` chains."""

    def save(self) -> Array:
        return np.empty(0, np.uint8)


class Moments(DataPhase):
    """Data that is known only by its mean of each term."""

    def __init__(self, index: TermIndex[Any], moments: Array) -> None:
        self.known, self.means = moments, np.zeros(index.size)
        fields = (index.high == index.one) & (index.low < index.size)
        self.means[index.low[fields]] = moments[fields].clip(-1, 1)

    def epoch(self, batches: int, size: int, random: Generator) -> Sequence[Array]:
        return list(np.empty((batches, 0), np.intp))

    def batch(self, rows: Array, network: Any, random: Generator) -> None:
        return None

    def term_means(self, network: Network, count: int, random: Generator) -> Array:
        return np.asarray(self.known)


class Rows(DataPhase):
    """Rows of data as spins. Missing cells and the hidden units that are sampled are free."""

    def __init__(self, index: TermIndex[Any], data: Patterns) -> None:
        self.index, self.weights, self.columns = index, data.weights, Columns(data.valid_codes)
        self.spins, self.free = index.rows(data.bits, data.observed)
        self.unknown = bool(self.free.any())
        """Whether a row's chain has anything to draw."""
        seen = np.einsum("r,ru->u", self.weights, ~self.free)
        self.means = np.einsum("r,ru->u", self.weights, self.spins * ~self.free) / seen.clip(1e-300)

    def term_means(self, network: Network, count: int, random: Generator) -> Array:
        rows, weights, network = np.arange(len(self.spins)), self.weights, network.within(self.columns)
        if self.unknown:
            rows, weights = resampled(weights, count, random), np.full(count, 1 / count)
        total = np.zeros(len(self.index.terms))
        for start in range(0, len(rows), CHUNK_ROWS):
            chosen = slice(start, start + CHUNK_ROWS)
            chains = self.settled(network, rows[chosen], SETTLING_TEMPERATURES, random)
            total += self.index.term_sums(network, [chains], weights[chosen].astype(np.float32))
        return total

    def settled(self, network: Network, rows: Array, temperatures: int, random: Generator) -> Array:
        """A chain for each of these rows, annealed to the network."""
        if not self.unknown:
            return self.spins[rows].astype(np.float32)
        return anneal(network, self.base, self.spins[rows], self.free[rows], temperatures, random).chains
