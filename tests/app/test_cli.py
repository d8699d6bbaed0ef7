import json
import re
import signal
import stat
import subprocess
import sys

import httpx
import psutil
import pytest

from app.cli.welcome import greet, run_example
from app.settings import Settings
from tests.support.client import BELL, ENDLESS, GIBBS, TABLE, refused
from tests.support.lab import COMPILE_SECONDS
from tests.support.marks import ON_SQLITE
from tests.support.servers import until

LOCAL_SPEC = """
type: train
dataset: {type: stored, id: data/table.csv, columns: [a, b]}
preparation: exact
objective: {type: likelihood, l2: 1e-5}
"""


def write_local_spec(folder):
    (folder / "specs/data").mkdir(parents=True)
    (folder / "specs/data/table.csv").write_bytes(TABLE)
    (folder / "specs/spec.yaml").write_text(LOCAL_SPEC)
    return "specs/spec.yaml"


def test_commands_that_read_no_spec_load_nothing_heavy():
    script = "import sys, app.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"celery", "fastapi", "httpx", "numpy", "pydantic", "sqlalchemy"} & set(loaded.split())


def test_a_terminal_is_shown_the_link_that_signs_in(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    greet(Settings(home=tmp_path, admin_key="a&b"), "http://127.0.0.1:8000", None, None)
    assert "http://127.0.0.1:8000/#/jobs?key=a%26b\n" in capsys.readouterr().out


def test_run_needs_no_service_and_reads_files_beside_the_spec(new_lab):
    lab = new_lab()
    ending = lab.command("run", write_local_spec(lab.folder), "--output", "out")
    assert ending.returncode == 0, ending.stderr
    result = json.loads(ending.stdout)
    assert result["probabilities"]["11"] == pytest.approx(0.5, abs=0.01)
    assert ending.stderr
    assert json.loads((lab.folder / "out/model.json").read_text())["hamiltonian"] == result["hamiltonian"]
    assert not lab.settings["home"].exists()


def test_the_exit_status_tells_a_refusal_from_a_failure(new_lab):
    lab = new_lab()
    refusal = lab.command("run", "-", input=json.dumps({**GIBBS, "betta": 1}))
    assert (refusal.returncode, refusal.stdout, refusal.stderr) == (
        2,
        "",
        "qbm: /betta: Unknown field 'betta'. Did you mean 'beta'?\n",
    )
    crude = {"target_fidelity": 0.9999999, "integrator": {"type": "euler", "steps": 1}}
    failure = lab.command("run", "-", input=json.dumps({**GIBBS, "preparation": crude}))
    assert (failure.returncode, "accuracy_not_reached" in failure.stderr) == (1, True)
    assert json.loads(failure.stdout)["quality"]["fidelity"] < 0.9999999
    assert lab.command("migrate", lease_seconds="soon").stderr.startswith("qbm: QBM_LEASE_SECONDS: ")


def test_a_first_start_makes_a_key_trains_the_example_and_serves_until_it_is_stopped(new_lab):
    lab = new_lab()
    del lab.settings["admin_key"]
    for shadow in ("app.py", "worker.py"):
        (lab.folder / shadow).write_text("raise SystemExit('the user\\'s own file')")
    api = lab.start("serve", "--port", lab.port, "--workers", 1, "--example", "bars-and-stripes")
    until(lambda: api.children("worker"))[0].send_signal(signal.SIGINT)  # as Ctrl-C reaches it
    output = until(lambda: "Still serving" in (text := api.log.read_text()) and text, COMPILE_SECONDS)
    key_file = lab.settings["home"] / "admin.key"
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert key_file.read_text().strip() not in output
    assert "started again" not in output
    assert f"the key in {key_file}:\n  {lab.url}/#/jobs/job_" in output
    printed = [line for line in output.splitlines() if line.lstrip().startswith("curl")]
    result, job = (
        json.loads(subprocess.run(line, shell=True, capture_output=True).stdout) for line in printed
    )
    assert (result["metrics"]["kl_divergence"] <= 0.002, job["status"]) == (True, "succeeded")

    submitted = lab.command("submit", write_local_spec(lab.folder), "--wait")
    assert json.loads(submitted.stdout)["probabilities"]["11"] == pytest.approx(0.5, abs=0.01)
    assert "Choose another" in lab.command("serve", "--port", lab.port).stderr
    elsewhere = lab.command("submit", "-", input=json.dumps(GIBBS), url=f"http://localhost:{lab.port}")
    assert (elsewhere.returncode, "QBM_KEY" in elsewhere.stderr) == (2, True)

    admin = lab.client(key_file.read_text().strip())
    job_id = json.loads(lab.command("submit", "-", input=json.dumps(ENDLESS)).stdout)["id"]
    admin.past(job_id)
    children = psutil.Process(api.pid).children(recursive=True)
    assert api.stop(signal.SIGINT) == 0
    assert not (lab.settings["home"] / "url").exists()
    until(lambda: all(not child.is_running() or child.status() == "zombie" for child in children))

    key_file.unlink()
    lab.start("serve", "--port", lab.port, "--workers", 0)
    refused(until(lambda: admin.get("/v1/jobs"), ignoring=[httpx.TransportError]), 401, "invalid_key")
    assert lab.client(key_file.read_text().strip()).job(job_id)["status"] == "queued"


def test_of_two_servers_the_first_keeps_the_url_file_and_the_second_takes_it_over(new_lab):
    lab = new_lab()
    file, first = lab.settings["home"] / "url", lab.serve()

    def another():
        server = lab.start("serve", "--port", 0, "--workers", 0)
        return server, until(lambda: re.search(r"Serving on (\S+)\.", server.log.read_text()))[1]

    (second, _), (third, url) = another(), another()
    second.stop()
    assert file.read_text() == f"{lab.url}\n"
    first.stop()
    until(lambda: file.read_text() == f"{url}\n", ignoring=[FileNotFoundError])
    third.stop()
    assert not file.exists()


@ON_SQLITE
def test_each_start_shows_the_same_example_job(lab, user, capsys):
    settings = Settings(home=lab.settings["home"], admin_key=user.key)
    for _ in range(2):
        run_example(settings, lab.url, "bell", BELL)
    [job] = user.everything("/v1/jobs", mine=True)
    assert capsys.readouterr().out.count(f"/#/jobs/{job['id']}") == 2


@ON_SQLITE
def test_an_example_whose_admin_is_shut_out_says_so(lab, capsys):
    run_example(Settings(home=lab.settings["home"], admin_key="revoked"), lab.url, "bell", BELL)
    assert "The example did not finish." in capsys.readouterr().err
