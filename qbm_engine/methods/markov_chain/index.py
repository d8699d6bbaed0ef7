"""Where each term of a pairwise Hamiltonian lies in the matrices of a `SpinNetwork`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.paulis import Terms, X, Y, Z
from qbm_engine.core.protocol import Array
from qbm_engine.core.structure import traced_units
from qbm_engine.methods.markov_chain.network import SpinNetwork
from qbm_engine.methods.sampling.network import TermIndex

FULL_STEP_HIDDEN = 36
"""Past this many hidden units, steps shrink as 1/√units, or the chains could not follow."""


class SpinIndex(TermIndex[SpinNetwork]):
    """The operators are the sampled units' Z, the components of the traced-out units, 1 and 0.

    Traced-out units enter every average by their conditional means, which leaves less noise.
    """

    def __init__(self, terms: Terms, visible: int) -> None:
        traced = traced_units(terms, visible)
        self.terms, self.visible, self.sampled = terms, visible, np.flatnonzero(~traced)
        self.components = 1 if terms.diagonal else 3
        size, layer = len(self.sampled), np.flatnonzero(traced)
        self.size, self.depth = size, self.components * len(layer)
        self.one = size + self.depth
        self.step_scale = min(1, FULL_STEP_HIDDEN / max(1, terms.units - visible)) ** 0.5
        self.operators = np.full((terms.units, 4), self.one + 1, np.int32)
        """The operator's number for each unit and letter."""
        self.operators[:, 0], self.operators[self.sampled, Z] = self.one, np.arange(size)
        for component, letter in enumerate([Z, X, Y][: self.components]):
            self.operators[layer, letter] = size + component * len(layer) + np.arange(len(layer))
        ends = self.operators[terms.sites[:, :2], terms.letters[:, :2]]
        second = ends[:, 1] if ends.shape[1] > 1 else self.one
        low, high = self.low, self.high = np.minimum(ends[:, 0], second), np.maximum(ends[:, 0], second)
        self.joined = size if (high < size).any() else 0
        pairs = np.where(high < size, size * (self.depth + low) + high, low * self.depth + high - size)
        self.slots = np.where(high == self.one, low, self.one + pairs).astype(np.uint32)
        """Each term's position in one flat table of all the network's matrices."""

    def network(self, coefficients: Array, precision: Any = np.float64) -> SpinNetwork:
        table: Array = np.zeros(self.one + self.size * (self.depth + self.joined), precision)
        _place(table, self.slots, coefficients)
        biases, upper, offsets, couplings = self._parts(table)
        lateral = upper + upper.T if self.joined else upper
        return SpinNetwork(biases, lateral, offsets, couplings, self.components)

    def term_sums(self, network: SpinNetwork, chains: Sequence[Array], weights: Array) -> Array:
        spins = np.concatenate(chains)
        means = network.means(network.fields(spins))
        table = np.empty(self.one + self.size * (self.depth + self.joined), spins.dtype)
        biases, lateral, offsets, couplings = self._parts(table)
        np.matmul(weights, spins, out=biases)
        np.matmul(weights, means, out=offsets)
        np.matmul(spins.T, means * weights[:, None], out=couplings)
        if self.joined:
            np.matmul(spins.T, spins * weights[:, None], out=lateral)
        return table.take(self.slots)

    def means(self, network: SpinNetwork, chains: Array, terms: Terms) -> Array:
        """Given a chain's spins, the letters of a Pauli string are independent."""
        constants = np.tile(np.array([[1], [0]], chains.dtype), len(chains))
        values = np.vstack([chains.T, network.means(network.fields(chains)).T, constants])
        factors = self.operators[terms.sites, terms.letters]
        chunks = np.array_split(factors, 1 + factors.size * len(chains) // 2**20)
        return np.concatenate([values[chunk].prod(axis=1).mean(axis=1, dtype=float) for chunk in chunks])

    def operator_means(self, network: SpinNetwork, chains: Array) -> Array:
        return np.asarray(
            np.hstack([chains, network.means(network.fields(chains))]).sum(axis=0) / len(chains)
        )

    def log_ratios(self, network: SpinNetwork, earlier: SpinNetwork, chains: Array) -> Array:
        return np.asarray(network.log_weight(chains) - earlier.log_weight(chains))

    def _parts(self, table: Array) -> tuple[Array, Array, Array, Array]:
        size, end = self.size, self.one + self.size * self.depth
        lateral, couplings = table[end:].reshape(-1, size), table[self.one : end].reshape(size, self.depth)
        return table[:size], lateral, table[size : self.one], couplings


@kernel
def _place(table: Array, slots: Array, coefficients: Array) -> None:
    for term in range(len(slots)):
        table[slots[term]] = -coefficients[term]
