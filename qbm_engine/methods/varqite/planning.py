"""Choosing open settings for circuits. It is all done on the statevector, before anything is submitted.

Depth and steps both cost time and add noise, so the choice is the shallowest ansatz that can meet the
target, and then the fewest steps that do. Each choice is tried under an imitation of shot noise.
"""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np

from qbm_engine.backends.spec import Demand, Sampling
from qbm_engine.circuits.shift_circuits import MAX_MEASURED_ANGLES, ShiftCircuits
from qbm_engine.core.protocol import Array
from qbm_engine.core.spec import Spec
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.varqite import settings_spec as varqite
from qbm_engine.methods.varqite import spec as preparations
from qbm_engine.methods.varqite.measured.cost import demand
from qbm_engine.methods.varqite.method import StatevectorVarqite
from qbm_engine.methods.varqite.settings import VarqiteSettings, first_settings
from qbm_engine.methods.varqite.shot_noise import NoisySource
from qbm_engine.methods.varqite.state import PreparedState

MARGIN = 0.8
"""The share of the allowed infidelity that a plan may expect, since a run scatters about that."""
SHOT_FLOOR = 0.25
"""The final shots alone miss by more than this times units / shots, so less is not worth paying for."""
RIDGES = (0.5, 0.15, 0.05)
"""In units of √(measured entries in a row of A / shots). The first is twice the norm of A's noise."""
WORTHWHILE = 0.7
"""A dearer choice must leave at most this share of the error."""
POOR = 0.02
"""An infidelity that is not worth buying just because a cap allows nothing better."""
DRAWS, PATIENCE = 3, 4
"""Imitations of each choice, and dearer steps that are tried in vain before the search gives up."""
STEPS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64)
SHALLOW = ((1, False), (2, False), (1, True), (3, False), (4, False), (2, True), (3, True), (4, True))
"""Layers, and whether they have commutators."""


class CircuitPlan(Spec):
    settings: VarqiteSettings
    shots: int


class Candidate(NamedTuple):
    settings: VarqiteSettings
    error: float
    """The infidelity to expect, for the worst of the Hamiltonians."""
    stages: int


def plan(
    spec: preparations.Varqite, backend: Sampling, work: Workload, hamiltonians: Array
) -> tuple[CircuitPlan, Demand]:
    """The best choice at the backend's first number of shots, or else the best that its cap can pay for.

    Only open shots leave room for the second. If that would be poor, the first stands, to be refused.
    """
    measured, choices = backend.runs == "evolution", backend.shot_choices

    def needs(trial: Candidate) -> Demand:
        return demand(work, trial.settings.ansatz.circuit(work.terms), trial.stages)

    def expected(choice: tuple[Candidate, int]) -> float:
        return choice[0].error + SHOT_FLOOR * (1 << work.visible) / choice[1]

    planner = Planner(spec, work, hamiltonians, choices[0] if measured else None)
    trial, shots = planner.choose(), choices[0]
    if len(choices) > 1 and not backend.fits(needs(trial), shots):
        tried = [(trial, fewer) for fewer in choices]
        if measured:
            planners = [planner, *(Planner(spec, work, hamiltonians, fewer) for fewer in choices[1:])]
            tried = [(t, fewer) for p, fewer in zip(planners, choices, strict=True) for t in p.tried()]
        usable = [(t, n) for t, n in tried if t.error <= max(trial.error, POOR) and backend.fits(needs(t), n)]
        trial, shots = min(usable, key=expected, default=(trial, shots))
    return CircuitPlan(settings=trial.settings, shots=shots), needs(trial)


class Planner:
    """`shots` are those of the evolution: None if it runs on the statevector, where steps cost nothing."""

    def __init__(
        self, spec: preparations.Varqite, work: Workload, hamiltonians: Array, shots: int | None
    ) -> None:
        self.spec, self.terms, self.hamiltonians, self.shots = spec, work.terms, hamiltonians, shots
        self.first, self.training = first_settings(spec, self.terms), work.training
        self._tried: list[Candidate] = []
        self.goal = 1 - (spec.target_fidelity or varqite.DEFAULT_FIDELITY)
        if shots:
            self.goal = max(MARGIN * self.goal, SHOT_FLOOR * self.terms.units / shots)

    def choose(self) -> Candidate:
        """An ansatz is judged under shot noise, until one comes that would meet the goal without any."""
        best = None
        for method, states in self._ansatze():
            trial = Candidate(method.chosen, max(1 - state.quality.fidelity for state in states), 1)
            able = trial.error <= self.goal
            if self.shots:
                trial = self._under_noise(method, self.shots)
            if best is None or trial.error <= max(self.goal, WORTHWHILE * best.error):
                best = trial
            if able or best.error <= self.goal:
                break
        assert best
        return best

    def tried(self) -> list[Candidate]:
        """All that the search met under noise, the cheap and the poor too."""
        if not self._tried:
            self.choose()
        return self._tried

    def _ansatze(self) -> Iterator[tuple[StatevectorVarqite, list[PreparedState]]]:
        """With their noiseless states. Past the shallow ones, a readout goes on as the statevector would."""
        first, grows = self.first, not self.shots or isinstance(self.spec.ansatz, varqite.AdaptiveAnsatz)
        if self.shots:
            first = first_settings(preparations.Varqite(), self.terms)
        for ansatz in self._shallow():
            method = StatevectorVarqite(self.spec, first.model_copy(update={"ansatz": ansatz}), self.terms, 0)
            yield method, (states := [method.evolve(row) for row in self.hamiltonians])
        while grows and isinstance(better := method.refined(min(states, key=_fidelity)), StatevectorVarqite):
            if not self._allows(better.chosen.ansatz):
                return
            method = better
            yield method, (states := [method.evolve(row) for row in self.hamiltonians])

    def _shallow(self) -> Iterator[varqite.Ansatz]:
        """Those that the spec allows, the smallest first."""
        asked, found = self.spec.ansatz, [self.first.ansatz]
        if isinstance(asked, varqite.AutoAnsatz | varqite.HamiltonianAnsatz):
            if not getattr(asked, "layers", None):
                pinned = getattr(asked, "commutators", None)
                found = [
                    varqite.HamiltonianAnsatz(layers=layers, commutators=extra)
                    for layers, extra in SHALLOW
                    if extra == (pinned if pinned is not None else extra and not self.terms.diagonal)
                ]
        elif isinstance(asked, varqite.HardwareEfficientAnsatz) and not asked.layers:
            found = [varqite.HardwareEfficientAnsatz(layers=layers) for layers in (1, 2, 3, 4)]
        first, *others = sorted(found, key=lambda ansatz: ansatz.size(self.terms))
        yield first
        yield from (ansatz for ansatz in others if self._allows(ansatz))

    def _allows(self, ansatz: varqite.Ansatz) -> bool:
        return ansatz.size(self.terms) <= (MAX_MEASURED_ANGLES if self.shots else varqite.MAX_ANGLES)

    def _under_noise(self, method: StatevectorVarqite, shots: int) -> Candidate:
        """The fewest steps that meet the goal, or that come near to all that this ansatz can do."""
        shift_circuits, asked = ShiftCircuits(method.simulator.circuit, self.terms), self.spec.integrator
        solves = self._regularizations(shift_circuits, shots)

        def best_with(integrator: varqite.Integrator) -> Candidate:
            choices = (
                VarqiteSettings(ansatz=method.chosen.ansatz, integrator=integrator, regularization=solve)
                for solve in solves
            )
            trials = (self._imitate(method, shift_circuits, settings, shots) for settings in choices)
            self._tried.append(min(trials, key=_error))
            return self._tried[-1]

        if asked.pinned:
            return best_with(asked)
        fine, trials, in_vain = best_with(varqite.AdaptiveSteps(tolerance=varqite.FIRST_TOLERANCE)), [], 0
        adaptive = isinstance(asked, varqite.AdaptiveSteps)
        for integrator in _fixed(asked, fine.stages if adaptive else None):
            trials.append(best_with(integrator))
            if trials[-1].error <= self.goal:
                return trials[-1]
            in_vain += min(map(_error, trials)) <= fine.error / WORTHWHILE
            if in_vain > PATIENCE:
                break
        trials += [fine] * adaptive
        enough = max(self.goal, min(map(_error, trials)) / WORTHWHILE)
        return next(trial for trial in trials if trial.error <= enough)

    def _regularizations(self, shift_circuits: ShiftCircuits, shots: int) -> list[varqite.Regularization]:
        asked, stencil = self.spec.regularization, shift_circuits.overlaps[0]
        entries = np.bincount(np.unique([stencil.first, stencil.second], axis=1).ravel()).max(initial=1)
        strengths = [float(f"{ridge * (entries / shots) ** 0.5:.2g}") for ridge in RIDGES]
        match asked:
            case varqite.Ridge(strength=None):
                return [varqite.Ridge(strength=strength) for strength in strengths]
            case varqite.PseudoInverse(cutoff=None):
                return [varqite.PseudoInverse(cutoff=min(4 * strength, 0.5)) for strength in strengths]
        return [asked]

    def _imitate(
        self, method: StatevectorVarqite, shift_circuits: ShiftCircuits, settings: VarqiteSettings, shots: int
    ) -> Candidate:
        method, errors, steps = copy(method), [], 0
        method.chosen = settings
        for row in self.hamiltonians:
            sizes, known = method.step_sizes(row, self.training), method.simulator.source(row)
            sources = (NoisySource(known, shift_circuits, row, shots, seed) for seed in range(DRAWS))
            states = [method.evolve(row, source=source, sizes=sizes) for source in sources]
            errors.append(1 - sum(map(_fidelity, states)) / DRAWS)
            steps = max(steps, len(states[0].evolution.sizes))
        return Candidate(settings, max(errors), steps * len(settings.tableau.weights))


def _fidelity(state: PreparedState) -> float:
    return state.quality.fidelity


def _error(trial: Candidate) -> float:
    return trial.error


def _fixed(asked: varqite.Integrator, most_stages: int | None) -> list[varqite.Integrator]:
    """Fixed steps of the kind that was asked for, or of both kinds, by their cost."""
    options: list[tuple[int, varqite.Integrator]] = [(steps, varqite.Euler(steps=steps)) for steps in STEPS]
    options += [(4 * steps, varqite.RungeKutta4(steps=steps)) for steps in STEPS]
    return [
        option
        for stages, option in sorted(options, key=lambda pair: pair[0])
        if (stages <= most_stages if most_stages else option.type == asked.type)
    ]
