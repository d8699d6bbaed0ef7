"""The steps of a dense Gibbs state between its matrix products. Each array's first axis is a batch."""

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.matrices import logarithmic_mean
from qbm_engine.core.protocol import Array


@kernel
def boltzmann_weights(energies: Array, basis: Array, strings: int) -> tuple[Array, Array, Array]:
    """The weights w = exp(−E)/Z, log Z, and the probabilities of the visible units' `strings` bit strings."""
    cases, size = energies.shape
    weights = np.empty((cases, size))
    log_partition = np.empty(cases)
    probabilities = np.zeros((cases, strings))
    for case in range(cases):
        total = 0.0
        for level in range(size):
            weights[case, level] = np.exp(energies[case, 0] - energies[case, level])
            total += weights[case, level]
        log_partition[case] = np.log(total) - energies[case, 0]
        for level in range(size):
            weights[case, level] /= total
        for row in range(size):
            joint = 0.0
            for level in range(size):
                amplitude = basis[case, row, level]
                joint += (amplitude.real**2 + amplitude.imag**2) * weights[case, level]
            probabilities[case, row * strings // size] += joint
    return weights, log_partition, probabilities


@kernel
def weighted_rows(basis: Array, weights: Array) -> tuple[Array, Array]:
    """The rows of U whose string has a weight in any case: conjugated, and times that weight."""
    (cases, size, _), strings = basis.shape, weights.shape[1]
    used = [row for row in range(size) if weights[:, row * strings // size].any()]
    conjugates, weighted = np.empty((2, cases, len(used), size), basis.dtype)
    for case in range(cases):
        for position, row in enumerate(used):
            weight = weights[case, row * strings // size]
            for level in range(size):
                conjugates[case, position, level] = np.conj(basis[case, row, level])
                weighted[case, position, level] = weight * basis[case, row, level]
    return conjugates, weighted


@kernel
def linear_response(observable: Array, energies: Array, weights: Array) -> None:
    """Replace O by ⟨O⟩ρ − L∘O, in the eigenbasis of ρ, where L holds the logarithmic means of its weights."""
    for case, matrix in enumerate(observable):
        w, e, mean = weights[case], energies[case], 0.0
        for a in range(len(w)):
            mean += matrix[a, a].real * w[a]
        for a in range(len(w)):
            for b in range(len(w)):
                matrix[a, b] *= -logarithmic_mean(w[a], w[b], abs(e[a] - e[b]))
            matrix[a, a] += mean * w[a]


@kernel
def product_entries(left: Array, right: Array, columns: Array) -> Array:
    """Only the entries (r, columns[k, r]) of left·right†, which cost far less than the whole product."""
    entries = np.zeros((len(left), *columns.shape), left.dtype)
    for case in range(len(left)):
        for row in range(left.shape[1]):
            for band in range(len(columns)):
                a, b, total = left[case, row], right[case, columns[band, row]], entries[case, band, row]
                for level in range(len(a)):
                    total += a[level] * np.conj(b[level])
                entries[case, band, row] = total
    return entries
