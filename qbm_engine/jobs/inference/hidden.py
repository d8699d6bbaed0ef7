"""The activation aⱼ = Tr(Λ Πⱼ ρ) / Tr(Λρ) of each hidden unit j.

Λ projects on the valid strings that agree with a row, and Πⱼ on the bit 1 of unit j. So aⱼ is the probability
that the unit reads 1, given that the visible units, measured with it, read that row.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.events import JobError
from qbm_engine.core.paulis import Z, bit_rows
from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns
from qbm_engine.jobs.inference.hidden_spec import CHUNK_NUMBERS, RUNS, SWEEPS, TEMPERATURES, joint_method
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.markov_chain.index import SpinIndex
from qbm_engine.methods.markov_chain.network import SpinNetwork
from qbm_engine.methods.markov_chain.spec import MarkovChain
from qbm_engine.methods.method import method_for
from qbm_engine.methods.quantum_monte_carlo.index import PathIndex
from qbm_engine.methods.sampling.annealing import anneal
from qbm_engine.methods.sampling.columns import Columns
from qbm_engine.methods.tabulated import Tabulated
from qbm_engine.models.machine import Machine

GOOD_ERROR, WORST_ERROR = 0.02, 0.05
"""A row with a standard error above the first is run again. If it stays above the second, the job fails."""
REFINEMENTS = 3
"""Each doubles the chains and the temperatures."""


def activations(machine: Machine, rows: Patterns, random: Generator) -> Quantity:
    """A row of activations for each row. It has errors only if something had to be sampled."""
    method = joint_method(machine.terms, machine.visible)
    if isinstance(method, Exact):
        return Quantity(_listed(machine, rows))
    index = (SpinIndex if isinstance(method, MarkovChain) else PathIndex)(machine.terms, machine.visible)
    return ClampedChains(index, machine.weights[0], rows, random).refined()


@dataclass
class Weights(Tabulated):
    """A weight for each string of the visible units."""

    table: Array

    def probabilities(self) -> Quantity:
        return Quantity(self.table)


def _listed(machine: Machine, rows: Patterns) -> Array:
    terms, hidden = machine.terms, machine.terms.units - machine.visible
    state = method_for(Exact(), terms, terms.units).prepare(machine.weights[0])
    joint = state.probabilities().value.reshape(-1, 2**hidden)
    ones = bit_rows(np.arange(2**hidden), hidden).T @ joint.T
    total, *parts = (Weights(table).log_probabilities(rows).value for table in (joint.sum(axis=1), *ones))
    return np.asarray(np.exp(np.array(parts) - total).T.clip(0, 1))


class ClampedChains:
    """Chains with their visible units held to rows. They draw gaps, and hidden units with no closed form."""

    def __init__(
        self, index: SpinIndex | PathIndex, coefficients: Array, rows: Patterns, random: Generator
    ) -> None:
        self.index, self.random = index, random
        self.network = index.network(coefficients).within(Columns(rows.valid_codes))
        self.spins, self.free = index.rows(rows.bits, rows.observed)

    def refined(self) -> Quantity:
        values = np.empty((len(self.spins), self.index.terms.units - self.index.visible))
        errors, drawn = np.zeros(values.shape), self.free.any(axis=1)
        for rows in self._chunks(np.flatnonzero(~drawn), 1):
            values[rows] = self._activations(self.spins[rows].astype(float))
        for level in range(1 + REFINEMENTS):
            for rows in self._chunks(np.flatnonzero(drawn), RUNS << level):
                values[rows], errors[rows] = self._sampled(rows, RUNS << level, TEMPERATURES << level)
            drawn &= errors.max(axis=1) > GOOD_ERROR
        if errors.max() > WORST_ERROR:
            message = (
                f"Independent chains disagree on a hidden unit by {errors.max():.2g}, and at most "
                f"{WORST_ERROR:g} is allowed. Train with a larger l2, or with fewer joined hidden units."
            )
            raise JobError("accuracy_not_reached", message)
        return Quantity(values, errors if self.free.any() else None)

    def _chunks(self, rows: Array, runs: int) -> list[Array]:
        size = max(1, CHUNK_NUMBERS // (runs * self.network.chain_size))
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def _sampled(self, rows: Array, runs: int, temperatures: int) -> tuple[Array, Array]:
        """Each row's weighted mean over its runs, and the standard error of that by the jackknife."""
        network, random = self.network.single(), self.random
        spins, free = self.spins[rows].repeat(runs, axis=0), self.free[rows].repeat(runs, axis=0)
        annealed = anneal(network, np.zeros(self.index.size), spins, free, temperatures, random)
        total = self._activations(annealed.chains).astype(float)
        for _ in range(SWEEPS - 1):
            network.sweep(annealed.chains, random, free)
            total += self._activations(annealed.chains)
        means, logs = total.reshape(len(rows), runs, -1) / SWEEPS, annealed.log_weights.reshape(-1, runs, 1)
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        mean = (weights * means).sum(axis=1, keepdims=True)
        shifts = weights * (means - mean) / (1 - weights).clip(1e-12)  # from leaving one run out
        resolution = np.square(weights).sum(axis=1) / SWEEPS**0.5  # the error where all runs agree
        return mean[:, 0], np.hypot(np.linalg.norm(shifts, axis=1), resolution)

    def _activations(self, chains: Array) -> Array:
        """In each chain, a hidden unit's bit if it is drawn, and else its activation given those that are."""
        index = self.index
        if isinstance(index, PathIndex):
            return np.asarray((1 - self.network.spins(chains)[:, index.visible :]) / 2)
        network = self.network
        assert isinstance(network, SpinNetwork)
        operators = np.hstack([chains, network.means(network.fields(chains))])
        return np.asarray((1 - operators[:, index.operators[index.visible :, Z]]) / 2)
