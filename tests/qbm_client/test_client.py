import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from qiskit.quantum_info import Statevector, partial_trace
from scipy.linalg import expm

from qbm_client import ApiError, Client, JobFailed, NotConfigured, QbmError, QbmWarning, records, waiting
from tests.support.client import BELL, ENDLESS, GIBBS, training
from tests.support.marks import ON_SQLITE
from tests.support.servers import until

pytestmark = ON_SQLITE

QUICK = {"model": "ising", "preparation": "exact", "seed": 1}
PETS = pd.DataFrame({"pet": ["cat", "dog", "dog", "dog"] * 10, "barks": ["no", "yes", "yes", "yes"] * 10})


def test_running_a_spec_loads_nothing_heavy(lab, user):
    script = f"import sys, qbm_client; qbm_client.Client().run({BELL}); print(*sys.modules)"
    environment = lab.environment(url=lab.url, key=user.key)
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, env=environment)
    assert not {"app", "matplotlib", "numpy", "pandas", "qbm_engine", "qiskit"} & set(loaded.split())


def test_the_admins_key_goes_only_to_this_machines_own_service(lab, tmp_path, monkeypatch):
    for name in "QBM_URL", "QBM_KEY", "QBM_ADMIN_KEY":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("QBM_HOME", str(tmp_path))
    with pytest.raises(NotConfigured, match="QBM_URL"):
        Client()
    (tmp_path / "url").write_text(lab.url + "\n")
    (tmp_path / "admin.key").write_text(lab.admin.key + "\n")
    assert Client().users.me().name == "admin"
    assert lab.admin.key not in repr(Client())
    with pytest.raises(NotConfigured, match="QBM_KEY"):
        Client(f"http://localhost:{lab.port}")
    with pytest.raises(NotConfigured, match="http://"):
        Client(f"127.0.0.1:{lab.port}", "key")


def test_a_frame_comes_back_in_its_own_words(client):
    result = client.train(PETS, **QUICK, objective={"l2": 1e-5})
    distribution = result.distribution()
    assert distribution["data"].to_dict() == {"00": 0.25, "01": 0, "10": 0, "11": 0.75}
    assert distribution["model"].to_numpy() == pytest.approx(distribution["data"].to_numpy(), abs=0.01)
    assert result.history()["loss"].min() == pytest.approx(result.metrics["loss"])
    assert result.terms().set_index("letters").loc["ZZ", "units"] == ("pet", "barks")

    model = client.models.get(result.model_id)
    samples = model.sample(200, given=PETS.loc[0, ["pet"]], seed=1)
    assert (list(samples), set(samples.pet), samples.barks.mode()[0]) == (["pet", "barks"], {"cat"}, "no")
    gaps = pd.DataFrame({"barks": [None, None, "no"], "pet": ["dog", None, None]}, index=[7, 8, 9])
    assert result.predict(gaps).to_dict("index") == {
        7: {"pet": "dog", "barks": "yes"},
        8: {"pet": "dog", "barks": "yes"},
        9: {"pet": "cat", "barks": "no"},
    }
    assert result.score(PETS)["test_log_likelihood"] == pytest.approx(result.metrics["log_likelihood"])
    assert len(list(client.datasets.list(mine=True))) == 1
    assert dict(result) == result.document


def test_a_script_that_is_run_again_finds_its_table_and_its_job(client):
    first, again = (client.train(PETS, idempotency_key="pets", max_seconds=30, **QUICK).job for _ in range(2))
    assert (again.id, again.limits["max_seconds"]) == (first.id, 30)
    table = client.datasets.get(first.spec["dataset"]["id"])
    assert (client.upload(PETS).id, table.name) == (table.id, "pet, barks")
    others = client.upload(PETS[1:]), client.upload(PETS, "named"), client.upload(PETS, reuse=False)
    assert len({table.id, *(other.id for other in others)}) == 4


def test_a_column_is_never_left_out_in_silence(client):
    with pytest.warns(UserWarning, match="'serial' is not modeled"):
        client.train(PETS.assign(serial=[f"no. {row}" for row in PETS.index]), **QUICK)


def test_arrays_train_and_classify(client):
    bits = np.array([[0, 1], [0, 1], [1, 0], [0, 1]])
    assert client.train(bits, **QUICK).sample(50, given={0: 1}, seed=1).mode().to_numpy().tolist() == [[1, 0]]
    assert client.train("bell", **QUICK).sample(50, seed=1).sum(axis=1).isin([0, 2]).all()

    features = np.linspace(-1, 1, 20)[:, None] * [1, 0.5]
    labels = np.where(features[:, 0] > 0, "high", "low")
    held = features[::3], pd.Series(labels[::3], name="named otherwise")
    result = client.train(features, labels, test_dataset=held, **QUICK)
    assert result.metrics["test_accuracy"] == pytest.approx(1)
    assert result.score(*held)["test_accuracy"] == pytest.approx(1)
    assert result.predict(features).tolist() == labels.tolist()
    assert result.predict_proba(features).idxmax(axis=1).tolist() == labels.tolist()


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame([[0, 1], [1, 1], [0, 1]]),
        pd.DataFrame({"a": ["a", "b", "a"], "b": ["b", "a", "a"]}),
        pd.DataFrame({"größe, cm": ["#1", None, "Total"], "n": pd.array([1, None, 2], "Int64")}),
        pd.DataFrame({"region": ["NA", "EU", None]}),
        pd.DataFrame({"code": [10, 11, 10]}),
        pd.DataFrame({"truth": [True, None, False], "large": [256, 0, 1], "signed": [-1, 1, 1]}),
        pd.DataFrame(np.eye(3, 784)).add_prefix("pixel number "),
    ],
    ids=[
        "numbered",
        "like its header",
        "like a comment, a blank and totals",
        "like a gap",
        "like bit strings",
        "types",
        "wide",
    ],
)
def test_a_frame_is_stored_as_it_is(client, table):
    dataset = client.upload(table)
    columns = dataset.describe()
    assert list(columns) == ["encoding", "units", "kind", "missing", "values"]
    assert (dataset.rows, list(columns.index)) == (len(table), list(map(str, table)))
    assert columns["missing"].tolist() == table.isna().sum().tolist()
    assert columns["values"].tolist() == [sorted(column.dropna().unique()) for _, column in table.items()]


def test_other_tables_keep_their_gaps(client):
    masked = np.ma.masked_equal([[1, 9], [0, 1]], 9)
    records = [{"a": 1}, {"a": 0, "b": 1}, {"a": 0, "b": 0}]
    for table in (
        masked,
        [[1, None], [0, 1]],
        [["a", None], ["b", 1]],
        records,
        {"a": [1, 0, 1], "b": [None, "x", 2]},
    ):
        assert client.upload(table).describe()["missing"].tolist() == [0, 1]


def test_text_in_a_spec_never_reads_a_file(client, tmp_path):
    PETS.to_csv(path := tmp_path / "pets.csv", index=False)
    for dataset in str(path), {"id": str(path)}:
        with pytest.raises(ApiError):
            client.submit({"type": "train", "dataset": dataset})
    assert not list(client.datasets.list(mine=True))
    assert client.estimate({"type": "train", "dataset": path, **QUICK})["qubits"] == 2


def test_the_qiskit_forms_are_the_state_that_the_result_describes(client):
    result = client.run({**GIBBS, "hamiltonian": {"ZZ": 1, "ZI": -0.2, "IX": np.float32(0.25)}})
    gibbs = expm(-result.to_qiskit().to_matrix())
    prepared = partial_trace(Statevector(result.circuit()), [0, 1]).data
    assert prepared == pytest.approx(result.array("density_matrix"), abs=1e-9)
    assert prepared == pytest.approx(gibbs / gibbs.trace(), abs=0.02)
    with pytest.raises(QbmError, match="no model"):
        result.sample()


def test_a_hamiltonian_too_wide_for_labels_comes_from_its_sparse_form(client):
    label = "ZIZ" + "I" * 38
    model = {"type": "ising", "hidden": 39, "connectivity": "restricted", "initial": {label: 0.75}}
    result = client.train("bell", model=model, preparation="exact", optimizer={"max_iterations": 0})
    assert "Z0" in result.hamiltonian
    assert dict(result.to_qiskit().to_list())[label] == 0.75


def test_a_refusal_is_raised_with_the_services_words(client):
    with pytest.raises(ApiError, match="Did you mean 'beta'") as refusal:
        client.run({**GIBBS, "betta": 1})
    assert (refusal.value.status, refusal.value.errors[0]["pointer"]) == (422, "/betta")
    with pytest.raises(ApiError, match="This would fit") as refusal:
        client.train({"type": "ghz", "units": 14}, preparation="varqite")
    assert client.estimate(refusal.value.suggestion)["qubits"] >= 14
    with pytest.raises(TypeError, match="as a dict"):
        client.run("spec.json")
    with pytest.raises(ApiError) as refusal:
        client.jobs.get("../users/me")
    assert refusal.value.status == 404


def test_a_job_is_cancelled_resumed_and_deleted(client):
    job = client.submit(ENDLESS)
    with pytest.raises(TimeoutError, match=job.id):
        job.wait(0.05)
    until(job.iterations)
    assert job.best().stop_reason == "interrupted"
    with pytest.raises(JobFailed, match="cancelled") as failure:
        job.cancel().result()
    assert len(failure.value.result.sample(3)) == 3
    job.delete()

    job = client.submit(training(5), idempotency_key="five")
    assert client.submit(training(5), idempotency_key="five").id == job.id
    assert job.wait().resume(3).result().history().index.tolist() == list(range(1, 9))


def test_a_sweep_is_a_frame_and_lists_page_by_themselves(client, monkeypatch):
    sweep = client.sweep(BELL, {"objective.l2": np.array([1e-4, 1])}, seeds=iter(range(3))).wait()
    table = sweep.table()
    assert table[["objective.l2", "succeeded", "best"]].to_numpy().tolist() == [
        [1e-4, 3, True],
        [1, 3, False],
    ]
    assert sweep.best().job.spec["objective"]["l2"] == 1e-4
    monkeypatch.setattr(records, "PAGE_SIZE", 2)
    assert {job.id for job in client.jobs.list(sweep_id=sweep.id, status="succeeded")} == set(sweep.jobs)
    assert len(list(client.jobs.list(limit=3))) == 3


def test_keys_and_credentials_are_managed(lab, client, user):
    me = client.users.me()
    key = me.rotate_key(me.add_key("laptop").id)
    assert key.key not in repr(key)
    assert Client(lab.url, key.key).users.me().id == me.id
    me.revoke_key(key.id)
    assert len(me.list_keys()) == 1
    assert "statevector" in [backend["type"] for backend in client.backends()]
    client.store_credentials("dwave", "made-up")
    assert user.get("/v1/credentials/dwave").is_success


def test_a_client_that_replaces_its_own_key_goes_on_with_the_new_one(lab, client, user):
    me = client.users.me()
    [old] = me.list_keys()
    new = me.rotate_key(old.id)
    assert [(key.id, key.current, key.ends_with) for key in me.list_keys()] == [(new.id, True, new.key[-4:])]
    assert user.get("/v1/users/me").status_code == 401


def test_tables_and_models_are_renamed_found_and_deleted_with_their_jobs(client):
    table = client.upload(PETS).rename("Élan")
    model = client.models.get(client.train(table, **QUICK).model_id).rename("Best so far")
    assert [each.id for each in client.datasets.list(search="élan ")] == [table.id]
    assert [each.id for each in client.models.list(search="far best")] == [model.id]
    assert not list(client.models.list(search="worst"))

    job = client.submit({**ENDLESS, "dataset": table})
    with pytest.raises(ApiError, match="cancel_jobs=True") as refusal:
        table.delete()
    assert "?cancel_jobs" not in str(refusal.value)
    table.delete(cancel_jobs=True)
    assert job.wait().status == "cancelled"


def test_a_job_that_will_outlast_its_limit_warns_at_the_callers_line(client):
    with pytest.warns(QbmWarning, match="time limit") as caught:
        client.submit(ENDLESS, max_seconds="1 s").cancel()
    assert caught.pop(QbmWarning).filename == __file__


def test_a_sweep_has_no_best_row_by_a_figure_without_a_direction(client):
    sweep = client.sweep({**GIBBS, "preparation": "exact"}, {"beta": [1, 2]}).wait()
    assert {figure["name"]: figure["goal"] for figure in client.figures()}["metrics.energy"] is None
    with pytest.raises(QbmError, match="goal="):
        sweep.best(by="metrics.energy")
    assert sweep.best(by="metrics.energy", goal="min").job.spec["beta"] == 2


def test_a_running_job_shows_the_time_that_it_has_left(lab, new_user):
    job = Client(lab.url, new_user().key).submit(ENDLESS)
    until(lambda: job.refresh().remaining_seconds)
    assert re.search(r"\(about \d+ (s|min|h) left\)$", job.state()[0])
    assert job.cancel().wait().remaining_seconds is None


def test_a_job_that_is_held_back_says_why_without_a_progress_bar(lab, new_user, monkeypatch):
    monkeypatch.setattr(waiting, "SILENT_SECONDS", 0)
    client = Client(lab.url, new_user(running_jobs=1).key)
    until(client.submit(ENDLESS).iterations)
    job = client.submit(BELL)
    with pytest.warns(QbmWarning, match="is waiting for .*limit"), pytest.raises(TimeoutError, match="limit"):
        job.wait(0.01)
