"""The job `thermal_curve`: cool through the temperatures, and refine the method wherever a state misses."""

import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from itertools import repeat

import numpy as np

from qbm_engine.accuracy.check import AccuracyCheck
from qbm_engine.accuracy.observables import Observed, with_error
from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.events import Checkpoint, Event, Progress
from qbm_engine.core.protocol import Bundle, Inputs, Json, Remote
from qbm_engine.core.result import Figures, Report, Result, Source, Stop, Summary
from qbm_engine.jobs.description import given_hamiltonian, thermodynamics
from qbm_engine.jobs.thermal_curve.spec import THERMODYNAMICS, ThermalCurve
from qbm_engine.methods.method import Method, Task, opened
from qbm_engine.methods.state import State


def thermal_curve(
    spec: ThermalCurve, inputs: Inputs, saved: Bundle | None, remote: Remote | None
) -> Iterator[Event]:
    return CurveRun(spec.resolved({}), saved).events()


@dataclass
class CurveProgress:
    """How far a curve has come. It is all that a checkpoint holds."""

    points: list[Json] = field(default_factory=list)
    """For each finished β, ascending: the `values`, their `errors`, the `exact` ones and any `warnings`."""
    cooled_from: int = 0
    """The number of points that were finished when the method was last refined."""
    settings: Json | None = None
    """The method's settings since then."""
    preparations: int = 0
    seconds: float = 0.0


class CurveRun:
    def __init__(self, spec: ThermalCurve, saved: Bundle | None) -> None:
        self.spec = spec
        self.position = CurveProgress(**deepcopy(saved.document)) if saved else CurveProgress()
        self.began = time.perf_counter() - self.position.seconds
        self.hamiltonian, self.observables = spec.acting()[1], spec.named_observables(spec.width)
        self.betas, self.order = np.unique(spec.chosen_betas, return_inverse=True)

    def events(self) -> Iterator[Event]:
        yield Progress("Cooling", len(self.position.points) / len(self.betas))
        position, settings = self.position, self.position.settings
        task = Task(self.spec.workload(), self.spec.seed, saved=Bundle(settings) if settings else None)
        with opened(self.spec.preparation, task) as method:
            if method.cools_at_once:  # a resumed evolution starts where the undisturbed one did
                del position.points[position.cooled_from :]
            while len(position.points) < len(self.betas):
                for beta, check in self._checks(method):
                    position.preparations += 1
                    state = check.state
                    if check.improvable and (better := state.method.refined(state)):
                        method, position.settings = better, better.settings
                        position.cooled_from = len(position.points)
                        yield Progress(f"Refining at β = {beta:g}", len(position.points) / len(self.betas))
                        break
                    if check.missed and state.method.binding:
                        check.accepted(self._result(Stop.EXHAUSTED), f"At β = {beta:g}: ")
                    position.points.append(self._point(beta, check))
                    done = len(position.points) / len(self.betas)
                    yield Progress(f"Cooled to β = {beta:g}", done, checkpoint=self._checkpoint)
            yield self._result(Stop.CONVERGED)

    def _checks(self, method: Method) -> Iterator[tuple[float, AccuracyCheck]]:
        """The states that are still to do."""
        betas = self.betas[len(self.position.points) :]
        reference = method.reference or method.chain_reference(betas[-1] * self.hamiltonian)
        references = reference.cooled(self.hamiltonian, betas) if reference else repeat(None)
        states = zip(betas.tolist(), method.cooled(self.hamiltonian, betas), references, strict=False)
        for beta, state, expected in states:
            state.reference = expected if method.reference else None
            state.chain_reference = None if method.reference else expected
            yield beta, AccuracyCheck(state, observed=Observed(state, self.observables, curve=True))

    def _point(self, beta: float, check: AccuracyCheck) -> Json:
        state, observed = check.state, check.observed
        assert observed
        capacity, expected_capacity = observed.heat_capacities
        found = self._thermodynamics(beta, state, capacity) | observed.found
        exact = found if observed.reference_name else {}
        if observed.reference and expected_capacity:
            exact = self._thermodynamics(beta, observed.reference, expected_capacity) | observed.expected
        figures = {name: with_error(each, exact.get(name)) for name, each in found.items()}
        return {
            "values": {name: each.value for name, each in figures.items()},
            "errors": {name: each.error for name, each in figures.items()},
            "exact": {name: float(each.value) for name, each in exact.items()},
            "reference": observed.reference_name,
            "fidelity": state.quality.fidelity if state.method.target and state.quality else None,
            "warnings": [f"At β = {beta:g}: {warning}" for warning in check.warnings],
            "settings": state.method.settings,
        }

    def _thermodynamics(self, beta: float, state: State, capacity: Quantity) -> dict[str, Quantity]:
        return thermodynamics(state, self.hamiltonian, beta, self.spec.offset) | {"specific_heat": capacity}

    def _checkpoint(self) -> Checkpoint:
        position = replace(self.position, seconds=time.perf_counter() - self.began)
        return Checkpoint(Bundle(asdict(position)), self._result(Stop.INTERRUPTED))

    def _result(self, stop: Stop) -> Result:
        """The finished points, in the order of the spec's `betas`."""
        finished, seconds = self.position.points, time.perf_counter() - self.began
        places = self.order[self.order < len(finished)]
        points, names = [finished[place] for place in places], [*THERMODYNAMICS, *self.observables]
        curve = {"beta": self.betas[places].tolist()}
        for name in names:
            curve[name] = [point["values"][name] for point in points]
            curve[f"{name}_error"] = [point["errors"][name] for point in points]
        report = given_hamiltonian(self.spec) + Report(
            warnings=[warning for point in finished for warning in point["warnings"]],
            settings=finished[-1]["settings"] if finished else {},
            details={"method": self.spec.preparation.type, "curve": curve},
        )
        if points and all(point["reference"] for point in points):
            report += _quality(points, list(self.observables))
        if stop == Stop.CONVERGED and report.warnings:
            stop = Stop.EXHAUSTED
        return Result(report, Summary(stop, len(finished), self.position.preparations, seconds, seconds))


def _quality(points: list[Json], observables: list[str]) -> Report:
    """The reference's curve, and the lowest fidelity of a method that has one."""

    def exact(names: tuple[str, ...] | list[str]) -> Json:
        return {name: [point["exact"][name] for point in points] for name in names}

    checked = {"reference": points[0]["reference"], "exact_curve": exact(THERMODYNAMICS)}
    if observables:
        checked["exact_observables"] = exact(observables)
    lowest = {"fidelity": min(point["fidelity"] for point in points)} if points[0]["fidelity"] else {}
    return Report([Figures(lowest, Source.ACCURACY_CHECK)], checked=checked)
