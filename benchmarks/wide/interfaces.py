"""The three ways in. Each loads a table, and runs a spec; the library gives back the result."""

import json
import os
import subprocess
import time
from pathlib import Path

from benchmarks.wide.cases import MODEL, TABLE
from qbm_engine import solve
from qbm_engine.data.table_spec import TableOptions
from qbm_engine.data.tables import read_table
from qbm_engine.hosting import LocalRemote
from tests.support.client import ok
from tests.support.lab import QBM


def filled(spec, table, model):
    return json.loads(json.dumps(spec).replace(TABLE, str(table)).replace(MODEL, str(model)))


class Library:
    def __init__(self, ibm_account):
        self.accounts, self.inputs = {"ibm": ibm_account}, {}

    def load(self, path):
        self.inputs = {"table": read_table(path, path.name, TableOptions())}

    def run(self, spec, keep=False):
        result = solve(filled(spec, "table", "model"), self.inputs, LocalRemote(self.accounts))
        if keep:
            self.inputs["model"] = result.model
        return result


class Command:
    def __init__(self, folder, **environment):
        self.folder, self.environment, self.table, self.megabytes = folder, os.environ | environment, None, 0

    def load(self, path):
        self.table = path

    def run(self, spec, keep=False):
        (self.folder / "spec.json").write_text(json.dumps(filled(spec, self.table, self.folder / "model")))
        command = [
            QBM,
            "run",
            self.folder / "spec.json",
            *(["--output", self.folder / "model"] if keep else []),
        ]
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=self.environment
        )
        with process:
            while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                self.megabytes = peak_megabytes(process.pid) or self.megabytes
                time.sleep(0.005)
        assert process.returncode == 0, spec


def peak_megabytes(pid):
    """A child's own peak. `getrusage` would also count what its parent held when it forked."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1000 for line in lines if line.startswith("VmHWM")), None)


class Http:
    def __init__(self, client):
        self.client, self.table, self.model = client, None, None

    def load(self, path):
        self.table = ok(self.client.upload(path.read_bytes()), 201)["id"]

    def run(self, spec, keep=False):
        result = self.client.result(self.client.run(filled(spec, self.table, self.model))["id"])
        self.model = result["model_id"] if keep else self.model
