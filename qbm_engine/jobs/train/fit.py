"""How well a machine fits some data, by the prepared state and by its reference."""

from functools import cached_property
from typing import Self

from qbm_engine.accuracy.check import AccuracyCheck
from qbm_engine.core.capabilities import Capability
from qbm_engine.core.limits import MATRIX_UNITS, MAX_DENSE_UNITS
from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Figures, Part, Report, Source, Values, flattened
from qbm_engine.data.data import Data, ThermalState
from qbm_engine.methods.method import Method
from qbm_engine.methods.state import State
from qbm_engine.models.machine import Machine
from qbm_engine.objectives.base import Objective
from qbm_engine.objectives.moment_matching import ThermalMatching
from qbm_engine.objectives.spec import ObjectiveSpec

HELD_OUT_GAP = 0.01
"""A held-out log-likelihood that differs from the reference's by more nats than this gets a warning."""


def objective_for(spec: ObjectiveSpec, data: Data, method: Method) -> Objective:
    """Thermal data is formed as a matrix only if it is small, and the model's state can be compared with one.

    Without the matrix, a relative entropy near 0 is known far better than log Z is.
    """
    terms, visible = method.terms, method.visible
    if isinstance(data, ThermalState) and visible == terms.units:
        checked = visible <= MATRIX_UNITS and method.reference is not None
        dense = checked or terms.diagonal or Capability.DENSITY_MATRIX in method.offers
        if visible > MAX_DENSE_UNITS or not dense:
            return ThermalMatching(spec, data, terms, visible)
    objective: Objective = spec.implemented(data, terms, visible)
    return objective


class Fit:
    def __init__(self, objective: Objective, machine: Machine, state: State) -> None:
        self.objective, self.machine, self.state = objective, machine, state
        self.loss = objective.loss(state)

    @classmethod
    def of(cls, objective: Objective, machine: Machine, method: Method, differentiable: bool = False) -> Self:
        return cls(objective, machine, method.prepare(machine.coefficients(objective.data), differentiable))

    def gradient(self) -> Array:
        """The gradient of the loss in the machine's weights."""
        return self.machine.pull_back(self.objective.data, self.loss.gradient())

    @cached_property
    def metrics(self) -> Values:
        return self.objective.metrics(self.state, self.loss.value)

    @property
    def kl_divergence(self) -> float:
        """0 for an objective that has none."""
        return float(flattened(self.metrics).get("kl_divergence", 0.0))

    def on(self, objective: Objective) -> "Fit":
        """The same machine on other data. Only a classifier needs new states for that."""
        if self.state.batch:
            return Fit.of(objective, self.machine, self.state.method)
        return Fit(objective, self.machine, self.state)

    @cached_property
    def reference(self) -> "Fit | None":
        return Fit(self.objective, self.machine, self.state.reference) if self.state.reference else None

    @property
    def check(self) -> AccuracyCheck:
        if not (self.state.method.target and (exact := self.reference)):
            return AccuracyCheck(self.state)
        gap = max(abs(self.kl_divergence - exact.kl_divergence), abs(self.loss.value - exact.loss.value))
        return AccuracyCheck(self.state, gap)


def held_out_report(part: Part, fit: Fit, reference: Fit | None) -> Report:
    """A state that has a quality but no reference is exact, and is its own reference."""
    exact = reference or (fit if fit.state.quality else None)
    if not exact:
        return Report([Figures(fit.metrics, part=part)])
    found, expected = (flattened(each.metrics).get("log_likelihood", 0) for each in (fit, exact))
    warning = (
        "Some held-out rows are too rare for the prepared state to get their probability right. "
        f"Read quality.exact_{part}log_likelihood."
    )
    return Report(
        [Figures(fit.metrics, part=part), Figures(exact.metrics, Source.REFERENCE, part)],
        [warning] if fit.state.method.target and abs(found - expected) > HELD_OUT_GAP else [],
    )
