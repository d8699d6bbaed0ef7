"""Rows of data as paths that are pinned to them at τ = 0."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns
from qbm_engine.methods.quantum_monte_carlo.cost import ROW_TEMPERATURES, ROW_VISITS
from qbm_engine.methods.quantum_monte_carlo.index import PathIndex
from qbm_engine.methods.quantum_monte_carlo.network import PathNetwork
from qbm_engine.methods.sampling.annealing import anneal, resampled
from qbm_engine.methods.sampling.data_phase import Rows

GROUP_BATCHES = 5
"""The rows of this many minibatches have paths at one time."""


class PathRows(Rows):
    """Paths for all rows would not fit in memory or in a checkpoint. So a group of rows is drawn, annealed,
    used for a few minibatches each, and dropped. No paths outlive an epoch."""

    def __init__(self, index: PathIndex, data: Patterns) -> None:
        super().__init__(index, data)
        self.unknown, self._groups, self._step = True, np.empty((0, 0, 0), np.intp), 0

    def epoch(self, batches: int, size: int, random: Generator) -> Sequence[Array]:
        groups = -(-batches // (GROUP_BATCHES * ROW_VISITS))
        self._groups = resampled(self.weights, groups * GROUP_BATCHES * size, random).reshape(
            groups, -1, size
        )
        self._step = 0
        return list(self._groups.repeat(ROW_VISITS, axis=0).reshape(-1, size)[:batches])

    def batch(self, rows: Array, network: PathNetwork, random: Generator) -> Array:
        group, step = divmod(self._step, GROUP_BATCHES * ROW_VISITS)
        network, self._step = network.within(self.columns), self._step + 1
        if not step:
            members = self._groups[group].ravel()
            annealing = anneal(
                network, self.base, self.spins[members], self.free[members], ROW_TEMPERATURES, random
            )
            self._chains = np.split(annealing.chains, GROUP_BATCHES)
        chains = self._chains[step % GROUP_BATCHES]
        network.sweep(chains, random, self.free[rows])
        return chains
