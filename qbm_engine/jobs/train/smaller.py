"""The changes that might make a training job fit, the nearest first."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qbm_engine.core.limits import MAX_ENUMERATED_UNITS
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import as_written
from qbm_engine.data.shapes import WIDEST_MODEL
from qbm_engine.data.spec import Dataset

if TYPE_CHECKING:
    from qbm_engine.jobs.train.spec import Train


def smaller(job: "Train", documents: Documents) -> Iterator[Json]:
    """First another method, then a chain for moments, then a model that can be sampled, then fewer units."""
    methods = [{"preparation": "exact"}, {"preparation": "markov_chain"}]
    hidden = job.model.hidden
    graph = job.model.connectivity if isinstance(job.model.connectivity, str) else "full"
    plain: Json = {"observables": None, "optimizer": None}
    yield from ({"preparation": method} for method in job.preparation.smaller())
    yield {"optimizer": None}
    yield from (*methods, {"preparation": "quantum_monte_carlo"})
    yield {"preparation": "auto", "optimizer": None}
    if graph == "full" and job.dataset.shape(documents, "").by_moments:
        yield {"model": as_written(job.model) | {"connectivity": "chain"}}
    if job.model.type == "semi_quantum":
        unjoined = {"type": "semi_quantum", "hidden": hidden, "connectivity": "semi_restricted"}
        yield from (plain | method | {"model": unjoined} for method in methods)
    if job.model.type in ("two_local", "transverse_ising"):
        transverse = {"type": "transverse_ising", "hidden": hidden, "connectivity": graph}
        yield plain | {"preparation": "auto", "model": transverse}
    for connectivity in dict.fromkeys([graph, "semi_restricted"]):
        for method in methods:
            yield (
                plain | method | {"model": {"type": "ising", "hidden": hidden, "connectivity": connectivity}}
            )
    if widest := job.dataset.narrowed(WIDEST_MODEL, documents):
        yield (
            plain
            | methods[1]
            | _on(widest, {"type": "ising", "hidden": min(hidden, WIDEST_MODEL), "connectivity": graph})
        )
    family = job.model.type if job.model.type != "custom" else "transverse_ising"
    for units in range(MAX_ENUMERATED_UNITS, 0, -1):
        fewer = min(hidden, max(units // 2, units - job.dataset.shape(documents, "").units))
        dataset = job.dataset.narrowed(units - fewer, documents)
        if dataset:
            change = plain | _on(dataset, {"type": family, "hidden": fewer})
            yield change
            yield change | methods[0]


def _on(dataset: Dataset, model: Json) -> Json:
    return {"dataset": as_written(dataset), "model": model, "test_dataset": None, "validation_dataset": None}
