"""VarQITE on circuits as a way to Gibbs states. Its settings never change, and no run is repeated."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np

from qbm_engine.backends import executor_for
from qbm_engine.backends.executor import Executor
from qbm_engine.backends.spec import Aer, Ibm
from qbm_engine.circuits.probes import grouped
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array, Json, Remote
from qbm_engine.methods import registry as specs
from qbm_engine.methods.batch import Batch
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.state import Preparation, State
from qbm_engine.methods.varqite.measured.cost import readout_terms
from qbm_engine.methods.varqite.measured.instrument import Instrument
from qbm_engine.methods.varqite.measured.source import MeasuredSource
from qbm_engine.methods.varqite.measured.state import MeasuredState
from qbm_engine.methods.varqite.method import Varqite
from qbm_engine.methods.varqite.planning import Plan, plan
from qbm_engine.methods.varqite.settings_spec import HamiltonianAnsatz
from qbm_engine.methods.varqite.state import PreparedState


def executor_of(spec: specs.Varqite, seed: int, remote: Remote | None, saved: Json | None = None) -> Executor:
    assert isinstance(spec.backend, Aer | Ibm)
    return executor_for(spec.backend, seed, remote, saved)


class MeasuredVarqite:
    """`twin` is the same method on the statevector."""

    by_moments = True

    def __init__(self, twin: Varqite, executor: Executor, work: Workload) -> None:
        self.twin, self.executor, self.terms, self.visible = twin, executor, twin.terms, twin.visible
        self.instrument = Instrument(executor, twin.simulator.circuit, twin.terms)
        self.bases = grouped(readout_terms(twin.terms, work.observables), computational=True)[0]
        self.target = replace(twin.target, on_losses=False)
        self.work = work
        self._others: dict[int, MeasuredVarqite] = {}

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
        """With settings that suit those rows of coefficients, or with those that `save` gave."""

        def decide() -> Json:
            chosen, demand = plan(spec, executor.spec, work, hamiltonians())
            executor.afford(demand, chosen.shots)
            return chosen.model_dump(mode="json")

        chosen = Plan.model_validate(saved or executor.decided(name, decide))
        executor.shots = chosen.shots
        return cls(Varqite(spec, chosen.settings, work.terms, work.visible), executor, work)

    @property
    def settings(self) -> Json:
        backend = self.executor.spec.model_dump(mode="json") | {"shots": self.executor.shots}
        return self.twin.settings | {"backend": backend}

    def save(self) -> Json:
        return {"settings": self.twin.settings, "shots": self.executor.shots}

    def prepare(self, coefficients: Array, differentiable: bool = False) -> State:
        """The final states of a batch are read in one submission."""
        noiseless = [self.evolve(row, differentiable) for row in np.atleast_2d(coefficients)]
        angles = np.array([state.evolution.angles for state in noiseless])
        answers = self.instrument.measure([(basis, angles) for basis in self.bases])
        readings = dict(zip(self.bases, answers, strict=True))
        states = [
            MeasuredState(self.instrument, state, {basis: read.row(row) for basis, read in readings.items()})
            for row, state in enumerate(noiseless)
        ]
        return Batch(states) if coefficients.ndim > 1 else states[0]

    def evolve(self, coefficients: Array, differentiable: bool = False) -> PreparedState:
        twin = self.twin
        if self.executor.spec.runs == "readout":
            return twin.evolve(coefficients)
        training = bool(self.work.objective)  # so that the steps are the same with and without a gradient
        sizes = twin.step_sizes(coefficients, training)
        source = MeasuredSource(self.instrument, coefficients, twin.simulator.source(coefficients))
        return twin.evolve(coefficients, differentiable, source, sizes)

    def on(self, terms: Terms) -> Preparation:
        if id(terms) not in self._others:
            chosen = self.twin.chosen.model_copy(update={"ansatz": HamiltonianAnsatz(layers=2)})
            twin, work = Varqite(self.twin.spec, chosen, terms, 0), replace(self.work, observables=())
            self._others[id(terms)] = MeasuredVarqite(twin, self.executor, work)
        return self._others[id(terms)]

    def refined(self, state: State) -> None:
        return None
