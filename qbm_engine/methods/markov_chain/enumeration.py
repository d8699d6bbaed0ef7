"""Exact sums of a network's weight over unknown spins, by enumerating those or else the hidden layer."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from qbm_engine.core.paulis import bit_rows
from qbm_engine.core.protocol import Array
from qbm_engine.core.threads import in_parallel
from qbm_engine.methods.markov_chain import exact_kernels
from qbm_engine.methods.markov_chain.cost import enumeration_operations, tracing_operations

if TYPE_CHECKING:
    from qbm_engine.methods.markov_chain.network import SpinNetwork

CHUNK_CELLS = 2**18


def exact_sums(network: "SpinNetwork", spins: Array, free: Array, operations: float) -> Array:
    """Each row by the cheaper of the two ways, or NaN if both take more operations than are allowed."""
    logs, depth = np.full(len(spins), np.nan), len(network.offsets)
    for start in range(0, len(spins), length := max(1, CHUNK_CELLS // network.chain_size)):
        rows, mask = spins[start : start + length].astype(float), free[start : start + length]
        unknown = mask.sum(axis=1)
        by_spins = enumeration_operations(network.columns.bits_of_choice(mask), depth)
        by_layer = tracing_operations(depth if network.reversible else np.inf, unknown)
        exact = (np.minimum(by_spins, by_layer) <= operations) | (unknown == 0)
        direct = exact & (by_spins <= by_layer)
        logs[start + np.flatnonzero(direct)] = enumerated(network, rows[direct], mask[direct])[0]
        for row in np.flatnonzero(exact & ~direct):
            logs[start + row] = _layer_enumerated(network, rows[row], mask[row])
    return logs


def enumerated(network: "SpinNetwork", spins: Array, free: Array) -> tuple[Array, Array]:
    """For each row, the logarithm of the sum over its free spins, and the string that adds most to it."""
    local, fields = network.local_fields(spins), network.fields(spins)
    own = network.direct_weight(spins)
    best, columns = spins.copy(), (network.columns.table, network.columns.values)
    rest = exact_kernels.sum_over_free(
        spins, local, network.lateral, fields, network.couplings, network.components, free, *columns, best
    )
    return own + rest, best


def _layer_enumerated(network: "SpinNetwork", spins: Array, free: Array) -> float:
    """One row's sum, over each string of the layer, with the free units and columns traced out."""
    loose, fixed, depth = network.columns.loose(free), spins * ~free, len(network.offsets)
    local = np.column_stack([network.biases, network.couplings])
    # Each is affine in the layer: its own log weight, the loose units' fields, and each value's log weight.
    maps = [(fixed @ local + np.append(0, network.offsets))[None], local[loose]]
    maps += [values @ local[units] for units, values in network.columns.spins if free[units.start]]
    inner = min(depth, max(8, (CHUNK_CELLS // sum(map(len, maps))).bit_length() - 1))
    own, fields, *logs = (affine[:, 1 : 1 + inner] @ _strings(inner).T for affine in maps)
    fields = np.ascontiguousarray(fields.T)

    def log_sum(outer: Array) -> float:
        shift, pull, *offsets = (affine[:, 0] + affine[:, 1 + inner :] @ outer for affine in maps)
        weights = own[0] + shift + exact_kernels.log_traces(fields + pull, 1)
        for values, offset in zip(logs, offsets, strict=True):
            weights += exact_kernels.log_mixture(values, -offset)
        return float(weights.max() + np.log(np.exp(weights - weights.max()).sum()))

    return float(np.logaddexp.reduce(in_parallel(log_sum, list(_strings(depth - inner)))))


@cache
def _strings(units: int) -> Array:
    return 1.0 - 2.0 * bit_rows(np.arange(2**units), units)
