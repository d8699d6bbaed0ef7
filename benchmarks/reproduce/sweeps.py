"""Running sweeps through the HTTP API, and the pieces of specs that the studies share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from qbm_engine.core.protocol import Json
from tests.support.client import Client, ok
from tests.support.servers import until

Size = TypeVar("Size")

JOB_SECONDS = 600


@dataclass(frozen=True)
class Run:
    """One job of a sweep. A job that diverged has the best result that it reached."""

    settings: Json
    result: Json
    history: list[Json]
    diverged: bool

    def __getitem__(self, path: str) -> Any:
        """A part of the result, such as `quality.fidelity`."""
        group, name = path.split(".")
        return self.result[group][name]


@dataclass(frozen=True)
class Service:
    client: Client
    quick: bool

    def sized(self, full: Size, quick: Size) -> Size:
        return quick if self.quick else full

    def upload(self, file: Path) -> Json:
        return {"type": "stored", "id": ok(self.client.upload(file.read_bytes(), file.name), 201)["id"]}

    def sweep(self, job: Json, grid: dict[str, Sequence[Any]] | None = None) -> list[Run]:
        """The jobs of a grid, its last field varying fastest. The seed is 1 unless the grid varies it."""
        sweep = self.client.sweep({"seed": 1, **job}, grid=grid or {})["id"]
        table = ok(self.client.get(f"/v1/sweeps/{sweep}/table", params={"each_seed": True}))
        return [self._run(row["settings"], job["id"]) for row in table["data"] for job in row["jobs"]]

    def _run(self, settings: Json, job_id: str) -> Run:
        until(lambda: self.client.job(job_id, wait=60)["finished_at"], JOB_SECONDS)
        error = self.client.job(job_id)["error"]
        if error and error["code"] != "diverged":
            raise RuntimeError(f"The job with {settings} failed: {error['message']}")
        return Run(settings, self.client.result(job_id), self.client.metrics(job_id), bool(error))


def euler(ansatz: Json, steps: int, regularization: Json) -> Json:
    """VarQITE with every setting pinned, so that it runs as given."""
    integrator = {"type": "euler", "steps": steps}
    return {"type": "varqite", "ansatz": ansatz, "integrator": integrator, "regularization": regularization}


def label(letter: str, sites: Iterable[int], units: int) -> str:
    return "".join(letter if site in sites else "I" for site in range(units))


def ising_labels(units: int) -> list[str]:
    """ZZ on every pair, then Z on every unit."""
    pairs = [(i, j) for i in range(units) for j in range(i + 1, units)]
    return [label("Z", sites, units) for sites in [*pairs, *((i,) for i in range(units))]]


def uniform_starts(units: int, reach: float, count: int) -> list[Json]:
    """Ising coefficients drawn from [−reach, reach], with the seeds 1 to `count`."""
    labels = ising_labels(units)
    draws = (np.random.default_rng(seed).uniform(-reach, reach, len(labels)) for seed in range(1, count + 1))
    return [dict(zip(labels, draw.tolist(), strict=True)) for draw in draws]
