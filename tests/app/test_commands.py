"""The commands that talk to a service, in this process. test_cli.py starts them as programs."""

import csv
import json
import os
import pty
import shlex
import subprocess
import sys
from importlib.metadata import version
from types import SimpleNamespace

import numpy as np
import pytest

from app.cli import remote
from app.cli.display import with_deviation
from app.cli.exits import run_with_plain_errors
from app.cli.main import cli
from qbm_client import Job, Result
from qbm_client.connection import Connection
from tests.support.client import BELL, COPIES, ENDLESS, GIBBS, TABLE
from tests.support.lab import QBM
from tests.support.marks import ON_SQLITE

pytestmark = ON_SQLITE

QUICK = "--set", "preparation=exact", "--set", "model=ising"


@pytest.fixture
def qbm(lab, user, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QBM_URL", lab.url)
    (tmp_path / "table.csv").write_bytes(TABLE)
    for name, spec in {"bell": BELL, "endless": ENDLESS, "gibbs": GIBBS}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(spec))

    def command(*arguments, status=0, key=user.key):
        monkeypatch.setenv("QBM_KEY", key)
        monkeypatch.setattr(sys, "argv", ["qbm", *map(str, arguments)])
        remote.client.cache_clear()
        with pytest.raises(SystemExit) as ending:
            run_with_plain_errors(cli)
        out, err = capfd.readouterr()
        assert ending.value.code == status, err
        return SimpleNamespace(out=out, err=err, json=lambda: json.loads(out))

    return command


def test_a_table_becomes_a_plot_samples_and_files(qbm, tmp_path):
    (tmp_path / "sums.csv").write_text("a;b;c\n" + "=1+1;0;1\nx;1;0\nx;1;1\n" * 5)
    assert (
        "metrics.kl_divergence" in qbm("train", "sums.csv", "-c", "a, b", *QUICK, "--plot", "model.pdf").out
    )
    assert (tmp_path / "model.pdf").read_bytes().startswith(b"%PDF")
    assert qbm("sample", "-n", 2, "--given", "b=0", "--seed", 1).out == "a,b\n'=1+1,0\n'=1+1,0\n"
    (tmp_path / "gaps.csv").write_text("a,b\nx,?\n?,0\n?,1\n")
    assert qbm("predict", "last", "gaps.csv").out == "row,a,b\n2,x,1\n3,'=1+1,0\n4,x,1\n"

    job = qbm("show", "--json").json()
    assert (job["type"], job["result"]["unit_names"]) == ("train", ["a", "b"])
    assert qbm("show", "--spec").json() == job["spec"]
    qbm("download", "--output", "out")
    assert np.load("out/probabilities.npy").tolist() == list(job["result"]["probabilities"].values())
    assert json.loads((tmp_path / "out/result.json").read_text()) == job["result"]
    qbm("download", "last", "absent.npy", "--output", "nowhere", status=2)
    assert not (tmp_path / "nowhere").exists()
    assert qbm("download", job["model_id"], "hamiltonian.npz").out == f"{job['model_id']}/hamiltonian.npz\n"
    assert "Largest terms" in qbm("show", job["model_id"]).out
    assert job["model_id"] in qbm("list", "models", "--mine").out


def test_every_command_that_reads_a_table_tells_how_and_takes_the_options(qbm, tmp_path):
    (tmp_path / "tally.csv").write_text("smokes,count\nyes,5\nno,95\n-9,7\n")
    (tmp_path / "tally.yaml").write_text("{type: train, dataset: {id: tally.csv}}")
    options = "--missing", "smokes=-9", *QUICK, "--set", "objective.l2=1e-5"
    notes = qbm("upload", "tally.csv", *options[:2], "--json").json()["notes"]
    assert any("count" in note for note in notes)
    for command in "run", "submit", "sweep", "estimate":
        told = qbm(command, "tally.yaml", *options).err
        assert all(f"Note: {note}" in told for note in notes), command
    for weights, share in ((), 0.05), (("--weights", "count"), 0.05), (("--no-weights", "-c", "smokes"), 0.5):
        trained = qbm("train", "tally.csv", *options, *weights, "--json")
        assert trained.json()["probabilities"]["1"] == pytest.approx(share, abs=1e-3)
        assert notes[-1] in trained.err


def test_predictions_and_scores_answer_line_for_line(qbm, tmp_path):
    (tmp_path / "pets.csv").write_text("barks,pet\n" + "yes,dog\nno,cat\n" * 8)
    qbm("train", "pets.csv", "--target", "pet", *QUICK)
    (tmp_path / "new.csv").write_text("id,barks,pet\n=a,yes,dog\n,,\nb,no,dog\nc,no,cat\n")
    predicted = list(csv.DictReader(qbm("predict", "last", "new.csv").out.splitlines()))
    assert list(predicted[0]) == ["row", "id", "prediction", "p(cat)", "p(dog)"]
    assert [(row["row"], row["id"]) for row in predicted] == [("2", "'=a"), ("3", ""), ("4", "b"), ("5", "c")]
    assert [round(float(row["p(dog)"]), 1) > 0.5 for row in predicted] == [True, False, False, False]
    scored = qbm("score", "last", "new.csv")
    scores = [row["log_likelihood"] for row in csv.DictReader(scored.out.splitlines())]
    assert (scores[1], float(scores[2])) == ("", pytest.approx(np.log(float(predicted[2]["p(dog)"]))))
    assert "test_accuracy 0.666667" in scored.err
    assert len(qbm("list", "datasets", "--mine", "--json").json()) == 1


@pytest.mark.parametrize(
    "table",
    [
        '"1","0"\n' + "0,1\n1,1\n1,0\n" * 4,
        "=sign,größe\n" + "+,00501\n-,3.10\n+,3.1\n" * 4,
        "box\n" + '""\nx\n""\n' * 4,
    ],
    ids=["numbers as names", "formulas and codes", "a lone tick box"],
)
def test_the_csv_that_sample_and_predict_write_is_read_back(qbm, tmp_path, table):
    (tmp_path / "rows.csv").write_text(table, encoding="utf-8")
    qbm("train", "rows.csv", *QUICK)
    (tmp_path / "samples.csv").write_text(
        samples := qbm("sample", "-n", 20, "--seed", 1).out, encoding="utf-8"
    )
    (tmp_path / "predicted.csv").write_text(
        predicted := qbm("predict", "last", "samples.csv").out, encoding="utf-8"
    )
    assert [row[1:] for row in csv.reader(predicted.splitlines())] == list(csv.reader(samples.splitlines()))
    again = qbm("predict", "last", "predicted.csv").out
    assert [row[1:] for row in csv.reader(again.splitlines())] == list(csv.reader(predicted.splitlines()))


def test_columns_add_up_and_may_have_any_name_and_a_file_is_stored_once(qbm, tmp_path):
    (tmp_path / "odd.csv").write_text('id,"b, kg",c,d\n' + "x,0,1,0\ny,1,0,1\n" * 5)
    options = "-c", 'id, "b, kg"', "-c", "c", "--set", "dataset.encodings.id=category", *QUICK, "--json"
    for _ in range(2):
        assert qbm("train", "odd.csv", *options).json()["unit_names"][1:] == ["b, kg", "c"]
    assert len(qbm("list", "datasets", "--mine", "--json").json()) == 1


def test_a_refusal_for_the_qpu_cap_does_not_blame_the_columns(qbm):
    np.savetxt("narrow.csv", np.eye(2), "%d", ",")
    backend = 'preparation.backend={"type": "ibm", "max_qpu_seconds": 1}'
    assert "To make it fit, add" in qbm("train", "narrow.csv", "--set", backend, status=2).err


def test_a_wide_table_trains_the_model_that_was_asked_for_and_a_refusal_gives_options(qbm, tmp_path):
    np.savetxt("wide.csv", np.eye(14), "%d", ",")
    refusal = qbm("train", "wide.csv", "--set", "preparation=varqite", status=2).err
    assert "The suggestion changes the preparation" in refusal
    short = "--set", "optimizer.max_iterations=1", "--set", "objective.l2=0.1", "--json"
    for given in shlex.split(refusal.partition("or add: ")[2]), []:
        trained = qbm("train", "wide.csv", *given, *short)
        assert {len(label) for label in trained.json()["hamiltonian"]} == {14}
        assert "X" + 13 * "I" in trained.json()["hamiltonian"]
        assert "with the method quantum_monte_carlo" in trained.err
    assert qbm("list", "--mine").out.splitlines()[1].endswith("\tquantum_monte_carlo")


def test_compare_prints_its_verdict_and_then_its_table(qbm, tmp_path):
    (tmp_path / "copies.csv").write_bytes(COPIES)
    options = "--test", "table.csv", "--folds", 2, "--max-seconds", "1min", "--plot", "models.svg"
    printed = qbm("compare", "copies.csv", "-c", "a,b", "--set", 'models=["transverse_ising"]', *options).out
    job = qbm("show", "--json").json()
    verdict, _, header, winner, other = (line.split("\t") for line in printed.splitlines()[:5])
    assert (verdict, header[:3]) == ([job["result"]["verdict"]], ["model", "parameters", "difference"])
    assert (winner[:3], other[:2]) == (["quantum", "5", "winner"], ["independent", "2"])
    assert (job["spec"]["max_seconds"], job["spec"]["folds"]) == (60, 2)
    assert job["spec"]["test_dataset"]["id"] != job["spec"]["dataset"]["id"]
    assert b"<svg" in (tmp_path / "models.svg").read_bytes()
    assert qbm("sample", "-n", 1).out.startswith("a,b\n")
    assert "--max-seconds" in qbm("compare", "copies.csv", "--max-seconds", "soon", status=2).err


def test_train_prints_its_baselines_and_first_says_if_it_is_below_them(qbm, tmp_path):
    np.savetxt("noise.csv", np.arange(16)[:, None] >> np.arange(4) & 1, "%d", ",")
    options = "--test-fraction", 0.5, "--set", "objective.l2=1e-4", "--set", "seed=1"
    printed = qbm("train", "noise.csv", *options, *QUICK).out
    assert printed.startswith("Warning: The model is worse than independent columns")
    independent = qbm("show", "--json").json()["result"]["baselines"]["independent"]
    score = with_deviation(
        independent["test_log_likelihood"], independent["test_log_likelihood_sampling_error"]
    )
    assert f"independent columns\t4\t{score}\n" in printed


def test_a_model_too_wide_for_labels_shows_its_largest_terms_by_name(qbm, tmp_path):
    header = ",".join(f"c{column}" for column in range(40))
    np.savetxt("wide.csv", np.eye(40), "%d", ",", header=header, comments="")
    model = {"type": "custom", "terms": ["Z0 Z39", "Z7"], "initial": {"Z0 Z39": 2, "Z7": -0.5}}
    fixed = "--set", f"model={json.dumps(model)}", "--set", "optimizer.max_iterations=0"
    printed = qbm("train", "wide.csv", *fixed, "--set", "objective.l2=0").out
    assert "Largest terms of the Hamiltonian\nZZ\tc0, c39\t 2.0000\nZ\tc7\t-0.5000" in printed


def test_a_sampled_state_prints_its_observables_errors_and_can_be_drawn(qbm, tmp_path):
    printed = qbm("gibbs", "2 Z0 Z39 - 0.5 Z7", "--observable", "Z0 Z39", "--plot", "state.svg").out
    assert " ± " in next(line for line in printed.splitlines() if line.startswith("observables.Z0 Z39"))
    assert b"<svg" in (tmp_path / "state.svg").read_bytes()


def test_measurements_are_scored_by_their_metrics_alone(qbm, tmp_path):
    counts = {"Z": {"0": 800, "1": 200}, "X": {"0": 600, "1": 400}, "Y": {"0": 500, "1": 500}}
    (tmp_path / "shots.json").write_text(json.dumps(counts))
    qbm("train", "shots.json", "--set", "model=two_local")
    for shots in "shots.json", qbm("upload", "shots.json", "--json").json()["id"]:
        scored = qbm("score", "last", shots)
        assert scored.out == ""
        [line] = (line for line in scored.err.splitlines() if line.startswith("test_log_likelihood "))
        entropies = [-p * np.log(p) - (1 - p) * np.log(1 - p) for p in (0.8, 0.6, 0.5)]
        assert float(line.split()[1]) == pytest.approx(-np.mean(entropies), abs=1e-3)


def test_a_samples_warnings_are_not_lost_in_csv(qbm, monkeypatch):
    qbm("train", "table.csv", *QUICK)
    best = Job.best
    monkeypatch.setattr(
        Job, "best", lambda job: Result(remote.client().connection, {**best(job), "warnings": ["Hm."]}, job)
    )
    assert qbm("sample").err == "Warning: Hm.\n"


def test_the_exit_status_follows_the_job(qbm, user):
    job_id = qbm("submit", "endless.json").json()["id"]
    user.past(job_id)
    assert qbm("cancel", job_id).out == f"{job_id} cancelled\n"
    watched = qbm("watch", "--json", status=1)
    assert (watched.json()["stop_reason"], watched.err) == ("interrupted", f"qbm: {job_id} was cancelled.\n")
    assert "time_limit" in qbm("resume", "last", "--max-seconds", 0.2, "--wait", status=1).err
    assert "ended already" in qbm("cancel", job_id, status=2).err
    assert "--yes" in qbm("delete", job_id, status=2).err
    qbm("delete", job_id, "--yes")
    assert qbm("list", "--mine", "--json").json() == []


def test_what_must_be_corrected_is_refused_before_any_job(qbm, tmp_path):
    (tmp_path / "list.yaml").write_text("- 1")
    (tmp_path / "bits.yaml").write_text("dataset: {type: distribution, probabilities: {00: 0.5, 01: 0.5}}")
    for words, *arguments in [
        ("no jobs yet", "show"),
        ("Expected the id of a job or sweep", "watch", "17"),
        ("Did you mean 'beta'", "submit", "gibbs.json", "--set", "betta=1"),
        ("NAME=VALUE", "submit", "gibbs.json", "--set", "beta"),
        ("Expected a spec", "submit", "list.yaml"),
        ("bit strings in quotes", "submit", "bits.yaml"),
        ("no file absent.json", "submit", "absent.json"),
        ("no file .", "submit", "."),
        ("no file lost.csv", "submit", "bell.json", "--set", 'dataset={"id": "lost.csv"}'),
        ("/max_qpu_seconds", "sweep", "bell.json", "--max-qpu-seconds", 0),
        ("no file absent.csv", "train", "absent.csv"),
        (".png", "train", "table.csv", "--plot", "model.docx"),
        ("Unknown column 'z'", "train", "table.csv", "--columns", "a,z"),
        ("Only an admin", "users", "list"),
    ]:
        refusal = qbm(*arguments, status=2)
        assert (words in refusal.err, refusal.out) == (True, ""), refusal.err
    assert qbm("list", "--mine", "--json").json() == []


def test_a_sweep_takes_its_grid_from_a_file_and_from_options(qbm, tmp_path):
    job = {"type": "train", "dataset": {"id": "table.csv"}}
    (tmp_path / "sweep.json").write_text(json.dumps({"job": job, "grid": {"model": ["ising"]}}))
    grid = "--grid", "objective.l2=.0001", "--grid", "objective.l2=1", "--seeds", "1,2"
    written = qbm("sweep", "sweep.json", *grid, "--set", "preparation=exact", "--csv").out
    rows = [
        (row["objective.l2"], row["succeeded"], row["best"]) for row in csv.DictReader(written.splitlines())
    ]
    assert rows == [("0.0001", "2", "true"), ("1", "2", "false")]
    [sweep] = qbm("list", "sweeps", "--mine", "--json").json()
    assert "ising\t0.0001\t2 of 2\t" in qbm("show", sweep["id"]).out
    assert len(qbm("list", "--sweep", sweep["id"], "--limit", 0).out.splitlines()) == 5
    (tmp_path / "seeds.json").write_text(json.dumps({"job": job, "seeds": [1, 2, 3]}))
    assert qbm("estimate", "seeds.json", "--json").json()["jobs"] == 3


def test_caps_on_hardware_reach_the_service(qbm, tmp_path, monkeypatch):
    (tmp_path / "capped.json").write_text(json.dumps({"job": BELL, "max_qpu_seconds": 7}))
    bodies, call = [], Connection.call

    def spy(self, method, path, body=None, **options):
        bodies.append(body)
        return call(self, method, path, body, **options)

    monkeypatch.setattr(Connection, "call", spy)
    qbm("sweep", "capped.json", "--wait")
    assert bodies[0]["max_qpu_seconds"] == 7
    assert "/max_qpu_seconds" in qbm("resume", "last", "--max-qpu-seconds", -1, status=2).err


def test_an_upload_takes_options_and_can_be_shared(qbm):
    dataset = qbm("upload", "table.csv", "--no-header", "--skip-rows", 1, "--json").json()
    assert (dataset["rows"], dataset["header"]) == (20, False)
    assert "0\tbinary\t1\t0\t0, 1" in qbm("show", dataset["id"]).out
    assert qbm("share", dataset["id"], "--json").json()["shared"]
    assert not qbm("share", dataset["id"], "--private", "--json").json()["shared"]
    assert qbm("estimate", "gibbs.json", "--json").json()["qubits"] == 4
    assert qbm("--version").out == f"qbm {version('qbm-service')}\n"


@pytest.mark.parametrize(
    ("name", "content", "energy"),
    [
        ("lower.json", '{"zz": 1, "xi": 0.3}', -0.813796),
        ("pairs.yaml", "[[ZZ, 1], [XI, 0.3], [ZZ, 0.5]]", -1.392605),
        ("spec.json", '{"type": "gibbs", "hamiltonian": {"X0 Z3": 1, "Z0": 0.5}}', -0.902124),
        ("openfermion.txt", "\ufeff(-0.5+0j) [] +\r\n(0.25+0j) [X0 Z2] +\r\n(1+0j) [Z1]\r\n", -1.322824),
        (None, "-ZZ - 0.3 XI", -0.813796),
        (None, '[["ZZ", 1], ["XI", "(0.3+0j)"]]', -0.813796),
    ],
)
def test_a_hamiltonian_inline_or_in_a_file_gives_its_energy(qbm, tmp_path, name, content, energy):
    if name:
        (tmp_path / name).write_text(content, encoding="utf-8")
    result = qbm("gibbs", name or content, "--set", "preparation=exact", "--json").json()
    assert result["metrics"]["energy"] == pytest.approx(energy, abs=1e-6)


def test_a_spec_an_option_and_a_grid_can_name_a_hamiltonians_file(qbm, tmp_path):
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/field.txt").write_text("Z0")
    (tmp_path / "strong.txt").write_text("2 Z0")
    (tmp_path / "specs/job.yaml").write_text("{type: gibbs, hamiltonian: field.txt, preparation: exact}")
    assert qbm("run", "specs/job.yaml").json()["hamiltonian"] == {"Z": 1}
    assert qbm("run", "specs/job.yaml", "--set", "hamiltonian=strong.txt").json()["hamiltonian"] == {"Z": 2}
    assert "no file weak.txt" in qbm("gibbs", "weak.txt", status=2).err
    options = "--units", 2, "--beta", 0.5, "--observable", "Z0", "--set", "preparation=exact", "--json"
    assert qbm("gibbs", "strong.txt", *options).json()["observables"] == pytest.approx({"Z0": -np.tanh(1)})

    grid = "--grid", "hamiltonian=strong.txt,X0", "--set", 'observables=["Z0"]'
    assert "observables.Z0" in qbm("sweep", "specs/job.yaml", *grid, "--wait").out
    [sweep] = qbm("list", "sweeps", "--mine", "--json").json()
    shown = qbm("show", sweep["id"], "--by", "metrics.energy", "--goal", "max").out
    assert [line.split("\t")[0] for line in shown.splitlines() if line.endswith("*")] == ["X0"]


def test_a_table_is_renamed_found_and_deleted_with_the_jobs_that_need_it(qbm):
    table = qbm("upload", "table.csv", "--json").json()
    qbm("rename", table["id"], "Élan")
    assert f"{table['size_bytes']}\tÉlan" in qbm("list", "datasets", "--search", "élan").out
    assert qbm("list", "datasets", "--search", "other", "--json").json() == []

    sweep = qbm("sweep", "bell.json", "--wait", "--json").json()
    submitted = qbm(
        "submit",
        "endless.json",
        "--set",
        f"dataset={json.dumps({'id': table['id']})}",
        "--max-seconds",
        "1min",
    )
    refusal = qbm("delete", table["id"], sweep["id"], *sweep["jobs"], "--yes", status=2)
    assert "--cancel-jobs" in refusal.err
    assert refusal.out.split() == [sweep["id"], "deleted", sweep["jobs"][0], "deleted"]
    qbm("delete", table["id"], "--yes", "--cancel-jobs")
    assert "was cancelled" in qbm("watch", submitted.json()["id"], status=1).err


def test_an_estimates_warning_goes_to_stderr(qbm):
    submitted = qbm("submit", "endless.json", "--max-seconds", 1)
    assert submitted.err == f"Warning: {submitted.json()['estimate']['warnings'][0]}\n"


def test_an_admin_adds_limits_and_disables_a_user(qbm, lab):
    admin = {"key": lab.admin.key}
    key = qbm("users", "add", "emmy", "--limit", "running_jobs=2", **admin).out.strip()
    assert qbm("users", "show", "--json", key=key).json()["limits"]["running_jobs"] == 2
    second = qbm("users", "add-key", "--json", key=key).json()
    qbm("users", "revoke-key", "emmy", second["id"], key=key)
    qbm("list", key=second["key"], status=2)
    qbm("users", "edit", "emmy", "--disable", **admin)
    assert "emmy\tno\tyes" in qbm("users", **admin).out
    qbm("list", key=key, status=2)


def test_a_terminal_gets_tables_in_which_names_stay_text(qbm, monkeypatch):
    screen, terminal = pty.openpty()
    with os.fdopen(terminal, "w") as output, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", output)
        patch.setenv("COLUMNS", "120")
        qbm("submit", "bell.json", "--set", "name=[red]\x1b]0;title\x07")
        output.flush()
        shown = os.read(screen, 10_000).decode()
    os.close(screen)
    assert r"[red]\x1b]0;title\x07" in shown
    assert "{" not in shown


def test_ids_are_completed(user, lab):
    job_id = user.submit(BELL)
    words = {"_QBM_COMPLETE": "complete_bash", "COMP_WORDS": "qbm show job_", "COMP_CWORD": "2"}
    environment = lab.environment(url=lab.url, key=user.key) | words
    assert job_id in subprocess.run([QBM], env=environment, capture_output=True, text=True).stdout.split()


def test_a_model_is_exported_imported_downloaded_and_run(qbm, tmp_path):
    qbm("train", "table.csv", "--set", "preparation=exact", "--set", 'model={"type": "ising", "hidden": 1}')
    activations = qbm("transform", "last", "table.csv").out
    assert activations.startswith("row,activation 1\n2,0.")
    assert qbm("export", "--output", "one.qbm").out == "one.qbm\n"
    model = qbm("import", "one.qbm", "--name", "copy", "--json").json()
    assert (model["name"], qbm("transform", model["id"], "table.csv").out) == ("copy", activations)
    assert "not a whole model file" in qbm("import", "table.csv", status=2).err
    qbm("download", model["id"], "--output", "folder")
    expected = qbm("score", model["id"], "table.csv", "--json").json()["log_likelihoods"]
    for source in "one.qbm", "folder":
        (tmp_path / "score.yaml").write_text(
            f"{{type: score, model_id: {source}, dataset: {{id: table.csv}}}}"
        )
        assert qbm("run", "score.yaml").json()["log_likelihoods"] == expected
