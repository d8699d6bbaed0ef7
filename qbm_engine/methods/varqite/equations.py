"""McLachlan's equations A ω̇ = C, and what a source of them must provide.

With J = ∂ψ/∂ω, the metric is A = Re(J†J − J†ψψ†J) and the force is C = −Re J†(H − ⟨H⟩)ψ.
A batch of Hamiltonians adds a leading axis to everything, and is integrated with common steps.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from qbm_engine.core.protocol import Array


class Equations(NamedTuple):
    metric: Array
    force: Array
    energy: Array
    variance: Array


class Pull(NamedTuple):
    """The scalar μᵀ(fC − Aν) for fixed `weights` μ and `rates` ν, where f, `forced`, is 1 or 0."""

    weights: Array
    rates: Array
    forced: float = 1.0


class EquationSource(Protocol):
    """The equations of one circuit under one Hamiltonian."""

    def equations(self, angles: Array) -> Equations: ...

    def pull_back(self, angles: Array, pulls: Sequence[Pull]) -> tuple[Array, Array]:
        """The gradients of the pulls' sum: in the angles, and in the Hamiltonian's coefficients."""
