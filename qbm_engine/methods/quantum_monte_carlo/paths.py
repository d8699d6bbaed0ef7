"""Paths in imaginary time, and how sixteen chains of them are laid side by side, one in each vector lane.

For H = H_Z + Σ ΓᵢXᵢ, ⟨v|exp(−H)|v⟩ is a sum over paths z(τ) that start and end at v, for τ from 0 to 1:

    weight = Π |Γᵢ|^(flips of unit i) · exp(S)        S = −∫ H_Z(z(τ)) dτ

A chain is a float32 matrix with a row for each unit: its spin at τ = 0, its number of flips, and their times
in ascending order. Flips come in pairs, and each pair bounds an interval on which the spin is reversed.
"""

from typing import NamedTuple

import numpy as np

from qbm_engine.core.compiled import kernel, kernel_step
from qbm_engine.core.lanes import SINGLE_LANES, largest, load, single_block, store, where
from qbm_engine.core.protocol import Array

SPIN, COUNT, TIMES = range(3)


class Graph(NamedTuple):
    """S = ∫ (Σ fieldᵢ zᵢ + Σ coupling · Π z) dτ. A term on k units has an entry under each of them."""

    fields: Array
    transverse: Array
    """|Γ| for each unit."""
    starts: Array
    """Unit i has the entries from starts[i] up to starts[i + 1]."""
    partners: Array
    """For each entry, the term's other units, padded with −1."""
    couplings: Array
    matrix: Array
    """The couplings of a dense pairwise model, or else a matrix with no rows."""


class Batch(NamedTuple):
    """Sixteen chains. Where one has fewer flips than another, it is padded with flips at τ = 1."""

    paths: Array
    """A row for each number of a chain. Those of unit i begin at i · stride."""
    stride: int
    flips: Array
    """For each unit, the most flips in any lane."""


@kernel
def empty_batch(units: int, capacity: int, spare: int) -> Batch:
    """With rows for `spare` more paths. An odd stride spreads the paths over the sets of the cache."""
    return Batch(single_block((units + spare) * (capacity + 1)), capacity + 1, np.zeros(units, np.int64))


@kernel
def read_batch(chains: Array, first: int, batch: Batch) -> None:
    """Take the chains from `first` on. Lanes beyond the last chain repeat it."""
    paths, stride, flips = batch
    for lane in range(SINGLE_LANES):
        number = np.uint64(min(first + lane, len(chains) - 1))
        for unit in range(len(flips)):
            paths[np.uint64(unit * stride + COUNT), lane] = chains[number, unit, COUNT]
    for unit in range(len(flips)):
        row = unit * stride
        most = int(largest(load(paths, row + COUNT)))
        for lane in range(SINGLE_LANES):
            number = np.uint64(min(first + lane, len(chains) - 1))
            for slot in range(0, TIMES + most, 2):
                paths[np.uint64(row + slot), lane] = chains[number, unit, np.uint64(slot)]
                paths[np.uint64(row + slot + 1), lane] = chains[number, unit, np.uint64(slot + 1)]
        pad(batch, unit)


@kernel_step
def pad(batch: Batch, unit: int) -> None:
    """Fill each lane of a path from its own count of flips up to the largest."""
    paths, row = batch.paths, unit * batch.stride
    counts = load(paths, row + COUNT)
    batch.flips[unit] = int(largest(counts))
    for flip in range(batch.flips[unit]):
        store(paths, row + TIMES + flip, where(counts > flip, load(paths, row + TIMES + flip), 1))


@kernel
def write_batch(batch: Batch, chains: Array, first: int) -> None:
    paths, stride, flips = batch
    for unit in range(len(flips)):
        row, most = unit * stride, flips[unit]
        for lane in range(min(SINGLE_LANES, len(chains) - first)):
            number = np.uint64(first + lane)
            for slot in range(0, TIMES + most, 2):
                chains[number, unit, np.uint64(slot)] = paths[np.uint64(row + slot), lane]
                chains[number, unit, np.uint64(slot + 1)] = paths[np.uint64(row + slot + 1), lane]
