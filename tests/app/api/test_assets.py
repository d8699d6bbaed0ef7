"""Naming, finding and sizing tables and models."""

import pytest

from tests.support.client import BELL, TABLE, ok, refused


def found(user, kind, search):
    return [thing["id"] for thing in user.everything(f"/v1/{kind}", mine=True, search=search)]


@pytest.mark.parametrize("kind", ["datasets", "models"])
def test_only_the_owner_renames_it_and_it_is_found_by_its_new_name(user, new_user, kind):
    thing_id = ok(user.upload(), 201)["id"] if kind == "datasets" else user.run(BELL)["model_id"]
    path = f"/v1/{kind}/{thing_id}"
    old_name = ok(user.patch(path, json={"shared": True}))["name"]
    assert found(user, kind, old_name.upper()) == [thing_id]
    renamed = ok(user.patch(path, json={"name": "Élan Straße"}))
    assert (renamed["name"], renamed["shared"]) == ("Élan Straße", True)
    assert found(user, kind, " STRASSE élan ") == found(user, kind, thing_id) == [thing_id]
    assert found(user, kind, old_name) == []
    other = new_user()
    refused(other.patch(path, json={"name": "mine"}), 403, "not_owner")
    refused(user.patch(path, json={"name": ""}), 422, "invalid_spec")
    ok(user.patch(path, json={"shared": False}))
    refused(other.patch(path, json={}), 404, "not_found")
    assert other.everything(f"/v1/{kind}", search=thing_id) == []


def test_a_size_is_the_storage_that_it_takes(user):
    table = ok(user.upload(), 201)
    assert table["size_bytes"] == user.stored_bytes()
    job = user.run(BELL)
    ok(user.delete(f"/v1/jobs/{job['id']}"), 204)
    [model] = user.everything("/v1/models", mine=True)
    assert table["size_bytes"] + model["size_bytes"] == user.stored_bytes()


def test_a_model_is_named_after_its_job_or_else_after_its_kind_and_data(user):
    table = ok(user.upload(TABLE, "votes.csv"), 201)["id"]
    hidden = {"dataset": {"id": table}, "model": {"type": "ising", "hidden": 1}}
    jobs = [user.run(BELL | more) for more in ({"name": "mine"}, {}, hidden)]
    names = [ok(user.get(f"/v1/models/{job['model_id']}"))["name"] for job in jobs]
    assert names == ["mine", "transverse ising on bell", "ising with 1 hidden unit on votes.csv"]
