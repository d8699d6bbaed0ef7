"""A model, an objective and a method, joined into a problem for an optimizer."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from numpy.random import Generator

from qbm_engine.accuracy.check import AccuracyCheck
from qbm_engine.accuracy.observables import Observed
from qbm_engine.accuracy.reference import on_device
from qbm_engine.core.events import Progress
from qbm_engine.core.protocol import Array, Bundle
from qbm_engine.core.result import Figures, Part, Report, Result, Source, Stop, Summary, flattened
from qbm_engine.data.data import Data, Examples, Patterns
from qbm_engine.data.loading import Splits
from qbm_engine.jobs.description import describe
from qbm_engine.jobs.train.baselines import (
    Twin,
    with_row_baselines,
    with_state_baseline,
)
from qbm_engine.jobs.train.fit import Fit, held_out_report, objective_for
from qbm_engine.jobs.train.information import fisher_information
from qbm_engine.jobs.train.measured_terms import refuse_unmeasured
from qbm_engine.jobs.train.spec import Train
from qbm_engine.jobs.train.uncertainty import Uncertainty
from qbm_engine.methods.method import Method
from qbm_engine.methods.state import State
from qbm_engine.models.machine import Machine
from qbm_engine.models.parameters import Parameters
from qbm_engine.objectives.base import Objective
from qbm_engine.objectives.moment_matching import MomentMatching
from qbm_engine.objectives.penalty import Penalty
from qbm_engine.optimizers.problem import Observation, Point
from qbm_engine.optimizers.spec import NaturalGradient

EARLY_EXCESS = 4
"""Before it has converged, training refines its method only if the error is this many times too large."""
HARMLESS_SHARE = 0.05
"""Before convergence, a gap from the reference of up to this share of the KL divergence is ignored."""
FINAL_MARGIN = 2.5
"""At convergence, training aims for a gap from the reference this many times smaller than the check allows,
because a good model's whole KL divergence can be as small as the allowed gap."""
PLANNED_STATES = 4
"""A method that plans ahead is shown this many of a classifier's Hamiltonians: those of the largest norm."""
DECISIONS = "decisions"
"""The key under which a checkpoint keeps what was decided before training, so that it is decided once."""


class Trained(NamedTuple):
    result: Result
    row_scores: Callable[[Patterns | Examples], Array]
    """Gives the model's log-likelihood of each of any rows."""


class Training:
    """`twin` is None for a classical model, which is its own twin."""

    def __init__(
        self, spec: Train, splits: Splits, parameters: Parameters, method: Method, twin: Twin | None = None
    ) -> None:
        self.spec, self.splits, self.parameters = spec, splits, parameters
        self.method, self.twin = method, twin
        self.penalty = self._penalty()
        self.sparse = parameters.pull_back(self.penalty.l1) > 0 if spec.objective.l1 else None
        parts = {Part.TRAINING: splits.train, Part.VALIDATION: splits.validation, Part.TEST: splits.test}
        self.held_out = {part: self._objective(data) for part, data in parts.items() if data}
        for part, pointer in (Part.TRAINING, "/dataset"), (Part.VALIDATION, "/validation_dataset"):
            if isinstance(objective := self.held_out.get(part), MomentMatching):
                lacking = parameters.free[~objective.measured[parameters.free]]
                refuse_unmeasured(parameters.terms, lacking, pointer)
        self.objective, self.noisy = self.held_out.pop(Part.TRAINING), spec.preparation.noisy
        self._restored: Point | None = None
        self._readout: tuple[Method, Array] | None = None
        self._described = True

    def start(self, attempt: int, random: Generator) -> Array:
        return self.parameters.start(attempt, random)

    def evaluate(self, parameters: Array, random: Generator, gradient: bool) -> Point:
        fit = Fit.of(self.objective, self.parameters.machine(parameters), self.method, gradient)
        return self._point(parameters, fit, fit.gradient() if gradient else None)

    def information(self, point: Point) -> Array:
        fit, metric = self._fit(point), cast(NaturalGradient, self.spec.optimizer).metric
        return self._in_parameters(fisher_information(fit.state, metric), fit)

    def _in_parameters(self, metric: Array, fit: Fit) -> Array:
        """Turn a metric in each state's coefficients into one in the parameters, with the penalty's."""
        if isinstance(data := self.objective.data, Examples):
            metric = np.einsum(
                "r,rf,rg,rst->fsgt", data.weights, data.design, data.design, metric, optimize=True
            )
        penalty = 2 * np.diag(self.penalty.strengths(fit.machine.weights).ravel())
        return self.parameters.metric(metric.reshape(penalty.shape) + penalty, fit.machine)

    def observe(self, point: Point) -> Observation:
        """Early stopping goes by the reference, if any, so that it cannot fit the method's error."""
        fit = self._fit(point)
        row = flattened(fit.metrics) | self.method.metrics
        if fit.reference and fit.state.quality:
            row |= fit.state.quality.figures() | flattened(fit.reference.metrics, "exact_")
        if not (validation := self.held_out.get(Part.VALIDATION)):
            return Observation(row)
        loss = (fit.reference or fit).on(validation).loss.value
        return Observation(row | {"validation_loss": loss}, loss)

    def refine(self, point: Point, final: bool) -> bool:
        fit = self._fit(point)
        if l2 := self.objective.raised_l2(fit.state, fit.loss.value, self.parameters.pull_back):
            self.objective.spec = self.spec.objective.model_copy(update={"l2": l2, "hidden_l2": l2})
            self.spec = self.spec.model_copy(update={"objective": self.objective.spec})
            self.penalty = self._penalty()
            return True
        if not (self.method.target or fit.state.excess):
            return False
        observed = self._observed(fit) if final else None
        check = AccuracyCheck(fit.state, self._weighed_gap(fit, final), observed=observed)
        return check.excess > self._tolerated_excess(final) and self._adopt(self.method.refined(fit.state))

    def _weighed_gap(self, fit: Fit, final: bool) -> float:
        return fit.check.gap * FINAL_MARGIN if final else fit.check.gap - HARMLESS_SHARE * fit.kl_divergence

    def _tolerated_excess(self, final: bool) -> float:
        return 1 if final else EARLY_EXCESS

    def smooth(self) -> bool:
        return self._adopt(self.method.smoothed())

    def strongest(self, machine: Machine) -> Array:
        rows = np.atleast_2d(machine.coefficients(self.objective.data))
        return rows[np.argsort(-np.vecdot(rows, rows))[:PLANNED_STATES]]

    def coefficients(self, parameters: Array) -> Array:
        return self.parameters.machine(parameters).coefficients(self.objective.data)

    def hamiltonians(self, parameters: Array) -> Array:
        return self.strongest(self.parameters.machine(parameters))

    def loss_under(self, method: Method, parameters: Array) -> tuple[float, Array]:
        fit = Fit.of(self.objective, self.parameters.machine(parameters), method, differentiable=True)
        point = self._point(parameters, fit, fit.gradient())
        return point.loss, point.gradient

    def read_out(self, point: Point) -> Iterator[Progress]:
        """Let a method that trained on a simulator hand the trained state over to a device."""
        name = f"after {self.spec.optimizer.max_iterations}"
        self._readout = yield from self.method.for_readout(point.parameters, self, name)

    def finished(self, point: Point, summary: Summary, described: bool) -> Trained:
        fit, self._described = self._final_fit(point), described

        def row_scores(rows: Patterns | Examples) -> Array:
            scored = fit.on(self._objective(rows))
            return cast(Array, scored.objective.row_scores(scored.state))

        return Trained(self._result(fit, point, summary), row_scores)

    def result(self, point: Point, summary: Summary) -> Result:
        return self._result(self._final_fit(point) if summary.final else self._fit(point), point, summary)

    def _result(self, fit: Fit, point: Point, summary: Summary) -> Result:
        machine, method = fit.machine, fit.state.method
        report = machine.report() + Report(
            [Figures({"loss": self._penalized(fit)})],
            [*self.splits.notes, *self.parameters.warnings],
        )
        report += self._findings(fit, summary.final)
        settings = {"optimizer": {"tolerance": self.spec.tolerance}, "objective": self.spec.objective.penalty}
        report += method.report() + Report(settings=settings, details={"parameters": self.parameters.count})
        if summary.stop == Stop.STALLED:
            advice = "Use finer integration steps, or another seed."
            report += Report(warnings=[f"Training stalled short of a minimum, on a rough loss. {advice}"])
        stored = machine.stored(method)
        if not self.spec.optimizer.max_iterations:
            report += Report(details=self.parameters.gradient_document(machine, point.gradient))
        elif summary.final and self._described:
            random = np.random.default_rng([self.spec.seed, 5])
            report += (errors := Uncertainty(fit, self.parameters, self.penalty, random).report())
            stored = replace(stored, document=stored.document | errors.details)
        result = Result(report, summary, stored)
        return self._check(fit).accepted(self._with_baselines(result)) if summary.final else result

    def save(self) -> Bundle:
        saved = self.method.save()
        decisions = {
            "method": self.spec.preparation.type,
            "objective": self.spec.objective.penalty,
            "twin": self.twin and self.twin.scores,
        }
        return Bundle(saved.document | {DECISIONS: decisions}, saved.arrays)

    def _check(self, fit: Fit) -> AccuracyCheck:
        return replace(fit.check, observed=self._observed(fit))

    def _observed(self, fit: Fit) -> Observed | None:
        """The observables that the result will report, of the state that it will show."""
        if not self.spec.observables or on_device(self.spec.preparation):
            return None
        shown = fit.state.method.prepare(fit.machine.weights[0]) if fit.state.batch else fit.state
        return Observed(shown, self.spec.named_observables(shown.terms.units))

    def _with_baselines(self, result: Result) -> Result:
        parts = {Part.TRAINING: self.objective, **self.held_out}
        rows = {part: it.data for part, it in parts.items() if isinstance(it.data, Patterns | Examples)}
        if not self.splits.codec:
            return with_state_baseline(result, self.twin) if self.twin else result
        if not self.spec.optimizer.max_iterations:
            return result
        return with_row_baselines(result, self.twin, self.splits.codec, rows)

    def _objective(self, data: Data) -> Objective:
        return objective_for(self.spec.objective, data, self.method)

    def _penalty(self) -> Penalty:
        parameters, count = self.parameters, getattr(self.splits.train, "count", 0)
        terms, features = parameters.terms, parameters.shape[0] - 1
        return Penalty.of(self.spec.objective, terms, parameters.visible, self.splits.codec, features, count)

    def _penalized(self, fit: Fit) -> float:
        return fit.loss.value + self.penalty.value(fit.machine.weights)

    def _point(self, parameters: Array, fit: Fit, gradient: Array | None) -> Point:
        slopes = np.empty(0)
        if gradient is not None:
            slopes = self.parameters.pull_back(
                self.penalty.steepest(fit.machine.weights, gradient), fit.machine
            )
        return Point(parameters, self._penalized(fit), slopes, fit)

    def _adopt(self, better: Method | None) -> bool:
        if better:
            self.method, self._restored = better, None
        return bool(better)

    def _fit(self, point: Point) -> Fit:
        """A point from a checkpoint has lost its state, so that is prepared again, just as it first was."""
        if point.state:
            return cast(Fit, point.state)
        if not (self._restored and self._restored.parameters is point.parameters):
            with self.method.replaying():
                self._restored = replace(point, state=self._refit(self.parameters.machine(point.parameters)))
        return cast(Fit, self._restored.state)

    def _refit(self, machine: Machine) -> Fit:
        return Fit.of(self.objective, machine, self.method, self.spec.optimizer.wants_gradient)

    def _final_fit(self, point: Point) -> Fit:
        if not self._readout:
            return self._fit(point)
        method, parameters = self._readout
        return Fit.of(self.objective, self.parameters.machine(parameters), method)

    def _findings(self, fit: Fit, final: bool) -> Report:
        """The figures on each part of the data. A checkpoint's result runs no circuits of its own."""
        stand_in = None if final else fit.state.method.stand_in
        shown = fit.state
        if fit.state.batch:  # a classifier shows the state of the average row, whose features are all 0
            shown = (stand_in or fit.state.method).prepare(fit.machine.weights[0])
        report = Report([Figures(fit.metrics)])
        if self._described:
            report += self._description(shown, final)
        exact = fit.reference or (fit if fit.state.quality else None)
        if exact:
            report += Report([Figures(exact.metrics, Source.REFERENCE)])
        for part, objective in () if stand_in else self.held_out.items():
            scored = fit.on(objective)
            report += held_out_report(part, scored, fit.reference and fit.reference.on(objective))
            if final:
                report += Report([Figures(objective.final_metrics(scored.state, held_out=True), part=part)])
        if final and self._described:
            report += Report([Figures(self.objective.final_metrics(fit.state, held_out=False))])
        report += self._check(fit).report()
        return report + Report(warnings=self.objective.warnings((exact or fit).loss.value))

    def _description(self, state: State, final: bool) -> Report:
        return describe(state, self.spec.named_observables(state.terms.units), final)
