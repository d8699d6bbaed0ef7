"""These tests walk the OpenAPI document, so a new route is covered as soon as it exists."""

import re

import httpx
import pytest

from tests.support.client import BELL, GIBBS, SHAREABLE, ok, refused

PUBLIC = {"/healthz", "/readyz"}
BODIES = {"share": {"shared": True}, "change": {"shared": True}, "change_user": {"disabled": True}}
"""By the first words of an operation's id, for those that need one."""


@pytest.fixture
def operations(lab):
    paths = ok(lab.admin.get("/openapi.json"))["paths"]
    return [(method, path, operation) for path in paths for method, operation in paths[path].items()]


@pytest.fixture
def belongings(user):
    """One of each thing, by the path segment that comes before its id. Add any new kind here."""
    sweep = user.sweep(BELL)
    job = user.ended(sweep["jobs"][0])
    return {
        "jobs": job["id"],
        "models": job["model_id"],
        "sweeps": sweep["id"],
        "datasets": ok(user.upload(), 201)["id"],
        "users": user.user_id,
        "keys": user.everything("/v1/users/me/keys")[0]["id"],
        "artifacts": "probabilities.npy",
    }


def call(client, method, path, operation, ids):
    url = re.sub(r"(\w+)/\{\w+\}", lambda match: f"{match[1]}/{ids[match[1]]}", path)
    bodies = [body for start, body in BODIES.items() if operation["operationId"].startswith(start)]
    return client.request(method, url, json=bodies[-1] if bodies else None)


def test_every_route_needs_a_key(lab, operations):
    guarded = [(method, path) for method, path, _ in operations if path not in PUBLIC]
    assert len(guarded) > 30
    with httpx.Client(base_url=lab.url, trust_env=False) as stranger:
        for method, path in guarded:
            refused(stranger.request(method, path), 401, "missing_key")
            refused(
                stranger.request(method, path, headers={"Authorization": "Bearer wrong"}), 401, "invalid_key"
            )


def test_another_users_id_is_answered_like_one_that_never_existed(
    lab, user, new_user, operations, belongings
):
    other, nothing = new_user(), {kind: "x" * len(thing_id) for kind, thing_id in belongings.items()}
    # A provider is no id: those routes reach only the caller's own account.
    with_ids = [operation for operation in operations if re.search(r"\{(?!provider\})", operation[1])]
    assert len(with_ids) > 25
    for method, path, operation in with_ids:
        kind = path.split("/")[2]
        for client in (other, lab.admin) if kind in SHAREABLE else (other,):
            theirs = call(client, method, path, operation, belongings)
            refused(theirs, 404, "not_found")
            missing = call(client, method, path, operation, nothing)
            assert theirs.text.replace(belongings[kind], nothing[kind]) == missing.text
        if method == "get":
            assert call(user, method, path, operation, belongings).status_code == 200


def test_no_list_shows_another_users_things(new_user, operations, belongings):
    other = new_user()
    for method, path, _ in operations:
        if method == "get" and "{" not in path:
            shown = other.get(path).text
            assert [
                thing for kind, thing in belongings.items() if kind != "artifacts" and thing in shown
            ] == []
    assert other.everything("/v1/jobs", sweep_id=belongings["sweeps"]) == []


def test_sharing_lets_others_read_and_nothing_more(user, new_user, operations, belongings):
    other = new_user()
    for kind in SHAREABLE:
        assert ok(user.patch(f"/v1/{kind}/{belongings[kind]}", json={"shared": True}))["shared"]
        assert [thing["id"] for thing in other.everything(f"/v1/{kind}")] == [belongings[kind]]
        assert other.everything(f"/v1/{kind}", mine=True) == []
    for method, path, operation in operations:
        if "{" in path and path.split("/")[2] in SHAREABLE:
            assert call(other, method, path, operation, belongings).status_code == (
                200 if method == "get" else 403
            )


def test_a_spec_can_name_anothers_dataset_only_while_it_is_shared(user, new_user, belongings):
    other, dataset = new_user(), f"/v1/datasets/{belongings['datasets']}"
    spec = {**BELL, "dataset": {"type": "stored", "id": belongings["datasets"]}}
    ok(user.patch(dataset, json={"shared": True}))
    job = other.run(spec)
    ok(user.patch(dataset, json={"shared": False}))
    for path, body in [
        ("/v1/jobs", spec),
        ("/v1/estimates", spec),
        ("/v1/sweeps", {"job": BELL, "grid": {"dataset": ["bell", spec["dataset"]]}}),
        (f"/v1/jobs/{job['id']}/resume", {}),
    ]:
        assert "There is no dataset" in refused(other.post(path, json=body), 422, "invalid_spec")["detail"]


def test_only_the_labs_own_dashboards_may_call_from_a_browser(user):
    def preflight(origin):
        asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        return user.options("/v1/jobs", headers={"Origin": origin, "Authorization": "", **asked})

    assert preflight("https://dashboard.example").status_code == 200
    assert "access-control-allow-origin" not in preflight("https://elsewhere.example").headers
    refusal = user.post(
        "/v1/jobs", json=GIBBS, headers={"Origin": "https://dashboard.example", "Authorization": ""}
    )
    assert (refusal.status_code, refusal.headers["access-control-allow-origin"]) == (
        401,
        "https://dashboard.example",
    )
