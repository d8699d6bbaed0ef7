"""The likelihood's gradient from samples: each term's mean over the data, less its mean over the model."""

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns
from qbm_engine.methods.markov_chain.annealing import anneal, base_for, resampled
from qbm_engine.methods.markov_chain.columns import Columns
from qbm_engine.methods.markov_chain.network import Network, Wiring

CHUNK_ROWS = 1_000
FILLING_TEMPERATURES = 100


class Rows:
    """The data as spins of the front.

    Missing cells and hidden units with edges among them are unknown. Each row keeps a chain of its own for
    those, which takes one sweep whenever the row is in a minibatch.
    """

    def __init__(self, wiring: Wiring, data: Patterns, saved: Array | None) -> None:
        self.wiring, self.weights, self.columns = wiring, data.weights, Columns(data.spellings)
        self.spins, self.free = wiring.rows(data.bits, data.observed)
        self.unknown = bool(self.free.any())
        seen = np.einsum("r,ru->u", self.weights, ~self.free)
        self.means = np.einsum("r,ru->u", self.weights, self.spins * ~self.free) / seen.clip(1e-300)
        self.base = base_for(self.means)
        if saved is not None:
            self.spins[self.free] = 1 - 2 * np.unpackbits(saved, count=self.free.sum()).astype(np.int8)

    def restart(self, random: Generator) -> None:
        for row in range(0, len(self.spins) * self.unknown, CHUNK_ROWS):
            spins, free = self.spins[row : row + CHUNK_ROWS], self.free[row : row + CHUNK_ROWS]
            np.copyto(spins, np.where(random.uniform(-1, 1, spins.shape) < self.means, 1, -1), "unsafe", free)

    def batch(self, rows: Array, network: Network, random: Generator) -> Array:
        spins = self.spins[rows].astype(np.float32)
        if self.unknown:
            network.within(self.columns).sweep(spins, random, self.free[rows])
            self.spins[rows] = spins
        return spins

    def gradient(self, network: Network, samples: Array, random: Generator) -> Array:
        """Over all the data at once, with unknown spins drawn afresh."""
        rows, weights = np.arange(len(self.spins)), self.weights
        if self.unknown:
            rows = resampled(weights, max(len(rows), len(samples)), random)
            weights = np.full(len(rows), 1 / len(rows))
        total, network = np.zeros(len(self.wiring.terms)), network.within(self.columns)
        for start in range(0, len(rows), CHUNK_ROWS):
            chosen = rows[start : start + CHUNK_ROWS]
            spins = self.spins[chosen].astype(np.float32)
            if self.unknown:
                anneal(network, self.base, spins, self.free[chosen], FILLING_TEMPERATURES, random)
            total += self._sums(network, spins, weights[start : start + CHUNK_ROWS])
        for start in range(0, len(samples), CHUNK_ROWS):
            spins = samples[start : start + CHUNK_ROWS].astype(np.float32)
            total -= self._sums(network, spins, np.full(len(spins), 1 / len(samples)))
        return total

    def save(self) -> Array:
        return np.packbits(self.spins[self.free] < 0) if self.unknown else np.empty(0, np.uint8)

    def _sums(self, network: Network, spins: Array, weights: Array) -> Array:
        return self.wiring.sums(spins, network.means(network.fields(spins)), weights.astype(np.float32))


def contrast(wiring: Wiring, network: Network, data: Array, samples: Array) -> tuple[Array, Array]:
    """A minibatch's gradient, and the layer's means for its rows. One product serves rows and samples."""
    spins, weights = np.concatenate([data, samples]), np.empty(len(data) + len(samples), np.float32)
    weights[: len(data)], weights[len(data) :] = 1 / len(data), -1 / len(samples)
    means = network.means(network.fields(spins))
    return wiring.sums(spins, means, weights), means[: len(data)]
