"""The state that VarQITE prepared on the statevector. As a matrix Ψ, units by ancillas, it gives ρ = ΨΨ†."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from qbm_engine.circuits.gates import qasm
from qbm_engine.core.matrices import dagger, entropy, fidelity, visible_rows
from qbm_engine.core.paulis import Terms, walsh
from qbm_engine.core.protocol import Array, Json
from qbm_engine.methods.exact.dense import DenseState
from qbm_engine.methods.exact.method import exact
from qbm_engine.methods.state import Quality
from qbm_engine.methods.varqite.evolution import Evolution
from qbm_engine.methods.varqite.statevector import Simulator


class PreparedState:
    """A leading axis of the coefficients is a batch."""

    def __init__(self, simulator: Simulator, visible: int, coefficients: Array, evolution: Evolution) -> None:
        self.simulator, self.terms, self.visible = simulator, simulator.terms, visible
        self.coefficients, self.evolution, self.batch = coefficients, evolution, coefficients.shape[:-1]
        self.amplitudes = simulator.amplitudes(evolution.angles)
        parts = 1 + simulator.program.is_complex
        self._by_string = self.amplitudes.reshape(*self.batch, parts, 2**visible, -1)

    @cached_property
    def probabilities(self) -> Array:
        return np.asarray(np.vecdot(self._by_string, self._by_string).sum(axis=-2))

    @property
    def root(self) -> Array:
        return self.simulator.program.expand(self.amplitudes).reshape(*self.batch, 2**self.terms.units, -1)

    @cached_property
    def fidelities(self) -> Array:
        return fidelity(self.root, DenseState(self.terms, 0, self.coefficients).root)

    @cached_property
    def quality(self) -> Quality:
        worst = self.fidelities.argmin()
        return Quality(self.fidelities.item(worst), self.evolution.residual.item(worst))

    @property
    def entropy(self) -> Array:
        return entropy(self._singular_values() ** 2)

    @property
    def log_partition(self) -> Array:
        """S(ρ) − ⟨H⟩, which is log Z but for the square of the state's error."""
        return np.asarray(self.entropy - np.vecdot(self.coefficients, self.expectations(self.terms)))

    def log_partition_gradient(self) -> Array:
        pushed = self.simulator.source(self.coefficients).apply(self.amplitudes)
        return self._pull_back(-2 * (self._log_density_applied() + pushed)) - self.expectations(self.terms)

    def pull_back(self, weights: Array) -> Array:
        return self._pull_back((2 * weights[..., None, :, None] * self._by_string).reshape(*self.batch, -1))

    def visible_matrix(self) -> Array:
        root = visible_rows(self.root, self.visible)
        return np.asarray(root @ dagger(root))

    def pull_back_matrix(self, observable: Array) -> Array:
        return self._pull_back(2 * self._gathered(observable @ visible_rows(self.root, self.visible)))

    def density_matrix(self) -> Array:
        root = self.root
        return np.asarray(root @ dagger(root))

    def expectations(self, terms: Terms) -> Array:
        return terms.traces(self.density_matrix())

    def details(self) -> Json:
        return {"evolution": self.evolution.details(self.simulator.source(self.coefficients))}

    def qasm(self) -> str:
        return qasm(self.simulator.circuit, self.evolution.angles)

    def distance_to(self, other: Self) -> float:
        """√(1 − fidelity)."""
        return math.sqrt(1 - fidelity(self.root, other.root))

    def _pull_back(self, cotangent: Array) -> Array:
        angles = self.evolution.angles
        return self.evolution.pull_back(
            self.simulator.pull_back_amplitudes(angles, self.amplitudes, cotangent)
        )

    def _gathered(self, matrix: Array) -> Array:
        return self.simulator.program.gather(matrix.reshape(*self.batch, -1))

    def _singular_values(self) -> Array:
        return np.linalg.svd(self.root, compute_uv=False)

    def _log_density_applied(self) -> Array:
        """(log ρ)·Ψ."""
        left, values, right = np.linalg.svd(self.root)
        return self._gathered(left * _times_log_square(values)[..., None, :] @ right)


class DiagonalState(PreparedState):
    """A state whose Ψ is diagonal, so that its amplitudes say everything and no matrix is formed."""

    @cached_property
    def fidelities(self) -> Array:
        probabilities = exact(self.terms, self.terms.units).prepare(self.coefficients).probabilities
        return np.asarray(np.minimum(np.vecdot(np.abs(self.amplitudes), np.sqrt(probabilities)) ** 2, 1))

    def expectations(self, terms: Terms) -> Array:
        return np.asarray(walsh(self.amplitudes**2)[..., terms.signs] * (terms.flips == 0))

    def distance_to(self, other: Self) -> float:
        return math.sqrt(max(0.0, 1 - (np.abs(self.amplitudes) @ np.abs(other.amplitudes)) ** 2))

    def _singular_values(self) -> Array:
        return np.abs(self.amplitudes)

    def _log_density_applied(self) -> Array:
        return _times_log_square(self.amplitudes)


def _times_log_square(values: Array) -> Array:
    return np.asarray(values * np.log(values**2 + 1e-300))
