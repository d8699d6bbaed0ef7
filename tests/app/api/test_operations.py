import subprocess
import sys
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.client import BELL, ENDLESS, ok
from tests.support.load import hammer


def test_workers_show_their_load_but_only_the_callers_jobs(lab, user, new_user):
    job_id = user.submit(ENDLESS)
    user.past(job_id)
    [mine], [theirs] = user.everything("/v1/workers"), new_user().everything("/v1/workers")
    assert (mine["slots"], mine["ready"], mine["jobs"], theirs["jobs"]) == (1, True, [job_id], [])
    assert theirs["busy_slots"] >= 1
    assert ok(user.get("/readyz")) == {"status": "ok"}
    assert lab.command("check-worker").returncode == 0


def test_prometheus_counts_jobs_and_requests_by_route(user):
    def sample(name, **labels):
        families = text_string_to_metric_families(user.get("/metrics").text)
        return sum(
            s.value
            for f in families
            for s in f.samples
            if s.name == name and labels.items() <= s.labels.items()
        )

    before = sample("qbm_job_transitions_total", status="succeeded")
    user.run()
    assert sample("qbm_job_transitions_total", status="succeeded") == before + 1
    assert sample("qbm_http_request_seconds_count", route="/v1/jobs/{job_id}", status="200") >= 1
    assert sample("qbm_workers") == 1


def test_the_log_tells_a_jobs_story_by_its_id(lab, user):
    job_id = user.run()["id"]
    user.run()
    story = {event["event"] for event in lab.api.events() if event.get("job_id") == job_id}
    assert story >= {"job submitted", "attempt started"}


def test_two_hundred_clients_poll_on_one_key_without_an_error(lab, user):
    done, running, queued = user.run()["id"], user.submit(ENDLESS), user.submit(ENDLESS)
    paths = [f"/v1/jobs/{job_id}" for job_id in (done, running, queued)]
    paths += [
        f"/v1/jobs/{running}?wait=0.2",
        f"/v1/jobs/{running}/metrics?points=20",
        "/v1/jobs",
        f"/v1/jobs/{done}/result",
    ]
    statuses, _ = hammer(lab.port, paths, user.key, clients=200, seconds=2)
    assert set(statuses) == {200}
    assert user.job(running)["attempts"] == 1


def test_schemathesis_finds_no_server_error_and_no_answer_off_the_schema(lab, new_user, tmp_path):
    user = new_user(job_seconds=0.2, job_memory_bytes=2**28)
    user.sweep(BELL), user.upload(), user.run(BELL)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{lab.url}/openapi.json"]
    options = {
        "header": f"Authorization: Bearer {user.key}",
        "checks": "not_a_server_error,response_schema_conformance,content_type_conformance",
        "phases": "examples,fuzzing",
        "max-examples": 8,
        "seed": 1,
        "suppress-health-check": "all",
        # These could end the key in use, or let a job call D-Wave.
        "exclude-operation-id-regex": "(rotate|revoke)_key|store_dwave",
    }
    arguments = [f"--{name}={value}" for name, value in options.items()]
    ending = subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert ending.returncode == 0, ending.stdout[-6000:] + ending.stderr


def test_short_lists_come_in_pages_like_all_others(user):
    ok(user.post("/v1/users/me/keys"), 201)
    assert len(user.everything("/v1/workers", limit=1)) == 1
    for path in "/v1/backends", "/v1/examples", "/v1/users/me/keys":
        whole = ok(user.get(path))["data"]
        assert ok(user.get(path, params={"limit": 1}))["data"] == whole[:1] != whole
        assert user.everything(path, limit=1) == whole
