import anyio
import pytest
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartParser

from app.api.forms import Stalled, unless_stalled
from tests.support.client import BELL, ENDLESS, TABLE, ok, refused


def test_an_uploaded_table_is_learned(user):
    dataset = ok(user.upload(), 201)
    assert (dataset["rows"], dataset["name"]) == (20, "table.csv")
    assert [(column["name"], column["missing"]) for column in dataset["columns"]] == [
        ("a", 0),
        ("b", 0),
        ("c", 0),
    ]
    assert (
        user.everything("/v1/datasets", mine=True)
        == [ok(user.get(f"/v1/datasets/{dataset['id']}"))]
        == [dataset]
    )
    stored = {"type": "stored", "id": dataset["id"], "columns": ["a", "b"]}
    job = user.run({**BELL, "dataset": stored, "objective": {"l2": 1e-5}})
    assert list(user.result(job["id"])["probabilities"].values()) == pytest.approx([0.5, 0, 0, 0.5], abs=0.01)


def test_form_fields_say_how_to_read_the_file(user):
    dataset = ok(user.upload(b"0|1\n1|1\n0|0\n", header="true", delimiter="pipe", name="x.txt"), 201)
    assert (dataset["rows"], len(dataset["columns"])) == (2, 2)
    assert "'header'" in refused(user.upload(heder="true"), 422, "invalid_spec")["detail"]


def test_an_estimate_counts_the_whole_table_though_the_job_uses_one_column(user):
    dataset_id = ok(user.upload((b"0," * 99 + b"1\n" + b"1," * 99 + b"0\n") * 5000), 201)["id"]
    spec = {**BELL, "dataset": {"type": "stored", "id": dataset_id, "columns": [0]}}
    assert ok(user.post("/v1/estimates", json=spec))["memory_bytes"] > user.stored_bytes() > 10**6


def test_a_spec_is_checked_against_its_table(user):
    stored = {"type": "stored", "id": ok(user.upload(), 201)["id"], "columns": ["nope"]}
    problem = refused(user.post("/v1/jobs", json={**BELL, "dataset": stored}), 422, "invalid_spec")
    assert problem["errors"][0]["pointer"].startswith("/dataset/columns")


def test_an_unfinished_jobs_input_cannot_be_deleted(user):
    dataset_id = ok(user.upload(), 201)["id"]
    job_id = user.submit({**ENDLESS, "dataset": {"type": "stored", "id": dataset_id}})
    refused(user.delete(f"/v1/datasets/{dataset_id}"), 409, "in_use")
    user.cancel(job_id)
    ok(user.delete(f"/v1/datasets/{dataset_id}"), 204)
    assert dataset_id in refused(user.post(f"/v1/jobs/{job_id}/resume"), 422, "invalid_spec")["detail"]


def test_an_owner_can_delete_a_dataset_that_anothers_jobs_still_need(user, new_user):
    other, dataset_id = new_user(), ok(user.upload(), 201)["id"]
    path, spec = f"/v1/datasets/{dataset_id}", {**ENDLESS, "dataset": {"id": dataset_id}}
    ok(user.patch(path, json={"shared": True}))
    running, queued, unrelated = other.submit(spec), other.submit(spec), other.submit(ENDLESS)
    other.past(running)
    refused(other.delete(path, params={"cancel_jobs": True}), 403, "not_owner")
    ok(user.patch(path, json={"shared": False}))
    told = refused(user.delete(path), 409, "in_use")["detail"]
    assert "cancel_jobs" in told
    assert [secret for secret in (running, queued, other.job(running)["owner"]) if secret in told] == []
    ok(user.delete(path, params={"cancel_jobs": True}), 204)
    assert user.stored_bytes() == 0
    assert other.ended(running, "cancelled")["model_id"]
    assert other.job(queued)["status"] == "cancelled"
    assert other.job(unrelated)["finished_at"] is None


def test_an_upload_is_made_once_and_deleting_it_frees_its_storage(user):
    options = {"files": {"file": ("t.csv", TABLE)}, "headers": {"Idempotency-Key": "upload"}}
    [dataset_id] = {ok(user.post("/v1/datasets", **options), 201)["id"] for _ in range(2)}
    assert user.stored_bytes() > 0
    ok(user.delete(f"/v1/datasets/{dataset_id}"), 204)
    assert user.stored_bytes() == 0


def test_what_is_no_table_is_refused_with_the_cause(user):
    assert "empty" in refused(user.upload(b""), 422, "invalid_table")["detail"]
    refused(user.post("/v1/datasets", content=TABLE), 415, "not_multipart")
    refused(user.post("/v1/datasets", files={"table": ("t.csv", TABLE)}), 422, "invalid_spec")
    broken = {"Content-Type": "multipart/form-data; boundary=b"}
    refused(user.post("/v1/datasets", content=b"nonsense", headers=broken), 400, "invalid_form")
    assert user.everything("/v1/datasets", mine=True) == []


def test_a_table_that_is_dropped_twice_is_stored_once(user, new_user):
    first, stored = ok(user.upload(), 201), user.stored_bytes()
    assert (ok(user.upload(), 201)["id"], user.stored_bytes()) == (first["id"], stored)
    assert ok(user.upload(header="false"), 201)["name"] == "table.csv (2)"
    ok(user.patch(f"/v1/datasets/{first['id']}", json={"shared": True}))
    assert ok(new_user().upload(), 201)["id"] != first["id"]


def test_a_stalled_upload_is_refused_and_its_file_is_closed():
    async def body():
        yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\n0,1\n'
        await anyio.sleep_forever()

    headers = Headers({"content-type": "multipart/form-data; boundary=b"})
    parser = MultiPartParser(headers, unless_stalled(body(), 0.01))
    with pytest.raises(Stalled):
        anyio.run(parser.parse)
    assert [file.closed for file in parser._files_to_close_on_error] == [True]
