"""Annealed importance sampling (Neal, 2001): chains cooled from independent spins to a network.

At β the chains see β times the network and 1 − β times the `base` fields. The mean of their weights
is then an unbiased estimate of the sum over the free spins.
"""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.methods.markov_chain import kernels
from qbm_engine.methods.markov_chain.cost import THINNING, population
from qbm_engine.methods.markov_chain.network import ALL_FREE, Network


def anneal(
    network: Network, base: Array, spins: Array, free: Array, temperatures: int, random: Generator
) -> Array:
    """Replace the free spins by the ends of the runs, and give the logarithms of the runs' weights."""
    base, components = base.astype(np.float32), network.components
    network.independent(base).sweep(spins, random, free)
    logs = np.where(free, network.columns.log_sums(base), spins * base).sum(axis=1, dtype=float)
    logs += len(network.offsets) // components * np.log(2)
    free = ALL_FREE if free.all() else free
    for before, beta in pairwise(_schedule(network, temperatures).tolist()):
        fields, drives = network.fields(spins), network.drives(spins)
        logs += (beta - before) * (network.front_weight(spins, drives) - spins @ base)
        logs += kernels.log_traces(fields, components, beta) - kernels.log_traces(fields, components, before)
        drives += base * (1 / beta - 1)
        network.sweep(spins, random, free, beta, fields, drives)
    return np.asarray(logs)


def equilibrium(
    network: Network,
    base: Array,
    count: int,
    temperatures: int,
    random: Generator,
    given: tuple[Array, Array] | None = None,
) -> Array:
    """Samples of a network, or of its free spins `given` the others.

    A chain seldom crosses between a trained model's modes. So many are annealed, and then copied in
    proportion to their importance weights, which gives each mode its share.
    """
    shape = population(count, network.couplings.size + network.lateral.size), len(base)
    row, free = given or (np.ones(shape[1]), np.ones(shape[1], bool))
    spins, free = np.tile(row.astype(np.float32), (shape[0], 1)), np.tile(free, (shape[0], 1))
    logs = anneal(network, base, spins, free, temperatures, random)
    weights, samples = np.exp(logs - logs.max()), np.empty((count, shape[1]), np.int8)
    spins, free = spins[resampled(weights, len(spins), random)], ALL_FREE if free.all() else free
    for start in range(0, count, len(spins)):
        for _ in range(THINNING):
            network.sweep(spins, random, free)
        samples[start : start + len(spins)] = spins[: count - start]
    return samples


def _schedule(network: Network, temperatures: int) -> Array:
    """Even steps from 0 to 1 while fields are weak, and geometric ones once they are strong."""
    squares = sum(np.square(part, dtype=float).sum() for part in (network.lateral, network.couplings))
    stretch = np.log1p(
        1e-3 + np.sqrt((squares + np.square(network.biases, dtype=float).sum()) / len(network.biases)) / 2
    )
    return np.asarray(np.expm1(np.linspace(0, stretch, temperatures + 1)) / np.expm1(stretch))


def log_mean(logs: Array) -> tuple[Array, Array]:
    """The logarithm of the mean weight along the last axis, and its standard error.

    When a few runs carry all the weight, their own spread understates the error. So it is taken to be at
    least what log-normal weights would have, up to the spread of the logarithms themselves.
    """
    runs, peak = logs.shape[-1], logs.max(axis=-1)
    weights, spread = np.exp(logs - peak[..., None]), logs.std(axis=-1, ddof=1)
    mean = weights.mean(axis=-1)
    seen = weights.std(axis=-1, ddof=1) / mean / np.sqrt(runs)
    expected = np.sqrt(np.expm1(np.minimum(spread**2, 100)) / runs)
    return peak + np.log(mean), np.maximum(seen, np.minimum(expected, spread))


def base_for(means: Array) -> Array:
    """Fields that give independent spins nearly these means, and rule out nothing."""
    return np.asarray(np.arctanh(0.98 * means))


def resampled(weights: Array, count: int, random: Generator) -> Array:
    """Positions in random order, each as nearly in proportion to its weight as whole numbers allow."""
    ends = np.cumsum(weights)
    marks = (np.arange(count) + random.random()) * (ends[-1] / count)
    return random.permutation(np.searchsorted(ends[:-1], marks, side="right"))
