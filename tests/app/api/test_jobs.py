import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.linalg import expm

from tests.support.chaos import assert_as_undisturbed, undisturbed
from tests.support.client import BELL, ENDLESS, GIBBS, ok, refused, training

X, Z, ONE = np.array([[0, 1], [1, 0]]), np.diag([1, -1]), np.eye(2)


def test_a_gibbs_job_returns_the_thermal_state(user):
    response = user.post("/v1/jobs?wait=60", content=json.dumps(GIBBS))  # as `curl -d` sends it
    job = ok(response, 201)
    assert (job["status"], job["attempts"], job["error"]) == ("succeeded", 1, None)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert ok(user.get(response.headers["location"])) == job
    thermal = expm(-(np.kron(Z, Z) - 0.2 * np.kron(Z, ONE) + 0.3 * np.kron(X, ONE)))
    thermal /= np.trace(thermal)
    result = user.result(job["id"])
    assert list(result["probabilities"].values()) == pytest.approx(np.diag(thermal), abs=0.02)
    assert job["summary"]["quality.fidelity"] == result["quality"]["fidelity"] >= 0.999
    assert "density_matrix.npy" in result["artifacts"]
    state = np.load(io.BytesIO(user.get(f"/v1/jobs/{job['id']}/artifacts/density_matrix.npy").content))
    assert state == pytest.approx(thermal, abs=0.02)
    assert (
        "density_matrix.npy"
        in refused(user.get(f"/v1/jobs/{job['id']}/artifacts/density"), 404, "not_found")["detail"]
    )


def test_the_stored_spec_keeps_its_order_and_clones_the_job(user):
    job = user.run(GIBBS)
    assert list(job["spec"]["hamiltonian"]) == list(GIBBS["hamiltonian"])
    assert isinstance(job["spec"]["seed"], int)
    assert user.run(job["spec"])["spec"] == job["spec"]


def test_an_estimate_queues_nothing(user):
    estimate = ok(user.post("/v1/estimates", json=GIBBS))
    assert estimate["qubits"] == 4
    assert user.everything("/v1/jobs") == []
    assert user.run(GIBBS)["estimate"] == estimate


def test_lists_page_and_filter(user):
    first = user.submit({**GIBBS, "name": "100% Warm", "tags": ["x", "y", "x"]})
    second = user.submit({**BELL, "tags": ["x"]})
    third = user.submit(ENDLESS)
    user.ended(first), user.ended(second), user.cancel(third)

    def listed(**filters):
        return [job["id"] for job in user.everything("/v1/jobs", mine=True, **filters)]

    assert listed(limit=1) == listed(limit=2) == [third, second, first]
    assert listed(status="cancelled") == [third]
    assert listed(status=["cancelled", "succeeded"], type="train", limit=1) == [third, second]
    assert listed(tag="x") == [second, first]
    assert listed(tag=["x", "y"]) == listed(name="warm") == listed(name="%") == [first]
    assert "'status'" in refused(user.get("/v1/jobs?staus=failed"), 422, "invalid_parameter")["detail"]


def test_a_search_ignores_case_accents_and_spaces_and_looks_in_tags_and_ids(user):
    named = user.submit({**GIBBS, "name": "Élan  vital", "tags": ["Größe"]})
    unnamed = user.submit({**GIBBS, "tags": ["a_b"]})

    def listed(**filters):
        return [job["id"] for job in user.everything("/v1/jobs", mine=True, **filters)]

    for search in "élan", "e\u0301lan ", "VITAL elan", "größe", named, f" {named.upper()}", named[-6:]:
        assert listed(search=search) == [named], search
    assert listed(name="ÉLAN VITAL ") == listed(tag="GRÖSSE") == [named]
    assert listed(search=f"Gibbs {unnamed[-6:]}") == listed(search="_") == [unnamed]
    assert listed(search="job") == listed(search="élan a_b") == listed(tag="größ") == []
    assert listed(search=" ") == [unnamed, named]


def test_a_job_that_could_only_repeat_its_result_is_not_resumed(user):
    converged, short = user.run(BELL), user.run(training(3))
    path = f"/v1/jobs/{converged['id']}/resume"
    assert "converged" in refused(user.post(path, json={"iterations": 5}), 409, "nothing_to_resume")["detail"]
    refused(user.post(f"/v1/jobs/{short['id']}/resume"), 409, "nothing_to_resume")
    assert user.job(converged["id"]) == converged
    ok(user.delete(f"/v1/models/{converged['model_id']}"), 204)
    ok(user.post(path))
    assert user.ended(converged["id"])["model_id"]


def test_a_request_sent_many_times_at_once_makes_one_job(user, new_user):
    headers = {"Idempotency-Key": "once"}
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(lambda _: user.post("/v1/jobs", json=GIBBS, headers=headers), range(6)))
    [job_id] = {ok(response, 201)["id"] for response in responses}
    assert sum("idempotent-replayed" in response.headers for response in responses) == 5
    assert [job["id"] for job in user.everything("/v1/jobs", mine=True)] == [job_id]
    refused(user.post("/v1/jobs", json=BELL, headers=headers), 409, "idempotency_key_reused")
    assert ok(new_user().post("/v1/jobs", json=GIBBS, headers=headers), 201)["id"] != job_id


def test_an_etag_holds_until_the_job_changes(user):
    job_id = user.run()["id"]
    for path in ("", "/result", "/metrics", "/artifacts/probabilities.npy"):
        etag = user.get(f"/v1/jobs/{job_id}{path}").headers["etag"]
        assert user.get(f"/v1/jobs/{job_id}{path}", headers={"If-None-Match": etag}).status_code == 304
    held = {"If-None-Match": user.get(f"/v1/jobs/{job_id}").headers["etag"]}
    ok(user.post(f"/v1/jobs/{job_id}/resume"))
    user.ended(job_id)
    assert user.get(f"/v1/jobs/{job_id}", headers=held).status_code == 200


def test_cancelling_keeps_the_best_result_and_leaves_a_model(user):
    running, queued = user.submit(ENDLESS), user.submit(ENDLESS)
    assert user.past(running)["progress"]["iteration"] >= 1
    assert (user.job(queued)["queue_position"], user.job(queued, wait=0.05)["status"]) == (1, "queued")
    refused(user.get(f"/v1/jobs/{running}/result"), 409, "no_result")
    assert ok(user.get(f"/v1/jobs/{running}/result?partial=true"))["hamiltonian"]
    refused(user.delete(f"/v1/jobs/{running}"), 409, "job_running")
    refused(user.post(f"/v1/jobs/{running}/resume"), 409, "job_unfinished")

    assert ok(user.post(f"/v1/jobs/{queued}/cancel"))["status"] == "cancelled"
    refused(user.get(f"/v1/jobs/{queued}/result"), 409, "no_result")
    user.cancel(running)
    refused(user.post(f"/v1/jobs/{running}/cancel"), 409, "job_ended")
    result = user.result(running)
    assert result["metrics"]["loss"] == pytest.approx(min(row["loss"] for row in user.metrics(running)))
    assert ok(user.get(f"/v1/models/{result['model_id']}"))["hamiltonian"] == result["hamiltonian"]


def test_a_finished_job_goes_on_as_if_it_had_never_stopped(user):
    first = user.run(training(20))
    for _ in range(2):
        ok(
            user.post(
                f"/v1/jobs/{first['id']}/resume", json={"iterations": 15}, headers={"Idempotency-Key": "more"}
            )
        )
        again = user.ended(first["id"])
    assert again["spec"]["optimizer"]["max_iterations"] == 35
    assert_as_undisturbed(user, first["id"], undisturbed(training(35)))
    assert {model["id"] for model in user.everything("/v1/models", mine=True)} == {
        first["model_id"],
        again["model_id"],
    }
    refused(user.post(f"/v1/jobs/{user.run()['id']}/resume", json={"iterations": 1}), 422, "invalid_spec")


def test_metrics_page_and_downsample(user):
    job_id = user.run(training(101))["id"]

    def iterations(**params):
        return [row["iteration"] for row in user.metrics(job_id, **params)]

    assert iterations() == iterations(limit=7) == iterations(points=500) == list(range(1, 102))
    assert iterations(after=99) == [100, 101]
    assert iterations(points=5) == iterations(points=5, limit=2) == [1, 26, 51, 76, 101]
    assert iterations(after=50, points=3) == [51, 76, 101]


def read_events(user, job_id, headers=None):
    with user.stream("GET", f"/v1/jobs/{job_id}/events", headers=headers) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        event = {}
        for line in response.iter_lines():
            if line:
                event.update([line.split(": ", 1)])
            elif "data" in event:
                yield event["event"], event["id"], json.loads(event.pop("data"))


def test_events_follow_a_job_live_and_resume_without_gap_or_repeat(user):
    job_id, seen = user.submit(ENDLESS), []
    for name, last_id, data in read_events(user, job_id):
        seen += [data["iteration"]] if name == "metrics" else []
        if int(last_id) >= 3:
            break
    ok(user.post(f"/v1/jobs/{job_id}/cancel"))
    rest = list(read_events(user, job_id, {"Last-Event-ID": last_id}))
    seen += [data["iteration"] for name, _, data in rest if name == "metrics"]
    assert seen == [row["iteration"] for row in user.metrics(job_id)]
    assert (rest[-1][0], rest[-1][2]["status"]) == ("end", "cancelled")


def test_a_model_outlives_its_job_and_deleting_both_frees_everything(user):
    job = user.run(BELL)
    result, before = user.result(job["id"]), user.stored_bytes()
    exported = user.get(f"/v1/jobs/{job['id']}/artifacts/probabilities.npy").content
    ok(user.delete(f"/v1/jobs/{job['id']}"), 204)
    refused(user.get(f"/v1/jobs/{job['id']}"), 404, "not_found")
    model = ok(user.get(f"/v1/models/{job['model_id']}"))
    assert (model["hamiltonian"], model["artifacts"]) == (result["hamiltonian"], result["artifacts"])
    assert user.get(f"/v1/models/{model['id']}/artifacts/probabilities.npy").content == exported
    assert 0 < user.stored_bytes() < before
    ok(user.delete(f"/v1/models/{model['id']}"), 204)
    assert user.stored_bytes() == 0


def test_a_job_that_fails_says_why_and_keeps_its_best_result(user):
    crude = {"type": "varqite", "target_fidelity": 0.9999999, "integrator": {"type": "euler", "steps": 1}}
    job = user.ended(user.submit({**GIBBS, "preparation": crude}), "failed")
    assert job["error"]["code"] == "accuracy_not_reached"
    assert user.result(job["id"])["quality"]["fidelity"] < 0.9999999
