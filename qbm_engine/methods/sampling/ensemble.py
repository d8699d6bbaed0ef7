"""Samples from independent populations, and averages over them with their errors."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.paulis import Terms, basis_indices
from qbm_engine.core.protocol import Array
from qbm_engine.core.threads import in_parallel
from qbm_engine.methods.sampling.annealing import resampled, streams
from qbm_engine.methods.sampling.effort import POPULATIONS
from qbm_engine.methods.sampling.network import ALL_FREE, Network, TermIndex
from qbm_engine.methods.sampling.partition import Partition

TASKS = 4


@dataclass(frozen=True)
class Ensemble:
    """The first axis of each array is the population."""

    weights: Array
    bits: Array
    """Each population's samples of the visible units."""
    means: Array
    """Each population's mean of the model's terms and then of the observed ones, if any were measured."""

    @classmethod
    def of_chains(
        cls,
        index: TermIndex[Any],
        partition: Partition,
        count: int,
        random: Generator,
        observed: Terms | None,
    ) -> Self:
        """About `count` samples, from further sweeps of the annealed chains. None measures no terms."""
        network, populations = partition.single, partition.populations
        size = populations.chains.shape[1]
        rounds, mask = -(-count // (POPULATIONS * size)), partition.given[1]

        def run(task: tuple[Array, Generator]) -> tuple[Array, Array]:
            groups, random = task[0].copy(), task[1]
            chains = groups.reshape(-1, *groups.shape[2:])
            free = ALL_FREE if mask.all() else np.tile(mask, (len(chains), 1))
            bits, sums = np.empty((len(groups), rounds, size, index.visible), np.uint8), np.zeros(())
            for done in range(rounds):
                network.sweep(chains, random, free, network.thinning)
                bits[:, done] = index.bits(network.spins(chains)).reshape(len(groups), size, -1)
                sums = sums + np.array([_means(index, network, group, observed) for group in groups])
            return bits.reshape(len(groups), rounds * size, -1), sums / rounds

        tasks = list(zip(np.split(populations.chains, TASKS), streams(random, TASKS), strict=True))
        return cls(populations.weights, *map(np.concatenate, zip(*in_parallel(run, tasks), strict=True)))

    @classmethod
    def of_reads(cls, index: TermIndex[Any], network: Network, spins: Array, observed: Terms) -> Self:
        """From independent samples, at least one for each population."""
        groups = spins[: len(spins) // POPULATIONS * POPULATIONS].reshape(POPULATIONS, -1, spins.shape[1])
        means = [_means(index, network, group.astype(np.float32), observed) for group in groups]
        return cls(
            np.full(POPULATIONS, 1 / POPULATIONS), np.array(list(map(index.bits, groups))), np.array(means)
        )

    @property
    def count(self) -> int:
        return int(POPULATIONS * self.bits.shape[1])

    def expectations(self, positions: Array | slice) -> Quantity:
        return self._average(self.means[:, positions])

    def correlation_with_log_partition(self, coefficients: Array) -> float:
        """How the jackknife's errors of the energy and of log Z go together, from −1 to 1."""
        energies = self.means[:, : len(coefficients)] @ coefficients
        moves = self.weights * (energies - self.weights @ energies), self.weights - 1 / POPULATIONS
        first, second = (move / (1 - self.weights).clip(1e-9) for move in moves)
        return float(first @ second / max(np.linalg.norm(first) * np.linalg.norm(second), 1e-300))

    def shares(self) -> Quantity:
        """For each visible unit, the share of the samples in which its bit is 1."""
        return self._average(self.bits.mean(axis=1))

    def histogram(self) -> Quantity:
        strings = 2 ** self.bits.shape[2]
        weights = self.weights.repeat(self.bits.shape[1]) / self.bits.shape[1]
        shares = np.bincount(basis_indices(self.bits.reshape(self.count, -1)), weights, strings)
        return Quantity(shares, np.sqrt(shares * (1 - shares).clip(0) / self.count))

    def drawn(self, count: int, random: Generator) -> Array:
        """Rows of bits of equal weight."""
        size = self.bits.shape[1]
        return np.asarray(self.bits[divmod(resampled(self.weights.repeat(size), count, random), size)])

    def _average(self, values: Array) -> Quantity:
        """The weighted mean, with the jackknife's error over the populations."""
        mean, resolution = self.weights @ values, 1 / self.count
        leverage = self.weights / (1 - self.weights).clip(1e-9) * (1 - 1 / POPULATIONS) ** 0.5
        deviations = leverage[:, None] * (values - mean)
        errors = np.hypot(np.linalg.norm(deviations, axis=0), resolution)
        return Quantity(mean, errors, deviations=deviations, resolution=resolution)


def _means(index: TermIndex[Any], network: Network, chains: Array, observed: Terms | None) -> Array:
    if observed is None:
        return np.empty(0)
    own = index.term_sums(network, [chains], np.full(len(chains), 1 / len(chains), np.float32))
    return np.concatenate([own, index.means(network, chains, observed)]) if len(observed) else own
