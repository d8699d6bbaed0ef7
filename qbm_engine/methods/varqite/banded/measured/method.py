"""VarQITE on wide circuits. Its settings are planned in advance and never change."""

from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import cast

import numpy as np

from qbm_engine.backends import executor_for
from qbm_engine.backends.executor import Executor
from qbm_engine.backends.sampling_spec import Runs
from qbm_engine.backends.spec import Aer, Ibm
from qbm_engine.circuits.shift_circuits import measurement_bases
from qbm_engine.core.events import Progress
from qbm_engine.core.protocol import Array, Json
from qbm_engine.core.result import Report
from qbm_engine.methods.method import Method, Task, TrainingProblem
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.state import State
from qbm_engine.methods.varqite.banded.measured.cost import FINAL_REPEATS, choices_of_runs, running
from qbm_engine.methods.varqite.banded.measured.planning import plan
from qbm_engine.methods.varqite.banded.measured.source import LineEstimator, MeasuredLineSource
from qbm_engine.methods.varqite.banded.measured.state import MeasuredLineState
from qbm_engine.methods.varqite.banded.method import BandedVarqite, opening_settings, starting_settings
from qbm_engine.methods.varqite.banded.spec import simulable
from qbm_engine.methods.varqite.measured.cost import readout_terms
from qbm_engine.methods.varqite.measured.planning import CircuitPlan
from qbm_engine.methods.varqite.spec import Varqite


def varqite_method(spec: Varqite, task: Task) -> Method:
    work, choices = task.work, choices_of_runs(spec, task.work)
    executor = executor_for(cast(Aer | Ibm, spec.backend), task.seed, task.remote)
    if work.training:
        return ReadOutLine(choices[0], task, executor)
    assert task.hamiltonians
    simulations = [
        BandedVarqite(it, opening_settings(it, work.terms), work.terms, work.visible) for it in choices
    ]
    return MeasuredLine(simulations, executor, work, task.hamiltonians()[0], "plan")


class MeasuredLine(BandedVarqite):
    def __init__(
        self,
        simulations: Sequence[BandedVarqite],
        executor: Executor,
        work: Workload,
        coefficients: Array,
        name: str,
    ) -> None:
        """Plan for these coefficients, from the first of the simulations whose plan fits the cap.

        A journaled plan keeps its `runs`, even if the job is resumed under a cap that allows more.
        """
        simulated, terms = simulations[0], work.terms

        def decide() -> Json:
            for method in simulations:
                asked = method.spec
                if not (asked.noisy or work.training or (executor.spec.noisy and not asked.target_fidelity)):
                    method = _refined(method, coefficients)
                chosen, demand = plan(method, executor, work, coefficients)
                if executor.fits(demand, chosen.shots):
                    break
            executor.check_budget(demand, chosen.shots)
            return chosen.model_dump(mode="json")

        simulated.reference_state(coefficients)  # if that fails the job, then before anything is paid for
        chosen = CircuitPlan.model_validate(executor.decide_once(name, decide))
        spec = running(simulated.spec, cast(Runs, chosen.runs))
        super().__init__(spec, chosen.settings, terms, work.visible)
        self.executor, executor.shots, self._references = executor, chosen.shots, simulated._references
        self.simulable, self.training = simulable(spec, terms), work.training
        self.estimator = LineEstimator(executor, self.simulator.circuit, terms, self.simulable)
        self.bases = measurement_bases(readout_terms(terms, work.observables), computational=True)[0]
        self.repeats = FINAL_REPEATS if spec.noisy else 1

    def prepare(self, coefficients: Array, differentiable: bool = False) -> MeasuredLineState:
        if self.spec.noisy:
            known = self.source(coefficients) if self.simulable else None
            source = MeasuredLineSource(self.estimator, coefficients, known)
            simulated = self.evolve(coefficients, source, self.step_sizes(coefficients))
        else:
            simulated = self.evolve(coefficients)
        return MeasuredLineState(self, coefficients, simulated.evolution)

    def refined(self, state: State) -> None:
        return None

    def replaying(self) -> AbstractContextManager[None]:
        return self.executor.replaying()

    @property
    def settings(self) -> Json:
        backend = self.spec.backend.model_dump(mode="json") | {"shots": self.executor.shots}
        return super().settings | {"backend": backend}

    def report(self) -> Report:
        warning = (
            "Shots of so many units cannot give the loss or the likelihood, so those are the noiseless "
            "simulation's. `expectations` and `quality.measured_deviation` show what was measured."
        )
        unmeasured = self.training and self.executor.spec.noisy
        return super().report() + Report(
            warnings=[warning] * unmeasured, details={"usage": self.executor.document()}
        )


class ReadOutLine(BandedVarqite):
    """Training on the matrix product state, after which the trained state is measured."""

    def __init__(self, spec: Varqite, task: Task, executor: Executor) -> None:
        super().__init__(spec, starting_settings(spec, task), task.work.terms, task.work.visible)
        self.executor, self.work = executor, replace(task.work, evaluations=1, gradient=False)

    def for_readout(
        self, parameters: Array, problem: TrainingProblem, name: str
    ) -> Generator[Progress, None, tuple[Method, Array] | None]:
        yield Progress("Measuring the trained state")
        # Training again after a wait may end a rounding error away, which must not pay for a second readout.
        kept = self.executor.decide_once(f"parameters {name}", lambda: {"values": parameters.tolist()})
        values = np.array(kept["values"])
        [coefficients] = problem.hamiltonians(values)
        return MeasuredLine([self], self.executor, self.work, coefficients, f"plan {name}"), values


def _refined(method: BandedVarqite, coefficients: Array) -> BandedVarqite:
    """The method once it meets its target, or else at the best settings that it tried."""
    best = state = method.prepare(coefficients)
    while state.fidelity < method.target.fidelity and (better := state.method.refined(state)):
        state = cast(BandedVarqite, better).prepare(coefficients)
        best = max(best, state, key=lambda it: it.fidelity)
    return best.method
