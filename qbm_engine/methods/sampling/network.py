"""What annealing and training need of a Hamiltonian, whether its chains hold spins or paths of spins.

`chains` is an array with a chain in each entry of its first axis. `spins` has a row of ±1 for each chain
and a column for each sampled unit, visible units first. `free` has the same shape, and marks the spins that
may change.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.random import Generator

from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.methods.sampling.columns import Columns

ALL_FREE = np.empty((0, 0), bool)


class Annealing(Protocol):
    """Chains on their way from independent units, at the share 0, to a network, at the share 1."""

    chains: Array
    log_weights: Array
    """At first, the logarithm of each chain's partition function at the share 0."""

    def cool(self, shares: Array, random: Generator) -> None:
        """The chains are at the first share. For each later one, add the step to the weights, and sweep."""

    def keep(self, positions: Array) -> None:
        """Replace the chains by copies of those at the positions. All must have the same free spins."""


class Network(Protocol):
    """A Hamiltonian in the form that its sweeps need."""

    @property
    def chain_size(self) -> int:
        """How many numbers hold one chain."""

    @property
    def strength(self) -> float:
        """The root mean square of the field on a unit."""

    @property
    def thinning(self) -> int:
        """The number of sweeps between two samples of one chain."""

    def within(self, columns: Columns) -> Self:
        """The same network, with its sweeps and sums kept to the valid codes of these columns."""

    def single(self) -> Self:
        """The same network in the precision of its chains."""

    def annealing(self, base: Array, spins: Array, free: Array, random: Generator) -> Annealing:
        """Chains whose free spins are drawn independently, in the fields `base`."""

    def sweep(self, chains: Array, random: Generator, free: Array = ALL_FREE, repeats: int = 1) -> None:
        """Draw each unit anew, given the others."""

    def spins(self, chains: Array) -> Array: ...

    def exact_sums(self, spins: Array, free: Array, operations: float) -> Array:
        """Each row's log Σ weight over its free spins, or NaN if that takes more operations."""


AnyNetwork = TypeVar("AnyNetwork", bound=Network)


class TermIndex(ABC, Generic[AnyNetwork]):
    """The map between a list of terms and the networks of their coefficients."""

    terms: Terms
    visible: int
    size: int
    """The number of sampled units."""
    low: Array
    high: Array
    one: int
    """A term is the product of the operators numbered `low` and `high`, where `one` is the identity. The
    sampled units' Z come first. A term that is no such product has `one` in both places."""
    step_scale: float = 1.0
    """A factor on every centered step of the optimizer."""

    @abstractmethod
    def network(self, coefficients: Array, precision: Any = np.float64) -> AnyNetwork: ...

    @abstractmethod
    def term_sums(self, network: AnyNetwork, chains: Sequence[Array], weights: Array) -> Array:
        """Σ weight · ⟨Pₜ⟩ for each term, over the chains of all the listed arrays."""

    @abstractmethod
    def means(self, network: AnyNetwork, chains: Array, terms: Terms) -> Array:
        """The chains' mean of each of some other Pauli strings."""

    @abstractmethod
    def operator_means(self, network: AnyNetwork, chains: Array) -> Array:
        """The chains' mean of each operator before `one`."""

    @abstractmethod
    def log_ratios(self, network: AnyNetwork, earlier: AnyNetwork, chains: Array) -> Array:
        """For each chain, the logarithm of its weight under a network over that under an earlier one."""

    def check_weights(self, coefficients: Array) -> Array:
        """The factor on each term's miss when the model's means are checked against the data's."""
        return np.ones(len(coefficients))

    def independent_start(self, means: Array) -> Array:
        """Coefficients under which the sampled units are independent and have these means, or else NaN."""
        fields = (self.high == self.one) & (self.low < self.visible)
        return np.where(fields, -base_for(means)[np.where(fields, self.low, 0)], np.nan)

    @property
    def all_free(self) -> tuple[Array, Array]:
        """One row of spins, and a mask that leaves all of them unknown."""
        return np.ones(self.size, np.int8), np.ones(self.size, bool)

    def rows(self, bits: Array, observed: Array) -> tuple[Array, Array]:
        """Rows of visible bits as spins of all sampled units, and which of those spins are unknown."""
        spins, free = np.ones((len(bits), self.size), np.int8), np.ones((len(bits), self.size), bool)
        spins[:, : self.visible] -= 2 * bits.astype(np.int8)
        free[:, : self.visible] = ~observed
        return spins, free

    def bits(self, spins: Array) -> Array:
        return (spins[:, : self.visible] < 0).astype(np.uint8)


def base_for(means: Array) -> Array:
    """Fields that give independent spins nearly these means, and rule out nothing."""
    return np.asarray(np.arctanh(0.98 * means))
