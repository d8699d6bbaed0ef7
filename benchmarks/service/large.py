"""What the service adds to a job with a large spec, result or history: each process's CPU time."""

import json
import time

import numpy as np
import psutil

from benchmarks.service.harness import on_each_backend, report
from tests.support.client import BELL, GIBBS, ok, training

RBM = {"type": "ising", "hidden": 8, "connectivity": "restricted"}
EXACT = {"preparation": "exact", "optimizer": {"max_iterations": 3}}


def cases(user):
    """Each name with the requests that it makes. Answers are fetched and not parsed."""
    random = np.random.default_rng(0)

    def table(cells):
        lines = (",".join(map(str, row)) for row in cells.round(4).tolist())
        return {"id": ok(user.upload("\n".join(lines).encode()), 201)["id"]}

    def job(spec, *parts, times=1):
        body = json.dumps(spec)

        def run():
            for _ in range(times):
                answer = user.post("/v1/jobs?wait=60", content=body)
                assert b'"status":"succeeded"' in answer.content, answer.text[:1000]
                for part in ("result", *parts):
                    user.get(f"{answer.headers['location']}/{part}").raise_for_status()

        return run

    bits, numbers = random.integers(2, size=(200_000, 12)), random.normal(size=(100_000, 12))
    numbers[:, 0] = numbers[:, 1] * numbers[:, 2] > 0
    twelve = {"dataset": table(bits[:1000]), "model": RBM, **EXACT}
    sampler = {"type": "sample", "model_id": user.run(twelve)["model_id"]}
    features = table(numbers)
    classifier = user.run({"dataset": {**features, "target": 0}, **EXACT})["model_id"]
    strings = ["".join(map(str, row)) for row in bits.tolist()]
    return {
        "100 small jobs in turn": job(GIBBS, times=100),
        "a result on 12 units": job(twelve),
        "sample, 100,000 rows": job({**sampler, "count": 100_000}),
        "sample, 1,000,000 rows": job({**sampler, "count": 1_000_000}),
        "predict, 100,000 rows": job({"type": "predict", "model_id": classifier, "dataset": features}),
        "kernel_svm, 2,000 rows, and kernel.npy": job(
            {"type": "kernel_svm", "dataset": {**table(numbers[:2000, :4]), "target": 0}},
            "artifacts/kernel.npy",
        ),
        "kmeans, 20,000 rows": job(
            {"type": "kmeans", "dataset": table(numbers[:20_000, 1:9]), "clusters": 4}
        ),
        "200,000 bit strings in the spec": job({**twelve, "dataset": {"type": "samples", "rows": strings}}),
        "50,000 points in the spec": job(
            {"type": "pca", "dataset": {"type": "points", "features": numbers[:50_000, 1:].tolist()}}
        ),
        "100,000 iterations, and their metrics": job(training(100_000, units=2), "metrics?limit=100000"),
        "a sweep of 1,000 small jobs": lambda: user.sweep_ended(
            user.sweep(BELL, seeds=list(range(1000)))["id"]
        ),
    }


def cpu_seconds(processes):
    return np.array([sum(sum(process.cpu_times()[:2]) for process in group) for group in processes])


def measure(new_lab, only):
    with new_lab() as lab:
        api, worker, user = lab.serve(), lab.worker(), lab.user()
        lab.ready()
        runs = cases(user)
        time.sleep(10)  # until the engines have loaded what they load when idle
        processes = [psutil.Process(api.pid)], [psutil.Process(worker.pid)], worker.children("worker.engine")
        for name, run in runs.items():
            if only in name:
                before, started = cpu_seconds(processes), time.perf_counter()
                run()
                taken, used = time.perf_counter() - started, cpu_seconds(processes) - before
                report(name, "{:.2f} s; CPU: API {:.2f}, worker {:.2f}, engine {:.2f}".format(taken, *used))


if __name__ == "__main__":
    on_each_backend(measure, __doc__, only="")
