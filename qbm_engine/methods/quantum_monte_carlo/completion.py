"""The likeliest values of rows' gaps, from samples of them."""

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.data.distinct import distinct_bits
from qbm_engine.methods.quantum_monte_carlo.cost import COMPLETION_SAMPLES
from qbm_engine.methods.sampling.annealing import anneal
from qbm_engine.methods.sampling.columns import Columns
from qbm_engine.methods.sampling.partition import CHUNK_NUMBERS, Partition

TEMPERATURES, SWEEPS = 30, 20
"""A run is annealed over the first, and then gives a sample after each of the second."""
CLEAR_SHARE = 0.1
"""A filling that has this share of the samples stands out. Otherwise the gaps are too many to count."""


def likeliest(partition: Partition, columns: Columns, visible: int, spins: Array, free: Array) -> Array:
    """Take each row's commonest filling. Where none stands out, fix the more certain half of the gaps to
    their commonest values, and sample the others again."""
    runs = int(np.clip(COMPLETION_SAMPLES / max(1, len(spins)) / SWEEPS, 8, 100))
    length = max(1, 8 * CHUNK_NUMBERS // (runs * partition.network.chain_size))
    column_of = np.arange(spins.shape[1])
    for first, width, _, _ in columns.table:
        column_of[first : first + width] = first
    gaps = free & (np.arange(spins.shape[1]) < visible)
    while len(rows := np.flatnonzero(gaps.any(axis=1))[:length]):
        for row, samples in zip(rows, _samples(partition, spins[rows], free[rows], runs), strict=True):
            fixed = _fix(spins[row], samples, np.flatnonzero(gaps[row]), column_of)
            gaps[row, fixed] = free[row, fixed] = False
    return spins


def _samples(partition: Partition, spins: Array, free: Array, runs: int) -> Array:
    network, random, mask = partition.network, partition.random, free.repeat(runs, axis=0)
    chains = anneal(network, partition.base, spins.repeat(runs, axis=0), mask, TEMPERATURES, random).chains
    samples = np.empty((len(chains), SWEEPS, spins.shape[1]), np.int8)
    for sweep in range(SWEEPS):
        network.sweep(chains, random, mask)
        samples[:, sweep] = network.spins(chains)
    return samples.reshape(len(spins), -1, spins.shape[1])


def _fix(row: Array, samples: Array, gaps: Array, column_of: Array) -> Array:
    """Set some of the row's gaps, and return their units."""
    groups = [gaps]
    if _commonest(samples, gaps)[0] < CLEAR_SHARE:
        groups = [gaps[column_of[gaps] == column] for column in np.unique(column_of[gaps])]
        groups = sorted(groups, key=lambda units: -_commonest(samples, units)[0])[: (len(groups) + 1) // 2]
    fixed = []
    for units in groups:  # each among the samples that agree with those before, so that they suit each other
        row[units] = _commonest(samples, units)[1]
        samples = samples[(samples[:, units] == row[units]).all(axis=1)]
        fixed += list(units)
        if len(samples) < SWEEPS:
            break
    return np.array(fixed)


def _commonest(samples: Array, units: Array) -> tuple[float, Array]:
    firsts, kinds = distinct_bits(samples[:, units] < 0)
    counts = np.bincount(kinds)
    return counts.max() / len(samples), samples[firsts[counts.argmax()], units]
