"""Averages of Pauli strings along paths.

A path is read at 64 evenly spaced times, into the bits of one integer. A product of Z is then an exclusive
or, and its average over τ a count of ones. Each chain's times are shifted by its own share of a step,
and those shares are spread evenly, so the average over chains has no error of discretization.
"""

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.intrinsics import count_ones
from qbm_engine.core.protocol import Array
from qbm_engine.methods.quantum_monte_carlo.paths import COUNT, SPIN, TIMES

SLICES = 64


@kernel
def slices(chains: Array) -> Array:
    """A row for each unit and a last row of zeros, with a column for each chain. A set bit is the spin −1."""
    words, ones = np.zeros((chains.shape[1] + 1, len(chains)), np.uint64), np.uint64(2**SLICES - 1)
    for number in range(len(chains)):
        offset = (number * 0.6180339887498949) % 1
        for unit in range(chains.shape[1]):
            word = ones if chains[number, unit, SPIN] < 0 else np.uint64(0)
            for flip in range(int(chains[number, unit, COUNT])):
                before = int(SLICES * chains[number, unit, TIMES + flip] + offset)
                word ^= ones << np.uint64(before) if before < SLICES else np.uint64(0)
            words[unit, number] = word
    return words


@kernel
def product_sums(words: Array, sites: Array, weights: Array) -> Array:
    """For each row of `sites`, Σ weight · ∫Πz dτ over the chains."""
    sums, total, rest = np.empty(len(sites)), weights.sum(), np.empty(words.shape[1], np.uint64)
    for term in range(len(sites)):
        first, others, ones = words[sites[term, 0]], _other_factors(words, sites, term, rest), np.float32(0)
        for number in range(len(weights)):
            ones += weights[number] * np.float32(np.int32(count_ones(first[number] ^ others[number])))
        sums[term] = total - 2 / SLICES * ones
    return sums


@kernel
def combined_products(words: Array, sites: Array, coefficients: Array) -> Array:
    """For each chain, Σ coefficient · ∫Πz dτ over the rows of `sites`."""
    ones, rest = np.zeros(words.shape[1], np.float32), np.empty(words.shape[1], np.uint64)
    for term in range(len(sites)):
        first, others = words[sites[term, 0]], _other_factors(words, sites, term, rest)
        coefficient = np.float32(coefficients[term])
        for number in range(len(ones)):
            ones[number] += coefficient * np.float32(np.int32(count_ones(first[number] ^ others[number])))
    return np.asarray(coefficients.sum() - 2 / SLICES * ones)


@kernel
def _other_factors(words: Array, sites: Array, term: int, rest: Array) -> Array:
    """The product of a term's factors after the first."""
    others = words[sites[term, 1]]
    for slot in range(2, sites.shape[1]):
        for number in range(len(rest)):
            rest[number] = others[number] ^ words[sites[term, slot], number]
        others = rest
    return others  # type: ignore[no-any-return]


@kernel
def signed_flips(chains: Array, unit: int, others: Array) -> float:
    """The chains' mean of Σ Πz over a unit's flips, with the other units' spins taken at each flip."""
    total = 0.0
    for chain in chains:
        for time in chain[unit, TIMES : TIMES + int(chain[unit, COUNT])]:
            sign = 1.0
            for other in others:
                sign *= chain[other, SPIN]
                for flip in range(int(chain[other, COUNT])):
                    sign = -sign if chain[other, TIMES + flip] < time else sign
            total += sign
    return total / len(chains)
