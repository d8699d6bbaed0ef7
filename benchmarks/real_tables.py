"""Default jobs on whole tables, from submission to result over HTTP, on a warm service with two cores.

    python -m benchmarks.real_tables FOLDER [--only WORD] [--seeds N]

FOLDER holds the density benchmarks (nltcs, plants, jester, dna and mushrooms, as NAME.{train,valid,test}.data
or .data.gz), spect.{train,test}.data, tictactoe.data and house-votes-84.data.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris

from benchmarks.training import Bench
from tests.support.client import ok
from tests.support.lab import Lab

DENSITY = "nltcs", "plants", "jester", "dna"
RBM = {"type": "ising", "hidden": 20, "connectivity": "restricted"}


class Tables(Bench):
    def __init__(self, client, seeds, only, folder):
        super().__init__(client, seeds, only)
        self.folder = folder

    def table(self, name):
        [path] = self.folder.glob(f"{name}.data*")
        return {"id": ok(self.client.upload(path.read_bytes(), path.name), 201)["id"]}

    def train(self, name, **spec):
        if self.only in f"train {name}":
            result = self.run({"seed": self.seeds[0], **spec})
            scores = [it["test_log_likelihood"] for it in (result["metrics"], *result["baselines"].values())]
            exact = (result["quality"] or {}).get("exact_test_log_likelihood")
            others = f"{scores[2]:.3f} | {scores[1]:.3f}"
            own = f"{scores[0]:.3f}" + (f" (exact {exact:.3f})" if exact else "")
            print(
                f"| {name} | `{result['method']}` | {own} | {others} | {result['wall']:.0f} |",
                flush=True,
            )

    def shares(self, name, model):
        """The largest difference between a column's mean in 10,000 samples and in the data."""
        if self.only in f"shares {name}":
            [path] = self.folder.glob("mushrooms.train.data*")
            means = np.loadtxt(path, delimiter=",").mean(axis=0)
            for seed in self.seeds:
                trained = self.run({"dataset": self.table("mushrooms.train"), "model": model, "seed": seed})
                drawn = self.run({"type": "sample", "model_id": trained["model_id"], "count": 10_000})
                wall = trained["wall"] + drawn["wall"]
                miss = np.abs(np.mean([list(row.values()) for row in drawn["samples"]], axis=0) - means).max()
                print(
                    f"| mushrooms, {name} | seed {seed} | {miss:.3f} | {wall:.0f} |",
                    flush=True,
                )

    def compare(self, name):
        if self.only in f"compare {name}":
            parts = {"dataset": "train", "validation_dataset": "valid", "test_dataset": "test"}
            tables = {field: self.table(f"{name}.{part}") for field, part in parts.items()}
            result = self.run({"type": "compare", "seed": self.seeds[0], **tables})
            score = result["metrics"]["test_log_likelihood"]
            print(
                f"| {name} | {result['winner']} | {score:.3f} | {result['wall']:.0f} |",
                result["verdict"],
                *result["warnings"],
            )
            for row in result["comparison"]:
                print(
                    f"    {row['name']}: {row['test_log_likelihood']:.3f} in {row['seconds']:.0f} s",
                    row["objective"],
                    flush=True,
                )


def trainings(bench):
    iris = load_iris()
    lines = [
        f"{','.join(map(str, row))},{iris.target_names[kind]}"
        for row, kind in zip(iris.data, iris.target, strict=True)
    ]
    bench.train(
        "iris",
        dataset={"id": bench.upload("\n".join(["a,b,c,d,species", *lines]).encode())},
        test_fraction=0.2,
    )
    for units, modes, rows in (10, 8, 1000), (30, 24, 5000):
        data = {"type": "bernoulli_mixture", "units": units, "modes": modes, "rows": rows}
        bench.train(
            f"{modes} modes, {units} units",
            dataset=data,
            test_dataset=data,
            preparation="quantum_monte_carlo",
        )
    for name in "tictactoe", "house-votes-84":
        bench.train(name, dataset=bench.table(name), test_fraction=0.2)
    for name in "spect", *DENSITY, "mushrooms":
        test = bench.table(f"{name}.{'valid' if name == 'mushrooms' else 'test'}")
        bench.train(name, dataset=bench.table(f"{name}.train"), test_dataset=test)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        lab.serve(workers=2)
        lab.ready()
        bench = Tables(lab.admin, range(101, 101 + options.seeds), options.only, options.folder)
        print("| table | method | test log-likelihood | classical twin | independent | seconds |")
        trainings(bench)
        for name, model in ("ising", "ising"), ("RBM", RBM):
            bench.shares(name, model)
        for name in DENSITY:
            bench.compare(name)


if __name__ == "__main__":
    main()
