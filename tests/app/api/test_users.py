from sqlalchemy import select

from app.store import tables as t
from tests.support.client import BELL, ENDLESS, GIBBS, ok, refused
from tests.support.servers import until


def test_only_an_admin_manages_users(lab, user):
    refused(user.post("/v1/users", json={"name": "eve"}), 403, "admin_only")
    refused(user.get("/v1/users"), 403, "admin_only")
    refused(user.patch("/v1/users/me", json={"admin": True}), 403, "admin_only")
    refused(lab.admin.post("/v1/users", json={"name": "ADMIN"}), 409, "name_taken")
    refused(lab.admin.patch("/v1/users/me", json={"disabled": True}), 409, "own_account")
    assert user.user_id in [each["id"] for each in lab.admin.everything("/v1/users", limit=50)]


def test_a_key_is_neither_stored_nor_logged_nor_shown_again(lab, user):
    user.run()
    with lab.database().read() as connection:
        stored = str([connection.execute(select(table)).all() for table in (t.keys, t.users)])
    shown = user.get("/v1/users/me").text + user.get("/v1/users/me/keys").text
    for key in (user.key, lab.admin.key):
        assert key not in stored + shown + lab.api.log.read_text()


def test_rotating_and_revoking_take_effect_at_once(lab, user):
    second = ok(user.post("/v1/users/me/keys", json={"name": "laptop"}), 201)
    laptop = lab.client(second["key"])
    rotated = ok(laptop.post(f"/v1/users/me/keys/{second['id']}/rotate"), 201)
    refused(laptop.get("/v1/jobs"), 401, "invalid_key")
    laptop = lab.client(rotated["key"])
    assert [key["name"] for key in laptop.everything("/v1/users/me/keys")] == [None, "laptop"]
    ok(lab.admin.delete(f"/v1/users/{user.user_id}/keys/{rotated['id']}"), 204)
    refused(laptop.get("/v1/jobs"), 401, "invalid_key")
    assert user.get("/v1/jobs").status_code == 200


def test_the_configured_key_is_changed_in_the_settings_and_not_through_the_api(lab):
    [key] = lab.admin.everything("/v1/users/me/keys")
    refused(lab.admin.delete(f"/v1/users/me/keys/{key['id']}"), 409, "configured_key")
    assert lab.admin.everything("/v1/users/me/keys") == [key]


def test_disabling_stops_a_users_keys_and_jobs_and_loses_nothing(lab, user):
    job_id = user.submit(ENDLESS)
    user.past(job_id)
    ok(lab.admin.patch(f"/v1/users/{user.user_id}", json={"disabled": True}))
    refused(user.get("/v1/jobs"), 401, "invalid_key")
    ok(lab.admin.patch(f"/v1/users/{user.user_id}", json={"disabled": False}))
    user.ended(job_id, "cancelled")
    assert user.result(job_id)["hamiltonian"]


def over_limit(response, code):
    refused(response, 429, code)
    assert int(response.headers["retry-after"]) >= 1


def test_the_limits_on_running_and_queued_jobs(lab, new_user):
    user = new_user(running_jobs=1, queued_jobs=2)
    user.past(user.submit(ENDLESS))
    short = user.submit(GIBBS)
    assert "limit is 1 running" in user.job(short, wait=0.3)["waiting_for"]
    over_limit(user.post("/v1/sweeps", json={"job": GIBBS, "seeds": [1, 2]}), "queue_limit")
    user.submit(GIBBS)
    over_limit(user.post("/v1/jobs", json=GIBBS), "queue_limit")
    assert user.everything("/v1/sweeps", mine=True) == []
    limits = ok(lab.admin.patch(f"/v1/users/{user.user_id}", json={"limits": {"running_jobs": None}}))[
        "limits"
    ]
    assert (limits["running_jobs"], limits["queued_jobs"]) == (32, 2)
    user.ended(short)


def test_the_limit_on_storage_holds_until_something_is_deleted(new_user):
    user = new_user(storage_bytes=1500)
    over_limit(user.upload(b"0,1,1\n1,0,0\n" * 2000), "storage_limit")
    job = user.run(BELL)
    over_limit(user.post("/v1/jobs", json=GIBBS), "storage_limit")
    ok(user.delete(f"/v1/jobs/{job['id']}"), 204)
    ok(user.delete(f"/v1/models/{job['model_id']}"), 204)
    user.run(GIBBS)


def test_the_limit_on_requests_refills_and_is_each_users_own(new_user, user):
    hasty = new_user(requests_per_minute=120)
    answers = (hasty.get("/v1/workers") for _ in range(1000))
    over_limit(next(answer for answer in answers if answer.status_code != 200), "rate_limit")
    assert user.get("/v1/workers").status_code == 200
    until(lambda: hasty.get("/v1/workers").status_code == 200, 5)


def test_a_key_that_is_pasted_in_place_of_its_id_stays_out_of_the_log(lab, user):
    refused(user.delete(f"/v1/users/{user.user_id}/keys/{user.key}"), 404, "not_found")
    until(lambda: f"{user.user_id}/keys/" in lab.api.log.read_text())
    assert user.key not in lab.api.log.read_text()


def test_keys_are_told_apart_by_their_endings_their_last_use_and_which_one_asks(lab, user):
    spare = ok(user.post("/v1/users/me/keys"), 201)
    until(lambda: user.everything("/v1/users/me/keys")[0]["last_used_at"])
    first, second = user.everything("/v1/users/me/keys")
    assert (first["ends_with"], first["current"]) == (user.key[-4:], True)
    assert (second["ends_with"], second["current"], second["last_used_at"]) == (
        spare["key"][-4:],
        False,
        None,
    )
    assert not any(key["current"] for key in lab.admin.everything(f"/v1/users/{user.user_id}/keys"))
    [configured] = lab.admin.everything("/v1/users/me/keys")
    assert (configured["configured"], configured["ends_with"]) == (True, None)  # it may be a short password


def test_limits_take_units(lab, user):
    path = f"/v1/users/{user.user_id}"
    given = {"storage_bytes": "1.5 GiB", "job_memory_bytes": "800MB", "job_seconds": "2 days"}
    limits = ok(lab.admin.patch(path, json={"limits": given}))["limits"]
    assert [limits[name] for name in given] == [3 * 2**29, 800_000_000, 172_800]
    told = refused(lab.admin.patch(path, json={"limits": {"storage_bytes": "1,5 GiB"}}), 422, "invalid_spec")
    assert (
        told["detail"] == "/limits/storage_bytes: Expected a size such as 500 MB or 1.5 GiB, got '1,5 GiB'."
    )
    job = ok(user.post("/v1/jobs?max_seconds=2h&max_memory_bytes=0.5GiB", json=GIBBS), 201)
    assert job["limits"] == {"max_seconds": 7200, "max_memory_bytes": 2**29}
    told = refused(user.post("/v1/jobs?max_seconds=soon", json=GIBBS), 422, "invalid_parameter")
    assert told["detail"].endswith("or 7 days, got 'soon'.")


def test_an_answer_tells_how_many_requests_are_left(new_user):
    user = new_user(requests_per_minute=2)
    answers = [user.get("/v1/workers") for _ in range(3)]
    assert [answer.headers["x-ratelimit-remaining"] for answer in answers] == ["1", "0", "0"]
    assert {answer.headers["x-ratelimit-limit"] for answer in answers} == {"2"}
    told = refused(answers[-1], 429, "rate_limit")
    assert "?wait=" in told["hint"]
    assert told["detail"].endswith(told["hint"])
