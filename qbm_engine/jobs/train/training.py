"""A Boltzmann machine, an objective and a preparation, joined into a problem for an optimizer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from qbm_engine.accuracy import check as judge
from qbm_engine.core.protocol import Array, Bundle, Json, Result
from qbm_engine.data.loading import Splits
from qbm_engine.jobs.description import Report, describe
from qbm_engine.jobs.train.information import kubo_mori
from qbm_engine.jobs.train.spec import Train
from qbm_engine.methods.choice import preparation_for
from qbm_engine.methods.state import Preparation
from qbm_engine.methods.varqite.method import Varqite
from qbm_engine.models.machine import Machine
from qbm_engine.models.parameters import Parameters
from qbm_engine.objectives.conditional import Conditional
from qbm_engine.objectives.fit import Fit
from qbm_engine.objectives.registry import objective_for
from qbm_engine.optimizers.problem import Observation, Point, Stop, Summary

FAR = 4
"""Training waits until it has converged to refine, unless it misses its target by this factor."""
HARMLESS = 0.05
"""Until then, a gap of this share of the KL divergence does not mislead it."""
MARGIN = 2.5
"""In the end it aims this far inside the gap allowed, which is a large part of a good model's KL."""
HELD_OUT_GAP = 0.01


class Fitting:
    def __init__(self, spec: Train, splits: Splits, parameters: Parameters, saved: Bundle | None) -> None:
        self.spec, self.splits, self.parameters = spec, splits, parameters
        self.terms, self.visible = parameters.terms, parameters.visible
        self.objective = objective_for(spec.objective, splits.train, self.terms)
        self.validation, self.test = (
            data and objective_for(spec.objective, data, self.terms)
            for data in (splits.validation, splits.test)
        )
        self.preparation = self._preparation(saved.document if saved else None)
        self.noisy, self.start = spec.preparation.noisy, parameters.start

    def evaluate(self, parameters: Array, random: Generator, gradient: bool) -> Point:
        weights, l2 = self.parameters.weights(parameters), self.spec.objective.l2
        fit = Fit.of(self.objective, self.preparation, weights, differentiable=gradient)
        loss = fit.loss.value + l2 * float(np.vdot(weights, weights))
        if not gradient:
            return Point(parameters, loss, np.empty(0), fit)
        slopes = fit.loss.gradient().ravel()[self.parameters.free] + 2 * l2 * parameters
        return Point(parameters, loss, slopes, fit)

    def information(self, point: Point) -> Array:
        metric = kubo_mori(self.terms, self.visible, self._fit(point).state)
        if isinstance(self.objective, Conditional):
            design, shares = self.objective.design, self.objective.data.weights
            metric = np.einsum("r,rf,rg,rst->fsgt", shares, design, design, metric, optimize=True)
        free, size = self.parameters.free, self.parameters.first.size
        return np.asarray(
            metric.reshape(size, size)[np.ix_(free, free)] + 2 * self.spec.objective.l2 * np.eye(len(free))
        )

    def observe(self, point: Point) -> Observation:
        fit = self._fit(point)
        row = fit.metrics | (fit.quality if fit.truth else {})
        if not self.validation:
            return Observation(row)
        loss = (fit.truth or fit).under(self.validation).loss.value
        return Observation(row | {"validation_loss": loss}, loss)

    def refine(self, point: Point, final: bool) -> bool:
        fit = self._fit(point)
        verdict = fit.verdict
        if verdict:
            harmless = HARMLESS * fit.metrics.get("kl_divergence", 0.0)
            verdict = replace(verdict, gap=verdict.gap * MARGIN if final else verdict.gap - harmless)
        better = judge.missed(verdict, by=1 if final else FAR) and self.preparation.refined(fit.state)
        self.preparation = better or self.preparation
        return bool(better)

    def smooth(self) -> bool:
        smoother = self.preparation.smoothed() if isinstance(self.preparation, Varqite) else None
        self.preparation = smoother or self.preparation
        return bool(smoother)

    def result(self, point: Point, summary: Summary) -> Result:
        fit, final = self._fit(point), summary.stop != Stop.INTERRUPTED
        machine = Machine(self.terms, self.visible, fit.weights, self.splits.codec)
        report = self._report(fit, final)
        metrics = {"loss": point.loss, **fit.metrics, **report.metrics}
        held_out = self._held_out(fit)
        exact_held_out = self._held_out(fit.truth) if fit.truth else held_out
        document = {
            **machine.document(),
            "metrics": metrics | held_out,
            "quality": fit.quality | {f"exact_{name}": value for name, value in exact_held_out.items()},
            "settings": fit.preparation.settings | {"optimizer": {"tolerance": self.spec.tolerance}},
            "warnings": [
                *self.splits.notes,
                *self.parameters.warnings,
                *judge.warnings(fit.verdict),
                *_doubts(fit, summary, held_out, exact_held_out),
            ],
            **summary.document(),
            **report.document,
        }
        if not self.spec.optimizer.max_iterations:
            document |= self.parameters.gradient_document(machine, point.gradient)
        result = Result(document, report.artifacts | machine.exports(), machine.bundle())
        return judge.accept(result, fit.verdict) if final else result

    def save(self) -> Bundle:
        return Bundle(self.preparation.settings)

    def _held_out(self, fit: Fit) -> dict[str, float]:
        parts = {"validation": self.validation, "test": self.test}
        return {
            f"{part}_{name}": value
            for part, objective in parts.items()
            if objective
            for name, value in fit.under(objective).metrics.items()
        }

    def _preparation(self, saved: Json | None) -> Preparation:
        return preparation_for(self.spec.preparation, self.terms, self.visible, saved)

    def _fit(self, point: Point) -> Fit:
        """A point from a checkpoint is prepared as it first was, since a gradient changes VarQITE's steps."""
        fit: Fit | None = point.state
        return fit or Fit.of(
            self.objective,
            self.preparation,
            self.parameters.weights(point.parameters),
            differentiable=self.spec.optimizer.wants_gradient,
        )

    def _report(self, fit: Fit, final: bool) -> Report:
        """With features, the state shown is that of the average row, where they are all 0."""
        state = self.preparation.prepare(fit.weights[0]) if self.objective.features else fit.state
        return describe(
            state,
            self.terms,
            self.visible,
            fit.weights[0],
            self.spec.named_observables(self.terms.units),
            final,
        )


def _doubts(fit: Fit, summary: Summary, held_out: dict[str, float], exact: dict[str, float]) -> Iterator[str]:
    if summary.stop == Stop.STALLED:
        yield "Training stalled short of a minimum, on a rough loss. Use finer steps, or another seed."
    if "expectation_error" in fit.metrics and (fit.truth or fit).loss.value < 0:
        yield (
            "No quantum state has these expectation values, so the coefficients grow until l2 stops them and "
            "their size means nothing. Noise in the measurements can cause this; raise l2."
        )
    for name in "validation_log_likelihood", "test_log_likelihood":
        if abs(held_out.get(name, 0) - exact.get(name, 0)) > HELD_OUT_GAP:
            yield f"Some held-out rows are too rare for VarQITE to get right. Read quality.exact_{name}."
