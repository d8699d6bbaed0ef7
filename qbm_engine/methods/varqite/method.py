"""Variational imaginary-time evolution as a way to Gibbs states.

Bell pairs of units and ancillas evolve under H ⊗ I to τ = 1/2, which leaves the units in exp(−H)/Z.
"""

from abc import abstractmethod
from copy import copy
from typing import Generic, Self, TypeVar, cast

import numpy as np

from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array, Json
from qbm_engine.methods.batch import StateBatch
from qbm_engine.methods.method import AccuracyTarget, Method, Task
from qbm_engine.methods.state import State
from qbm_engine.methods.varqite import spec as specs
from qbm_engine.methods.varqite.cost import GROUP_METRIC, KEPT_METRIC
from qbm_engine.methods.varqite.equations import EquationSource
from qbm_engine.methods.varqite.evolution import Evolution
from qbm_engine.methods.varqite.refinement import larger_ansatz, refine, smooth
from qbm_engine.methods.varqite.settings import VarqiteSettings, first_settings
from qbm_engine.methods.varqite.settings_spec import (
    DEFAULT_FIDELITY,
    AdaptiveSteps,
    Ansatz,
    AnsatzSetting,
    HamiltonianAnsatz,
)
from qbm_engine.methods.varqite.state import DiagonalState, PreparedState
from qbm_engine.methods.varqite.statevector import AnsatzSimulator

Simulator = TypeVar("Simulator")


def varqite_method(spec: specs.Varqite, task: Task) -> Method:
    return StatevectorVarqite(spec, starting_settings(spec, task), task.work.terms, task.work.visible)


def starting_settings(spec: specs.Varqite, task: Task) -> VarqiteSettings:
    saved = task.saved
    return VarqiteSettings.model_validate(saved.document) if saved else first_settings(spec, task.work.terms)


class SimulatedVarqite(Method, Generic[Simulator]):
    """VarQITE with a value for every setting, and a simulator for the ansatz among them."""

    spec: specs.Varqite
    target: AccuracyTarget

    def __init__(self, spec: specs.Varqite, chosen: VarqiteSettings, terms: Terms, visible: int) -> None:
        super().__init__(spec, terms, visible)
        self.chosen, self.simulator = chosen, self.simulator_for(chosen.ansatz)
        binding = (bool(spec.target_fidelity) or not spec.pinned) and not spec.on_circuits
        self.target = AccuracyTarget(spec.target_fidelity or DEFAULT_FIDELITY, binding)

    @abstractmethod
    def simulator_for(self, ansatz: AnsatzSetting) -> Simulator: ...

    @property
    def settings(self) -> Json:
        return self.chosen.model_dump(mode="json")

    def with_settings(self, settings: VarqiteSettings) -> Self:
        method = copy(self)
        method.chosen = settings
        if settings.ansatz != self.chosen.ansatz:
            method.simulator = self.simulator_for(settings.ansatz)
        return method

    def _if_changed(self, settings: VarqiteSettings) -> Method | None:
        return None if settings == self.chosen else self.with_settings(settings)


class StatevectorVarqite(SimulatedVarqite[AnsatzSimulator]):
    """VarQITE on the statevector."""

    prefers_matrix = True

    def simulator_for(self, ansatz: AnsatzSetting) -> AnsatzSimulator:
        return AnsatzSimulator(ansatz.circuit(self.terms), self.terms)

    def prepare(self, coefficients: Array, differentiable: bool = False) -> State:
        """Evolve the rows in groups. Rows with norms within a factor of 2 share the same steps."""
        if coefficients.ndim == 1:
            return self.evolve(coefficients, differentiable)
        octaves = np.ceil(np.log2(np.linalg.norm(coefficients, axis=1).clip(1)))
        alike = [np.flatnonzero(octaves == octave) for octave in np.unique(octaves)]
        metric = self.simulator.circuit.size**2
        most, low_memory = max(GROUP_METRIC // metric, 1), len(coefficients) * metric > KEPT_METRIC
        groups = [rows[first : first + most] for rows in alike for first in range(0, len(rows), most)]
        states = [self.evolve(coefficients[rows], differentiable, low_memory=low_memory) for rows in groups]
        return StateBatch(self, coefficients, states, groups)

    def evolve(
        self,
        coefficients: Array,
        differentiable: bool = False,
        source: EquationSource | None = None,
        sizes: Array | None = None,
        low_memory: bool = False,
    ) -> PreparedState:
        """Run one evolution. `source` replaces the statevector's equations, and `sizes` the steps."""
        simulator = self.simulator
        source = source or simulator.source(coefficients)
        angles = simulator.circuit.initial_angles + np.zeros((*coefficients.shape[:-1], 1))
        evolution = Evolution(source, angles, self.chosen, differentiable, sizes, low_memory)
        kind = DiagonalState if simulator.diagonal else PreparedState
        return kind(self, coefficients, evolution)

    def step_sizes(self, coefficients: Array, differentiable: bool) -> Array | None:
        """The statevector's adaptive steps, which a noisy source reuses: noise would upset step control."""
        if not isinstance(self.chosen.integrator, AdaptiveSteps):
            return None
        return self.evolve(coefficients, differentiable).evolution.sizes

    def for_hidden(self, terms: Terms) -> Method:
        """VarQITE for the hidden units' terms, with a deep ansatz, since the user's may not fit them."""
        ansatz = HamiltonianAnsatz(layers=4, commutators=True)
        return StatevectorVarqite(self.spec, self.chosen.model_copy(update={"ansatz": ansatz}), terms, 0)

    def refined(self, state: State) -> Method | None:
        worst = _worst(state)
        if (evolution := worst.evolution).unfinished:
            return None
        if worst.batch:
            row = worst.coefficients[worst.fidelities.argmin()]
            worst = self.evolve(row, evolution.differentiable, sizes=evolution.sizes)
        return self._if_changed(refine(self.spec, self.chosen, worst))

    def larger_ansatz(self, state: PreparedState) -> Ansatz:
        return larger_ansatz(self.spec, self.chosen.ansatz, state)

    def smoothed(self) -> Method | None:
        return self._if_changed(smooth(self.spec, self.chosen))

    def why_not_refined(self, state: State) -> str:
        if _worst(state).evolution.unfinished:
            cause = (
                "VarQITE ran out of steps, as it does when coefficients differ by many orders of magnitude."
            )
        else:
            cause = "The settings that were left open are already at their limits."
        return (
            f'{cause} Use smaller coefficients, fewer pinned settings, a lower target_fidelity, or "exact".'
        )


def _worst(state: State) -> PreparedState:
    return cast(PreparedState, state.worst if isinstance(state, StateBatch) else state)
