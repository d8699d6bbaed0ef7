"""Refinement must change the setting that is at fault, and never one that the user pinned."""

import pytest

from qbm_engine.methods.varqite.refinement import refine, smooth

CHAIN = {"ZZI": 2, "IZZ": -2, "XII": 1.5, "IXI": 1.5, "IIX": 1.5}
FIELD = {"Z": 3.0}
"""One rotation follows this exactly, so all error comes from the steps and the ridge."""


def refined(state):
    return refine(state.method.spec, state.method.chosen, state)


def infidelity_with(state, settings):
    return 1 - state.method.with_settings(settings).evolve(state.coefficients).quality.fidelity


def test_an_ansatz_that_cannot_follow_is_deepened_and_its_steps_are_left(prepare):
    state = prepare(CHAIN)
    better = refined(state)
    assert better.ansatz.layers == 4
    assert better.integrator == state.method.chosen.integrator
    assert infidelity_with(state, better) < 0.8 * (1 - state.quality.fidelity)


def test_coarse_steps_are_halved_and_their_ansatz_is_left(prepare):
    state = prepare(FIELD, integrator="euler")
    better = refined(state)
    assert (better.integrator.steps, better.ansatz) == (20, state.method.chosen.ansatz)
    assert (1 - state.quality.fidelity) / infidelity_with(state, better) == pytest.approx(4, rel=0.2)


@pytest.mark.parametrize("integrator", [{"type": "euler", "steps": 2}, {"tolerance": 0.1}])
def test_pinned_settings_stay(prepare, integrator):
    ansatz = {"type": "hamiltonian", "layers": 1}
    state = prepare(CHAIN, ansatz=ansatz, integrator=integrator, regularization={"strength": 0.5})
    assert state.quality.fidelity < 0.99
    assert refined(state) == smooth(state.method.spec, state.method.chosen) == state.method.chosen


def test_training_keeps_its_ridge_at_an_error_for_which_a_preparation_weakens_it(prepare):
    alone, in_training = (refined(prepare(CHAIN, differentiable)) for differentiable in (False, True))
    assert (alone.regularization.strength, in_training.regularization.strength) == (1e-5, 1e-4)


def test_growth_ends_at_the_users_limit(prepare):
    state, sizes = prepare(CHAIN, ansatz={"type": "adaptive", "max_angles": 21}, integrator="rk4"), []
    for _ in range(4):
        state = state.method.with_settings(refined(state)).evolve(state.coefficients)
        sizes.append(state.simulator.circuit.size)
    assert sizes == [18, 21, 21, 21]


def test_smoothing_tightens_the_tolerance_down_to_a_floor(prepare):
    method = prepare(FIELD).method
    settings, tolerances = method.chosen, []
    for _ in range(6):
        settings = smooth(method.spec, settings)
        tolerances.append(settings.integrator.tolerance)
    assert tolerances[:3] == pytest.approx([1e-4, 1e-5, 1e-6])
    assert tolerances[-2] == tolerances[-1] > 1e-8
