"""Annealed importance sampling (Neal, 2001), and its form with resampling, population annealing.

At the share λ the chains see λ times the network and 1 − λ times the `base` fields. The mean of their weights
is then an unbiased estimate of the sum over the free spins.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.core.threads import in_parallel
from qbm_engine.methods.sampling.effort import POPULATIONS
from qbm_engine.methods.sampling.network import Annealing, Network

RESAMPLING_VARIANCE = 0.3
"""Populations are resampled when their log-weights have this variance, which leaves 3/4 of them effective."""
SMALLEST_RESAMPLED = 8
"""Resampling a population of fewer chains than this would gain nothing."""
LONGEST_STRIDE = 10
"""That variance is checked after 1, 2, 4, … temperatures since the last resampling, but at most this many."""
TASK_SPINS = 2**15
"""Populations are annealed in separate tasks of about this many spins, which stay in a core's cache."""


def anneal(
    network: Network, base: Array, spins: Array, free: Array, temperatures: int, random: Generator
) -> Annealing:
    """One independent run for each row of spins."""
    annealing = network.annealing(base, spins, free, random)
    annealing.cool(_shares(network, temperatures), random)
    return annealing


@dataclass(frozen=True)
class Populations:
    """Independent populations of chains. Copies of a chain are not independent, so errors are taken across
    populations. Each has its own estimate of the partition function, which is also its weight."""

    chains: Array
    """The first axis is the population. Within one, the chains have equal weights."""
    log_partitions: Array

    @property
    def weights(self) -> Array:
        weights = np.exp(self.log_partitions - self.log_partitions.max())
        return np.asarray(weights / weights.sum())

    @property
    def spread(self) -> float:
        """The standard deviation of the populations' estimates of log Z."""
        return float(self.log_partitions.std(ddof=1))

    def drawn(self, count: int, random: Generator) -> Array:
        """Chains of equal weight, from all populations."""
        size = self.chains.shape[1]
        return np.asarray(self.chains[divmod(resampled(self.weights.repeat(size), count, random), size)])


def anneal_populations(
    network: Network,
    base: Array,
    given: tuple[Array, Array],
    chains: int,
    temperatures: int,
    random: Generator,
) -> Populations:
    """About `chains` chains in all. `given` is one row of spins and its mask of free ones."""
    size, shares = -(-chains // POPULATIONS), _shares(network, temperatures)
    tasks = next((count for count in (16, 8, 4, 2) if chains * len(base) >= count * TASK_SPINS), 1)
    count = POPULATIONS // tasks

    def run(random: Generator) -> tuple[Array, Array]:
        spins, free = (np.tile(row, (count * size, 1)) for row in given)
        annealing = network.annealing(base, spins, free, random)
        logs = annealing.log_weights.reshape(count, size)
        done, stride = 0, 1
        while done < temperatures:
            annealing.cool(shares[done : done + stride + 1], random)
            done, stride = done + stride, min(2 * stride, LONGEST_STRIDE)
            uneven = size >= SMALLEST_RESAMPLED and logs.var(axis=1).mean() > RESAMPLING_VARIANCE
            if uneven or done >= temperatures:
                peaks = logs.max(axis=1, keepdims=True)
                weights = np.exp(logs - peaks)
                annealing.keep(_systematic(weights, size, random))
                logs[:] = peaks + np.log(weights.mean(axis=1, keepdims=True))
                stride = 1
        return annealing.chains.reshape(count, size, *annealing.chains.shape[1:]), logs[:, 0]

    return Populations(*map(np.concatenate, zip(*in_parallel(run, streams(random, tasks)), strict=True)))


def streams(random: Generator, count: int) -> list[Generator]:
    """A generator for each of several tasks, so that results do not depend on which thread runs which."""
    return [random] if count == 1 else list(map(np.random.default_rng, random.integers(2**63, size=count)))


def _shares(network: Network, temperatures: int) -> Array:
    """Even steps from 0 to 1 while fields are weak, and geometric ones once they are strong."""
    stretch = np.log1p(1e-3 + network.strength / 2)
    return np.append(np.expm1(np.linspace(0, stretch, temperatures, endpoint=False)) / np.expm1(stretch), 1.0)


def log_mean(logs: Array) -> tuple[Array, Array]:
    """The logarithm of the mean weight along the last axis, and its standard error, both by the jackknife.

    The logarithm of a mean of few weights is too low, and the jackknife removes the first order of that.
    When a few runs carry all the weight, their own spread understates the error. So it is taken to be at
    least what log-normal weights would have, up to the spread of the logarithms themselves.
    """
    runs, peak = logs.shape[-1], logs.max(axis=-1, keepdims=True)
    weights = np.exp(logs - peak)
    total = weights.sum(axis=-1, keepdims=True)
    whole, others = np.log(total[..., 0] / runs), np.log((total - weights).clip(1e-16) / (runs - 1))
    correction = (runs - 1) * (whole - others.mean(axis=-1))
    seen, spread = others.std(axis=-1) * (runs - 1) ** 0.5, logs.std(axis=-1, ddof=1)
    expected = np.sqrt(np.expm1(np.minimum(spread**2, 100)) / runs)
    return peak[..., 0] + whole + correction, np.maximum(seen, np.minimum(expected, spread))


def resampled(weights: Array, count: int, random: Generator) -> Array:
    """Positions in random order, each as nearly in proportion to its weight as whole numbers allow."""
    return random.permutation(_systematic(weights[None], count, random))


def _systematic(weights: Array, count: int, random: Generator) -> Array:
    """`count` positions from each row of weights, in ascending order, as indices of the flattened weights."""
    ends = np.cumsum(weights, axis=1)
    rows = np.arange(len(weights))[:, None]
    marks = rows + (np.arange(count) + random.random((len(weights), 1))) / count
    return np.searchsorted((rows + ends / ends[:, -1:]).ravel()[:-1], marks.ravel(), side="right")
