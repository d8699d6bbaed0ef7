import numpy as np
import pytest

from qbm_engine.methods.varqite.growth import DAMPING, best_rotations, choose_greedily

CHAIN = {"ZZI": 2, "IZZ": -2, "XII": 1.5, "IXI": 1.5, "IIX": 1.5}


def generators(labels):
    return {"type": "generators", "labels": labels}


def test_the_rotation_that_a_term_lacks_is_found(prepare):
    fields = {"ZI": 1.0, "IZ": 1.0}
    state = prepare(fields, ansatz=generators(["YIXI"]))
    (found,) = best_rotations(state, 1)
    grown = prepare(fields, ansatz=generators(["YIXI", found]))
    assert state.quality.fidelity < 0.9 < 0.9999 < grown.quality.fidelity


def test_chosen_rotations_do_better_than_as_many_of_the_terms_own(prepare):
    state = prepare(CHAIN)
    start, added = state.simulator.circuit.generators, best_rotations(state, 10)
    assert len(set(added)) == len(added) <= 10
    grown, doubled = (prepare(CHAIN, ansatz=generators(start + more)) for more in (added, start))
    assert grown.quality.residual < doubled.quality.residual < state.quality.residual
    assert len(grown.amplitudes) == len(state.amplitudes)


@pytest.mark.parametrize("seed", range(5))
def test_each_choice_is_the_one_that_a_full_solve_finds_best(seed):
    random = np.random.default_rng(seed)
    columns, forces = random.normal(size=(3, 9, 12)), random.normal(size=(3, 9))
    metrics, expected = columns @ columns.mT, []

    def gain(chosen):
        damped = metrics[:, chosen][:, :, chosen] + DAMPING * np.eye(len(chosen))
        return np.sum(forces[:, chosen] * np.linalg.solve(damped, forces[:, chosen, None])[..., 0])

    for _ in range(5):
        expected.append(max(set(range(9)) - set(expected), key=lambda new: gain([*expected, new])))
    assert choose_greedily(metrics, forces, 5) == expected


def test_a_rotation_that_repeats_a_chosen_one_is_left_out():
    columns = np.array([[0.5, 0], [0.5, 0], [0, 0.5]])
    assert choose_greedily((columns @ columns.T)[None], np.array([[0.04, 0.04, 0.01]]), 3) == [0, 2]
