import io
import json

import numpy as np
import pytest
from scipy.linalg import logm
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from qbm_engine import solve
from qbm_engine.core.events import JobError
from tests.support import plain

BARS = {"type": "bars_and_stripes", "rows": 2, "columns": 2}
IMAGES = dict.fromkeys(["0000", "0011", "1100", "0101", "1010", "1111"], 1 / 6)
SKEWED = {"00": 0.5, "01": 0.1, "10": 0.15, "11": 0.25}
DISTRIBUTION = {"type": "distribution", "probabilities": SKEWED}
START = {"ZI": 0.3, "IZ": -0.2, "ZZ": 0.5, "XI": -0.7, "IX": 0.4}


def train(dataset, **fields):
    return solve({"dataset": dataset, "seed": 1, **fields}).document


def evaluate(dataset, initial, hidden=0, **objective):
    model = {"type": "custom", "terms": list(initial), "initial": initial, "hidden": hidden}
    return train(
        dataset,
        model=model,
        objective={"l2": 0, **objective},
        preparation="exact",
        optimizer={"max_iterations": 0},
    )


@pytest.mark.parametrize(
    ("dataset", "data", "model"),
    [
        ("bell", {"00": 0.5, "11": 0.5}, {}),
        ({"type": "ghz", "units": 5}, {"00000": 0.5, "11111": 0.5}, {}),
        (BARS, IMAGES, {}),
        (BARS, IMAGES, {"type": "ising"}),
        (
            {"type": "samples", "rows": ["000", "011", "101", "110"]},
            dict.fromkeys(["000", "011", "101", "110"], 0.25),
            {"hidden": 1},
        ),
    ],
)
def test_the_learned_hamiltonian_fits_by_its_own_exact_gibbs_state(dataset, data, model):
    result = solve({"dataset": dataset, "model": model, "seed": 1})
    document, prepared = result.document, np.load(io.BytesIO(result.artifacts["density_matrix.npy"]))
    true_kl = plain.kl_divergence(data, plain.gibbs(document["hamiltonian"]))
    assert true_kl <= 0.002
    assert document["quality"]["exact_kl_divergence"] == pytest.approx(true_kl, abs=1e-9)
    assert document["metrics"]["kl_divergence"] == pytest.approx(
        plain.kl_divergence(data, prepared), abs=1e-9
    )
    assert abs(document["metrics"]["kl_divergence"] - true_kl) <= 0.001
    assert document["quality"]["fidelity"] >= 0.999


def test_training_that_exploits_a_coarse_integrator_is_exposed():
    coarse = {"ansatz": {"type": "hamiltonian", "layers": 4}, "integrator": {"type": "euler", "steps": 4}}
    document = train(BARS, preparation=coarse)
    assert document["quality"]["exact_kl_divergence"] > document["metrics"]["kl_divergence"] + 0.01
    assert document["warnings"]


def test_no_iterations_gives_the_loss_and_gradient_at_the_start_penalty_included():
    document = train(
        DISTRIBUTION,
        model={"initial": START},
        objective={"l2": 0.1},
        preparation="exact",
        optimizer={"max_iterations": 0},
    )

    def loss(values):
        model = plain.gibbs(dict(zip(START, values, strict=True))).diagonal().real
        return -np.dot([*SKEWED.values()], np.log(model)) + 0.1 * values @ values

    values = np.array([*START.values()])
    assert document["hamiltonian"] == START
    assert document["metrics"]["loss"] == pytest.approx(loss(values))
    expected = [plain.slope(loss, values, direction) for direction in np.eye(5)]
    assert [document["gradient"][label] for label in START] == pytest.approx(expected)


@pytest.mark.parametrize("hidden_terms", [{"IIXI": 0.5, "IZIY": 0.2}, {"IIXX": 0.5, "ZIIZ": 0.2}])
def test_the_bound_is_that_of_the_clamped_hamiltonians(hidden_terms):
    initial = {"ZIII": 0.3, "XIII": -0.6, "ZIZI": 0.7, "XIIZ": 0.1, **hidden_terms}
    blocks = plain.matrix(initial).reshape(4, 4, 4, 4)
    clamped = [np.log(np.exp(-np.linalg.eigvalsh(blocks[v, :, v])).sum()) for v in range(4)]
    bound = evaluate(DISTRIBUTION, initial, 2, type="likelihood_bound")["metrics"]["loss"]
    assert bound == pytest.approx(plain.log_partition(initial) - np.dot([*SKEWED.values()], clamped))
    assert bound > evaluate(DISTRIBUTION, initial, 2)["metrics"]["loss"]


def test_the_bound_holds_the_visible_transverse_field():
    learned = train(DISTRIBUTION, model={"initial": START}, objective="likelihood_bound")["hamiltonian"]
    assert [label for label in START if learned[label] == START[label]] == ["XI", "IX"]


@pytest.mark.parametrize("embedding", ["diagonal", "pure"])
@pytest.mark.parametrize("initial", [START, {"ZZ": 0.4, "IZ": 0.1}, {"XIY": 0.4, "ZZI": 0.3, "IYZ": -0.5}])
def test_the_relative_entropy_is_the_textbook_one(initial, embedding):
    weights = np.array([*SKEWED.values()])
    target = np.diag(weights) if embedding == "diagonal" else np.sqrt(np.outer(weights, weights))
    own = weights @ np.log(weights) if embedding == "diagonal" else 0
    expected = own - np.trace(target @ logm(plain.traced(plain.gibbs(initial), 2))).real
    hidden = len(next(iter(initial))) - 2
    metrics = evaluate(DISTRIBUTION, initial, hidden, type="relative_entropy", embedding=embedding)["metrics"]
    assert metrics["relative_entropy"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("source", ["thermal", "expectations"])
def test_a_hamiltonian_is_recovered_from_its_thermal_state(source, seed):
    hamiltonian = plain.random_hamiltonian(np.random.default_rng(seed), 4, 20)
    dataset, fields = {"type": "thermal", "hamiltonian": hamiltonian, "beta": 1.5}, {"model": "two_local"}
    if source == "expectations":
        labels = train(dataset, **fields, preparation="exact", optimizer={"max_iterations": 0})["hamiltonian"]
        state = plain.gibbs(hamiltonian, 1.5)
        dataset = {
            "type": source,
            "values": {p: float(np.trace(plain.pauli(p) @ state).real) for p in labels},
        }
    learned = train(dataset, **fields, objective={"l2": 0}, preparation="exact")["hamiltonian"]
    assert len(learned) == 66
    assert learned == pytest.approx({label: 1.5 * hamiltonian.get(label, 0) for label in learned}, abs=1e-6)


def test_one_classical_unit_is_logistic_regression():
    features, labels = load_iris(return_X_y=True)
    labels = (labels == 1).astype(int)
    dataset = {"type": "points", "features": features.tolist(), "labels": labels.tolist()}
    document = train(dataset, model="ising", preparation="exact", objective={"l2": 1e-2})
    # The logit is 2θ, and the bias is penalized like any weight.
    design = np.column_stack([np.ones(150), scale(features)])
    peer = LogisticRegression(C=2 / (1e-2 * 150), fit_intercept=False, tol=1e-10).fit(design, labels)
    ours = [
        document["hamiltonian"]["Z"],
        *(slopes["Z"] for slopes in document["feature_coefficients"].values()),
    ]
    np.testing.assert_allclose(2 * np.array(ours), peer.coef_[0], atol=1e-3)


@pytest.mark.parametrize("preparation", ["varqite", "exact"])
def test_a_hidden_unit_learns_xor(preparation):
    dataset = {"type": "points", "features": [[0, 0], [0, 1], [1, 0], [1, 1]], "labels": [0, 1, 1, 0]}
    assert train(dataset, model={"hidden": 1}, preparation=preparation)["metrics"]["accuracy"] == 1


def test_frozen_terms_keep_their_values():
    learned = train(DISTRIBUTION, model={"initial": START, "frozen": ["ZZ", "XI"]})["hamiltonian"]
    assert [label for label in START if learned[label] == START[label]] == ["ZZ", "XI"]


def test_training_can_start_from_a_stored_model_with_fewer_hidden_units():
    first = solve({"dataset": DISTRIBUTION, "preparation": "exact"})
    model = {"hidden": 1, "initial_model_id": "m"}
    spec = {"dataset": DISTRIBUTION, "model": model, "optimizer": {"max_iterations": 0}}
    started = solve(spec, {"m": first.model}).document["hamiltonian"]
    assert {label: started[label + "I"] for label in START} == first.document["hamiltonian"]


def test_validation_data_stops_training_and_chooses_the_model():
    fields = {"validation_dataset": DISTRIBUTION, "preparation": "exact", "optimizer": "gradient_descent"}
    stopped = train("bell", **fields, patience=5)
    overfit = train("bell", **fields, patience=10_000)
    assert (stopped["stop_reason"], overfit["stop_reason"]) == ("early_stopping", "max_iterations")
    assert stopped["hamiltonian"] == overfit["hamiltonian"]
    assert stopped["metrics"]["kl_divergence"] > 0.1


def test_a_runaway_rate_fails_with_its_best_result():
    with pytest.raises(JobError) as failure:
        train(
            "bell",
            preparation="exact",
            objective={"l2": 1},
            optimizer={"type": "gradient_descent", "learning_rate": 9},
        )
    assert failure.value.code == "diverged"
    json.dumps(failure.value.best.document, allow_nan=False)


@pytest.mark.parametrize("integrator", [{}, {"tolerance": 0.1}], ids=["open", "pinned"])
def test_a_stall_on_a_rough_loss_is_smoothed_away_or_else_reported(integrator):
    data = {
        "type": "distribution",
        "probabilities": {"000": 0.3, "011": 0.25, "101": 0.2, "110": 0.15, "111": 0.1},
    }
    document = train(data, model="two_local", objective={"l2": 1e-3}, preparation={"integrator": integrator})
    if integrator:
        assert document["stop_reason"] == "stalled"
        assert any("stalled" in warning for warning in document["warnings"])
    else:
        best = train(data, model="two_local", objective={"l2": 1e-3}, preparation="exact")
        assert document["metrics"]["loss"] < best["metrics"]["loss"] + 0.003


def test_held_out_rows_are_also_scored_on_the_exact_state():
    document = train(BARS, test_dataset={"type": "samples", "rows": ["0001"]})
    truth = np.log(plain.gibbs(document["hamiltonian"])[1, 1].real)
    assert document["quality"]["exact_test_log_likelihood"] == pytest.approx(truth)
    assert "exact_test_log_likelihood" in document["warnings"][-1]


def test_expectations_that_no_state_has_are_pointed_out():
    document = train({"type": "expectations", "values": {"X": 0.72, "Z": 0.71}}, preparation="exact")
    assert "No quantum state" in document["warnings"][0]


def test_a_model_of_rows_is_tested_against_a_quantum_state_which_its_twin_leaves_out():
    rows, state = {"type": "samples", "rows": ["0", "0", "1"]}, {"type": "thermal", "hamiltonian": "X"}
    result = train(rows, objective="relative_entropy", preparation="exact", test_dataset=state)
    true, learned = plain.gibbs({"X": 1}), plain.gibbs(result["hamiltonian"])
    expected = np.trace(true @ (logm(true) - logm(learned))).real
    assert result["metrics"]["test_relative_entropy"] == pytest.approx(expected)
    assert "test_log_likelihood" not in result["baselines"]["classical"]
