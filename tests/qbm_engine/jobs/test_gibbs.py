import io

import numpy as np
import pytest

from qbm_engine import solve
from qbm_engine.core.events import JobError
from tests.support import plain

ZOUFAL = {"ZZ": 1, "ZI": -0.2, "IZ": -0.2, "XI": 0.3, "IX": 0.3}
LEHTONEN = {
    "ZZII": -0.68,
    "ZIZI": 1.521,
    "ZIIZ": -0.917,
    "IZZI": -1.057,
    "IZIZ": -0.674,
    "IIZZ": 1.532,
    "ZIII": 1.122,
    "IZII": -1.404,
    "IIZI": -0.719,
    "IIIZ": -1.043,
    "XIII": 1.449,
    "IXII": -0.645,
    "IIXI": -1.674,
    "IIIX": 1.714,
}
CASES = {
    "one unit": ({"Z": 1}, 1, -0.761594),
    "zoufal": (ZOUFAL, 1, -0.871453),
    "cold": (ZOUFAL, 20, -1.166226),
    "frozen": (ZOUFAL, 1e6, None),
    "infinite temperature": (ZOUFAL, 0, 0.0),
    "diagonal": ({"ZZI": 2, "IZZ": 1, "IZI": -0.5}, 1, -2.920708),
    "idle unit": ({"ZZIII": 2, "IZZII": 1, "IZIIZ": -0.5}, 1, -2.920708),
    "lehtonen": (LEHTONEN, 1, -7.695409),
    "only Y": ({"YI": 1}, 1, -0.761594),
    "complex": ({"XY": 0.7, "YZ": -0.4, "ZI": 0.5, "IX": 0.3}, 1, -0.830066),
    "offset": ({"II": 100, "ZZ": 1}, 1, 99.238406),
    "only an offset": ({"II": 3, "XX": 0}, 1, 3.0),
    "stiff": ({"Z": 1000}, 1, -1000.0),
    "small residual, far state": ({"ZZ": 50, "IZ": 1}, 1, None),
    "two scales": ({"ZI": 1e4, "IX": 1}, 1, None),
    "heavy terms": ({"ZZZZZZ": 1, "ZZZIII": 0.5, "IIZZZZ": -0.8, "ZIIIIZ": 0.4, "IZIIII": 0.3}, 50, None),
    **{
        f"random {seed}": (plain.random_hamiltonian(np.random.default_rng(seed), 4, 12, weight=3), 1.5, None)
        for seed in range(4)
    },
}


def gibbs(hamiltonian, **fields):
    return solve({"type": "gibbs", "hamiltonian": hamiltonian, **fields})


def state_of(result):
    return np.load(io.BytesIO(result.artifacts["density_matrix.npy"]))


@pytest.mark.parametrize(("preparation", "floor"), [("varqite", 0.999), ("exact", 1 - 1e-6)])
@pytest.mark.parametrize("case", CASES)
def test_default_settings_reach_the_gibbs_state_and_say_how_nearly(case, preparation, floor):
    hamiltonian, beta, energy = CASES[case]
    result = gibbs(hamiltonian, beta=beta, preparation=preparation)
    state, document = state_of(result), result.document
    fidelity = plain.fidelity(plain.gibbs(hamiltonian, beta), state)
    assert fidelity >= floor
    assert document["quality"]["fidelity"] == pytest.approx(fidelity, abs=1e-5)
    assert document["metrics"]["energy"] == pytest.approx(np.trace(state @ plain.matrix(hamiltonian)).real)
    np.testing.assert_allclose(list(document["probabilities"].values()), state.diagonal().real, atol=1e-14)
    assert not document["warnings"]
    if energy is not None and preparation == "exact":
        assert document["metrics"]["energy"] == pytest.approx(energy, abs=1e-6)


def test_the_first_letter_acts_on_the_first_bit():
    probabilities = gibbs({"ZI": 1}).document["probabilities"]
    assert probabilities == pytest.approx({"00": 0.0596, "01": 0.0596, "10": 0.4404, "11": 0.4404}, abs=1e-3)


def test_observables_log_z_and_entropy_have_their_closed_forms():
    document = gibbs({"I": 3, "Z": 0.5}, beta=2, observables={"mix": {"Z": 2, "X": 1, "I": 1}}).document
    assert document["observables"]["mix"] == pytest.approx(1 - 2 * np.tanh(1), abs=1e-3)
    assert document["metrics"]["log_partition"] == pytest.approx(np.log(2 * np.cosh(1)) - 6, abs=1e-5)
    assert document["metrics"]["entropy"] == pytest.approx(np.log(2 * np.cosh(1)) - np.tanh(1), abs=1e-3)


POOR = {"ansatz": {"type": "hamiltonian", "layers": 1}, "integrator": {"type": "euler", "steps": 3}}


def test_pinned_settings_run_as_given_and_a_miss_is_a_warning():
    document = gibbs(LEHTONEN, preparation=POOR | {"regularization": {"strength": 1e-3}}).document
    assert (document["evolution"]["angles"], document["evolution"]["steps"], document["evaluations"]) == (
        14,
        3,
        1,
    )
    assert document["quality"]["fidelity"] < 0.99
    assert "below the target" in document["warnings"][0]


def test_a_missed_target_that_the_user_set_fails_with_the_best_result():
    with pytest.raises(JobError) as failure:
        gibbs(LEHTONEN, preparation=POOR | {"target_fidelity": 0.999})
    assert failure.value.code == "accuracy_not_reached"
    assert failure.value.best.document["quality"]["fidelity"] < 0.99


@pytest.mark.parametrize(
    "preparation",
    [
        {"target_fidelity": 1 - 1e-8},
        {"ansatz": "hamiltonian"},
        {"ansatz": "adaptive"},
        {"ansatz": "hardware_efficient"},
        {"integrator": "euler"},
        {"integrator": "rk4", "regularization": "pseudo_inverse"},
        {"regularization": "l_curve"},
    ],
    ids=str,
)
def test_what_is_open_is_refined_and_the_final_settings_repeat_the_result(preparation):
    document = gibbs(ZOUFAL, beta=5, preparation=preparation).document
    assert document["quality"]["fidelity"] >= preparation.get("target_fidelity", 0.999)
    again = gibbs(ZOUFAL, beta=5, preparation=document["settings"]).document
    assert again["probabilities"] == document["probabilities"]


def test_an_ansatz_that_cannot_move_is_reported_and_not_replaced_by_the_exact_state():
    document = gibbs({"YI": 1}, preparation={"ansatz": {"type": "generators", "labels": ["ZIII"]}}).document
    assert document["quality"]["fidelity"] == pytest.approx(
        plain.fidelity(plain.gibbs({"YI": 1}), np.eye(4) / 4)
    )
    assert document["quality"]["residual"] == pytest.approx(0.5)


def test_a_diagonal_hamiltonian_runs_past_the_reach_of_matrices():
    chain = {"I" * i + "ZZ" + "I" * (10 - i): 0.4 for i in range(11)}
    for preparation in "varqite", "exact":
        energy = gibbs(chain, preparation=preparation).document["metrics"]["energy"]
        assert energy == pytest.approx(-11 * 0.4 * np.tanh(0.4), abs=5e-3)


@pytest.mark.parametrize("integrator", ["adaptive", {"type": "rk4", "steps": 500}])
def test_the_evolution_is_shown_from_its_start_to_its_end(integrator):
    document = gibbs({"Z": 0.5}, beta=2, preparation={"integrator": integrator}).document
    tau, energy = (np.array(document["evolution"][name]) for name in ("tau", "energy"))
    assert (tau[0], tau[-1], energy[-1]) == pytest.approx((0, 1, document["metrics"]["energy"]))
    np.testing.assert_allclose(energy, -0.5 * np.tanh(tau), atol=2e-3)
    assert len(tau) <= 201
