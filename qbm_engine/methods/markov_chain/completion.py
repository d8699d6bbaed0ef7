"""A stored Boltzmann machine at work, where its Gibbs state is too large to form."""

import numpy as np
from numpy.random import Generator

from qbm_engine.boltzmann.scoring import Scoring
from qbm_engine.core.protocol import Array, JobError
from qbm_engine.core.threads import take_over_threads
from qbm_engine.data.data import Data, Patterns
from qbm_engine.methods.markov_chain.annealing import anneal
from qbm_engine.methods.markov_chain.chains import equilibrium
from qbm_engine.methods.markov_chain.columns import Columns
from qbm_engine.methods.markov_chain.cost import SAMPLING_TEMPERATURES, Effort, enumeration_seconds
from qbm_engine.methods.markov_chain.network import Wiring
from qbm_engine.methods.markov_chain.partition import Partition, enumerated
from qbm_engine.models.machine import Machine

CHUNK_CELLS = 2**18
COOLING = 1, 1, 1, 1.5, 2, 3, 5, 10
"""The inverse temperatures at which the likeliest completion is sought."""


class SampledMachine:
    def __init__(self, machine: Machine) -> None:
        self.machine, self.wiring = machine, Wiring(machine.terms, machine.visible)
        self.precise, self.columns = self.wiring.network(machine.weights[0]), Columns(machine.spellings)
        self.network = self.precise.single().within(self.columns)
        assert machine.base is not None
        self.base, self.effort = machine.base, Effort.final(machine.visible)

    @take_over_threads()
    def sample(self, count: int, bits: Array, observed: Array, random: Generator) -> Array:
        row, free = self.wiring.rows(bits[None], observed[None])
        spins = equilibrium(self.network, self.base, count, SAMPLING_TEMPERATURES, random, (row[0], free[0]))
        return self.wiring.bits(spins)

    @take_over_threads()
    def score(self, data: Data, random: Generator) -> tuple[dict[str, float], Array | None]:
        if not isinstance(data, Patterns):
            raise JobError("too_large", "This model is too large to compare with a state. Score it on rows.")
        partition = Partition(self.precise, self.base, self.effort, random)
        scoring = Scoring(self.wiring, partition, self.columns)
        metrics, logs = scoring.score(data)
        return metrics | scoring.metrics, logs

    @take_over_threads()
    def complete(self, data: Patterns, random: Generator) -> Array:
        """By enumeration where the effort allows. Else the likeliest that several annealed chains meet."""
        spins, free = self.wiring.rows(data.bits, data.observed)
        gapped = np.asarray(~data.observed.all(axis=1))
        count, (size, depth) = max(1, int(gapped.sum())), self.network.couplings.shape
        runs, temperatures = self.effort.for_rows(count)
        allowed = self.effort.allowance(count, runs * temperatures, size)
        for start in range(0, len(spins), length := max(1, CHUNK_CELLS // self.wiring.one)):
            rows = start + np.flatnonzero(gapped[start : start + length])
            few = enumeration_seconds(self.columns.bits_of_choice(free[rows]), depth) <= allowed
            easy, hard = rows[few], rows[~few]
            spins[easy] = enumerated(
                self.precise.within(self.columns), spins[easy].astype(float), free[easy]
            )[1]
            for first in range(0, len(hard), step := max(1, length // runs)):
                some = hard[first : first + step]
                spins[some] = self._search(spins[some], free[some], runs, temperatures, random)
        return self.wiring.bits(spins)

    def _search(self, rows: Array, free: Array, runs: int, temperatures: int, random: Generator) -> Array:
        network, spins, free = (
            self.network,
            rows.repeat(runs, axis=0).astype(np.float32),
            free.repeat(runs, axis=0),
        )
        anneal(network, self.base, spins, free, temperatures, random)
        best, record = spins.copy(), np.full(len(spins), -np.inf)
        for beta in COOLING:
            network.sweep(spins, random, free, float(beta))
            weights = network.log_weight(spins)
            better = weights > record
            best[better], record[better] = spins[better], weights[better]
        return np.asarray(best[record.reshape(-1, runs).argmax(axis=1) + runs * np.arange(len(rows))])
