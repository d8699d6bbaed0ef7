"""Training on the likelihood in minibatches, for a method that estimates its gradient from samples."""

from collections.abc import Iterator
from typing import cast

from numpy.random import Generator

from qbm_engine.core.protocol import Array, Bundle, Json
from qbm_engine.core.result import Figures, Part, Report, flattened
from qbm_engine.data.data import Data, Patterns
from qbm_engine.data.loading import Splits
from qbm_engine.jobs.train.fit import Fit
from qbm_engine.jobs.train.spec import Train
from qbm_engine.jobs.train.training import Training
from qbm_engine.methods.method import Method
from qbm_engine.methods.state import State
from qbm_engine.models.machine import Machine
from qbm_engine.models.parameters import Parameters
from qbm_engine.objectives.base import Objective
from qbm_engine.objectives.likelihood import Likelihood
from qbm_engine.optimizers.problem import Observation, Point

DISTANCES = "kl_divergence", "l1_distance"


class MinibatchTraining(Training):
    """An iteration's loss is a quick measurement on some of the rows. The result is measured anew, on all."""

    def __init__(self, spec: Train, splits: Splits, parameters: Parameters, method: Method) -> None:
        super().__init__(spec, splits, parameters, method)
        rows = cast(Patterns, splits.train)
        self.gradients = method.minibatch_gradients(rows, parameters.free, spec.objective.l2)
        self.decay, self.epoch, self.move = self.gradients.decay, self.gradients.epoch, self.gradients.move
        parts = {Part.TRAINING: self.objective, Part.VALIDATION: self.held_out.get(Part.VALIDATION)}
        self.monitored = {
            part: self._objective(self.gradients.monitored_rows(cast(Patterns, objective.data)))
            for part, objective in parts.items()
            if objective
        }

    def start(self, attempt: int, random: Generator) -> Array:
        self.gradients.restart(random)
        return super().start(attempt, random)

    def slope(self, parameters: Array, batch: Array, random: Generator) -> Array:
        frozen = len(parameters) < len(self.method.terms)
        coefficients = self.parameters.machine(parameters).weights[0] if frozen else parameters
        return self.gradients.slope(coefficients, batch, random)

    def evaluate(self, parameters: Array, random: Generator, gradient: bool) -> Point:
        """Where log Z is exact the losses are not noisy, so the best iteration is kept and not the last.

        That matters late in training, when a mode can open far from the data, where no chain is.
        """
        fit = self._refit(self.parameters.machine(parameters))
        self.noisy = bool(fit.state.log_partition().error)
        slopes = self.gradients.gradient(fit.state.coefficients, random) if gradient else None
        return self._point(parameters, fit, slopes)

    def observe(self, point: Point) -> Observation:
        row: Json = {}
        for values, _, part in self._measured(self._fit(point)):
            row |= flattened(values, part)
        if Part.VALIDATION in self.monitored:
            row["validation_loss"] = -row["validation_log_likelihood"]
        return Observation(row | self.method.metrics, row.get("validation_loss"))

    def save(self) -> Bundle:
        saved = super().save()
        return Bundle(saved.document, {**saved.arrays, **self.gradients.save()})

    def _objective(self, data: Data) -> Objective:
        return Likelihood(self.spec.objective, data, self.method.terms, self.method.visible)

    def _refit(self, machine: Machine) -> Fit:
        return Fit(self.monitored[Part.TRAINING], machine, self.gradients.monitored(machine.weights[0]))

    def _final_fit(self, point: Point) -> Fit:
        return Fit.of(self.objective, self.parameters.machine(point.parameters), self.method)

    def _measured(self, fit: Fit) -> Iterator[Figures]:
        """Distances from a subset of the rows would mostly measure that subset, and are left out."""
        yield Figures(fit.state.metrics)
        for part, objective in self.monitored.items():
            whole = objective.data is self.held_out.get(part, self.objective).data
            metrics = fit.on(objective).metrics.items()
            yield Figures(
                {name: value for name, value in metrics if whole or name not in DISTANCES}, part=part
            )

    def _findings(self, fit: Fit, final: bool) -> Report:
        """A checkpoint's result has only what its iteration measured."""
        report = Report([Figures({"kl_divergence": None})], settings={"batches": self.gradients.batches})
        if final:
            return report + Report([Figures(fit.state.metrics)]) + super()._findings(fit, final)
        return report + Report(list(self._measured(fit)), details={"probabilities": None})

    def _description(self, state: State, final: bool) -> Report:
        """The reference describes the learned Hamiltonian better than samples can."""
        return super()._description(state.reference or state, final) + state.report()
