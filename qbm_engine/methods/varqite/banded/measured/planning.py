"""Choosing open settings for wide circuits, on the matrix product state and before anything is submitted."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from qbm_engine.backends.demand import Demand
from qbm_engine.backends.executor import Executor
from qbm_engine.backends.sampling_spec import Sampling
from qbm_engine.circuits.parallel_shifts import ParallelShifts
from qbm_engine.core.protocol import Array
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.varqite import settings_spec as specs
from qbm_engine.methods.varqite.banded.measured.cost import demand, fewest_steps, parallel_shifts
from qbm_engine.methods.varqite.banded.measured.source import RehearsedSource
from qbm_engine.methods.varqite.banded.method import BandedVarqite
from qbm_engine.methods.varqite.banded.spec import simulable
from qbm_engine.methods.varqite.measured.candidates import PlanCandidate, ridges_and_cutoffs
from qbm_engine.methods.varqite.measured.planning import WORTHWHILE, CircuitPlan

MORE_STEPS = 1, 2, 4
"""The multiples of the fewest steps that are tried. Euler takes four for each one of Runge and Kutta."""


def plan(
    method: BandedVarqite, executor: Executor, work: Workload, coefficients: Array
) -> tuple[CircuitPlan, Demand]:
    """The plan at the most shots that fit the cap. If none do, the executor refuses the last."""
    backend = cast(Sampling, method.spec.backend)
    for shots in backend.shot_choices:
        chosen = PlanCandidate(method.chosen, error=0.0, stages=1)
        if method.spec.noisy:
            chosen = _measured(method, coefficients, shots, fewest_steps(backend, work))
        needed = demand(backend, work, method.simulator.circuit, chosen.stages)
        if executor.fits(needed, shots):
            break
    return CircuitPlan(settings=chosen.settings, shots=shots, runs=backend.runs), needed


def _measured(method: BandedVarqite, coefficients: Array, shots: int, fewest: int) -> PlanCandidate:
    """More steps are taken only while they cut the error by enough to be worth their circuits."""
    shifts, asked = parallel_shifts(method.simulator.circuit, method.terms), method.spec.integrator
    regularizations = _regularizations(method.spec.regularization, shifts, shots)
    if not (simulable(method.spec, method.terms) and method.reference_state(coefficients)):
        settings = method.chosen.model_copy(update={"regularization": regularizations[0]})
        steps = getattr(settings.integrator, "steps", None) or len(
            method.evolve(coefficients).evolution.sizes
        )
        return PlanCandidate(settings, error=0.0, stages=steps * len(settings.tableau.weights))

    def rehearsed(integrator: specs.Integrator, regularization: specs.Regularization) -> PlanCandidate:
        settings = method.chosen.model_copy(
            update={"integrator": integrator, "regularization": regularization}
        )
        trial, random = method.with_settings(settings), np.random.default_rng(0)
        source = RehearsedSource(trial.source(coefficients), shifts, coefficients, shots, random)
        state = trial.evolve(coefficients, source, trial.step_sizes(coefficients))
        assert state.quality
        stages = len(state.evolution.sizes) * len(settings.tableau.weights)
        return PlanCandidate(settings, -float(np.log(max(state.quality.fidelity, 1e-300))), stages)

    best = None
    for integrator in _integrators(asked, fewest):
        found = min((rehearsed(integrator, each) for each in regularizations), key=lambda it: it.error)
        if best and found.error > WORTHWHILE * best.error:
            break
        best = found
    assert best
    return best


def _integrators(asked: specs.Integrator, fewest: int) -> Iterator[specs.Integrator]:
    if asked.pinned:
        yield asked
    elif isinstance(asked, specs.Euler):
        yield from (specs.Euler(steps=min(4 * fewest * more, specs.MAX_STEPS)) for more in MORE_STEPS)
    else:
        yield from (specs.RungeKutta4(steps=min(fewest * more, specs.MAX_STEPS)) for more in MORE_STEPS)


def _regularizations(
    asked: specs.Regularization, shifts: ParallelShifts, shots: int
) -> list[specs.Regularization]:
    """An open ridge gives way to a cutoff where that does better, as it mostly does.

    A ridge strong enough for the noise slows every angle. A cutoff drops only what the noise hides.
    """
    if asked.pinned or isinstance(asked, specs.LCurve):
        return [asked]
    ridges, cutoffs = ridges_and_cutoffs(shifts.overlaps.stencil, shots)
    return [*cutoffs[:2], ridges[1]] if isinstance(asked, specs.Ridge) else [*cutoffs[:2]]
