"""Choosing open settings for circuits. It is all done on the statevector, before anything is submitted.

Depth and steps both cost time and add noise, so the choice is the shallowest ansatz that can meet the
target, and then the fewest steps that do. Each candidate is tried under simulated shot noise.
On a device, the errors of its gates count against each candidate too.
"""

from collections.abc import Iterator

import numpy as np

from qbm_engine.backends.demand import Demand
from qbm_engine.backends.executor import Executor
from qbm_engine.backends.sampling_spec import Runs
from qbm_engine.circuits.shift_circuits import MAX_MEASURED_ANGLES, ShiftCircuits
from qbm_engine.core.protocol import Array
from qbm_engine.core.spec import Spec
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.state import classical_fidelity
from qbm_engine.methods.varqite import settings_spec as varqite
from qbm_engine.methods.varqite import spec as preparations
from qbm_engine.methods.varqite.measured.candidates import (
    PlanCandidate,
    fixed_steps,
    ridges_and_cutoffs,
    shallow_ansatzes,
)
from qbm_engine.methods.varqite.measured.cost import affords_evolution, demand
from qbm_engine.methods.varqite.measured.estimator import gate_error
from qbm_engine.methods.varqite.measured.shot_noise import NoisySource
from qbm_engine.methods.varqite.method import StatevectorVarqite
from qbm_engine.methods.varqite.settings import VarqiteSettings, first_settings
from qbm_engine.methods.varqite.state import DiagonalState, PreparedState

MARGIN = 0.8
"""A plan aims at this fraction of the allowed infidelity, since a real run scatters about what it expects."""
SHOT_INFIDELITY = 0.25
"""N shots of a distribution over K strings have an infidelity of about (K − 1)/4N. K − 1 is at least the
number of units, so no plan pays for an error below units/4N."""
WORTHWHILE = 0.7
"""A more expensive candidate is chosen only if it cuts the infidelity to this fraction."""
WORST_INFIDELITY = 0.02
"""If a cap on QPU time allows only plans worse than this, the job is refused rather than paid for."""
NOISY_RUNS = 3
"""The runs that a candidate's infidelity is averaged over, so that one lucky draw does not decide."""
PATIENCE = 4
"""Once fixed steps come near the accuracy of adaptive ones, more steps help only by averaging out noise.
So only this many further integrators are tried."""


class CircuitPlan(Spec):
    settings: VarqiteSettings
    shots: int
    runs: Runs | None = None
    """None in the plans that release 0.1.0 stored, whose specs always say what runs."""


def plan(
    spec: preparations.Varqite, executor: Executor, work: Workload, hamiltonians: Array
) -> tuple[CircuitPlan, Demand]:
    """Where `runs` is open, every step is measured if both the estimate and the plan can afford that."""
    backend = executor.spec
    if not (backend.runs or work.training) and affords_evolution(work, spec.ansatz, spec.integrator, backend):
        chosen, needed = _plan_for("evolution", spec, executor, work, hamiltonians)
        if executor.fits(needed, chosen.shots):
            return chosen, needed
    runs: Runs = "evolution" if backend.runs == "evolution" else "readout"
    return _plan_for(runs, spec, executor, work, hamiltonians)


def _plan_for(
    runs: Runs, spec: preparations.Varqite, executor: Executor, work: Workload, hamiltonians: Array
) -> tuple[CircuitPlan, Demand]:
    """The best candidate at the backend's preferred shots, or else the best that its cap can pay for.

    The second is possible only if the shots are open. If none that fits is accurate enough, the first is
    returned, and the executor refuses it.
    """
    backend = executor.spec.running(runs)
    measured, choices = runs == "evolution", backend.shot_choices

    def needs(candidate: PlanCandidate) -> Demand:
        return demand(work, backend, candidate.settings.ansatz.circuit(work.terms), candidate.stages)

    def expected(choice: tuple[PlanCandidate, int]) -> float:
        return choice[0].total + SHOT_INFIDELITY * (1 << work.visible) / choice[1]

    planner = Planner(spec, executor, work, hamiltonians, choices[0] if measured else None)
    candidate, shots = planner.choose(), choices[0]
    if len(choices) > 1 and not executor.fits(needs(candidate), shots):
        tried = [(candidate, fewer) for fewer in choices]
        if measured:
            planners = [
                planner,
                *(Planner(spec, executor, work, hamiltonians, fewer) for fewer in choices[1:]),
            ]
            tried = [(t, fewer) for p, fewer in zip(planners, choices, strict=True) for t in p.tried()]
        usable = [
            (t, n)
            for t, n in tried
            if t.error <= max(candidate.error, WORST_INFIDELITY) and executor.fits(needs(t), n)
        ]
        candidate, shots = min(usable, key=expected, default=(candidate, shots))
    return CircuitPlan(settings=candidate.settings, shots=shots, runs=runs), needs(candidate)


class Planner:
    """The search for one number of `shots`, which is None if the evolution runs on the statevector."""

    def __init__(
        self,
        spec: preparations.Varqite,
        executor: Executor,
        work: Workload,
        hamiltonians: Array,
        shots: int | None,
    ) -> None:
        self.spec, self.terms, self.hamiltonians, self.shots = spec, work.terms, hamiltonians, shots
        self.first, self.training = first_settings(spec, self.terms), work.training
        self.executor = executor
        self._tried: list[PlanCandidate] = []
        self.goal = 1 - (spec.target_fidelity or varqite.DEFAULT_FIDELITY)
        if shots:
            self.goal = max(MARGIN * self.goal, SHOT_INFIDELITY * self.terms.units / shots)

    def choose(self) -> PlanCandidate:
        """Try ansatzes of rising size, until one would meet the goal if there were no shot noise.

        On a device the search also ends once the gates alone lose more than the best ansatz so far.
        """
        best = None
        for method, states in self._ansatzes():
            noise = self._noise(method, states)
            if best and noise > WORTHWHILE * best.total:
                break
            candidate = PlanCandidate(
                method.chosen, max(1 - state.quality.fidelity for state in states), 1, noise
            )
            good_enough = candidate.error <= self.goal
            if self.shots:
                candidate = self._fewest_steps(method, self.shots, noise)
            if best is None or candidate.total <= max(self.goal, WORTHWHILE * best.total):
                best = candidate
            if good_enough or best.error <= self.goal:
                break
        assert best
        return best

    def tried(self) -> list[PlanCandidate]:
        """Every candidate that the search ran under shot noise, those that it rejected too."""
        if not self._tried:
            self.choose()
        return self._tried

    def _ansatzes(self) -> Iterator[tuple[StatevectorVarqite, list[PreparedState]]]:
        """Each ansatz to try, with its noiseless states. Refinement may follow the shallow ones."""
        first, grows = self.first, not self.shots or isinstance(self.spec.ansatz, varqite.AdaptiveAnsatz)
        if self.shots:
            first = first_settings(preparations.Varqite(), self.terms)
        for ansatz in shallow_ansatzes(self.spec, self.terms, self._most_angles):
            method = StatevectorVarqite(self.spec, first.model_copy(update={"ansatz": ansatz}), self.terms, 0)
            yield method, (states := [method.evolve(row) for row in self.hamiltonians])
        while grows and isinstance(better := method.refined(min(states, key=_fidelity)), StatevectorVarqite):
            if better.chosen.ansatz.size(self.terms) > self._most_angles:
                return
            method = better
            yield method, (states := [method.evolve(row) for row in self.hamiltonians])

    @property
    def _most_angles(self) -> int:
        return MAX_MEASURED_ANGLES if self.shots else varqite.MAX_ANGLES

    def _noise(self, method: StatevectorVarqite, states: list[PreparedState]) -> float:
        """The infidelity that the device's gates add to the worst of the states.

        A target that the user has set is one for the noiseless state, so noise then takes no part.
        """
        if self.spec.target_fidelity or not (mixed := gate_error(self.executor, method.simulator.circuit)):
            return 0.0
        spectra = np.array([_spectrum(state) for state in states])
        noisy = (1 - mixed) * spectra + mixed / spectra.shape[1]
        return 1 - classical_fidelity(spectra, noisy)

    def _fewest_steps(self, method: StatevectorVarqite, shots: int, noise: float) -> PlanCandidate:
        """The fewest steps that meet the goal, or that come near to the best that this ansatz can do."""
        shift_circuits, asked = ShiftCircuits(method.simulator.circuit, self.terms), self.spec.integrator
        regularizations = self._regularizations(shift_circuits, shots)

        def best_with(integrator: varqite.Integrator) -> PlanCandidate:
            choices = (
                VarqiteSettings(
                    ansatz=method.chosen.ansatz, integrator=integrator, regularization=regularization
                )
                for regularization in regularizations
            )
            candidates = (
                self._with_shot_noise(method, shift_circuits, settings, shots) for settings in choices
            )
            self._tried.append(min(candidates, key=_error)._replace(noise=noise))
            return self._tried[-1]

        if asked.pinned:
            return best_with(asked)
        fine = best_with(varqite.AdaptiveSteps(tolerance=varqite.FIRST_TOLERANCE))
        candidates = []
        near_best = 0
        adaptive = isinstance(asked, varqite.AdaptiveSteps)
        for integrator in fixed_steps(asked, fine.stages if adaptive else None):
            candidates.append(best_with(integrator))
            if candidates[-1].error <= self.goal:
                return candidates[-1]
            near_best += min(map(_error, candidates)) <= fine.error / WORTHWHILE
            if near_best > PATIENCE:
                break
        candidates += [fine] * adaptive
        enough = max(self.goal, min(map(_error, candidates)) / WORTHWHILE)
        return next(candidate for candidate in candidates if candidate.error <= enough)

    def _regularizations(self, shift_circuits: ShiftCircuits, shots: int) -> list[varqite.Regularization]:
        asked = self.spec.regularization
        if asked.pinned or isinstance(asked, varqite.LCurve):
            return [asked]
        ridges, cutoffs = ridges_and_cutoffs(shift_circuits.overlaps[0], shots)
        return [*ridges] if isinstance(asked, varqite.Ridge) else [*cutoffs]

    def _with_shot_noise(
        self, method: StatevectorVarqite, shift_circuits: ShiftCircuits, settings: VarqiteSettings, shots: int
    ) -> PlanCandidate:
        method, errors, steps = method.with_settings(settings), [], 0
        for row in self.hamiltonians:
            sizes, known = method.step_sizes(row, self.training), method.simulator.source(row)
            sources = (NoisySource(known, shift_circuits, row, shots, seed) for seed in range(NOISY_RUNS))
            states = [method.evolve(row, source=source, sizes=sizes) for source in sources]
            errors.append(1 - sum(map(_fidelity, states)) / NOISY_RUNS)
            steps = max(steps, len(states[0].evolution.sizes))
        return PlanCandidate(settings, max(errors), steps * len(settings.tableau.weights))


def _spectrum(state: PreparedState) -> Array:
    if isinstance(state, DiagonalState):
        return state.amplitudes**2
    return np.linalg.eigvalsh(state.density_matrix()).clip(0)


def _fidelity(state: PreparedState) -> float:
    return state.quality.fidelity


def _error(candidate: PlanCandidate) -> float:
    return candidate.error
