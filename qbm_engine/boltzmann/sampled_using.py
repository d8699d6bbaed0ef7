"""A stored Boltzmann machine at work, where its Gibbs state is too large to form."""

import numpy as np
from numpy.random import Generator

from qbm_engine.boltzmann.machine import Machine
from qbm_engine.boltzmann.scoring import Scoring
from qbm_engine.datasets.data import Data, Patterns
from qbm_engine.exchange import Array, JobError
from qbm_engine.preparation.markov_chain.annealing import anneal
from qbm_engine.preparation.markov_chain.chains import equilibrium
from qbm_engine.preparation.markov_chain.columns import Columns
from qbm_engine.preparation.markov_chain.network import Wiring
from qbm_engine.preparation.markov_chain.partition import Partition
from qbm_engine.specs.sampling_cost import SAMPLING_TEMPERATURES, Effort

CHUNK_CELLS = 2**18
COOLING = 1, 1, 1, 1.5, 2, 3, 5, 10
"""The inverse temperatures at which the likeliest completion is sought."""


class SampledMachine:
    def __init__(self, machine: Machine) -> None:
        self.machine, self.wiring = machine, Wiring(machine.terms, machine.visible)
        self.network = self.wiring.network(machine.weights[0], np.float32).within(Columns(machine.spellings))
        assert machine.base is not None
        self.base, self.effort = machine.base, Effort.final(machine.visible)

    def sample(self, count: int, bits: Array, observed: Array, random: Generator) -> Array:
        row, free = self.wiring.rows(bits[None], observed[None])
        spins = equilibrium(self.network, self.base, count, SAMPLING_TEMPERATURES, random, (row[0], free[0]))
        return self.wiring.bits(spins)

    def score(self, data: Data, random: Generator) -> tuple[dict[str, float], Array | None]:
        if not isinstance(data, Patterns):
            raise JobError("too_large", "This model is too large to compare with a state. Score it on rows.")
        partition = Partition(self.wiring.network(self.machine.weights[0]), self.base, self.effort, random)
        scoring = Scoring(self.wiring, partition, self.network.columns)
        metrics, logs = scoring.score(data)
        return metrics | scoring.metrics, logs

    def complete(self, data: Patterns, random: Generator) -> Array:
        """The likeliest that several annealed chains meet, which need not be the likeliest of all."""
        completed, gapped = data.bits.copy(), np.flatnonzero(~data.observed.all(axis=1))
        runs, temperatures = self.effort.for_rows(max(1, len(gapped)))
        length = max(1, CHUNK_CELLS // (runs * self.wiring.one))
        for start in range(0, len(gapped), length):
            rows = gapped[start : start + length]
            copies = np.repeat(rows, runs)
            spins, free = self.wiring.rows(data.bits[copies], data.observed[copies])
            best, weights = self._search(spins.astype(np.float32), free, temperatures, random)
            winners = weights.reshape(-1, runs).argmax(axis=1) + runs * np.arange(len(rows))
            completed[rows] = self.wiring.bits(best[winners])
        return completed

    def _search(self, spins: Array, free: Array, temperatures: int, random: Generator) -> tuple[Array, Array]:
        """Each chain's best string, and the logarithm of its weight."""
        network = self.network
        anneal(network, self.base, spins, free, temperatures, random)
        best, record = spins.copy(), np.full(len(spins), -np.inf)
        for beta in COOLING:
            network.sweep(spins, random, free, float(beta))
            weights = network.log_weight(spins)
            better = weights > record
            best[better], record[better] = spins[better], weights[better]
        return best, record
