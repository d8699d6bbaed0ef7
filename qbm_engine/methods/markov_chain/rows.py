"""Rows of data whose unknown spins each keep a Markov chain through training."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns
from qbm_engine.methods.markov_chain.index import SpinIndex
from qbm_engine.methods.markov_chain.network import SpinNetwork
from qbm_engine.methods.sampling.annealing import resampled
from qbm_engine.methods.sampling.data_phase import CHUNK_ROWS, Rows


class SpinRows(Rows):
    """A row's chain takes one sweep whenever the row is in a minibatch."""

    def __init__(self, index: SpinIndex, data: Patterns, saved: Array | None) -> None:
        super().__init__(index, data)
        if saved is not None:
            self.spins[self.free] = 1 - 2 * np.unpackbits(saved, count=self.free.sum()).astype(np.int8)

    def restart(self, random: Generator) -> None:
        for row in range(0, len(self.spins) * self.unknown, CHUNK_ROWS):
            spins, free = self.spins[row : row + CHUNK_ROWS], self.free[row : row + CHUNK_ROWS]
            np.copyto(spins, np.where(random.uniform(-1, 1, spins.shape) < self.means, 1, -1), "unsafe", free)

    def epoch(self, batches: int, size: int, random: Generator) -> Sequence[Array]:
        return list(resampled(self.weights, batches * size, random).reshape(batches, size))

    def batch(self, rows: Array, network: SpinNetwork, random: Generator) -> Array:
        spins = self.spins[rows].astype(np.float32)
        if self.unknown:
            network.within(self.columns).sweep(spins, random, self.free[rows])
            self.spins[rows] = spins
        return spins

    def save(self) -> Array:
        return np.packbits(self.spins[self.free] < 0)
