"""The Kubo–Mori metric of a family of Gibbs states, which is the Hessian of log Z."""

import numpy as np

from qbm_engine.core.matrices import dagger, logarithmic_means
from qbm_engine.core.paulis import walsh
from qbm_engine.core.protocol import Array
from qbm_engine.methods.state import State


def kubo_mori(state: State) -> Array:
    """Σ L_ab ⟨a|Pₛ|b⟩⟨b|Pₜ|a⟩ − ⟨Pₛ⟩⟨Pₜ⟩, with L the logarithmic means of the prepared state's eigenvalues.

    For classical terms that is their covariance. Leading axes of the state are a batch.
    """
    terms, visible = state.terms, state.visible
    if terms.diagonal:
        whole = terms.units == visible
        joint = (
            state.probabilities().value
            if whole
            else np.diagonal(state.density_matrix(), axis1=-2, axis2=-1).real
        )
        spectrum = walsh(joint)
        products, means = spectrum[..., terms.signs[:, None] ^ terms.signs], spectrum[..., terms.signs]
    else:
        values, basis = np.linalg.eigh(state.density_matrix())
        values, basis = np.maximum(values, 1e-300), basis[..., None, :, :]
        rotated = dagger(basis) @ terms.matrix(np.eye(len(terms))) @ basis
        means = np.matvec(np.diagonal(rotated, axis1=-2, axis2=-1).real, values)
        rotated *= np.sqrt(logarithmic_means(values))[..., None, :, :]
        rows = rotated.reshape(*means.shape, -1)
        products = (rows @ dagger(rows)).real
    return np.asarray(products - means[..., :, None] * means[..., None, :])
