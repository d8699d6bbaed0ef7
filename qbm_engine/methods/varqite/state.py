"""The state that VarQITE prepared on the statevector. As a matrix Ψ, units by ancillas, it gives ρ = ΨΨ†."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from qbm_engine.circuits.circuit import Circuit
from qbm_engine.circuits.decomposition import qasm
from qbm_engine.core.capabilities import Quantity, scalar
from qbm_engine.core.matrices import density_from, entropy, fidelity, visible_rows
from qbm_engine.core.paulis import Terms, walsh
from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Report
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.exact.state import ExactState
from qbm_engine.methods.method import method_for
from qbm_engine.methods.state import Quality, State
from qbm_engine.methods.tabulated import Tabulated
from qbm_engine.methods.varqite.equations import ForwardSource
from qbm_engine.methods.varqite.evolution import Evolution

if TYPE_CHECKING:
    from qbm_engine.methods.varqite.method import StatevectorVarqite


def evolution_report(
    evolution: Evolution, simulated: ForwardSource, circuit: Circuit, beta: float, offset: float
) -> Report:
    """The evolution ran under βH to τ = 1/2, and is shown under H to τ = β/2."""
    path, scale = evolution.details(simulated), beta or 1.0
    path["tau"] = [tau * beta for tau in path["tau"]]
    path["energy"] = [energy / scale + offset for energy in path["energy"]]
    path["residual"] = [residual / scale for residual in path["residual"]]
    return Report(
        details={"evolution": path}, artifacts={"circuit.qasm": qasm(circuit, evolution.angles).encode()}
    )


class PreparedState(Tabulated, State):
    method: "StatevectorVarqite"

    def __init__(self, method: "StatevectorVarqite", coefficients: Array, evolution: Evolution) -> None:
        super().__init__(method, coefficients)
        self.simulator, self.evolution = method.simulator, evolution
        self.amplitudes = self.simulator.amplitudes(evolution.angles)
        parts = 1 + self.simulator.tiled.is_complex
        self._by_string = self.amplitudes.reshape(*self.batch, parts, 2**self.visible, -1)

    @property
    def root(self) -> Array:
        """The purification Ψ, a matrix of units × ancillas with ρ = ΨΨ†."""
        return self.simulator.tiled.expand(self.amplitudes).reshape(*self.batch, 2**self.terms.units, -1)

    @cached_property
    def fidelities(self) -> Array:
        return fidelity(self.root, cast(ExactState, self.reference).root)

    @cached_property
    def quality(self) -> Quality:
        worst = self.fidelities.argmin()
        return Quality(self.fidelities.item(worst), self.evolution.residual.item(worst))

    def expectations(self, terms: Terms) -> Quantity:
        return Quantity(terms.traces(self.density_matrix()))

    def entropy(self) -> Array:
        return entropy(self._singular_values() ** 2)

    def log_partition(self) -> Quantity:
        """S(ρ) − ⟨H⟩, which differs from log Z only by the square of the state's error."""
        means = self.expectations(self.terms).value

        def gradient() -> Array:
            h_psi = self.simulator.source(self.coefficients).apply(self.amplitudes)
            return np.asarray(self._pull_back(-2 * (self._log_density_applied() + h_psi)) - means)

        return scalar(self.entropy() - np.vecdot(self.coefficients, means), gradient)

    def probabilities(self) -> Quantity:
        def pull_back(weights: Array) -> Array:
            return self._pull_back(
                (2 * weights[..., None, :, None] * self._by_string).reshape(*self.batch, -1)
            )

        return Quantity(np.vecdot(self._by_string, self._by_string).sum(axis=-2), pull_back=pull_back)

    def visible_matrix(self) -> Quantity:
        root = visible_rows(self.root, self.visible)
        return Quantity(
            density_from(root), pull_back=lambda matrix: self._pull_back(2 * self._gathered(matrix @ root))
        )

    def density_matrix(self) -> Array:
        return density_from(self.root)

    def report(self, beta: float = 1.0, offset: float = 0.0) -> Report:
        source = self.simulator.source(self.coefficients)
        return evolution_report(self.evolution, source, self.simulator.circuit, beta, offset)

    def distance_to(self, other: Self) -> float:
        """The distance √(1 − fidelity) between the two states."""
        return math.sqrt(1 - fidelity(self.root, other.root))

    def _pull_back(self, cotangent: Array) -> Array:
        angles = self.evolution.angles
        return self.evolution.pull_back(
            self.simulator.pull_back_amplitudes(angles, self.amplitudes, cotangent)
        )

    def _gathered(self, matrix: Array) -> Array:
        return self.simulator.tiled.gather(matrix.reshape(*self.batch, -1))

    def _singular_values(self) -> Array:
        return np.linalg.svd(self.root, compute_uv=False)

    def _log_density_applied(self) -> Array:
        """(log ρ)·Ψ."""
        left, values, right = np.linalg.svd(self.root)
        return self._gathered(left * _times_log_square(values)[..., None, :] @ right)


class DiagonalState(PreparedState):
    """A state whose Ψ is diagonal, so that everything follows from its amplitudes and no matrix is formed."""

    @cached_property
    def fidelities(self) -> Array:
        whole = method_for(Exact(), self.terms, self.terms.units) if self.visible < self.terms.units else None
        reference = whole.prepare(self.coefficients) if whole else cast(State, self.reference)
        probabilities = reference.probabilities().value
        return np.asarray(np.minimum(np.vecdot(np.abs(self.amplitudes), np.sqrt(probabilities)) ** 2, 1))

    def expectations(self, terms: Terms) -> Quantity:
        return Quantity(walsh(self.amplitudes**2)[..., terms.signs] * (terms.flips == 0))

    def distance_to(self, other: Self) -> float:
        return math.sqrt(max(0.0, 1 - (np.abs(self.amplitudes) @ np.abs(other.amplitudes)) ** 2))

    def _singular_values(self) -> Array:
        return np.abs(self.amplitudes)

    def _log_density_applied(self) -> Array:
        return _times_log_square(self.amplitudes)


def _times_log_square(values: Array) -> Array:
    return np.asarray(values * np.log(values**2 + 1e-300))
