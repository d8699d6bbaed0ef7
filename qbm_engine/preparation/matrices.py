"""Small pieces of linear algebra on density matrices. Leading axes are a batch."""

import numpy as np

from qbm_engine.exchange import Array


def dagger(matrix: Array) -> Array:
    return np.asarray(matrix.conj().mT)


def entropy(weights: Array) -> Array:
    return np.asarray(0.0 - np.vecdot(weights, np.log(np.maximum(weights, 1e-300))))


def logarithmic_mean(weights: Array, logs: Array) -> Array:
    """(wₐ − w_b)/(log wₐ − log w_b) for each pair, without cancellation when the two are close."""
    gaps = -np.abs(logs[..., :, None] - logs[..., None, :]) - 1e-300
    return np.asarray(np.maximum(weights[..., :, None], weights[..., None, :]) * (np.expm1(gaps) / gaps))


def visible_rows(root: Array, visible: int) -> Array:
    """Turn Ψ with ρ = ΨΨ† into a matrix that does the same for the state of the leading units."""
    return root.reshape(*root.shape[:-2], 2**visible, -1)


def fidelity(root: Array, other_root: Array) -> Array:
    """(Tr √(√ρ σ √ρ))², which is the squared trace norm of Ψ†Φ for any ρ = ΨΨ† and σ = ΦΦ†."""
    trace_norm = np.linalg.svd(dagger(root) @ other_root, compute_uv=False).sum(axis=-1)
    return np.asarray(np.minimum(trace_norm**2, 1))
