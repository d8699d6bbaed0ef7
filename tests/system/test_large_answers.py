"""Memory is measured as Linux's peak resident size of the real processes."""

import re
from contextlib import contextmanager
from pathlib import Path

import orjson
import psutil

from app.api.routes.results import METRICS_BATCH
from app.store import files, leases
from app.store.updates import RESULT, JobUpdate
from tests.support.client import ok, training
from tests.support.marks import ON_SQLITE
from tests.support.store import Store

NAMES = [f"question {number}".ljust(150, "?") for number in range(12)]
TABLE = "\n".join(",".join(row) for row in (NAMES, *["01" * 6, "10" * 6, "0011" * 3] * 4)).encode()
FLAT_BYTES = 40 * 2**20


def peak_bytes(pid):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@contextmanager
def growth_of(pids):
    """Afterwards, how far the memory of each process rose above where it began."""
    for pid in pids:
        Path(f"/proc/{pid}/clear_refs").write_text("5")
    before, growth = {pid: peak_bytes(pid) for pid in pids}, {}
    yield growth
    growth.update({pid: peak_bytes(pid) - start for pid, start in before.items()})


def test_a_large_sample_takes_its_estimate_in_the_engine_and_flat_memory_elsewhere(lab, user):
    table = {"type": "stored", "id": ok(user.upload(TABLE), 201)["id"]}
    model_id = user.run(training(1, dataset=table, model="ising"))["model_id"]
    [worker] = lab.api.children("worker")
    engines = [engine.pid for engine in psutil.Process(worker.pid).children()]
    with growth_of([lab.api.pid, worker.pid, *engines]) as growth:
        job = user.run({"type": "sample", "model_id": model_id, "count": 40_000})
        answer = user.get(f"/v1/jobs/{job['id']}/result")
    result = orjson.loads(answer.content)
    assert (len(result["samples"]), list(result["samples"][-1])) == (40_000, NAMES)
    assert result["artifacts"] == ["samples.npy"]
    assert max(growth[lab.api.pid], growth[worker.pid]) < FLAT_BYTES < len(answer.content)
    taken = growth[lab.engine_of(job["id"]).pid] + growth[worker.pid]
    assert len(answer.content) < taken < job["estimate"]["memory_bytes"] < 2 * len(answer.content)
    ok(user.delete(f"/v1/jobs/{job['id']}"), 204)


def test_a_partial_result_arrives_whole_though_it_is_replaced_meanwhile(new_lab, backend):
    lab = new_lab(**backend)
    lab.serve()
    store, job_id = Store(lab.database()), lab.admin.submit()
    lease = store.claim(memory_bytes=2**40, machine_memory_bytes=2**40)

    def save(result):
        job_update = JobUpdate(summary="{}", files={RESULT: orjson.dumps(result)})
        with files.staged(store.database, job_update.files) as ready, store.database.write() as connection:
            leases.save(connection, lease, job_update, ready)

    save(first := {"text": "x" * 10 * files.CHUNK_BYTES})
    with lab.admin.stream("GET", f"/v1/jobs/{job_id}/result?partial=true") as answer:
        save({"text": "the next"})
        files.collect(store.database)
        assert orjson.loads(answer.read()) == first | {"artifacts": []}


@ON_SQLITE
def test_pages_of_metrics_that_span_several_batches_join_up(user):
    count = 2 * METRICS_BATCH + 1
    job_id = user.run(training(count, units=2))["id"]
    for limit in METRICS_BATCH, METRICS_BATCH + 1, 2 * METRICS_BATCH, count:
        assert [row["iteration"] for row in user.metrics(job_id, limit=limit)] == list(range(1, count + 1))
    path = f"/v1/jobs/{job_id}/metrics"
    assert user.get(path, headers={"If-None-Match": user.get(path).headers["etag"]}).status_code == 304
