"""A job's data as a distribution, and what its bits stand for."""

from math import log

import pytest

from tests.support.client import ENDLESS, ok, refused

QUICK = {"model": "ising", "preparation": "exact", "optimizer": {"max_iterations": 2}}


def upload_numbers(user, numbers):
    return ok(user.upload("".join(["x,on\n", *(f"{x}.5,{x % 2}\n" for x in numbers)]).encode()), 201)["id"]


def test_the_data_of_a_table_is_its_training_rows_and_is_as_private_as_the_table(user, new_user):
    table = ok(user.upload(b"a,b\n0,1\n0,1\n1,1\n1,0\n,1\n"), 201)
    job = user.run({"dataset": {"id": table["id"]}, "preparation": "exact"})
    path, other = f"/v1/jobs/{job['id']}/data", new_user()
    data = ok(user.get(path))
    assert (data["probabilities"], data["complete"]) == (
        pytest.approx({"01": 0.5, "10": 0.25, "11": 0.25}),
        0.8,
    )
    ok(user.patch(f"/v1/jobs/{job['id']}", json={"shared": True}))
    refused(other.get(path), 404, "not_found")
    refused(user.get(f"/v1/jobs/{user.submit()}/data"), 409, "no_distribution")


def test_the_data_is_cut_into_the_bins_of_the_model_that_training_went_on_from(user):
    low, high = upload_numbers(user, range(40)), upload_numbers(user, range(100, 140))
    first = user.run(QUICK | {"dataset": {"id": low}})["model_id"]
    blocker = user.submit(ENDLESS)
    user.past(blocker)
    model = {"type": "ising", "initial_model_id": first}
    job_id = user.submit(QUICK | {"dataset": {"id": high}, "model": model})
    above_the_cut = pytest.approx({"10": 0.5, "11": 0.5})
    assert ok(user.get(f"/v1/jobs/{job_id}/data"))["probabilities"] == above_the_cut
    user.cancel(blocker)
    user.ended(job_id)
    ok(user.delete(f"/v1/models/{first}"), 204)
    assert ok(user.get(f"/v1/jobs/{job_id}/data"))["probabilities"] == above_the_cut


def test_a_jobs_columns_outlast_its_table_and_model_and_are_as_private_as_the_job(user, new_user):
    table = ok(user.upload(b"color,wet\nred,no\ngreen,yes\nblue,no\n"), 201)["id"]
    job = user.run(QUICK | {"dataset": {"id": table}})
    job_path, model_path = f"/v1/jobs/{job['id']}", f"/v1/models/{job['model_id']}"
    color = {"name": "color", "values": {"00": "blue", "01": "green", "10": "red"}}
    expected = {"columns": [color, {"name": "wet", "values": {"0": "no", "1": "yes"}}]}
    assert ok(user.get(f"{model_path}/columns")) == expected
    other = new_user()
    for path in job_path, model_path:
        refused(other.get(f"{path}/columns"), 404, "not_found")
    for path in model_path, f"/v1/datasets/{table}":
        ok(user.delete(path), 204)
    assert ok(user.get(f"{job_path}/columns")) == expected
    assert ok(user.get(f"/v1/jobs/{user.run()['id']}/columns")) == {"columns": []}


@pytest.mark.parametrize("header", ["x,on,skipped,n\n", ""])
def test_the_data_is_what_training_fitted_with_weights_and_rows_held_out(user, header):
    rows = (f"{x}.5,{x % 2},{x % 3},{1 + x**2 // 50}\n" for x in range(40))
    table = ok(user.upload("".join([header, *rows]).encode()), 201)["id"]
    dataset = {"id": table, "columns": [1, 0], "weights": 3}
    job = user.run(QUICK | {"dataset": dataset, "test_fraction": 0.4})
    data, result = ok(user.get(f"/v1/jobs/{job['id']}/data"))["probabilities"], user.result(job["id"])
    log_likelihood = sum(share * log(result["probabilities"][bits]) for bits, share in data.items())
    assert log_likelihood == pytest.approx(result["metrics"]["log_likelihood"])
