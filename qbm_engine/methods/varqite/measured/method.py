"""VarQITE on circuits. Its settings are planned in advance and never change, and no circuit is run twice."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Self

import numpy as np

from qbm_engine.backends.executor import Executor
from qbm_engine.backends.sampling_spec import Runs
from qbm_engine.circuits.shift_circuits import measurement_bases
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array, Bundle, Json
from qbm_engine.core.result import Report
from qbm_engine.methods.batch import StateBatch
from qbm_engine.methods.method import Method
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.state import State
from qbm_engine.methods.varqite import spec as specs
from qbm_engine.methods.varqite.measured.cost import (
    HIDDEN_LAYERS,
    measures_loss,
    needs_tomography,
    readout_terms,
)
from qbm_engine.methods.varqite.measured.estimator import Estimator
from qbm_engine.methods.varqite.measured.planning import CircuitPlan, plan
from qbm_engine.methods.varqite.measured.source import MeasuredSource
from qbm_engine.methods.varqite.measured.state import MeasuredState
from qbm_engine.methods.varqite.method import StatevectorVarqite
from qbm_engine.methods.varqite.settings import FEEDBACK_SETTINGS
from qbm_engine.methods.varqite.settings_spec import HamiltonianAnsatz
from qbm_engine.methods.varqite.state import PreparedState


class MeasuredVarqite(Method):
    stand_in: StatevectorVarqite
    """The same settings on the statevector."""

    def __init__(self, stand_in: StatevectorVarqite, executor: Executor, work: Workload, runs: Runs) -> None:
        super().__init__(stand_in.spec, stand_in.terms, stand_in.visible)
        self.stand_in, self.executor, self.work, self.runs = stand_in, executor, work, runs
        self.backend = executor.spec.running(runs)
        self.estimator = Estimator(executor, stand_in.simulator.circuit, self.terms, runs == "evolution")
        self.prefers_matrix = needs_tomography(work, self.backend)
        self.exact_loss = work.training and runs != "evolution" and (self.backend.noisy or runs == "feedback")
        """Whether log Z is the reference's. Noise shrinks the means, which would flatter the loss."""
        self.feedback_losses: list[float] = []
        self.bases = measurement_bases(readout_terms(self.terms, work.observables), computational=True)[0]
        # Noise and feedback both trade the noiseless fidelity away on purpose, unless the user set a target.
        traded = runs == "feedback" or (self.backend.noisy and not stand_in.spec.target_fidelity)
        self.target = None if traded else replace(stand_in.target, on_losses=False)
        self._for_hidden: dict[Terms, MeasuredVarqite] = {}

    @classmethod
    def planned(
        cls,
        spec: specs.Varqite,
        executor: Executor,
        work: Workload,
        hamiltonians: Callable[[], Array],
        saved: Json | None = None,
        name: str = "plan",
    ) -> Self:
        """The method with the `saved` plan, or else with settings that suit those rows of coefficients."""

        def decide() -> Json:
            chosen, demand = plan(spec, executor, work, hamiltonians())
            executor.check_budget(demand, chosen.shots)
            return chosen.model_dump(mode="json")

        chosen = CircuitPlan.model_validate(saved or executor.decide_once(name, decide))
        executor.shots = chosen.shots
        stand_in = StatevectorVarqite(spec, chosen.settings, work.terms, work.visible)
        return cls(stand_in, executor, work, chosen.runs or executor.spec.runs or "readout")

    def prepare(self, coefficients: Array, differentiable: bool = False) -> State:
        return self.measure(coefficients, self.bases, differentiable)

    def measure(self, coefficients: Array, bases: Sequence[str], differentiable: bool = False) -> State:
        """Evolve each row of coefficients, and then measure all the final states in one submission."""
        noiseless = [self._evolve(row, differentiable) for row in np.atleast_2d(coefficients)]
        angles = np.array([state.evolution.angles for state in noiseless])
        answers = self.estimator.read_out([(basis, angles) for basis in bases])
        readings = dict(zip(bases, answers, strict=True))
        states = [
            MeasuredState(self, state, {basis: read.row(row) for basis, read in readings.items()})
            for row, state in enumerate(noiseless)
        ]
        return StateBatch(self, coefficients, states) if coefficients.ndim > 1 else states[0]

    def for_hidden(self, terms: Terms) -> Method:
        """The method for the hidden units' terms. It is cached, so that its circuits are transpiled once."""
        if self.runs != "evolution":  # only the model's own state is measured
            return self.stand_in.for_hidden(terms)
        if terms not in self._for_hidden:
            chosen = self.stand_in.chosen.model_copy(
                update={"ansatz": HamiltonianAnsatz(layers=HIDDEN_LAYERS)}
            )
            stand_in = StatevectorVarqite(self.stand_in.spec, chosen, terms, 0)
            work = replace(self.work, observables=())
            self._for_hidden[terms] = MeasuredVarqite(stand_in, self.executor, work, self.runs)
        return self._for_hidden[terms]

    def replaying(self) -> AbstractContextManager[None]:
        return self.executor.replaying()

    @property
    def settings(self) -> Json:
        backend = self.backend.model_dump(mode="json") | {"shots": self.executor.shots}
        return self.stand_in.settings | {"backend": backend}

    def report(self) -> Report:
        rounds = {"feedback_losses": self.feedback_losses} if self.runs == "feedback" else {}
        unmeasured = self.exact_loss and not measures_loss(self.work, self.backend)
        warning = (
            "Shots cannot give this loss, so it and the figures that follow from it are those of the "
            "Hamiltonian's exact Gibbs state. `probabilities` and `expectations` show what was measured."
        )
        details = {"usage": self.executor.document(), **rounds}
        return super().report() + Report(warnings=[warning] * unmeasured, details=details)

    @property
    def model_arrays(self) -> Mapping[str, Array]:
        text = self.stand_in.chosen.model_dump_json().encode()
        return {FEEDBACK_SETTINGS: np.frombuffer(text, np.uint8)} if self.runs == "feedback" else {}

    def save(self) -> Bundle:
        chosen = {"settings": self.stand_in.settings, "shots": self.executor.shots, "runs": self.runs}
        return Bundle({"plan": chosen, "usage": self.executor.save()})

    def _evolve(self, coefficients: Array, differentiable: bool) -> PreparedState:
        simulated = self.stand_in
        if self.runs != "evolution":
            return simulated.evolve(coefficients)
        # Training takes the same steps whether or not this evaluation needs a gradient.
        sizes = simulated.step_sizes(coefficients, self.work.training)
        source = MeasuredSource(self.estimator, coefficients, simulated.simulator.source(coefficients))
        return simulated.evolve(coefficients, differentiable, source, sizes)
