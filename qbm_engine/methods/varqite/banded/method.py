"""VarQITE simulated as a matrix product state, and checked against the tensor network."""

import numpy as np

from qbm_engine.core.events import JobError
from qbm_engine.core.limits import MATRIX_UNITS
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.methods.method import AccuracyTarget, Method, Task
from qbm_engine.methods.state import State
from qbm_engine.methods.varqite import settings_spec as specs
from qbm_engine.methods.varqite.banded.cost import UNCHECKED_ADVICE
from qbm_engine.methods.varqite.banded.spec import LONG_UNITS, OFFERS, ansatzes, circuit_for, target_fidelity
from qbm_engine.methods.varqite.banded.state import BandedState
from qbm_engine.methods.varqite.equations import Equations, ForwardSource
from qbm_engine.methods.varqite.evolution import Evolution
from qbm_engine.methods.varqite.method import SimulatedVarqite
from qbm_engine.methods.varqite.refinement import refine
from qbm_engine.methods.varqite.settings import VarqiteSettings, first_settings
from qbm_engine.methods.varqite.spec import Varqite
from qbm_engine.simulators.mps.line import line_for
from qbm_engine.simulators.mps.rotations import RotationChain

HOPELESS = 1.5
"""With no larger ansatz left, an infidelity of this many times the allowed one ends refinement."""


def varqite_method(spec: Varqite, task: Task) -> Method:
    return BandedVarqite(spec, starting_settings(spec, task), task.work.terms, task.work.visible)


def starting_settings(spec: Varqite, task: Task) -> VarqiteSettings:
    saved = task.saved
    return (
        VarqiteSettings.model_validate(saved.document) if saved else opening_settings(spec, task.work.terms)
    )


def opening_settings(spec: Varqite, terms: Terms) -> VarqiteSettings:
    """An open tolerance grows as √n, as does the distance that the same error on every unit makes."""
    settings = first_settings(spec, terms).model_copy(update={"ansatz": ansatzes(spec, terms)[0]})
    if spec.integrator != specs.AdaptiveSteps():
        return settings
    tolerance = round(specs.FIRST_TOLERANCE * max(1, terms.units / MATRIX_UNITS) ** 0.5, 4)
    return settings.model_copy(update={"integrator": specs.AdaptiveSteps(tolerance=tolerance)})


class ChainSource:
    def __init__(self, chain: RotationChain, coefficients: Array) -> None:
        self.chain, self.hamiltonian = chain, chain.hamiltonian(coefficients)

    def equations(self, angles: Array) -> Equations:
        metric, gradient, energy, variance = self.chain.moments(angles, self.hamiltonian)
        return Equations(metric, -gradient / 2, np.array(energy), np.array(variance))


class BandedVarqite(SimulatedVarqite[RotationChain]):
    offers = OFFERS

    def __init__(self, spec: Varqite, chosen: VarqiteSettings, terms: Terms, visible: int) -> None:
        super().__init__(spec, chosen, terms, visible)
        self.target = AccuracyTarget(target_fidelity(spec, terms.units), self.target.binding, on_losses=False)
        self._references: dict[bytes, State | None] = {}

    def simulator_for(self, ansatz: specs.AnsatzSetting) -> RotationChain:
        return RotationChain(circuit_for(self.spec, ansatz, self.terms), self.terms, line_for(self.terms))

    def prepare(self, coefficients: Array, differentiable: bool = False) -> BandedState:
        return self.evolve(coefficients)

    def chain_reference(self, coefficients: Array) -> None:
        """Where the reference has failed, a coarser tensor network is no check either."""

    def reference_state(self, coefficients: Array) -> State | None:
        """The latest is kept, since refinement and planning check many states against the same one."""
        if (key := coefficients.tobytes()) not in self._references:
            self._references.clear()
            self._references[key] = self._converged_reference(coefficients)
        return self._references[key]

    def _converged_reference(self, coefficients: Array) -> State | None:
        """Where the reference fails, only a job with pinned settings and no target goes on."""
        if not self.reference:
            return None
        try:
            (state := self.reference.prepare(coefficients)).log_partition()
        except JobError as error:
            if self.spec.pinned and not self.spec.target_fidelity:
                return None
            message = f"The tensor network that would check VarQITE does not converge. {UNCHECKED_ADVICE}"
            raise JobError(error.code, message) from error
        return state

    def source(self, coefficients: Array) -> ChainSource:
        return ChainSource(self.simulator, coefficients)

    def evolve(
        self, coefficients: Array, source: ForwardSource | None = None, sizes: Array | None = None
    ) -> BandedState:
        """Run one evolution. `source` replaces the simulated equations, and `sizes` the steps."""
        start = self.simulator.circuit.initial_angles
        evolution = Evolution(source or self.source(coefficients), start, self.chosen, False, sizes)
        return BandedState(self, coefficients, evolution)

    def step_sizes(self, coefficients: Array) -> Array | None:
        """The simulation's adaptive steps, which a noisy source reuses: noise would upset step control."""
        adaptive = isinstance(self.chosen.integrator, specs.AdaptiveSteps)
        return self.evolve(coefficients).evolution.sizes if adaptive else None

    def refined(self, state: State) -> Method | None:
        """Finer steps are tried only while they could close the gap, since each evolution takes long."""
        assert isinstance(state, BandedState)
        if state.evolution.unfinished or not state.quality:
            return None
        largest = self.terms.units >= LONG_UNITS and self.larger_ansatz(state) == self.chosen.ansatz
        if largest and 1 - state.quality.fidelity > HOPELESS * (1 - self.target.fidelity):
            return None
        return self._if_changed(refine(self.spec, self.chosen, state))

    def larger_ansatz(self, state: BandedState) -> specs.Ansatz:
        tried = ansatzes(self.spec, self.terms)
        return tried[min(tried.index(self.chosen.ansatz) + 1, len(tried) - 1)]

    def why_not_refined(self, state: State) -> str:
        return (
            "The ansatz is at the largest that a matrix product state holds, or is pinned. "
            'Use a lower beta or target_fidelity, or the preparation "tensor_network".'
        )
