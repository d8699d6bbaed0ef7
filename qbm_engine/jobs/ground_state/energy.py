"""The energy Tr(Hρ) of a machine's visible units as a loss, and the exact ground state to judge it by."""

from functools import cached_property

import numpy as np

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.matrices import dagger
from qbm_engine.core.paulis import Terms, is_identity, walsh
from qbm_engine.core.protocol import Array
from qbm_engine.jobs.ground_state.spec import GroundState
from qbm_engine.methods.state import State

DEGENERATE = 1e-9
"""Levels count as one if they differ by less than this share of the largest coefficient."""


class Energy:
    """H = scale · Σ cₜPₜ + offset, with the largest |cₜ| equal to 1. The loss is the expectation of that sum.

    So a job takes the same steps, and is as accurate, in whatever unit its energies are given.
    """

    def __init__(self, spec: GroundState, units: int) -> None:
        """`units` counts the machine's hidden units too."""
        acting = spec.acting
        self.offset = sum(value for label, value in spec.hamiltonian.items() if is_identity(label))
        self.scale = max(map(abs, acting.values()))
        self.coefficients = np.array(list(acting.values())) / self.scale
        visible = Terms.from_labels(acting)
        self.terms, self.diagonal = Terms(units, visible.sites, visible.letters), visible.diagonal
        self.operator = (
            walsh(np.bincount(visible.signs, self.coefficients, 2**visible.units))
            if self.diagonal
            else visible.matrix(self.coefficients)
        )
        """The sum as a matrix or, if that is diagonal, as its diagonal."""

    def loss(self, state: State) -> Quantity:
        return state.expectations(self.terms).weighted_sum(self.coefficients)

    def gradient(self, state: State) -> Array:
        return self.with_gradient(state)[1]

    def with_gradient(self, state: State) -> tuple[float, Array]:
        """The loss and its gradient, both from the visible units' distribution or matrix."""
        visible = state.probabilities() if self.diagonal else state.visible_matrix()
        return float(np.vdot(self.operator, visible.value).real), visible.pull_back(self.operator)

    def thermal_gradient(self, state: State) -> Array:
        """The gradient of a Gibbs state's energy, ⟨H⟩⟨P⟩ − ⟨{H, Φ(P)}⟩/2, measured in the prepared state.

        Φ averages the evolution under the machine's Hamiltonian over time. Between its levels, a gap ω apart,
        that multiplies by tanh(ω/2)/(ω/2).
        """
        levels, basis = np.linalg.eigh(state.terms.matrix(state.coefficients))
        halves = np.abs(levels[:, None] - levels).clip(1e-12) / 2
        matrix = state.density_matrix()
        product = matrix @ self.terms.matrix(self.coefficients) - self.loss(state).value * matrix
        return -state.terms.traces(
            basis @ (dagger(basis) @ product @ basis * np.tanh(halves) / halves) @ dagger(basis)
        )

    def of(self, loss: Quantity) -> Quantity:
        """The energy in the Hamiltonian's own unit."""
        return Quantity(self.scale * loss.value + self.offset, loss.error and self.scale * loss.error)

    @property
    def lowest(self) -> float:
        """The loss of the ground state."""
        return float(self._spectrum[0].min())

    def overlap(self, state: State) -> float:
        """The probability that a measurement of the energy gives the lowest level."""
        levels, vectors = self._spectrum
        ground = levels <= self.lowest + DEGENERATE
        if vectors is None:
            return float(state.probabilities().value.sum(where=ground))
        return min(
            1.0, float(np.vdot(vectors[:, ground], state.visible_matrix().value @ vectors[:, ground]).real)
        )

    @cached_property
    def _spectrum(self) -> tuple[Array, Array | None]:
        return (self.operator, None) if self.diagonal else np.linalg.eigh(self.operator)
