"""S(σ‖ρ) = Tr σ log σ − Tr σ log ρ, between the data's state σ and that of the visible units.

Without hidden units the second term is Σθ⟨P⟩_σ + log Z (Kieferová and Wiebe), so expectations of σ are
enough. With them it needs the logarithm of the reduced state (Wiebe and Wossnig).
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Self

import numpy as np

from qbm_engine.core.matrices import dagger, entropy, logarithmic_means
from qbm_engine.core.paulis import Terms, basis_indices
from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns, QuantumState
from qbm_engine.methods.state import Preparation, State
from qbm_engine.objectives.base import Loss, Objective
from qbm_engine.objectives.likelihood import Likelihood

SMALLEST_EIGENVALUE = 1e-16
"""Below this, an eigenvalue of a density matrix is rounding."""


class MomentMatching(Objective):
    """−Tr σ log ρ from measured expectations. It exceeds S(σ‖ρ) by the entropy of σ, which is unknown."""

    def __init__(self, values: Mapping[str, float], terms: Terms) -> None:
        self.terms, self.moments = terms, np.array([values[label] for label in terms.labels])

    def loss(self, weights: Array, state: State, preparation: Preparation) -> Loss:
        return _by_moments(self.moments, weights, state)

    def metrics(self, weights: Array, state: State, loss: float) -> dict[str, float]:
        return {"expectation_error": float(np.abs(state.expectations(self.terms) - self.moments).max())}


class RelativeEntropy(Objective):
    def __init__(self, diagonal: Patterns, matrix: Callable[[], Array], entropy: float, terms: Terms) -> None:
        """σ's matrix is built only if the model can tell it from its diagonal."""
        visible = diagonal.bits.shape[1]
        self.likelihood, self.entropy = Likelihood(diagonal), entropy
        self.matrix = cache(matrix)
        self.classical = terms.on(0, visible).diagonal
        self.moments = terms.traces(self.matrix()) if terms.units == visible and not self.classical else None

    @classmethod
    def of_matrix(cls, matrix: Array, terms: Terms) -> Self:
        diagonal, spectrum = QuantumState(matrix).diagonal, np.linalg.eigvalsh(matrix).clip(0)
        return cls(diagonal, lambda: matrix, float(entropy(spectrum)), terms)

    @classmethod
    def of_patterns(cls, data: Patterns, terms: Terms, pure: bool) -> Self:
        """σ = Σ p|v⟩⟨v|, or Kappen's pure state Σ √p|v⟩."""

        def matrix() -> Array:
            weights = np.bincount(basis_indices(data.bits), data.weights, 2 ** data.bits.shape[1])
            return np.sqrt(np.outer(weights, weights)) if pure else np.diag(weights)

        return cls(data, matrix, 0.0 if pure else float(entropy(data.weights)), terms)

    def loss(self, weights: Array, state: State, preparation: Preparation) -> Loss:
        if self.classical:
            cross = self.likelihood.loss(weights, state, preparation)
        elif self.moments is not None and preparation.by_moments:
            cross = _by_moments(self.moments, weights, state)
        else:
            cross = _by_logarithm(self.matrix(), state)
        return Loss(cross.value - self.entropy, cross.gradient)

    def metrics(self, weights: Array, state: State, loss: float) -> dict[str, float]:
        return {"relative_entropy": max(0.0, loss), **self.likelihood.metrics(weights, state, loss)}


def _by_moments(moments: Array, weights: Array, state: State) -> Loss:
    return Loss(
        float(weights[0] @ moments + state.log_partition), lambda: moments + state.log_partition_gradient()
    )


def _by_logarithm(target: Array, state: State) -> Loss:
    """In the eigenbasis of ρ, the derivative of log ρ divides by the logarithmic means of its eigenvalues."""
    values, basis = np.linalg.eigh(state.visible_matrix())
    values = np.maximum(values, SMALLEST_EIGENVALUE)
    logs, rotated = np.log(values), dagger(basis) @ target @ basis
    return Loss(
        float(-rotated.diagonal().real @ logs),
        lambda: state.pull_back_matrix(-basis @ (rotated / logarithmic_means(values)) @ dagger(basis)),
    )
