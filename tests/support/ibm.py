"""A loopback stand-in for IBM Quantum's REST API, which runs its jobs on Aer.

It speaks what qiskit-ibm-runtime sends and expects, and can be told to misbehave.
"""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import jwt
import numpy as np
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor import version_2_0 as schema
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits

from qbm_engine.backends.simulation import simulate
from qbm_engine.backends.snapshots import snapshot

KEY = "a-key-that-the-stand-in-accepts"
INSTANCE = "crn:v1:bluemix:public:quantum-computing:us-east:a/0123:4567::"
DEVICES = {"ibm_manila": ("manila", 3), "ibm_lab": ("nairobi", 40)}
"""The snapshot behind each, and the length of its queue."""
SIGNING = "s" * 32


@dataclass
class Job:
    id: str
    device: str
    tags: list
    params: dict
    limit: int
    status: str = "Queued"
    reason: str | None = None
    results: str = ""
    seconds: float = 0.0
    listed: bool = True

    def document(self):
        state = {"status": self.status, "reason": self.reason}
        return {
            "id": self.id,
            "backend": self.device,
            "program": {"id": "executor"},
            "state": state,
            "tags": self.tags,
        }


@dataclass
class StandIn:
    holding: bool = False
    """Whether jobs stay in the queue."""
    script: list = field(default_factory=list)
    """The fates of the next submissions. Refused: "502", "429", "400".

    Accepted: "fail", "silence", "garbled", "502 accepted", and "502 hidden", which no search finds.
    """
    outages: int = 0
    """How many of the next requests about jobs get a 503."""
    price: float = 1.0
    """Usage, as a multiple of the rule of thumb."""
    jobs: list = field(default_factory=list)
    posts: list = field(default_factory=list)
    """When each submission came, accepted or not."""

    def __post_init__(self):
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (Handler,), {"stand_in": self}))
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.credentials = {"key": KEY, "instance": INSTANCE, "url": self.url}
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def statuses(self):
        return [job.status for job in self.jobs]

    @property
    def seconds(self):
        return sum(job.seconds for job in self.jobs)

    def answer(self, method, path, query, headers, body):
        match method, path.strip("/").split("/"):
            case "POST", ["identity", "token"]:
                return self._token(parse_qs(body.decode()))
            case _ if not headers.get("Authorization", "").startswith("Bearer "):
                return 401, {"errors": [{"message": "Unauthorized"}]}
            case "POST", ["v3", "resources", "search"]:
                found = {
                    "crn": INSTANCE,
                    "name": "lab",
                    "service_plan_unique_id": "plan",
                    "doc": {"extensions": [1]},
                }
                return 200, {"items": [found]}
            case "GET", ["plan"]:
                return 200, {
                    "overview_ui": {"en": {"display_name": "Open"}},
                    "metadata": {"pricing": {"type": "free"}},
                }
            case "GET", ["instances", "usage"]:
                return 200, {"usage_limit_seconds": 600, "usage_consumed_seconds": self.seconds}
            case "GET", ["backends"]:
                return 200, {"devices": [_listing(device) for device in DEVICES]}
            case "GET", ["backends", device, "status"]:
                return 200, {"state": True, "status": "active", "length_queue": DEVICES[device][1]}
            case "GET", ["backends", device, "configuration" | "properties" as part]:
                return 200, _snapshot(device, part)
            case _, ["jobs", *rest]:
                with self._lock:
                    return self._about_jobs(method, rest, query, body)
        return 404, {}

    def _token(self, form):
        if form["apikey"] != [KEY]:
            return 400, {"errorCode": "BXNIM0415E", "errorMessage": "Provided API key could not be found."}
        now = int(time.time())
        return 200, {
            "access_token": jwt.encode({"iat": now, "exp": now + 3600}, SIGNING),
            "token_type": "Bearer",
        }

    def _about_jobs(self, method, path, query, body):
        if method == "POST" and not path:
            return self._submit(json.loads(body))
        if self.outages:
            self.outages -= 1
            return 503, {}
        if not path:
            found = [
                job.document() for job in self.jobs if job.listed and set(query["tags"]) <= set(job.tags)
            ]
            return 200, {"jobs": found, "count": len(found)}
        job = next((job for job in self.jobs if job.id == path[0]), None)
        match path[1:]:
            case _ if job is None:
                return 404, {}
            case []:
                if job.status == "Queued" and not self.holding and job.listed:
                    self._run(job)
                return 200, job.document()
            case ["results"]:
                return 200, job.results
            case ["metrics"]:
                status = "pending" if job.status == "Queued" else "complete"
                return 200, {"usage": {"status": status, "qpu_charge_time_seconds": job.seconds}}
            case ["cancel"] if job.status == "Queued":
                job.status = "Cancelled"
                return 204, ""
        return 409, {}

    def _submit(self, request):
        self.posts.append(time.time())
        fate = self.script.pop(0) if self.script else "ok"
        if fate in ("502", "429", "400"):
            return int(fate), {"errors": [{"message": "The stand-in was told to refuse this."}]}
        job = Job(
            f"job{len(self.jobs)}", request["backend"], request["tags"], request["params"], request["cost"]
        )
        self.jobs.append(job)
        job.listed = fate != "502 hidden"
        if fate == "fail":
            job.status, job.reason, job.seconds = "Failed", "The control electronics stopped answering.", 1.0
        if fate in ("silence", "garbled"):
            return (None if fate == "silence" else 200), "{"
        return (502, {}) if fate.startswith("502") else (200, {"id": job.id, "backend": job.device})

    def _run(self, job):
        converter, device = QUANTUM_PROGRAM_PARAMS_CONVERTERS["v2.0"], f"fake_{DEVICES[job.device][0]}"
        params = converter.model.model_validate(job.params)
        program = converter.decoder(params)[0]
        circuits = [item.circuit for item in program.items]
        validate_isa_circuits(circuits, snapshot(device))
        shots = []
        pubs = [(item.circuit, np.atleast_2d(item.circuit_arguments)) for item in program.items]
        outcomes, random = simulate(pubs, program.shots, device, len(self.jobs)), np.random.default_rng(0)
        for item, counts in zip(program.items, outcomes, strict=True):
            strings = np.array([counts.samples(random, row) for row in range(len(counts))])
            shots.append(strings.reshape(*item.shape, -1, 1) >> np.arange(counts.bits) & 1 > 0)
        job.seconds = self.price * (2 + 0.35e-3 * sum(np.prod(bits.shape[:-1]).item() for bits in shots))
        if job.seconds > job.limit:
            job.status, job.reason, job.seconds = "Failed", "RAN TOO LONG", job.limit
            return
        items = [
            {"results": {circuit.cregs[0].name: CompressedTensorModel.from_numpy(bits)}, "metadata": {}}
            for circuit, bits in zip(circuits, shots, strict=True)
        ]
        job.status, job.results = (
            "Completed",
            schema.QuantumProgramResultModel(
                data=items,
                metadata={"chunk_timing": []},
                passthrough_data=params.quantum_program.passthrough_data,
                semantic_role=params.quantum_program.semantic_role,
            ).model_dump_json(),
        )


def _snapshot(device, part):
    name = DEVICES[device][0]
    file = f"{'conf' if part == 'configuration' else 'props'}_{name}.json"
    text = (Path(fake_provider.__file__).parent / "backends" / name / file).read_text()
    return json.loads(text) | {"backend_name": device}


def _listing(device):
    qubits = _snapshot(device, "configuration")["n_qubits"]
    return {
        "name": device,
        "qubits": qubits,
        "status": {"name": "online"},
        "queue_length": DEVICES[device][1],
    }


class Handler(BaseHTTPRequestHandler):
    stand_in: StandIn

    def do_GET(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content = self.stand_in.answer(
            self.command, url.path, parse_qs(url.query), self.headers, body
        )
        if status is None:
            return
        encoded = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(encoded)))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(encoded)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass
