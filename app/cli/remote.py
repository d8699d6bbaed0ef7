"""What the commands that talk to a service share: finding things, uploading, and following work."""

import sys
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from app.cli import views
from app.cli.display import print_json
from app.cli.exits import REFUSED, Stop
from app.cli.options import Kind
from app.cli.specs import SpecFile, exists
from qbm_client import Client, Dataset, Job, JobFailed, Model, Result, Sweep
from qbm_client.connection import Json
from qbm_client.progress import warn
from qbm_client.records import Owned
from qbm_client.specs import DATASET_ID

Thing = TypeVar("Thing", bound=Owned)

INFERENCE_JOBS = ("sample", "score", "predict", "transform")
"""`last` skips these jobs, so that it still names the trained model after that model has been used."""


@cache
def client() -> Client:
    return Client()


def find(id: str, *kinds: type[Thing]) -> Thing:
    """The job, sweep, dataset or model with this id. It must be of one of the given kinds."""
    service = client()
    found: Owned | None = None
    if id == "last":
        found = next((job for job in service.jobs.list(mine=True) if job.type not in INFERENCE_JOBS), None)
        if not found:
            raise Stop("You have no jobs yet. Start one with `qbm train` or `qbm submit`.", REFUSED)
    elif (kind := id.partition("_")[0] + "s") in list(Kind):
        found = getattr(service, kind).get(id)
    if not isinstance(found, kinds):
        names = " or ".join(kind.__name__.lower() for kind in kinds)
        raise Stop(f"Expected the id of a {names}, got {id!r}. `qbm list` shows them.", REFUSED)
    return found


def find_any(id: str) -> Job | Sweep | Dataset | Model:
    found = find(id, Job, Sweep, Dataset, Model)
    assert isinstance(found, Job | Sweep | Dataset | Model)
    return found


def find_work(id: str) -> Job | Sweep:
    found = find(id, Job, Sweep)
    assert isinstance(found, Job | Sweep)
    return found


def find_learned(id: str) -> Model | Result:
    """A model, or a job's best result so far."""
    found = find(id, Job, Model)
    assert isinstance(found, Job | Model)
    return found.best() if isinstance(found, Job) else found


def upload(path: Path, reading: Json, reuse: bool = True) -> Dataset:
    """Upload a file, and say on stderr how it was read."""
    if not exists(path):
        raise Stop(f"There is no file {path}.", REFUSED)
    dataset = client().upload(path, reuse=reuse, **reading)
    views.announce_table(
        f"Uploaded {path.name} as {dataset.id}" if reuse else f"Read {path.name}", dataset.document
    )
    return dataset


def for_service(spec: SpecFile, reading: Json) -> Json:
    """The spec as the service takes it, with each table that it names by a path uploaded."""

    def dataset(path: Path) -> Json:
        stored = DATASET_ID.fullmatch(path.name)
        return (client().datasets.get(path.name) if stored else upload(path, reading)).document

    return spec.resolved(dataset)


def follow(work: Job | Sweep, as_json: bool, as_csv: bool = False, plot: Path | None = None) -> None:
    """Show its progress and then its outcome. Only success gives the exit status 0."""
    try:
        work.wait(progress=True)
    except KeyboardInterrupt:
        print(
            f"It keeps running. `qbm watch {work.id}` follows it, and `qbm cancel` stops it.", file=sys.stderr
        )
        raise
    if isinstance(work, Sweep):
        report_sweep(work, as_json, as_csv)
        draw(work, plot)
        if work.status != "succeeded":
            raise Stop(f"Not every job succeeded: {work.state()[0]}.")
        return
    if result := None if work.summary is None else work.best():
        if as_json:
            print_json(result.document)
            warn(result.warnings)
        else:
            views.show_job(work, result)
        draw(result, plot)
    if work.status != "succeeded":
        raise JobFailed(work, result)


def report_sweep(sweep: Sweep, as_json: bool, as_csv: bool, **ranking: Any) -> None:
    if as_csv:
        print(sweep.csv(**ranking), end="")
    elif as_json:
        print_json(sweep.document | {"table": sweep.rows(**ranking)})
    else:
        views.show_sweep(sweep, sweep.rows(**ranking))


def draw(subject: Result | Sweep, path: Path | None, **options: Any) -> None:
    if path:
        subject.plot(path, **options)
        print(f"The plot is in {path}", file=sys.stderr)
