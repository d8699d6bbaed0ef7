"""Compiled algebra on the amplitudes of one state."""

from typing import NamedTuple

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array
from qbm_engine.simulators.statevector.lanes import count_ones


class Bands(NamedTuple):
    """Symmetric matrices with `entries[case, k, r]` at (r, r ⊕ flips[k]), acting on an index's highest bits.

    `imaginary` is the bit of an index that marks imaginary parts, or 0 if the state's phase is fixed.
    """

    flips: Array
    entries: Array
    imaginary: int


@kernel
def lane(block: Array, position: int, rows: int) -> Array:
    amplitudes = np.empty(rows)
    for row in range(rows):
        amplitudes[row] = block[row, position]
    return amplitudes


@kernel
def copy(source: Array, target: Array) -> None:
    for row in range(len(source)):
        target[row] = source[row]


@kernel
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for row in range(len(a)):
        total += a[row] * b[row]
    return total


@kernel
def apply(hamiltonian: Bands, case: int, amplitudes: Array) -> Array:
    result = np.zeros(len(amplitudes))
    width = len(amplitudes) // hamiltonian.entries.shape[2]
    for band, flip in enumerate(hamiltonian.flips):
        for row, entry in enumerate(hamiltonian.entries[case, band]):
            target, source = np.uint64(row * width), np.uint64((row ^ flip) * width)
            for column in range(np.uint64(width)):
                result[target + column] += entry * amplitudes[source + column]
    return result


@kernel
def add_entry_gradient(hamiltonian: Bands, left: Array, right: Array, gradient: Array) -> None:
    """Add the gradient of left·H·right in the entries of H."""
    width = len(left) // gradient.shape[1]
    for band, flip in enumerate(hamiltonian.flips):
        for row in range(gradient.shape[1]):
            target, source, total = np.uint64(row * width), np.uint64((row ^ flip) * width), 0.0
            for column in range(np.uint64(width)):
                total += left[target + column] * right[source + column]
            gradient[band, row] += total


@kernel
def times_i(amplitudes: Array, imaginary: int) -> Array:
    """iψ, as far as it lies among the amplitudes held: for a real state, not at all."""
    result = np.zeros(len(amplitudes))
    for row in range(imaginary):
        result[row], result[row + imaginary] = -amplitudes[row + imaginary], amplitudes[row]
    return result


@kernel
def overlaps_after(flips: Array, signs: Array, left: Array, right: Array) -> Array:
    """left·O·right for each signed permutation O|b⟩ = (−1)^(signs·b) |b ⊕ flips⟩."""
    overlaps = np.empty(len(flips))
    for k in range(len(flips)):
        flip, sign, total = np.uint64(flips[k]), np.uint64(signs[k]), 0.0
        for row in range(np.uint64(len(right))):
            product = left[row ^ flip] * right[row]
            total += -product if count_ones(row & sign) & np.uint64(1) else product
        overlaps[k] = total
    return overlaps
