"""Small pieces of linear algebra on density matrices. Leading axes are a batch."""

import math

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array


def dagger(matrix: Array) -> Array:
    return np.asarray(matrix.conj().mT)


def density_from(root: Array) -> Array:
    """The density matrix ρ = ΨΨ† of a purification Ψ."""
    return np.asarray(root @ dagger(root))


def entropy(weights: Array) -> Array:
    return np.asarray(0.0 - np.vecdot(weights, np.log(np.maximum(weights, 1e-300))))


@kernel
def logarithmic_mean(a: float, b: float, gap: float) -> float:
    """(a − b)/(log a − log b), given the gap between the logarithms. A small gap does not cancel."""
    if gap > 0.1:
        return abs(a - b) / gap
    return max(a, b) * math.expm1(-gap) / -gap if gap > 1e-16 else a


def logarithmic_means(weights: Array) -> Array:
    """The matrix of the logarithmic means of each pair of weights, which must be positive."""
    rows = weights.reshape(-1, weights.shape[-1])
    return _pairwise_means(rows, np.log(rows)).reshape(*weights.shape, -1)


@kernel
def _pairwise_means(weights: Array, logs: Array) -> Array:
    means = np.empty((*weights.shape, weights.shape[1]))
    for case in range(len(weights)):
        w, log = weights[case], logs[case]
        for a in range(len(w)):
            for b in range(len(w)):
                means[case, a, b] = logarithmic_mean(w[a], w[b], abs(log[a] - log[b]))
    return means


def visible_rows(root: Array, visible: int) -> Array:
    """Reshape Ψ with ρ = ΨΨ† into Φ, where ΦΦ† is the reduced state of the first `visible` units."""
    return root.reshape(*root.shape[:-2], 2**visible, -1)


def fidelity(root: Array, other_root: Array) -> Array:
    """(Tr √(√ρ σ √ρ))², which is the squared trace norm of Ψ†Φ for any ρ = ΨΨ† and σ = ΦΦ†."""
    trace_norm = np.linalg.svd(dagger(root) @ other_root, compute_uv=False).sum(axis=-1)
    return np.asarray(np.minimum(trace_norm**2, 1))
