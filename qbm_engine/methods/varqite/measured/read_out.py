"""Training on the statevector, after which the trained state is measured, and corrected by feedback."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from qbm_engine.backends.executor import Executor
from qbm_engine.core.events import Progress
from qbm_engine.core.protocol import Array, Json
from qbm_engine.methods.method import Method, Task, TrainingProblem
from qbm_engine.methods.varqite import spec as specs
from qbm_engine.methods.varqite.measured.candidates import shallow_ansatzes
from qbm_engine.methods.varqite.measured.cost import feedback_budget, readout_demand
from qbm_engine.methods.varqite.measured.feedback import choose_start, feed_back
from qbm_engine.methods.varqite.measured.method import MeasuredVarqite
from qbm_engine.methods.varqite.measured.planning import CircuitPlan
from qbm_engine.methods.varqite.method import StatevectorVarqite, starting_settings


class ReadOutVarqite(StatevectorVarqite):
    def __init__(self, spec: specs.Varqite, task: Task, executor: Executor) -> None:
        super().__init__(spec, starting_settings(spec, task), task.work.terms, task.work.visible)
        self.executor, self.work = executor, task.work

    def for_readout(
        self, parameters: Array, problem: TrainingProblem, name: str
    ) -> Generator[Progress, None, tuple[Method, Array] | None]:
        # Training again after a wait may end a rounding error away, which must not pay for a second readout.
        start = self.executor.decide_once(f"parameters {name}", lambda: self._start(parameters, problem))
        first, work = np.array(start["values"]), replace(self.work, evaluations=1, gradient=False)
        method = MeasuredVarqite.planned(
            self.spec,
            self.executor,
            work,
            lambda: problem.hamiltonians(first),
            start.get("plan"),
            f"plan {name}",
        )
        return method, (yield from feed_back(method, problem, first, start.get("rounds", 0), name))

    def _start(self, parameters: Array, problem: TrainingProblem) -> Json:
        """The parameters to measure first and, if there is to be feedback, its plan and rounds."""
        executor, work = self.executor, self.work
        circuit = next(shallow_ansatzes(self.spec, self.terms)).circuit(self.terms)
        if feedback_budget(work, executor.spec, circuit, executor.fits):
            start = choose_start(self.spec, executor, work, problem, parameters)
            circuit = start.settings.ansatz.circuit(self.terms)
            if budget := feedback_budget(work, executor.spec, circuit, executor.fits):
                rounds, shots = budget
                executor.check_budget(readout_demand(work, executor.spec, circuit, rounds), shots)
                plan = CircuitPlan(settings=start.settings, shots=shots, runs="feedback")
                return {
                    "values": start.parameters.tolist(),
                    "plan": plan.model_dump(mode="json"),
                    "rounds": rounds,
                }
        return {"values": parameters.tolist()}
