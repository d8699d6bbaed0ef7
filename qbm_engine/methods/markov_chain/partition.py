"""Sums of a network's weight over unknown spins: exact where a layer can be enumerated, else annealed."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from qbm_engine.core.paulis import bit_rows
from qbm_engine.core.protocol import Array
from qbm_engine.methods.markov_chain import column_kernels, kernels
from qbm_engine.methods.markov_chain.annealing import anneal, log_mean
from qbm_engine.methods.markov_chain.cost import Effort, enumeration_operations, tracing_operations
from qbm_engine.methods.markov_chain.network import Network

CHUNK_CELLS = 2**18


class Sums(NamedTuple):
    """Logarithms with their standard errors, which are 0 for the exact ones."""

    logs: Array
    errors: Array


@dataclass(frozen=True, eq=False)
class Partition:
    network: Network
    base: Array
    effort: Effort
    random: Generator

    def whole(self) -> tuple[float, float]:
        """log Z and its error. Annealing is done again, more slowly, while the error is too large."""
        effort, shape = self.effort, (1, len(self.base))
        for temperatures in effort.temperatures:
            logs, errors = self._sums(np.ones(shape), np.ones(shape, bool), effort.runs, temperatures, 1)
            if errors[0] <= effort.tolerance:
                break
        return float(logs[0]), float(errors[0])

    def rows(self, spins: Array, free: Array) -> Sums:
        effort, unknown = self.effort, max(1, int(free.any(axis=1).sum()))
        length = max(1, CHUNK_CELLS // (len(self.base) + len(self.network.offsets)))
        parts = [
            self._sums(spins[rows].astype(float), free[rows], *effort.for_rows(unknown), unknown)
            for rows in (slice(start, start + length) for start in range(0, len(spins), length))
        ]
        return Sums(*map(np.concatenate, zip(*parts, strict=True)))

    def _sums(self, spins: Array, free: Array, runs: int, temperatures: int, sharing: int) -> Sums:
        """Each row by its cheapest exact way, if its share of the effort, or what annealing takes, allows."""
        network, unknown = self.network, free.sum(axis=1)
        size, depth = network.couplings.shape
        forward = enumeration_operations(network.columns.bits_of_choice(free), depth)
        backward = tracing_operations(depth if network.reversible else np.inf, unknown)
        allowed = self.effort.allowance(sharing, runs * temperatures, size)
        exact = (np.minimum(forward, backward) <= allowed) | (unknown == 0)
        logs, errors, direct = np.empty(len(spins)), np.zeros(len(spins)), exact & (forward <= backward)
        logs[direct] = enumerated(network, spins[direct], free[direct])[0]
        for row in np.flatnonzero(exact & ~direct):
            logs[row] = _layer_enumerated(network, spins[row], free[row])
        if len(rest := np.flatnonzero(~exact)):
            single = network.single()
            for rows in np.array_split(rest, min(len(rest), 1 + len(rest) * runs * size // CHUNK_CELLS)):
                copies = np.repeat(rows, runs)
                starts = spins[copies].astype(np.float32)
                weights = anneal(single, self.base, starts, free[copies], temperatures, self.random)
                logs[rows], errors[rows] = log_mean(weights.reshape(-1, runs))
        return Sums(logs, errors)


def enumerated(network: Network, spins: Array, free: Array) -> tuple[Array, Array]:
    """For each row, the logarithm of the sum over its free spins, and the string that adds most to it."""
    drives, fields = network.drives(spins), network.fields(spins)
    own = network.front_weight(spins, drives)
    best, columns = spins.copy(), (network.columns.table, network.columns.values)
    rest = column_kernels.sum_over_free(
        spins, drives, network.lateral, fields, network.couplings, network.components, free, *columns, best
    )
    return own + rest, best


def _layer_enumerated(network: Network, spins: Array, free: Array) -> float:
    """One row's sum, over each string of the layer, with the free units and columns traced out."""
    loose, fixed, depth = network.columns.loose(free), spins * ~free, len(network.offsets)
    drives = np.column_stack([network.biases, network.couplings])
    # Each is affine in the layer: its own log weight, the loose units' fields, and each value's log weight.
    maps = [(fixed @ drives + np.append(0, network.offsets))[None], drives[loose]]
    maps += [values @ drives[units] for units, values in network.columns.spins if free[units.start]]
    inner = min(depth, max(8, (CHUNK_CELLS // sum(map(len, maps))).bit_length() - 1))
    own, fields, *logs = (affine[:, 1 : 1 + inner] @ _strings(inner).T for affine in maps)
    fields, sums = np.ascontiguousarray(fields.T), []
    for outer in _strings(depth - inner):
        shift, pull, *offsets = (affine[:, 0] + affine[:, 1 + inner :] @ outer for affine in maps)
        weights = own[0] + shift + kernels.log_traces(fields + pull, 1, 1.0)
        for values, offset in zip(logs, offsets, strict=True):
            weights += kernels.log_mixture(values, -offset)
        sums.append(weights.max() + np.log(np.exp(weights - weights.max()).sum()))
    return float(np.logaddexp.reduce(sums))


@cache
def _strings(units: int) -> Array:
    return 1.0 - 2.0 * bit_rows(np.arange(2**units), units)
