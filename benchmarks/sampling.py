"""Estimates against what jobs of many shapes really take: `markov_chain`, `annealer`, and using a model.

    OPENBLAS_NUM_THREADS=1 python -m benchmarks.sampling [--only WORD] [--memory]

Times are the process's own, so that other work on the machine disturbs them less.
"""

import argparse
import json
import re
import tempfile
import time
import tracemalloc
from collections import UserDict
from pathlib import Path

import numpy as np

from qbm_engine import solve
from qbm_engine.core.protocol import documents
from qbm_engine.data.table_spec import TableOptions
from qbm_engine.data.tables import read_table
from qbm_engine.jobs.registry import parse_job
from qbm_engine.jobs.running import warm_up

SHORT = {"ais": {"temperatures": 200}}
CHAINS = {"type": "markov_chain", "sampling_temperatures": 50, **SHORT}


def cells(columns, rows, gaps=0.0, values=2):
    """Noisy copies of eight random rows, with NaN for a gap."""
    random = np.random.default_rng(0)
    drawn = random.integers(values, size=(8, columns))[random.integers(8, size=rows)]
    drawn = np.where(random.random(drawn.shape) < 0.2, random.integers(values, size=drawn.shape), drawn)
    return np.where(random.random(drawn.shape) < gaps, np.nan, drawn)


def strings(columns, rows, gaps=0.0):
    letters = np.nan_to_num(cells(columns, rows, gaps) + ord("0"), nan=ord("?")).astype(np.uint8)
    return {"type": "samples", "rows": [row.tobytes().decode() for row in letters]}


def table(columns, rows, gaps=0.0, values=2, **fields):
    return {"id": f"{columns} {rows} {gaps} {values}", **fields}


def points(rows):
    numbers = np.random.default_rng(0).normal(size=(rows, 12))
    return {"type": "points", "features": numbers.tolist(), "labels": (numbers[:, 0] > 0).tolist()}


def train(
    units,
    hidden,
    connectivity="restricted",
    model="ising",
    rows=1000,
    gaps=0.0,
    values=2,
    iterations=2,
    **method,
):
    return {
        "type": "train",
        "dataset": table(units, rows, gaps, values),
        "model": {"type": model, "hidden": hidden, "connectivity": connectivity},
        "preparation": (SHORT if "type" in method else CHAINS) | method,
        "optimizer": {"max_iterations": iterations},
    }


def gibbs(units, **method):
    hamiltonian = {"I" * unit + "ZZ" + "I" * (units - unit - 2): -0.5 for unit in range(units - 1)}
    return {"type": "gibbs", "hamiltonian": hamiltonian, "preparation": SHORT | method}


CASES = {
    "4 × 2": train(4, 2, iterations=10),
    "20 × 16": train(20, 16, iterations=10),
    "64 × 16": train(64, 16, iterations=10),
    "64 × 16, CD-10": train(64, 16, persistent=False, steps=10),
    "64 × 16, batches of 10": train(64, 16, batch_size=10),
    "64 × 16, batches of 2,000": train(64, 16, batch_size=2000),
    "64 × 16, gaps": train(64, 16, gaps=0.2),
    "64 × 16, few gaps": train(64, 16, gaps=0.01),
    "64 × 16, categories": train(32, 16, values=3),
    "64 × 16, categories, gaps": train(32, 16, values=3, gaps=0.1),
    "64 × 16, defaults": train(64, 16, iterations=100) | {"preparation": "markov_chain"},
    "64 × 16, gradient": train(64, 16, iterations=0),
    "64 × 16, full": train(64, 16, "full", rows=300),
    "64 × 16, full, gradient": train(64, 16, "full", rows=300, iterations=0),
    "64 × 16, quantum": train(64, 16, model="semi_quantum"),
    "200 × 100, quantum": train(200, 100, model="semi_quantum", iterations=1),
    "300 × 100": train(300, 100, rows=20_000),
    "784 × 500": train(784, 500, rows=5000, iterations=1),
    "1,000, full": train(1000, 0, "full", iterations=1),
    "1,000, chain": train(1000, 0, "chain", iterations=1),
    "annealer, 6 × 2": train(6, 2, type="annealer", samples=500, iterations=10),
    "annealer, 64 × 16": train(64, 16, type="annealer"),
    "annealer, 300 × 100": train(300, 100, type="annealer", iterations=1),
    "annealer, path integral, 6 × 2": train(6, 2, type="annealer", sampler="path_integral", samples=500),
    "annealer, path integral, 64 × 16": train(64, 16, type="annealer", sampler="path_integral", iterations=1),
    "paths, 10": train(10, 0, "full", "transverse_ising", type="quantum_monte_carlo", iterations=5),
    "paths, 64 × 4, gaps": train(64, 4, "full", "transverse_ising", gaps=0.1, type="quantum_monte_carlo"),
    "paths, 300": train(300, 0, "full", "transverse_ising", type="quantum_monte_carlo", iterations=1),
    "gibbs, 4": gibbs(4, type="markov_chain"),
    "gibbs, 200": gibbs(200, type="markov_chain"),
    "gibbs, annealer, 50": gibbs(50, type="annealer"),
}

EXACT = {"preparation": "exact"}
MODELS = {
    "strings": train(12, 8) | EXACT | {"dataset": strings(12, 1000)},
    "table": train(12, 8) | EXACT,
    "22 units": train(11, 0, "full", values=3) | EXACT,
    "quantum": train(9, 0, "full", "transverse_ising") | EXACT,
    "64 × 16": train(64, 16),
    "categories": train(32, 16, values=3),
    "100, full": train(100, 0, "full"),
    "784 × 200": train(784, 200, iterations=1),
    "classifier": train(12, 1, "full", "transverse_ising") | EXACT | {"dataset": points(500)},
}
MANY = 100_000


def sample(model, count, **fields):
    return {
        f"sample {count:,}, {model}" + ", given" * len(fields): {
            "type": "sample",
            "model_id": model,
            "count": count,
            **fields,
        }
    }


def apply(model, name, dataset):
    """The dataset is drawn only if the case is run."""
    return {
        f"{kind} {name}, {model}": lambda kind=kind: {"type": kind, "model_id": model, "dataset": dataset()}
        for kind in ("score", "predict")
    }


for name in "strings", "table":
    for count in 1000, MANY, 10 * MANY:
        CASES |= sample(name, count)
    CASES |= sample(name, 10 * MANY, given={"0": 1})
CASES |= (
    sample("22 units", MANY)
    | sample("quantum", MANY)
    | sample("categories", MANY)
    | sample("100, full", 10_000)
)
CASES |= (
    sample("64 × 16", 10)
    | sample("64 × 16", MANY)
    | sample("64 × 16", MANY, given={"0": 1})
    | sample("784 × 200", 1000)
)
CASES |= apply("strings", "inline", lambda: strings(12, MANY))
CASES |= apply("strings", "inline gaps", lambda: strings(12, MANY, 0.2))
CASES |= apply("table", "100", lambda: table(12, 100))
CASES |= apply("table", "whole", lambda: table(12, MANY))
CASES |= apply("table", "gaps", lambda: table(12, MANY, 0.2))
CASES |= apply("22 units", "gaps", lambda: table(11, MANY, 0.3, 3))
CASES |= apply("64 × 16", "100", lambda: table(64, 100))
CASES |= apply("64 × 16", "whole", lambda: table(64, MANY))
CASES |= apply("64 × 16", "few gaps", lambda: table(64, MANY, 0.02))
CASES |= apply("64 × 16", "gaps", lambda: table(64, MANY, 0.1))
CASES |= apply("64 × 16", "1,000 half missing", lambda: table(64, 1000, 0.5))
CASES |= apply("categories", "gaps", lambda: table(32, MANY, 0.05, 3))
CASES |= apply("100, full", "1,000 gaps", lambda: table(100, 1000, 0.05))
CASES |= apply("784 × 200", "1,000 gaps", lambda: table(784, 1000, 0.05))
CASES |= apply("classifier", "inline", lambda: points(MANY))
CASES["train on a million inline"] = lambda: MODELS["strings"] | {"dataset": strings(12, 10 * MANY)}


class Inputs(UserDict):
    """Tables and models, made when they are first named."""

    def __missing__(self, name):
        if name in MODELS:
            job = parse_job(MODELS[name] | {"seed": 1})
            self[name] = solve(job, self.of(job)).model
            return self[name]
        with tempfile.TemporaryDirectory() as folder:
            np.save(path := Path(folder, "table.npy"), cells(*map(json.loads, name.split())))
            self[name] = read_table(path, path.name, TableOptions())
        return self[name]

    def of(self, job):
        return {reference.id: self[reference.id] for reference in job.references()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression")
    parser.add_argument("--memory", action="store_true", help="run each job again, to trace its peak")
    options, stored = parser.parse_args(), Inputs()
    warm_up()
    solve(gibbs(2, type="annealer", samples=2))
    print(f"{'measured / estimated':40}{'evaluation (ms)':>22}{'job (s)':>18}{'memory (MB)':>18}")
    for name, case in CASES.items():
        if not re.search(options.only, name):
            continue
        spec = (case() if callable(case) else case) | {"seed": 1}
        inputs = stored.of(job := parse_job(spec))
        estimate, began, own = job.estimate(documents(inputs)), time.perf_counter(), time.process_time()
        document = solve(spec, inputs).document
        own = time.process_time() - own
        evaluation = (
            document["seconds"]["compute"] / document["evaluations"] * own / (time.perf_counter() - began)
        )
        del document
        memory = np.nan
        if options.memory:
            tracemalloc.start()
            solve(job, inputs)
            memory = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        print(
            f"{name:40}{evaluation * 1e3:11.3f} /{estimate.evaluation_seconds * 1e3:9.3f}"
            f"{own:9.3f} /{estimate.seconds:7.3f}{memory / 1e6:9.1f} /{estimate.memory_bytes / 1e6:7.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
