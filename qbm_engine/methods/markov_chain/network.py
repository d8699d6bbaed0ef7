"""A pairwise Hamiltonian as dense matrices, and the Gibbs sweep on them.

The sampled units s, visible ones first, are classical. The other hidden units form a layer whose units are
independent given s, and are traced out:

    log weight(s) = a·s + ½ sᵀLs + Σⱼ log 2cosh‖fⱼ‖        f = c + Wᵀs

a, L, c and W are minus the coefficients. A field fⱼ has one component, Z, or for quantum units Z, X and Y.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.methods.markov_chain import exact_kernels, sweeps, weights
from qbm_engine.methods.markov_chain.cost import THINNING
from qbm_engine.methods.markov_chain.enumeration import exact_sums
from qbm_engine.methods.sampling.columns import ANY_STRING, Columns
from qbm_engine.methods.sampling.network import ALL_FREE
from qbm_engine.methods.sampling.tasks import in_tasks

TASK_OPERATIONS = 10_000_000
"""Chains are split among threads only into tasks of this many multiplications, or their equal in time."""
UNIT_OPERATIONS = 40
"""Drawing a spin takes as long as this many multiplications."""


@dataclass(frozen=True, eq=False)
class SpinNetwork:
    """Spins and fields have a row for each chain. Chains run in single precision, exact sums in double."""

    biases: Array
    lateral: Array
    """The symmetric matrix L. It has no rows if no edge joins two sampled units."""
    offsets: Array
    couplings: Array
    components: int = 1
    columns: Columns = ANY_STRING
    """Sweeps and sums keep to the strings that have a valid code in each of these columns."""

    def within(self, columns: Columns) -> "SpinNetwork":
        return replace(self, columns=columns)

    def single(self) -> "SpinNetwork":
        arrays = self.biases, self.lateral, self.offsets, self.couplings
        biases, lateral, offsets, couplings = (array.astype(np.float32) for array in arrays)
        return replace(self, biases=biases, lateral=lateral, offsets=offsets, couplings=couplings)

    @cached_property
    def matrices(self) -> weights.Matrices:
        return weights.Matrices(self.biases, self.lateral, self.offsets, self.couplings, self.components)

    def fields(self, spins: Array) -> Array:
        fields = spins @ self.couplings
        fields += self.offsets
        return np.asarray(fields)

    def local_fields(self, spins: Array) -> Array:
        """The field on each sampled unit from its bias and from the other sampled units."""
        if not len(self.lateral):
            return self.biases[None].repeat(len(spins), axis=0)
        local = spins @ self.lateral
        local += self.biases
        return np.asarray(local)

    def direct_weight(self, spins: Array) -> Array:
        """a·s + ½ sᵀLs."""
        return np.asarray((spins @ self.biases + np.vecdot(self.local_fields(spins), spins)) / 2)

    def log_weight(self, spins: Array) -> Array:
        """In the network's own precision."""
        if self.biases.dtype == np.float32:
            return weights.log_weights(spins, self.matrices)
        traces = exact_kernels.log_traces(self.fields(spins), self.components)
        return np.asarray(self.direct_weight(spins) + traces)

    def means(self, fields: Array) -> Array:
        """The layer's expectations, f tanh‖f‖ / ‖f‖."""
        if self.components == 1:
            return np.asarray(np.tanh(fields))
        vectors = fields.reshape(len(fields), self.components, -1)
        norms = np.sqrt(np.einsum("rkj,rkj->rj", vectors, vectors) + 1e-30)[:, None]
        return np.asarray((vectors * (np.tanh(norms) / norms)).reshape(fields.shape))

    def sweep(self, spins: Array, random: Generator, free: Array = ALL_FREE, repeats: int = 1) -> None:
        self.sweep_at(np.ones(1 + repeats), self.biases, spins, free, random)

    def sweep_at(self, shares: Array, base: Array, spins: Array, free: Array, random: Generator) -> Array:
        """Draw each free spin anew at each share after the first, and return the gains of the log weights.

        At the share λ, the spins see λ times the network and 1 − λ times the `base` fields.
        """
        given = self.matrices, self.columns.table, self.columns.values, base, shares
        least = TASK_OPERATIONS / (self.operations * (len(shares) - 1))
        gains = in_tasks(
            len(spins),
            least,
            random,
            lambda rows, noise: sweeps.sweep(spins[rows], free[rows], *given, noise),
        )
        return np.concatenate(gains)

    def annealing(self, base: Array, spins: Array, free: Array, random: Generator) -> "SpinAnnealing":
        return SpinAnnealing(self, base, spins, free, random)

    def spins(self, chains: Array) -> Array:
        return chains

    def exact_sums(self, spins: Array, free: Array, operations: float) -> Array:
        return exact_sums(self, spins, free, operations)

    @property
    def chain_size(self) -> int:
        return len(self.biases) + len(self.offsets)

    @property
    def operations(self) -> int:
        """About how many multiplications one chain's sweep takes."""
        return 2 * (self.couplings.size + self.lateral.size) + UNIT_OPERATIONS * self.chain_size

    @property
    def thinning(self) -> int:
        return THINNING

    @property
    def strength(self) -> float:
        squares = sum(
            np.square(part, dtype=float).sum() for part in (self.biases, self.lateral, self.couplings)
        )
        return float(np.sqrt(squares / len(self.biases)))

    @property
    def reversible(self) -> bool:
        """Whether the sampled units are independent given the layer, so that they could be traced out."""
        return self.components == 1 and not len(self.lateral)


class SpinAnnealing:
    def __init__(
        self, network: SpinNetwork, base: Array, spins: Array, free: Array, random: Generator
    ) -> None:
        self.network, self.base = network, base.astype(np.float32)
        self.chains, self.log_weights = independent_draws(network.columns, self.base, spins, free, random)
        self.log_weights += len(network.offsets) // network.components * np.log(2)
        self.free = ALL_FREE if free.all() else free

    def cool(self, shares: Array, random: Generator) -> None:
        self.log_weights += self.network.sweep_at(shares, self.base, self.chains, self.free, random)

    def keep(self, positions: Array) -> None:
        self.chains = self.chains[positions]


def independent_draws(
    columns: Columns, fields: Array, spins: Array, free: Array, random: Generator
) -> tuple[Array, Array]:
    """The rows with their free spins drawn in these fields alone, and log Σ exp(f·s) over those spins."""
    none, spins = np.empty((len(fields), 0), np.float32), spins.astype(np.float32)
    SpinNetwork(fields.astype(np.float32), none.T, np.empty(0, np.float32), none, 1, columns).sweep(
        spins, random, free
    )
    return spins, np.where(free, columns.log_sums(fields), spins * fields).sum(axis=1, dtype=float)
