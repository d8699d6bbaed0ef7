"""Every type of job, objective, preparation and backend, through every interface, at two sizes.

    python -m benchmarks.wide [--only WORD] [--seed N]

The large input is about ten times the small one, in rows or in amplitudes, and both are freshly drawn.
The library and the service are warm, and the better of two runs counts; the command starts afresh.
Rows are ranked by the large job's time over its floor: the multiplications that its method cannot avoid,
and one copy of its input and its answer, at this machine's rates. No peer is ahead on any job that has
one; those are in versus.py, digits.py and learners.py.
"""

import argparse
import json
import secrets
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.peers import timed
from benchmarks.wide.cases import CASES, write_table
from benchmarks.wide.interfaces import Command, Http, Library
from qbm_engine.jobs.running import warm_up
from tests.support.client import ok
from tests.support.ibm import INSTANCE, KEY, StandIn
from tests.support.lab import Lab

SMALL_JOB = {"dataset": {"type": "bars_and_stripes", "rows": 2, "columns": 2}}
HEADER = [
    "job",
    "library, s",
    "command, s",
    "HTTP, s",
    "command's peak, MB",
    "outside evaluations",
    "over its floor",
]


def seconds(call, *arguments):
    began = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began


class Bench:
    def __init__(self, folder, library, http, seed):
        self.table, self.seed = folder / "table.csv", seed
        self.library, self.command, self.http = library, Command(folder), http
        square = np.ones((1500, 1500))
        with threadpool_limits(1):
            self.flops = 2 * 1500**3 / timed(lambda: square @ square, budget=0.5)[1]["best"]
        self.bytes = square.nbytes / timed(square.copy, budget=0.2)[1]["best"]

    def measure(self, case, columns, rows):
        """The table's cells for one size, and the library's time over the floor."""
        spec = (case.spec(columns, rows, self.seed) if callable(case.spec) else case.spec) | {
            "seed": self.seed
        }
        write_table(self.table, max(columns, 1), max(rows, 9), case.numbers, np.random.default_rng(self.seed))
        for interface in self.library, self.command, self.http:
            interface.load(self.table)
            if case.model:
                interface.run(case.model | {"seed": self.seed}, keep=True)
        result = self.library.run(spec)
        library, http = (min(seconds(way.run, spec) for _ in range(2)) for way in (self.library, self.http))
        command, peak = "–", "–"
        if "ibm" not in case.name:  # `qbm run` takes no account
            command, peak = f"{seconds(self.command.run, spec):.2f}", f"{self.command.megabytes:.0f}"
        document = result.document
        copied = (
            self.table.stat().st_size + len(json.dumps(document)) + sum(map(len, result.artifacts.values()))
        )
        floor = case.flops(columns, rows, document) / self.flops + copied / self.bytes
        outside = 1 - document["seconds"]["compute"] / document["seconds"]["total"]
        return [f"{library:.2f}", command, f"{http:.2f}", peak, f"{outside:.0%}"], library / floor

    def line(self, case):
        (small, _), (large, distance) = (self.measure(case, *size) for size in case.sizes)
        cells = [
            case.name,
            *map(" / ".join, zip(small, large, strict=True)),
            f"{float(f'{distance:.2g}'):,g}×",
        ]
        print(line := f"| {' | '.join(cells)} |", flush=True)
        return distance, line


def first_run(folder):
    cold = Command(folder, NUMBA_CACHE_DIR=str(folder / "kernels"))
    first, later = (seconds(cold.run, SMALL_JOB) for _ in range(2))
    return f"`qbm run` of a small job takes {first:.1f} s while it compiles, and {later:.2f} s from then on. "


def serve(lab):
    lab.serve(workers=1)
    lab.ready()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    options = parser.parse_args()
    warm_up()
    with (
        tempfile.TemporaryDirectory() as name,
        closing(StandIn()) as ibm,
        Lab(folder := Path(name), ibm_url=ibm.url) as lab,
    ):
        before = "" if options.only else first_run(folder)
        before += f"`qbm serve` has a warm worker after {seconds(serve, lab):.1f} s."
        ok(lab.admin.put("/v1/credentials/ibm", json={"key": KEY, "instance": INSTANCE}))
        bench = Bench(folder, Library(ibm.credentials), Http(lab.admin), options.seed)
        lines = [bench.line(case) for case in CASES if options.only in case.name]
    print(f"\n{before}\nSeed {options.seed}. One core multiplies at {bench.flops / 1e9:.0f} GFLOP/s", end=" ")
    print(f"and copies {bench.bytes / 1e9:.0f} GB/s. Each cell is small / large.\n")
    print(f"| {' | '.join(HEADER)} |\n" + "|---" * len(HEADER) + "|")
    print(*(line for _, line in sorted(lines, reverse=True)), sep="\n")


if __name__ == "__main__":
    main()
