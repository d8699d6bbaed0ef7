"""The job `ground_state`."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np
from numpy.random import Generator

from qbm_engine.accuracy.check import AccuracyCheck
from qbm_engine.accuracy.observables import Observed
from qbm_engine.accuracy.reference import on_device
from qbm_engine.core.events import Event, Progress
from qbm_engine.core.protocol import Array, Bundle, Inputs, Remote, documents
from qbm_engine.core.result import Figures, Report, Result, Source, Summary, Values, flattened
from qbm_engine.jobs.description import describe
from qbm_engine.jobs.ground_state.energy import Energy
from qbm_engine.jobs.ground_state.spec import GroundState
from qbm_engine.jobs.ground_state.temperature import FreeTemperature
from qbm_engine.jobs.train.information import fisher_information
from qbm_engine.jobs.train.training import EARLY_EXCESS
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.method import Method, Task, method_for, opened
from qbm_engine.methods.state import State
from qbm_engine.methods.varqite.spec import Varqite
from qbm_engine.models.parameters import VISIBLE_SPREAD, Parameters, parameters_for
from qbm_engine.optimizers.minimization import Minimization
from qbm_engine.optimizers.position import saved_problem
from qbm_engine.optimizers.problem import Observation, Point
from qbm_engine.optimizers.spec import Lbfgs, NaturalGradient

REHEARSAL = Lbfgs(max_iterations=30)
REHEARSED_TOLERANCE = 1e-2
OWN_TERMS_UNIT = 1e-3
"""The unit of the coefficients for `FreeTemperature` under the default model. That starts as H itself, so it
needs a lower temperature far more than it needs other coefficients."""
NOTICEABLE = 0.01
"""An excess energy above this share of the largest coefficient gets a warning."""
LEAST_OVERLAP = 0.99


def ground_state(
    spec: GroundState, inputs: Inputs, saved: Bundle | None, remote: Remote | None
) -> Iterator[Event]:
    spec = spec.resolved(documents(inputs))
    parameters = parameters_for(spec.training, spec.shape, None, inputs)
    energy, work = Energy(spec, parameters.terms.units), spec.workload(parameters.terms)
    rehearse = partial(_rehearsal, spec, energy, parameters)
    task = Task(work, spec.seed, remote, saved and saved_problem(saved), rehearse)
    with opened(spec.preparation, task) as method:
        lowering, optimizer = EnergyMinimization(spec, energy, parameters, method), spec.training.optimizer
        unit = 1.0 if spec.model else OWN_TERMS_UNIT
        problem = FreeTemperature(lowering, unit) if spec.trains_temperature else lowering
        loop = Minimization(
            problem, optimizer, tolerance=spec.tolerance, patience=1, seed=spec.seed, saved=saved
        )
        best, summary = yield from loop.run()
        yield from lowering.read_out(best)
        yield problem.result(best, summary)


class EnergyMinimization:
    """Lowering the energy, as a problem for an optimizer. A point's state is the machine's."""

    sparse = None

    def __init__(self, spec: GroundState, energy: Energy, parameters: Parameters, method: Method) -> None:
        self.spec, self.energy, self.parameters, self.method = spec, energy, parameters, method
        self.noisy, self.optimizer = method.spec.noisy, spec.training.optimizer
        refines = isinstance(method.spec, Varqite) and not method.spec.pinned
        self.thermal = refines and not (self.noisy or method.terms.diagonal)
        """Whether the gradient is that of a Gibbs state, which VarQITE then refines itself to stay near.
        The derivative of its own steps turns chaotic in a cold state, even an accurate one."""
        self._readout: tuple[Method, Array] | None = None

    def start(self, attempt: int, random: Generator) -> Array:
        """The first start is a warm Gibbs state of H itself, as far as the model has its terms."""
        if attempt:
            return self.parameters.start(attempt, random)
        positions = self.energy.terms.find(self.parameters.terms)
        noise = random.normal(0, VISIBLE_SPREAD, len(positions))
        return self.parameters.start(
            0, random, np.where(positions < 0, noise, self.energy.coefficients[positions])
        )

    def evaluate(self, parameters: Array, random: Generator, gradient: bool) -> Point:
        machine = self.parameters.machine(parameters)
        state = self.method.prepare(machine.weights[0], gradient and not self.thermal)
        loss, slopes = float(self.energy.loss(state).value), np.empty(0)
        if gradient:
            in_weights = self.energy.thermal_gradient(state) if self.thermal else self.energy.gradient(state)
            slopes = self.parameters.pull_back(in_weights[None], machine)
        return Point(parameters, loss, slopes, state)

    def information(self, point: Point) -> Array:
        machine = self.parameters.machine(point.parameters)
        metric = cast(NaturalGradient, self.optimizer).metric
        return self.parameters.metric(fisher_information(self._state(point), metric), machine)

    def observe(self, point: Point) -> Observation:
        state = self._state(point)
        quality = state.quality.figures() if state.reference and state.quality else {}
        return Observation(flattened(self._energies(state)) | quality | self.method.metrics)

    def refine(self, point: Point, final: bool) -> bool:
        if not self.method.target:
            return False
        state = self._state(point)
        tolerated = 1 if final else EARLY_EXCESS
        return self._check(state).excess > tolerated and self._adopt(self.method.refined(state))

    def smooth(self) -> bool:
        return not self.thermal and self._adopt(self.method.smoothed())

    def save(self) -> Bundle:
        return self.method.save()

    def coefficients(self, parameters: Array) -> Array:
        return np.asarray(self.hamiltonians(parameters)[0])

    def hamiltonians(self, parameters: Array) -> Array:
        return self.parameters.machine(parameters).weights

    def loss_under(self, method: Method, parameters: Array) -> tuple[float, Array]:
        machine = self.parameters.machine(parameters)
        loss, gradient = self.energy.with_gradient(method.prepare(machine.weights[0], differentiable=True))
        return loss, self.parameters.pull_back(gradient[None], machine)

    def read_out(self, point: Point) -> Iterator[Progress]:
        name = f"after {self.optimizer.max_iterations}"
        self._readout = yield from self.method.for_readout(point.parameters, self, name)

    def result(self, point: Point, summary: Summary) -> Result:
        parameters, state = self._final(point) if summary.final else (point.parameters, self._state(point))
        machine, method, energy = self.parameters.machine(parameters), state.method, self.energy
        report = machine.report() + describe(
            state, self.spec.named_observables(state.terms.units), summary.final
        )
        report += Report(
            [Figures({"loss": float(energy.loss(state).value), **self._energies(state)})],
            self.parameters.warnings,
            {"optimizer": {"type": self.optimizer.type, "tolerance": self.spec.tolerance}},
            {"parameters": self.parameters.count, "baseline": {"type": "diagonalization"}},
        )
        if not self.optimizer.max_iterations:
            report += Report(details=self.parameters.gradient_document(machine, point.gradient))
        check = self._check(state)
        report += self._against_exact(state) + check.report() + method.report()
        result = Result(report, summary, machine.stored(method))
        return check.accepted(result) if summary.final else result

    def _against_exact(self, state: State) -> Report:
        energy, exact = self.energy, self.energy.loss(state.reference or state)
        figures = [
            Figures({"energy": energy.scale * energy.lowest + energy.offset}, Source.BASELINE),
            Figures({"energy": energy.of(exact)}, Source.REFERENCE),
        ]
        overlap = None if state.method.stand_in else energy.overlap(state)  # a few bases do not give it
        if overlap is not None:
            figures.append(Figures({"ground_state_overlap": overlap}))
        return Report(figures, self._warnings(state, overlap) if self.optimizer.max_iterations else [])

    def _warnings(self, state: State, overlap: float | None) -> list[str]:
        energy, loss = self.energy, self.energy.loss(state)
        if (excess := loss.value - energy.lowest) <= NOTICEABLE + 3 * (loss.error or 0):
            if overlap is None or overlap >= LEAST_OVERLAP:
                return []
            return [
                f"The energy is within {energy.scale * excess:.2g} of the ground state's, but "
                f"{1 - overlap:.0%} of the state lies in other levels. Samples and observables include those."
            ]
        warning = (
            f"The energy is {energy.scale * excess:.3g} above the ground state's, a gap that "
            'more iterations, the default model or the preparation "exact" may close.'
        )
        if state.method.stand_in:
            warning += " The energy was measured, so any noise of the circuits is part of that gap."
        return [warning]

    def _energies(self, state: State) -> Values:
        loss = self.energy.loss(state)
        excess = self.energy.scale * float(loss.value - self.energy.lowest)
        return {"energy": self.energy.of(loss), "excess_energy": excess}

    def _check(self, state: State) -> AccuracyCheck:
        gap, observed = 0.0, None
        if state.method.target and state.reference:
            gap = abs(self.energy.loss(state).value - self.energy.loss(state.reference).value)
        if self.spec.observables and not on_device(self.spec.preparation):
            observed = Observed(state, self.spec.named_observables(state.terms.units))
        return AccuracyCheck(state, gap, observed=observed)

    def _adopt(self, better: Method | None) -> bool:
        self.method = better or self.method
        return bool(better)

    def _state(self, point: Point) -> State:
        """A point from a checkpoint has lost its state, so that is prepared again."""
        if point.state:
            return cast(State, point.state)
        with self.method.replaying():
            coefficients = self.parameters.machine(point.parameters).weights[0]
            return self.method.prepare(coefficients, self.optimizer.wants_gradient and not self.thermal)

    def _final(self, point: Point) -> tuple[Array, State]:
        """The trained state, which a backend may measure though it took no part in training."""
        if not self._readout:
            return point.parameters, self._state(point)
        method, parameters = self._readout
        return parameters, method.prepare(self.coefficients(parameters))


def _rehearsal(spec: GroundState, energy: Energy, parameters: Parameters) -> Array:
    """Hamiltonians like those that training will meet, as found on the exact state."""
    method = method_for(Exact(), parameters.terms, parameters.visible)
    problem = EnergyMinimization(spec, energy, parameters, method)
    loop = Minimization(
        problem, REHEARSAL, tolerance=REHEARSED_TOLERANCE, patience=1, seed=spec.seed, saved=None
    )
    deque(loop.run(), maxlen=0)
    return np.outer([0.5, 0.75, 1], parameters.machine(loop.points["best"].parameters).weights[0])
