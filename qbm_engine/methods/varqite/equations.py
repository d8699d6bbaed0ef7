"""McLachlan's equations A ω̇ = C for a circuit's angles ω, and their derivatives.

With J = ∂ψ/∂ω, the metric is A = Re(J†J − J†ψψ†J) and the force is C = −Re J†(H − ⟨H⟩)ψ. States are held
as real vectors, so that Re⟨a|b⟩ is the dot product a·b. In those terms,

    Aᵢⱼ = Jᵢ·Jⱼ − (Jᵢ·iψ)(Jⱼ·iψ)        Cᵢ = −Jᵢ·(H − ⟨H⟩)ψ        Var H = |(H − ⟨H⟩)ψ|²

A batch of Hamiltonians adds a leading axis of cases to everything, and is integrated with common steps.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from qbm_engine.core.compiled import inner_kernel, kernel
from qbm_engine.core.protocol import Array
from qbm_engine.simulators.statevector.vectors import Bands, add_entry_gradient, apply, dot, times_i


class Equations(NamedTuple):
    metric: Array
    force: Array
    energy: Array
    variance: Array


class AdjointTerm(NamedTuple):
    """The scalar μᵀ(fC − Aν) for fixed vectors μ and ν. The adjoint method needs only its gradient."""

    mu: Array
    nu: Array
    force_weight: float = 1.0
    """f, which is 1 or 0."""


class ForwardSource(Protocol):
    """Computes the equations of one circuit under one Hamiltonian, by simulation or by measurement."""

    def equations(self, angles: Array) -> Equations: ...


class EquationSource(ForwardSource, Protocol):
    """A source that can also be differentiated."""

    def pull_back(self, angles: Array, terms: Sequence[AdjointTerm]) -> tuple[Array, Array]:
        """The gradients of the terms' sum: in the angles, and in the Hamiltonian's coefficients."""


@kernel
def write_extra_columns(hamiltonian: Bands, case: int, psi: Array, extra: Array) -> float:
    """Write (H − ⟨H⟩)ψ and iψ, the two vectors that the equations need beside J. Returns ⟨H⟩."""
    h_psi, i_psi = apply(hamiltonian, case, psi), times_i(psi, hamiltonian.imaginary)
    energy = dot(psi, h_psi)
    for row in range(len(psi)):
        extra[0, row] = h_psi[row] - energy * psi[row]
        extra[1, row] = i_psi[row]
    return energy


@inner_kernel
def write_equations(gram: Array, energy: float, equations: Equations, case: int) -> None:
    """Read one case's equations off the Gram matrix of the columns [J, (H − ⟨H⟩)ψ, iψ]."""
    metric, force = equations.metric[case], equations.force[case]
    size = len(force)
    with_h_psi, with_i_psi = gram[size], gram[size + 1]
    equations.energy[case], equations.variance[case] = energy, with_h_psi[size]
    for i in range(size):
        force[i] = -with_h_psi[i]
        for j in range(size):
            metric[i, j] = gram[i, j] - with_i_psi[i] * with_i_psi[j]


@kernel
def differentiate(
    hamiltonian: Bands, case: int, f: float, vectors: Array, cotangents: Array, in_entries: Array
) -> None:
    """Differentiate μᵀ(fC − Aν) = −f u·Hψ − u·v + (u·iψ)(v·iψ), where u = Jμ and v = Jν.

    `vectors` are ψ, u and v, and the gradients in those three are written to `cotangents`. The gradient in
    the entries of H is added to `in_entries`. ⟨H⟩ drops out, because u·ψ = 0 for a normalized state.
    """
    psi, u, v, imaginary = vectors[0], vectors[1], vectors[2], hamiltonian.imaginary
    i_psi, i_u, i_v = times_i(psi, imaginary), times_i(u, imaginary), times_i(v, imaginary)
    h_psi, h_u = apply(hamiltonian, case, psi), apply(hamiltonian, case, u)
    u_phase, v_phase = dot(u, i_psi), dot(v, i_psi)
    for row in range(len(psi)):
        cotangents[0, row] = -f * h_u[row] - v_phase * i_u[row] - u_phase * i_v[row]
        cotangents[1, row] = -f * h_psi[row] - v[row] + v_phase * i_psi[row]
        cotangents[2, row] = -u[row] + u_phase * i_psi[row]
    add_entry_gradient(hamiltonian, -f, u, psi, in_entries)


@inner_kernel
def squared_residual(equations: Equations, case: int, rates: Array) -> float:
    """r² = Var H + ω̇ᵀAω̇ − 2ω̇ᵀC, where r is the speed of the motion that the ansatz cannot follow."""
    followed = squared_length(equations.metric[case], rates) - 2 * dot(rates, equations.force[case])
    return float(equations.variance[case] + followed)


@inner_kernel
def squared_length(metric: Array, change: Array) -> float:
    """δᵀAδ: the square of the distance by which a small change δ of the angles moves the state."""
    total = 0.0
    for i in range(len(change)):
        total += change[i] * dot(metric[i], change)
    return total
