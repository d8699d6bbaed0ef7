"""The likeliest values of rows' gaps, in a model whose state is too large to form."""

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.methods.markov_chain.annealing import anneal
from qbm_engine.methods.markov_chain.cost import enumeration_operations
from qbm_engine.methods.markov_chain.partition import Partition, enumerated

CHUNK_CELLS = 2**18
COOLING = 1, 1, 1, 1.5, 2, 3, 5, 10
"""The inverse temperatures of the sweeps in which a chain seeks the likeliest completion."""


def fill_likeliest(partition: Partition, spins: Array, free: Array, gapped: Array) -> None:
    """Set the free spins of the `gapped` rows: by enumeration where the effort allows, else by a search."""
    network, effort = partition.network, partition.effort
    count, (size, depth) = max(1, int(gapped.sum())), network.couplings.shape
    runs, temperatures = effort.for_rows(count)
    allowed = effort.allowance(count, runs * temperatures, size)
    for start in range(0, len(spins), length := max(1, CHUNK_CELLS // (size + depth))):
        rows = start + np.flatnonzero(gapped[start : start + length])
        few = enumeration_operations(network.columns.bits_of_choice(free[rows]), depth) <= allowed
        easy, hard = rows[few], rows[~few]
        spins[easy] = enumerated(network, spins[easy].astype(float), free[easy])[1]
        for first in range(0, len(hard), step := max(1, length // runs)):
            some = hard[first : first + step]
            spins[some] = _search(partition, spins[some], free[some], runs, temperatures)


def _search(partition: Partition, rows: Array, free: Array, runs: int, temperatures: int) -> Array:
    """For each row, the likeliest string that several annealed chains meet."""
    network, random = partition.network.single(), partition.random
    spins, free = rows.repeat(runs, axis=0).astype(np.float32), free.repeat(runs, axis=0)
    anneal(network, partition.base, spins, free, temperatures, random)
    best, record = spins.copy(), np.full(len(spins), -np.inf)
    for beta in COOLING:
        network.sweep(spins, random, free, float(beta))
        weights = network.log_weight(spins)
        better = weights > record
        best[better], record[better] = spins[better], weights[better]
    return np.asarray(best[record.reshape(-1, runs).argmax(axis=1) + runs * np.arange(len(rows))])
