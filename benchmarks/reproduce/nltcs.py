"""Test log-likelihoods on the 16 columns of NLTCS."""

import json
from pathlib import Path

from benchmarks.reproduce.page import Page, seconds
from benchmarks.reproduce.sweeps import Service

EXAMPLE = Path(__file__).parents[2] / "examples" / "nltcs.json"
FILES = {"dataset": "nltcs.train.data", "test_dataset": "nltcs.test.data"}
MODELS = [
    ("independent bits", "−9.234", {"type": "ising", "connectivity": []}),
    ("pairwise Boltzmann machine", "−6.028", {"type": "ising"}),
    ("RBM, 16 hidden units", "−5.989", {"type": "ising", "hidden": 16, "connectivity": "restricted"}),
    ("semi-quantum, 8 hidden", "−5.995", {"type": "semi_quantum", "hidden": 8, "connectivity": "restricted"}),
]
"""Each with its reference figure."""


def reproduce(service: Service, page: Page, folder: Path) -> None:
    example = json.loads(EXAMPLE.read_text("utf-8"))
    job = example | {field: service.upload(folder / name) for field, name in FILES.items()}
    job["optimizer"] = service.sized(job["optimizer"], {"max_iterations": 1})
    models = [*MODELS, ("`examples/nltcs.json`: semi-restricted, 12 hidden", "", example["model"])]
    objectives = [example["objective"], {"l2": 1e-5}]
    runs = service.sweep(job, {"model": [model for *_, model in models], "objective": objectives})
    rows = []
    for (name, reference, _), *pair in zip(models, runs[::2], runs[1::2], strict=True):
        scores = (f"{run['metrics.test_log_likelihood']:.3f}".replace("-", "−") for run in pair)
        rows.append([name, reference, *scores, seconds(pair)])
    header = [
        "model",
        "reference",
        f"ours, `l2` = {example['objective']['l2']}",
        "ours, `l2` = 0.00001",
        "seconds",
    ]
    page.table("nltcs", header, rows)
