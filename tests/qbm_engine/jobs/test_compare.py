"""The job `compare`, on tables small enough for the exact state."""

import numpy as np
import pytest

from qbm_engine import solve
from qbm_engine.core.errors import SpecError
from qbm_engine.core.events import Progress
from qbm_engine.data.table_spec import TableOptions
from qbm_engine.data.tables import read_table
from qbm_engine.jobs.registry import parse_job
from qbm_engine.jobs.running import run

MIXTURE = {"type": "bernoulli_mixture", "units": 5, "modes": 4, "rows": 2000, "seed": 2}
TEST = MIXTURE | {"rows": 300}
PAIR = ["ising", "transverse_ising"]


def compare(inputs=None, **fields):
    return solve({"type": "compare", "dataset": MIXTURE, "seed": 1} | fields, inputs)


def by_name(result):
    return {row["name"]: row for row in result.document["comparison"]}


def test_every_quantum_model_meets_a_classical_one_of_its_size():
    rows = by_name(compare()).values()
    classical = [row["parameters"] for row in rows if not row["quantum"]]
    quantum = [row["parameters"] for row in rows if row["quantum"]]
    assert len(quantum) == 2
    assert all(min(abs(count - other) for other in classical) <= 1 for count in quantum)
    assert min(rows, key=lambda row: row["test_log_likelihood"])["name"] == "independent"


def test_differences_are_paired_and_the_model_is_the_winners():
    result = compare(test_dataset=TEST, models=PAIR)
    winner, *_, independent = result.document["comparison"]
    assert (winner["name"], winner["difference"]) == (result.document["winner"], 0)
    assert independent["difference"] == pytest.approx(
        independent["test_log_likelihood"] - winner["test_log_likelihood"]
    )
    models = result.model, compare(test_dataset=TEST, models=["independent"]).model
    logs = [
        solve({"type": "score", "model_id": "m", "dataset": TEST}, {"m": it}).document["log_likelihoods"]
        for it in models
    ]
    assert np.mean(logs, axis=1) == pytest.approx(
        [winner["test_log_likelihood"], independent["test_log_likelihood"]]
    )
    assert independent["difference_error"] == pytest.approx(np.std(np.subtract(*logs), ddof=1) / 300**0.5)


@pytest.mark.parametrize("validation", [{}, {"folds": 2}])
def test_nothing_is_chosen_by_the_test_rows(validation):
    other = {"type": "samples", "rows": ["01010", "11111", "00100"]}
    first, second = (compare(test_dataset=test, models=PAIR, **validation) for test in (TEST, other))
    assert list(by_name(first)) == list(by_name(second))
    np.testing.assert_array_equal(first.model.arrays["weights"], second.model.arrays["weights"])


def test_the_verdict_tells_a_gain_from_none_and_needs_a_rival_of_equal_size():
    assert "undecided" in compare(dataset=MIXTURE | {"rows": 20_000}, models=PAIR).document["verdict"]
    rival = {"type": "ising", "hidden": 6, "connectivity": "chain"}
    assert (
        compare(dataset=MIXTURE | {"rows": 20_000}, models=[*PAIR, rival])
        .document["verdict"]
        .startswith("A quantum model helps")
    )
    noise = MIXTURE | {"p": 0.5, "rows": 200}
    assert (
        compare(dataset=noise, models=PAIR)
        .document["verdict"]
        .startswith("A quantum model shows no clear gain")
    )


def test_a_resumed_job_trains_only_what_is_left():
    job = parse_job({"type": "compare", "dataset": MIXTURE, "models": PAIR, "seed": 1})
    saved = [event.checkpoint().state for event in run(job, {}) if getattr(event, "metrics", None)][1]
    *events, resumed = run(job, {}, saved)
    assert [event.metrics["iteration"] for event in events if event.metrics] == [3]
    assert not any(isinstance(event, Progress) and '"classical"' in event.message for event in events)
    assert resumed.document["metrics"] == solve(job).document["metrics"]


def test_a_spent_budget_leaves_models_out_and_says_so():
    result = compare(models=PAIR, max_seconds=1e-9).document
    assert [row["name"] for row in result["comparison"]] == ["independent"]
    assert ["max_seconds" in warning for warning in result["warnings"]] == [True, True]


@pytest.mark.parametrize("encoding", ["category", "one_hot"])
def test_independent_columns_are_a_model_that_samples_each_columns_shares(tmp_path, encoding):
    (tmp_path / "t.csv").write_text(
        "pet,tame\n"
        + "".join(
            f"{pet},y\n" * n + f"{pet},n\n" for n, pet in enumerate(["ant", "bee", "cat", "dog", "eel"])
        )
        * 40
    )
    inputs = {"t": read_table(tmp_path / "t.csv", "t.csv", TableOptions())}
    dataset = {"id": "t", "encodings": {"pet": encoding}}
    result = compare(inputs, dataset=dataset, test_dataset={"id": "t"}, models=["independent"])
    scored = solve({"type": "score", "model_id": "m", "dataset": {"id": "t"}}, inputs | {"m": result.model})
    shares = np.arange(1, 6) / 15
    expected = shares @ np.log(shares) + (2 * np.log(2 / 3) + np.log(1 / 3)) / 3
    assert scored.document["metrics"]["test_log_likelihood"] == pytest.approx(expected, abs=1e-3)


def test_classifiers_are_compared_by_the_likelihood_of_their_classes():
    result = compare(dataset="linear", models=PAIR)
    assert (
        result.document["metrics"]["test_accuracy"] > 0.85 > by_name(result)["independent"]["test_accuracy"]
    )


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"dataset": "bell"}, "/dataset"),
        ({"folds": 3, "validation_fraction": 0.2}, "/folds"),
        ({"dataset": MIXTURE | {"units": 30}, "models": ["ising", "two_local"]}, "/models/1"),
    ],
)
def test_what_cannot_be_compared_is_refused(fields, pointer):
    with pytest.raises(SpecError) as refusal:
        compare(**fields)
    assert refusal.value.faults[0].pointer == pointer
