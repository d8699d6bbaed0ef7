"""The likeliest values of rows' gaps, in a model whose state is too large to form."""

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.methods.markov_chain.cost import enumeration_operations
from qbm_engine.methods.markov_chain.enumeration import CHUNK_CELLS, enumerated
from qbm_engine.methods.markov_chain.network import SpinNetwork
from qbm_engine.methods.sampling.annealing import anneal
from qbm_engine.methods.sampling.partition import Partition

COOLING = 1, 1, 1, 1.5, 2, 3, 5, 10
"""The inverse temperatures of the sweeps in which a chain seeks the likeliest completion."""


def likeliest(partition: Partition, spins: Array, free: Array) -> Array:
    """Fill the rows' free spins: by enumeration where the effort allows, and otherwise by a search."""
    network, effort, count = partition.network, partition.effort, max(1, len(spins))
    assert isinstance(network, SpinNetwork)
    runs, temperatures = effort.typical_for_rows(count)
    allowed = effort.exact_row_operations(count, spins.shape[1])
    for start in range(0, len(spins), length := max(1, CHUNK_CELLS // network.chain_size)):
        rows = np.arange(start, min(start + length, len(spins)))
        few = (
            enumeration_operations(network.columns.bits_of_choice(free[rows]), len(network.offsets))
            <= allowed
        )
        easy, hard = rows[few], rows[~few]
        spins[easy] = enumerated(network, spins[easy].astype(float), free[easy])[1]
        for first in range(0, len(hard), step := max(1, length // runs)):
            some = hard[first : first + step]
            spins[some] = _search(partition, network.single(), spins[some], free[some], runs, temperatures)
    return spins


def _search(
    partition: Partition, network: SpinNetwork, rows: Array, free: Array, runs: int, temperatures: int
) -> Array:
    """For each row, the likeliest string that several annealed chains meet."""
    random, free = partition.random, free.repeat(runs, axis=0)
    spins = anneal(network, partition.base, rows.repeat(runs, axis=0), free, temperatures, random).chains
    best, record = spins.copy(), np.full(len(spins), -np.inf)
    for beta in COOLING:
        network.sweep_at(np.full(2, float(beta)), np.zeros_like(network.biases), spins, free, random)
        weights = network.log_weight(spins)
        better = weights > record
        best[better], record[better] = spins[better], weights[better]
    return np.asarray(best[record.reshape(-1, runs).argmax(axis=1) + runs * np.arange(len(rows))])
