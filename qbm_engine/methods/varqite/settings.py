"""VarQITE's settings, with a value chosen for every field that the user left open."""

from typing import Annotated, TypeVar

from qbm_engine.core.paulis import Terms
from qbm_engine.core.spec import Choice, Spec
from qbm_engine.methods.varqite import settings_spec as specs
from qbm_engine.methods.varqite.runge_kutta import TABLEAUS, Tableau
from qbm_engine.methods.varqite.spec import Varqite
from qbm_engine.own.spec import CircuitAnsatz

AnySetting = TypeVar("AnySetting", bound=Spec)

FIRST_RIDGE = 1e-4
"""The initial ridge, strong enough to keep a loss smooth. Refinement weakens it if it limits the fidelity."""
FIRST_CUTOFF, FIRST_FIXED_STEP_CUTOFF = 1e-5, 1e-3
"""The initial cutoffs. Fixed steps need the larger, since small eigenvalues of A make angles turn fast."""
FEEDBACK_SETTINGS = "feedback_settings"
"""A model that was trained by feedback keeps its circuit's settings in this array, as the bytes of JSON."""


class VarqiteSettings(Spec):
    ansatz: Annotated[specs.BuiltInAnsatz | CircuitAnsatz, Choice()]
    integrator: specs.Integrator
    regularization: specs.Regularization

    @property
    def tableau(self) -> Tableau:
        return TABLEAUS[self.integrator.type]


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
    cutoff = FIRST_CUTOFF if isinstance(integrator, specs.AdaptiveSteps) else FIRST_FIXED_STEP_CUTOFF
    integrator = _filled(integrator, tolerance=specs.FIRST_TOLERANCE, steps=specs.FIRST_STEPS)
    regularization = _filled(regularization, strength=FIRST_RIDGE, cutoff=cutoff)
    return VarqiteSettings(ansatz=shape, integrator=integrator, regularization=regularization)


def _filled(part: AnySetting, **defaults: float) -> AnySetting:
    """The setting with each of its open fields at its default."""
    return part.model_copy(update={name: defaults[name] for name, value in part if value is None})
