"""Jobs under the preparation `markov_chain`, and what it shares with `annealer`."""

import io
from collections import Counter

import numpy as np
import pytest
from sklearn.datasets import load_digits

from qbm_engine import solve
from qbm_engine.core.errors import SpecError
from qbm_engine.core.events import JobError, Progress
from qbm_engine.data.table_spec import TableOptions
from qbm_engine.data.tables import read_table
from qbm_engine.jobs.registry import parse_job
from qbm_engine.jobs.running import run
from tests.support import plain
from tests.support.methods import read_by

RBM = {"type": "ising", "hidden": 2, "connectivity": "restricted"}
QUANTUM = {"type": "semi_quantum", "hidden": 2, "connectivity": "semi_restricted"}
FULL = {"type": "ising", "hidden": 2}
QUICK = {"type": "markov_chain", "samples": 500, "sampling_temperatures": 20}
GAPS = {"type": "samples", "rows": ["0011", "1?00", "1100", "?0?1", "0111", "1100", "001?"]}


def strings(bits):
    return {"type": "samples", "rows": ["".join(map(str, row)) for row in np.asarray(bits, int)]}


def train(dataset, model, iterations, preparation=QUICK, **fields):
    optimizer = {"max_iterations": iterations, **fields.pop("optimizer", {})}
    chosen = {"dataset": dataset, "model": model, "preparation": preparation, "optimizer": optimizer}
    return {"type": "train", "seed": 1, **chosen, **fields}


@pytest.mark.parametrize("model", [RBM, QUANTUM, FULL])
def test_the_loss_and_gradient_are_those_of_the_exact_state(model):
    sampled = solve(train(GAPS, model, 0, QUICK | {"samples": 20_000, "sampling_temperatures": 5})).document
    exact = solve(train(GAPS, model, 0, "exact")).document
    assert sampled["gradient"] == pytest.approx(exact["gradient"], abs=0.04)
    assert {name: sampled["metrics"][name] for name in exact["metrics"]} == pytest.approx(exact["metrics"])
    assert sampled["probabilities"] == pytest.approx(exact["probabilities"])
    assert sampled["quality"]["fidelity"] > 0.998


@pytest.mark.parametrize("model", [RBM, QUANTUM, FULL])
def test_training_with_missing_cells_nears_the_exact_optimum(model):
    penalty = {"objective": {"l2": 0.01}}
    sampled = solve(train(GAPS, model, 12, **penalty)).document["metrics"]["loss"]
    assert sampled < solve(train(GAPS, model, 500, "exact", **penalty)).document["metrics"]["loss"] + 0.03


def test_sharp_modes_get_their_right_weights():
    images = {"type": "bars_and_stripes", "rows": 3, "columns": 3}
    assert solve(train(images, RBM | {"hidden": 8}, 30)).document["metrics"]["kl_divergence"] < 0.05
    wide = solve(train({"type": "ghz", "units": 60}, RBM, 15)).document
    assert wide["metrics"]["kl_divergence"] < 0.05
    assert wide["probabilities"] is wide["quality"] is None
    assert list(wide["hamiltonian"])[61:63] == ["Z61", "Z0 Z60"]


@pytest.mark.parametrize(
    ("settings", "optimizer"),
    [
        ({"persistent": False, "steps": 5}, {}),
        ({"jumps": False, "chains": 30, "batch_size": 20}, {"type": "amsgrad"}),
        ({"centered": False, "decay": False}, {"type": "gradient_descent"}),
    ],
)
def test_every_variant_learns_a_mixture(settings, optimizer):
    data = {"type": "bernoulli_mixture", "units": 6, "modes": 2, "p": 0.8, "seed": 3}
    best = solve(train(data, RBM, 200, "exact")).document["metrics"]["loss"]
    found = solve(train(data, RBM, 8, QUICK | settings, optimizer=optimizer)).document["metrics"]["loss"]
    assert found < best + 0.04


def test_digits_beat_the_figure_of_scikit_learn_in_a_fifth_of_the_default_iterations():
    pixels = load_digits().data > 7
    held = np.arange(len(pixels)) % 4 == 0
    spec = train(strings(pixels[~held]), RBM | {"hidden": 16}, 20, test_dataset=strings(pixels[held]))
    metrics = solve(spec).document["metrics"]
    assert metrics["test_log_likelihood"] > -18.44
    assert metrics["test_log_likelihood_error"] == 0


@pytest.mark.parametrize(
    "spec",
    [
        train(GAPS, FULL, 3, optimizer={"restarts": 1}),
        train(GAPS, QUANTUM, 4, validation_fraction=0.3, optimizer={"type": "amsgrad"}),
        train({"type": "ghz", "units": 30}, RBM | {"hidden": 30}, 2, QUICK | {"ais": {"temperatures": 20}}),
        train(GAPS, RBM, 4, {"type": "annealer", "reads": 20, "samples": 100}),
    ],
)
def test_a_resumed_job_gives_the_undisturbed_result(spec):
    job, checkpoints = parse_job(spec), []
    for event in run(job, {}):
        if isinstance(event, Progress) and event.checkpoint:
            checkpoints.append(event.checkpoint().state)
    for saved in checkpoints[:: max(1, len(checkpoints) // 2)]:
        *_, resumed = run(job, {}, saved)
        assert resumed.document["metrics"] == pytest.approx(event.document["metrics"], abs=1e-9)
        np.testing.assert_allclose(resumed.model.arrays["weights"], event.model.arrays["weights"], 0, 1e-9)


def test_frozen_terms_stay_and_a_stored_model_is_a_start():
    held = {"ZIIIII": 0.3, "IZIIZI": -0.2}
    first = solve(train(GAPS, RBM | {"initial": held, "frozen": list(held)}, 2))
    assert held.items() <= first.document["hamiltonian"].items()
    again = solve(train(GAPS, RBM | {"initial_model_id": "m"}, 0), {"m": first.model})
    assert again.document["hamiltonian"] == first.document["hamiltonian"]


def test_validation_stops_overfitting_and_keeps_the_best_iteration():
    noise = strings(np.random.default_rng(0).random((40, 12)) < 0.5)
    *events, result = run(parse_job(train(noise, RBM, 50, validation_fraction=0.5, patience=3)), {})
    seen = [event.metrics["validation_log_likelihood"] for event in events if event.metrics]
    assert result.document["stop_reason"] == "early_stopping"
    assert result.document["metrics"]["validation_log_likelihood"] >= max(seen) - 1e-9


def test_the_best_iteration_is_kept_where_the_loss_is_exact():
    rough = QUICK | {"decay": False, "batch_size": 2}
    *events, result = run(parse_job(train(GAPS, RBM, 8, rough, optimizer={"learning_rate": 5.0})), {})
    losses = [event.metrics["loss"] for event in events if event.metrics]
    assert result.document["metrics"]["loss"] <= min(losses) + 1e-9 < losses[-1]


def test_a_tolerance_is_not_met_before_the_first_step():
    assert solve(train(GAPS, RBM, 2, optimizer={"tolerance": 1e-9})).document["iterations"] == 2


def test_a_wild_learning_rate_fails_as_diverged():
    wild = {"type": "gradient_descent", "learning_rate": 1e6}
    with pytest.raises(JobError) as failure:
        solve(train(GAPS, RBM, 3, optimizer=wild, objective={"l2": 1.0}))
    assert failure.value.code == "diverged"


@pytest.mark.parametrize("beta", [0.0, 1.5, 1e9])
def test_gibbs_samples_a_classical_hamiltonian(beta):
    hamiltonian = {"ZZI": 1.0, "IZZ": -0.6, "ZIZ": 0.2, "ZII": 0.3, "III": 2.0}
    spec = {
        "type": "gibbs",
        "hamiltonian": hamiltonian,
        "beta": beta,
        "observables": ["ZZZ", "XII"],
        "seed": 1,
    }
    sampled = solve(spec | {"preparation": {"type": "markov_chain", "sampling_temperatures": 50}}).document
    exact = solve(spec | {"preparation": "exact"}).document
    assert sampled["quality"]["fidelity"] > 0.999
    for part in "probabilities", "observables":
        assert sampled[part] == pytest.approx(exact[part], abs=0.04)
    for name in "energy", "log_partition":
        assert sampled["metrics"][name] == pytest.approx(exact["metrics"][name], rel=1e-9, abs=0.05)


def test_gibbs_of_a_long_chain_matches_its_closed_form():
    hamiltonian = {"I" * unit + "ZZ" + "I" * (58 - unit): -1.0 for unit in range(59)}
    result = solve(
        {"type": "gibbs", "hamiltonian": hamiltonian, "beta": 0.7, "preparation": QUICK, "seed": 1}
    )
    metrics = result.document["metrics"]
    assert abs(metrics["energy"] + 59 * np.tanh(0.7)) < 5 * metrics["energy_error"] < 2
    error = metrics["log_partition"] - np.log(2) - 59 * np.log(2 * np.cosh(0.7))
    assert abs(error) < 4 * metrics["log_partition_error"] < 0.2
    assert np.load(io.BytesIO(result.artifacts["samples.npy"])).shape == (500, 60)


@pytest.mark.parametrize(
    ("change", "pointer", "advice"),
    [
        ({"model": "transverse_ising"}, "/model", "semi_quantum"),
        ({"model": QUANTUM | {"connectivity": "full"}}, "/model", "semi_restricted"),
        ({"model": {"type": "custom", "terms": ["ZZZI"]}}, "/model", "two units"),
        ({"model": QUANTUM, "preparation": "annealer"}, "/model", "ising"),
        ({"dataset": "bell", "objective": "relative_entropy"}, "/preparation", "likelihood"),
        ({"optimizer": "lbfgs"}, "/optimizer", "amsgrad"),
        ({"optimizer": "spsa"}, "/optimizer", "adam"),
    ],
)
def test_what_has_no_meaning_is_refused(change, pointer, advice):
    with pytest.raises(SpecError, match=advice) as refusal:
        parse_job(train(GAPS, RBM, 1) | change).estimate({})
    assert refusal.value.faults[0].pointer == pointer


def test_gibbs_refuses_quantum_terms():
    with pytest.raises(SpecError, match="only I and Z"):
        parse_job({"type": "gibbs", "hamiltonian": {"ZX": 1}, "preparation": "markov_chain"}).estimate({})


def test_a_model_past_the_exact_state_is_sent_to_markov_chains():
    spec = {
        "type": "train",
        "dataset": {"type": "ghz", "units": 100},
        "model": QUANTUM,
        "preparation": "exact",
    }
    with pytest.raises(SpecError) as refusal:
        parse_job(spec).estimate({})
    suggested = parse_job(refusal.value.suggestion)
    assert (suggested.preparation.type, suggested.model) == ("markov_chain", parse_job(spec).model)
    assert parse_job(suggested.model_dump(mode="json")) == suggested


@pytest.mark.parametrize("optimizer", [{}, "amsgrad", {"type": "gradient_descent", "learning_rate": 0.2}])
def test_any_optimizer_gets_the_preparations_defaults(optimizer):
    chosen = parse_job(train(GAPS, RBM, 1, "annealer") | {"optimizer": optimizer}).optimizer
    assert chosen.max_iterations == 100
    assert chosen.learning_rate == (0.2 if chosen.type == "gradient_descent" else 0.4)


def test_a_stored_model_gives_the_same_answers_by_chains_as_exactly(monkeypatch):
    trained = solve(train(GAPS, FULL, 3, objective={"l2": 0.02}))
    truth = plain.gibbs(trained.document["hamiltonian"]).diagonal().real.reshape(16, 4).sum(axis=1)

    inputs = {"m": trained.model}

    def use(kind, **fields):
        return solve({"type": kind, "model_id": "m", "seed": 1, **fields}, inputs).document

    scores, filled = use("score", dataset=GAPS), use("predict", dataset=GAPS)
    inputs["m"] = read_by("markov_chain", trained.model)
    assert use("score", dataset=GAPS)["log_likelihoods"] == pytest.approx(scores["log_likelihoods"])
    assert use("predict", dataset=GAPS)["predictions"] == filled["predictions"]
    monkeypatch.setattr(
        "qbm_engine.methods.markov_chain.completion.enumeration_operations", lambda units, _: units + np.inf
    )
    assert use("predict", dataset=GAPS)["predictions"] == filled["predictions"]
    counts = Counter(use("sample", count=4000, given={"0": 1})["samples"])
    np.testing.assert_allclose(
        [counts[f"{i:04b}"] / 4000 for i in range(8, 16)], truth[8:] / truth[8:].sum(), atol=0.03
    )


def test_a_wide_table_is_sampled_and_filled_in_its_own_values(tmp_path):
    kinds = np.array(["cat", "dog", "fox"])[np.arange(60) % 3]
    lines = [",".join(f"c{column}" for column in range(15)), *(",".join([kind] * 15) for kind in kinds)]
    inputs = {}
    for name, text in ("all", lines), ("gaps", [lines[0], "fox," * 14, "," + ",".join(["dog"] * 14)]):
        (tmp_path / name).write_text("\n".join(text))
        inputs[name] = read_table(tmp_path / name, "t.csv", TableOptions(header=True))
    inputs["m"] = solve(train({"id": "all"}, RBM | {"hidden": 4}, 6), inputs).model
    assert inputs["m"].document["method"] == {"type": "markov_chain"}
    drawn = solve(
        {"type": "sample", "model_id": "m", "count": 300, "given": {"c3": "fox"}, "seed": 1}, inputs
    )
    values = Counter(value for row in drawn.document["samples"] for value in row.values())
    assert set(values) <= set(kinds)
    assert values["fox"] > 0.9 * values.total()
    filled = solve({"type": "predict", "model_id": "m", "dataset": {"id": "gaps"}, "seed": 1}, inputs)
    assert [set(row.values()) for row in filled.document["predictions"]] == [{"fox"}, {"dog"}]
