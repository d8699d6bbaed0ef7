import csv
import io
import math
import statistics

import pytest

from app.admission import Admission
from app.settings import Settings
from app.store.users import Caller, default_limits
from app.sweeps.grid import Sweep
from tests.support.client import BELL, ENDLESS, GIBBS, ok, refused, training


def test_a_study_of_varqites_precision_is_one_request(user):
    preparation = {"ansatz": "hamiltonian", "integrator": "euler", "regularization": "ridge"}
    grid = {
        "preparation.integrator.steps": [1, 16],
        "preparation.ansatz.layers": [1, 2],
        "preparation.regularization.strength": [1e-6, 1.0],
    }
    sweep = user.sweep_ended(user.sweep({**GIBBS, "preparation": preparation}, grid=grid)["id"])
    assert (sweep["status"], sweep["counts"]["succeeded"]) == ("succeeded", 8)
    table = ok(user.get(f"/v1/sweeps/{sweep['id']}/table"))
    fidelities = [user.result(job_id)["quality"]["fidelity"] for job_id in sweep["jobs"]]
    assert [row["mean"]["quality.fidelity"] for row in table["data"]] == fidelities
    assert (table["by"], table["goal"], table["best"]["mean"]["quality.fidelity"]) == (
        "quality.fidelity",
        "max",
        max(fidelities),
    )
    assert table["best"]["settings"]["preparation.integrator.steps"] == 16
    assert table["best"]["settings"]["preparation.regularization.strength"] == 1e-6
    specs = [job["spec"] for job in user.everything("/v1/jobs", sweep_id=sweep["id"])]
    assert len({spec["seed"] for spec in specs}) == 1
    assert [spec["preparation"]["ansatz"]["layers"] for spec in reversed(specs)] == [1, 1, 2, 2] * 2


def test_the_table_has_mean_and_spread_over_seeds_and_is_safe_in_a_spreadsheet(user):
    sweep = user.sweep(training(3), grid={"name": ["=1+1", "plain"]}, seeds=[1, 2, 3])
    user.sweep_ended(sweep["id"])
    path = f"/v1/sweeps/{sweep['id']}/table"
    losses = [user.result(job_id)["metrics"]["loss"] for job_id in sweep["jobs"][:3]]
    row = ok(user.get(path))["data"][0]
    assert [run["seed"] for run in row["jobs"]] == [1, 2, 3]
    assert row["mean"]["metrics.loss"] == pytest.approx(statistics.mean(losses))
    assert row["std"]["metrics.loss"] == pytest.approx(statistics.stdev(losses))
    worst = ok(user.get(path, params={"each_seed": True, "by": "metrics.loss", "goal": "max"}))
    assert (len(worst["data"]), worst["best"]["mean"]["metrics.loss"]) == (6, max(losses))
    refused(user.get(path, params={"by": "metrics.los"}), 422, "invalid_parameter")

    text = user.get(path, params={"format": "csv"}).text
    assert user.get(path, headers={"Accept": "text/csv"}).text == text
    lines = list(csv.DictReader(io.StringIO(text)))
    assert [(line["name"], line["best"]) for line in lines] == [("'=1+1", "true"), ("plain", "false")]
    assert float(lines[0]["metrics.loss.std"]) == row["std"]["metrics.loss"]


@pytest.mark.parametrize(
    ("fields", "code", "where"),
    [
        ({"grid": {"beta": [1, 2, -3]}}, "invalid_spec", "/grid/beta/2"),
        ({"grid": {"betta": [1]}}, "invalid_spec", "/grid/betta/0"),
        ({"grid": {"beta.x": [1]}}, "invalid_spec", "/grid/beta.x"),
        ({"grid": {"beta": []}}, "invalid_spec", "/grid/beta"),
        ({"grid": {"seed": [1]}, "seeds": [2]}, "invalid_spec", "/seeds"),
        ({"grid": {f"hamiltonian.{'Z' * n}": list(range(100)) for n in range(1, 9)}}, "too_large", "/grid"),
    ],
)
def test_one_fault_refuses_the_whole_sweep(user, fields, code, where):
    problem = refused(user.post("/v1/sweeps", json={"job": GIBBS, **fields}), 422, code)
    assert problem["errors"][0]["pointer"] == where
    assert user.everything("/v1/jobs", mine=True) == user.everything("/v1/sweeps", mine=True) == []


def test_the_defaults_admit_a_thousand_jobs_and_another_user_still_goes_next(user, new_user):
    sweep = user.sweep(ENDLESS, seeds=list(range(1000)))
    path, running = f"/v1/sweeps/{sweep['id']}", sweep["jobs"][0]
    user.past(running)
    other = new_user()
    single = other.submit(ENDLESS)
    assert other.job(single)["queue_position"] == 1
    assert other.job(single)["estimated_start_at"] > other.job(single)["created_at"]
    other.run(GIBBS)  # in the slot for short jobs
    user.cancel(running)
    other.past(single)
    assert ok(user.get(path))["counts"]["queued"] == 999
    assert ok(user.post(f"{path}/cancel"))["counts"]["cancelled"] == 1000


def test_a_sweep_is_resumed_and_deleted_as_one(user):
    blocker = user.submit(ENDLESS)
    user.past(blocker)
    sweep = user.sweep(ENDLESS, seeds=[1, 2, 3])
    path = f"/v1/sweeps/{sweep['id']}"
    assert ok(user.post(f"{path}/cancel"))["status"] == "cancelled"
    assert ok(user.post(f"{path}/resume"))["counts"]["queued"] == 3
    user.cancel(blocker)
    user.past(sweep["jobs"][0])
    refused(user.delete(path), 409, "job_running")
    ok(user.post(f"{path}/cancel"))
    user.sweep_ended(sweep["id"])
    ok(user.delete(path), 204)
    assert [job["id"] for job in user.everything("/v1/jobs", mine=True)] == [blocker]


def test_a_sweep_sent_twice_is_made_once(user):
    options = {"json": {"job": BELL, "seeds": [1, 2]}, "headers": {"Idempotency-Key": "sweep"}}
    assert len({tuple(ok(user.post("/v1/sweeps", **options), 201)["jobs"]) for _ in range(2)}) == 1


def test_a_whole_number_that_cannot_be_stored_is_refused(user):
    sweep = {"job": BELL, "grid": {"optimizer.tolerance": [10**20]}}
    problem = refused(user.post("/v1/sweeps", json=sweep), 422, "invalid_spec")
    assert problem["errors"][0]["pointer"] == "/grid"


def test_a_sweep_is_estimated_as_the_sum_of_its_jobs_and_they_are_named_after_their_settings(user):
    job = {"type": "gibbs", "name": "Chain", "hamiltonian": "ZZ", "preparation": "exact", "seed": 1}
    body = {"job": job, "grid": {"hamiltonian": ["ZZ", "Z0 Z4"], "beta": [1]}}
    total = ok(user.post("/v1/sweeps/estimates", json=body))
    assert user.everything("/v1/jobs", mine=True) == []
    sweep = ok(user.post("/v1/sweeps", json=body), 201)
    jobs = [user.job(job_id) for job_id in sweep["jobs"]]
    assert (total["jobs"], total["qubits"]) == (2, 5)
    assert total["seconds"] == pytest.approx(sum(job["estimate"]["seconds"] for job in jobs))
    assert [each["name"] for each in (sweep, *jobs)] == [
        "Chain",
        "Chain: hamiltonian=ZZ",
        "Chain: hamiltonian=Z0 Z4",
    ]


def test_observables_are_in_the_table_and_best_only_by_a_goal_that_is_given(user):
    job = {"type": "gibbs", "hamiltonian": "-Z", "preparation": "exact", "observables": ["Z"]}
    sweep = user.sweep_ended(user.sweep(job, grid={"beta": [1, 2]})["id"])
    path = f"/v1/sweeps/{sweep['id']}/table"
    table = ok(user.get(path, params={"by": "observables.Z"}))
    assert [row["mean"]["observables.Z"] for row in table["data"]] == pytest.approx(
        [math.tanh(1), math.tanh(2)]
    )
    assert (table["goal"], table["best"]) == (None, None)
    assert ok(user.get(path, params={"by": "observables.Z", "goal": "max"}))["best"]["settings"] == {
        "beta": 2
    }


def test_the_best_row_goes_by_validation_data_and_by_the_direction_that_the_api_declares(user):
    job = {"type": "train", "dataset": "bernoulli_mixture", "preparation": "exact", "seed": 1}
    job |= {"test_fraction": 0.2, "validation_fraction": 0.2}
    trained = user.sweep(job, grid={"optimizer.max_iterations": [0, 5]})
    points = {"type": "points", "features": [[1, 0], [1, 0.1], [0, 1], [0.1, 1]], "labels": [0, 0, 1, 1]}
    clustered = user.sweep({"type": "kmeans", "dataset": points, "seed": 1}, grid={"clusters": [3, 2]})
    goals = {figure["name"]: figure["goal"] for figure in user.everything("/v1/figures")}
    for sweep, by in (trained, "metrics.validation_log_likelihood"), (clustered, "metrics.class_agreement"):
        user.sweep_ended(sweep["id"])
        table = ok(user.get(f"/v1/sweeps/{sweep['id']}/table"))
        assert (table["by"], table["goal"], goals[by]) == (by, "max", "max")
        assert [row["best"] for row in table["data"]] == [False, True]


def test_a_sweep_says_how_many_of_its_jobs_would_outlast_their_limit(user):
    body = {"job": ENDLESS, "grid": {"optimizer.max_iterations": [0, ENDLESS["optimizer"]["max_iterations"]]}}
    for path, status in ("/v1/sweeps/estimates", 200), ("/v1/sweeps", 201):
        (warning,) = ok(user.post(path, json=body, params={"max_seconds": 5}), status)["warnings"]
        assert "1 of the 2 jobs" in warning


def test_a_job_whose_cap_is_lowered_still_lists_the_fields_that_follow_its_method():
    job = {"dataset": "bell", "preparation": {"backend": "ibm"}, "optimizer": {"restarts": 0}}
    admission = Admission(None, Caller("user_0", "ada", False, default_limits(Settings())))
    [whole], [lowered] = (admission.sweep(Sweep(job=job, max_qpu_seconds=total)) for total in (60, 50))
    assert (whole.max_qpu_seconds, lowered.max_qpu_seconds) == (60, pytest.approx(50))
    assert "max_iterations" in whole.estimate.follows_method
    assert lowered.estimate.follows_method == whole.estimate.follows_method
