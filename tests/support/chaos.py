"""Jobs through an installation whose parts are killed, frozen and restarted, against undisturbed runs."""

import random
import signal
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
from threadpoolctl import threadpool_limits

from qbm_engine.core.result import Result
from qbm_engine.jobs.registry import parse_job
from qbm_engine.jobs.running import run
from tests.support.client import comparable, ok
from tests.support.servers import until

LEASE_SECONDS = 2
TOLERANCE = 1e-9


def undisturbed(spec):
    """A job's metrics and result, from the engine alone."""
    rows = []
    with threadpool_limits(1):
        for event in run(parse_job(spec), {}, None):
            if isinstance(event, Result):
                return rows, event.document
            rows += [event.metrics] if event.metrics else []
    raise AssertionError("no result")


def assert_close(found, expected, path=""):
    """The same JSON, but for numbers that differ by at most the tolerance."""
    if isinstance(expected, dict):
        assert list(found) == list(expected), path
        for name, member in expected.items():
            assert_close(found[name], member, f"{path}/{name}")
    elif isinstance(expected, list | tuple):
        assert_close(dict(enumerate(found)), dict(enumerate(expected)), path)
    elif isinstance(expected, float):
        assert abs(found - expected) <= TOLERANCE, (path, found, expected)
    else:
        assert found == expected, (path, found, expected)


def assert_as_undisturbed(client, job_id, reference):
    rows, result = reference
    stored = client.metrics(job_id)
    assert [row["iteration"] for row in stored] == list(range(1, len(rows) + 1))
    assert_close(list(map(comparable, stored)), list(map(comparable, rows)))
    assert_close(comparable(client.result(job_id)), comparable(result))


class Chaos:
    def __init__(self, lab, seed):
        self.lab = lab
        self.random = random.Random(seed)
        self.done = Counter()
        lab.settings.update(lease_seconds=LEASE_SECONDS, worker_cores=1)
        self.workers = [lab.worker(), lab.worker()]
        lab.serve()
        lab.ready(2)
        self.user = lab.user()
        self.kinds = [self.kill_worker, self.kill_engine, self.kill_api, self.freeze_worker]
        self.kinds += [self.restart_redis, self.restart_postgres] if lab.postgres else []

    def busy_worker(self):
        """One that is in the middle of a job, if any is."""

        def is_busy(worker):
            names = Counter(event["event"].split(":")[0] for event in worker.events())
            return names["attempt started"] > names["attempt ended"] + names["attempt abandoned"]

        return self.random.choice([worker for worker in self.workers if is_busy(worker)] or self.workers)

    def kill_worker(self):
        worker = self.busy_worker()
        worker.stop(signal.SIGKILL)
        self.workers[self.workers.index(worker)] = self.lab.worker()

    def kill_engine(self):
        for started in self.busy_worker().events("attempt started")[-1:]:
            with suppress(psutil.NoSuchProcess):
                psutil.Process(started["engine_pid"]).kill()

    def kill_api(self):
        self.lab.api.stop(signal.SIGKILL)
        self.lab.serve()

    def freeze_worker(self):
        worker = self.busy_worker()
        worker.send_signal(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 1)
        worker.send_signal(signal.SIGCONT)

    def restart_redis(self):
        self.lab.redis.flush()
        self.lab.redis.stop()
        time.sleep(self.random.random())
        self.lab.redis.start()

    def restart_postgres(self):
        self.lab.postgres.stop()
        time.sleep(self.random.random())
        self.lab.postgres.start()

    def ask(self, method, path, **options):
        """As a careful client does: again after an outage, with the same idempotency key."""
        headers = {"Idempotency-Key": str(uuid.uuid4())}

        def answer():
            response = self.user.request(method, path, headers=headers, **options)
            return response.status_code != 503 and ok(response, 201 if method == "POST" else 200)

        return until(answer, 90, ignoring=[httpx.TransportError])

    def submit(self, specs):
        ids = []
        for spec in specs:
            ids.append(self.ask("POST", "/v1/jobs", json=spec)["id"])
            time.sleep(0.2)
        return ids

    def run(self, specs, rounds):
        """Every kind of trouble `rounds` times, in a random order, while jobs are submitted and run."""
        troubles = self.kinds * rounds
        self.random.shuffle(troubles)
        ids = []
        with ThreadPoolExecutor(1) as submitter:
            for number, trouble in enumerate(troubles):
                share = specs[
                    len(specs) * number // len(troubles) : len(specs) * (number + 1) // len(troubles)
                ]
                submitted = submitter.submit(self.submit, share)
                until(lambda: self.ask("GET", "/v1/jobs", params={"status": "running"})["data"], 90)
                time.sleep(self.random.random() * 0.3)
                trouble()
                self.done[trouble.__name__] += 1
                ids += submitted.result()
        for job_id in ids:
            until(lambda job_id=job_id: self.ask("GET", f"/v1/jobs/{job_id}?wait=60")["finished_at"], 600)
        return ids

    def check(self, ids, references):
        """Returns the jobs, once each is known to have succeeded exactly once and as if undisturbed."""
        jobs = self.user.everything("/v1/jobs")
        assert sorted(job["id"] for job in jobs) == sorted(ids)
        assert [job for job in jobs if job["status"] != "succeeded"] == []
        assert sorted(model["job_id"] for model in self.user.everything("/v1/models")) == sorted(ids)
        assert (
            f'qbm_job_transitions_total{{status="succeeded"}} {len(ids)}.0' in self.user.get("/metrics").text
        )
        for job_id, reference in zip(ids, references, strict=True):
            assert_as_undisturbed(self.user, job_id, reference)
        assert all(worker.alive for worker in self.workers)
        return jobs
