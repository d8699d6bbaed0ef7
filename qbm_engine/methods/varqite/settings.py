"""VarQITE's settings with nothing left open, and the parts that they stand for."""

from functools import partial
from typing import TypeVar, cast

import numpy as np

from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.core.spec import Spec
from qbm_engine.methods.varqite import settings_spec as specs
from qbm_engine.methods.varqite import velocity
from qbm_engine.methods.varqite.equations import EquationSource
from qbm_engine.methods.varqite.flows import Flow, FusedFlow, Solve
from qbm_engine.methods.varqite.runge_kutta import TABLEAUS, Tableau
from qbm_engine.methods.varqite.spec import Varqite
from qbm_engine.methods.varqite.statevector import StatevectorSource
from qbm_engine.methods.varqite.stepping import Control

AnySpec = TypeVar("Part", bound=Spec)

DURATION = 0.5
"""Coefficients include β, so every evolution ends at τ = 1/2."""


class VarqiteSettings(Spec):
    ansatz: specs.Ansatz
    integrator: specs.Integrator
    regularization: specs.Regularization

    def flow(
        self, source: EquationSource, angles: Array, differentiable: bool, frugal: bool
    ) -> Flow | FusedFlow:
        solve: Solve
        match self.regularization:
            case specs.Ridge(strength=strength):
                ridge = np.array([strength], float)
                if isinstance(source, StatevectorSource) and source.simulator.is_small(angles):
                    return FusedFlow(source, ridge, differentiable)
                solve = partial(velocity.ridge, ridge)
            case specs.PseudoInverse(cutoff=cutoff):
                solve = partial(velocity.pseudo_inverse, cast(float, cutoff))
            case specs.LCurve():
                solve = velocity.l_curve
        return Flow(source, angles.shape, solve, keeps=differentiable and not frugal)

    @property
    def tableau(self) -> Tableau:
        return TABLEAUS[self.integrator.type]

    def steps(self, until_still: bool, sizes: Array | None = None) -> tuple[Control, Array]:
        """The control, and the sizes that a tape starts from. Any `sizes` replace the integrator's own."""
        if sizes is not None:
            return Control(self.tableau), sizes
        if isinstance(self.integrator, specs.AdaptiveSteps):
            tolerance = float(cast(float, self.integrator.tolerance))
            return Control(self.tableau, tolerance, until_still), np.array([DURATION])
        count = cast(int, self.integrator.steps)
        return Control(self.tableau), np.array([DURATION / count] * count)


def first_settings(spec: Varqite, terms: Terms) -> VarqiteSettings:
    """The cheap settings that refinement starts from."""
    shape, integrator, regularization = spec.ansatz, spec.integrator, spec.regularization
    match shape:
        case specs.AutoAnsatz() | specs.HamiltonianAnsatz():
            shape = shape if isinstance(shape, specs.HamiltonianAnsatz) else specs.HamiltonianAnsatz()
            shape = _filled(shape, layers=specs.FIRST_LAYERS, commutators=False)
        case specs.HardwareEfficientAnsatz():
            shape = _filled(shape, layers=specs.FIRST_LAYERS)
        case specs.AdaptiveAnsatz():
            labels = shape.circuit(terms).generators
            shape = specs.AdaptiveAnsatz(labels=labels, max_angles=len(labels))
    adaptive = isinstance(integrator, specs.AdaptiveSteps)
    integrator = _filled(integrator, tolerance=specs.FIRST_TOLERANCE, steps=specs.FIRST_STEPS)
    regularization = _filled(regularization, strength=1e-4, cutoff=1e-5 if adaptive else 1e-3)
    return VarqiteSettings(ansatz=shape, integrator=integrator, regularization=regularization)


def _filled(part: AnySpec, **defaults: float) -> AnySpec:
    return part.model_copy(update={name: defaults[name] for name, value in part if value is None})
