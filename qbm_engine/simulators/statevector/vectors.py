"""Compiled algebra on the amplitudes of one state."""

from typing import NamedTuple

import numpy as np

from qbm_engine.core.compiled import inner_kernel, kernel
from qbm_engine.core.intrinsics import count_ones
from qbm_engine.core.protocol import Array


class Bands(NamedTuple):
    """Symmetric matrices with `entries[case, k, r]` at (r, r ⊕ flips[k]), acting on an index's highest bits.

    `imaginary` is the bit of an index that marks imaginary parts, or 0 if the state's phase is fixed.
    """

    flips: Array
    entries: Array
    imaginary: int


@kernel
def leading_lanes(block: Array, count: int) -> Array:
    """The states in the first `count` lanes of a block, each as a row."""
    states = np.empty((count, len(block)))
    for lane in range(count):
        for row in range(len(block)):
            states[lane, row] = block[row, lane]
    return states


@inner_kernel
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for row in range(len(a)):
        total += a[row] * b[row]
    return total


@kernel
def apply(hamiltonian: Bands, case: int, amplitudes: Array) -> Array:
    """Hψ."""
    result = np.zeros(len(amplitudes))
    width = len(amplitudes) // hamiltonian.entries.shape[2]
    for band, flip in enumerate(hamiltonian.flips):
        for row, entry in enumerate(hamiltonian.entries[case, band]):
            target, source = np.uint64(row * width), np.uint64((row ^ flip) * width)
            for column in range(np.uint64(width)):
                result[target + column] += entry * amplitudes[source + column]
    return result


@inner_kernel
def add_entry_gradient(hamiltonian: Bands, scale: float, left: Array, right: Array, gradient: Array) -> None:
    """Add the gradient of scale · left·H·right in the entries of H."""
    width = len(left) // gradient.shape[1]
    for band, flip in enumerate(hamiltonian.flips):
        for row in range(gradient.shape[1]):
            target, source, total = np.uint64(row * width), np.uint64((row ^ flip) * width), 0.0
            for column in range(np.uint64(width)):
                total += left[target + column] * right[source + column]
            gradient[band, row] += scale * total


@kernel
def times_i(amplitudes: Array, imaginary: int) -> Array:
    """iψ, projected on the amplitudes that are held. For a real state that is 0."""
    result = np.zeros(len(amplitudes))
    for row in range(imaginary):
        result[row], result[row + imaginary] = -amplitudes[row + imaginary], amplitudes[row]
    return result


@kernel
def matrix_elements(flips: Array, signs: Array, left: Array, right: Array) -> Array:
    """left·O·right for each signed permutation O|b⟩ = (−1)^(signs·b) |b ⊕ flips⟩."""
    overlaps = np.empty(len(flips))
    for k in range(len(flips)):
        flip, sign, total = np.uint64(flips[k]), np.uint64(signs[k]), 0.0
        for row in range(np.uint64(len(right))):
            product = left[row ^ flip] * right[row]
            total += -product if count_ones(row & sign) & np.uint64(1) else product
        overlaps[k] = total
    return overlaps
