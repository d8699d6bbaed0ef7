"""Commands that upload, list, show, stop, resume, rename, share and delete."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, confirm

from app.cli import remote, views
from app.cli.display import print_json, text
from app.cli.exits import REFUSED, Stop
from app.cli.option_groups import with_option_groups
from app.cli.options import (
    AsCsv,
    AsJson,
    Id,
    Ids,
    Kind,
    LatestId,
    MaxSeconds,
    PlotFile,
    RankBy,
    RankGoal,
    Wait,
)
from app.cli.reading import Reading
from qbm_client import ApiError, Dataset, Job, Model, Sweep
from qbm_client.records import Asset, Owned

commands = Typer()


@commands.command()
@with_option_groups
def upload(
    file: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="CSV, Excel, JSON, Parquet, ARFF or .npy.")
    ],
    name: Annotated[str | None, Option(help="A name for the table. The file's by default.")] = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Store a table, and show how it was read."""
    dataset = remote.client().upload(file, name, **reading)
    if as_json:
        print_json(dataset.document)
    else:
        views.show_dataset(dataset)


@commands.command("list")
def list_things(
    kind: Annotated[Kind, Argument()] = Kind.JOBS,
    status: Annotated[list[str] | None, Option(help="Jobs with any of these statuses.")] = None,
    tag: Annotated[list[str] | None, Option(help="Jobs with all of these tags.")] = None,
    type: Annotated[str | None, Option(help="Jobs of this type.")] = None,
    name: Annotated[str | None, Option(help="Jobs with this in their name.")] = None,
    search: Annotated[
        str | None,
        Option(metavar="WORDS", help="Jobs, datasets or models with these in their name, tags or id."),
    ] = None,
    sweep: Annotated[str | None, Option(metavar="ID", help="The jobs of this sweep.")] = None,
    mine: Annotated[bool, Option("--mine", help="Leave out what others share.")] = False,
    limit: Annotated[int, Option("--limit", "-n", min=0, help="0 lists all.")] = 30,
    as_json: AsJson = False,
) -> None:
    """List jobs, sweeps, datasets or models, newest first."""
    given: dict[str, Any] = {"status": status, "tag": tag, "type": type, "name": name, "sweep_id": sweep}
    if (filters := {name: value for name, value in given.items() if value}) and kind != Kind.JOBS:
        raise Stop(f"These filters are for jobs, not {kind}. Datasets and models take --search.", REFUSED)
    if search:
        if kind == Kind.SWEEPS:
            raise Stop("Jobs, datasets and models can be searched, but not sweeps.", REFUSED)
        filters["search"] = search
    things = getattr(remote.client(), kind).list(**filters, mine=mine, limit=limit or None)
    if as_json:
        print_json([thing.document for thing in things])
    else:
        views.show_list(things)


@commands.command()
def show(
    id: LatestId = "last",
    spec: Annotated[bool, Option("--spec", help="Print only a job's spec, to submit it again.")] = False,
    by: RankBy = None,
    goal: RankGoal = None,
    as_csv: AsCsv = False,
    as_json: AsJson = False,
) -> None:
    """Show a job with its result, a sweep, a dataset or a model."""
    needs_sweep = as_csv or by or goal
    thing = remote.find(id, Job) if spec else remote.find(id, Sweep) if needs_sweep else remote.find_any(id)
    if isinstance(thing, Sweep):
        remote.report_sweep(thing, as_json, as_csv, by=by, goal=goal)
    elif spec:
        print_json(thing["spec"])
    elif isinstance(thing, Job):
        result = None if thing.summary is None else thing.best()
        if as_json:
            print_json(thing.document | {"result": result and result.document})
        else:
            views.show_job(thing, result)
    elif as_json:
        print_json(thing.document)
    elif isinstance(thing, Dataset):
        views.show_dataset(thing)
    else:
        views.show_model(thing)


@commands.command()
def watch(
    id: LatestId = "last", plot: PlotFile = None, as_csv: AsCsv = False, as_json: AsJson = False
) -> None:
    """Follow a job or a sweep to its end.

    The exit status is 0 only if it succeeds. Ctrl-C leaves it running.
    """
    remote.follow(remote.find(id, Sweep) if as_csv else remote.find_work(id), as_json, as_csv, plot)


@commands.command()
def cancel(id: Id, as_json: AsJson = False) -> None:
    """Stop a job or a sweep, keeping its best result."""
    work = remote.find_work(id).cancel().wait(progress=False)
    _acknowledge(work.document, work.status, as_json)


@commands.command()
def resume(
    id: Id,
    iterations: Annotated[int | None, Option(min=1, help="Allow a job this many more iterations.")] = None,
    wait: Wait = False,
    max_seconds: MaxSeconds = None,
    max_qpu_seconds: Annotated[
        float | None, Option(metavar="S", help="A job's new limit on QPU time.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Continue a job or a sweep from its checkpoint."""
    work: Job | Sweep
    if (iterations, max_seconds, max_qpu_seconds) != (None, None, None):
        work = remote.find(id, Job).resume(
            iterations, max_seconds=max_seconds, max_qpu_seconds=max_qpu_seconds
        )
    else:
        work = remote.find_work(id).resume()
    if wait:
        remote.follow(work, as_json)
    else:
        _acknowledge(work.document, work.status, as_json)


@commands.command()
def share(
    id: Id,
    private: Annotated[bool, Option("--private", help="Make it private again.")] = False,
    as_json: AsJson = False,
) -> None:
    """Let the whole lab read and use something of yours."""
    _acknowledge(remote.find_any(id).share(not private).document, "private" if private else "shared", as_json)


@commands.command()
def rename(id: Id, name: str, as_json: AsJson = False) -> None:
    """Rename a dataset or a model."""
    asset = remote.find(id, Dataset, Model)
    assert isinstance(asset, Asset)
    _acknowledge(asset.rename(name).document, "renamed", as_json)


@commands.command()
def delete(
    ids: Ids,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    cancel_jobs: Annotated[
        bool, Option("--cancel-jobs", help="Cancel anyone's unfinished jobs that need a dataset or a model.")
    ] = False,
) -> None:
    """Delete jobs, sweeps, datasets or models permanently. One that is refused does not stop the others."""
    things = {thing.id: thing for thing in map(remote.find_any, ids)}
    if not yes:
        if not sys.stdin.isatty():
            raise Stop("Standard input is not a terminal, so nobody can confirm this. Pass --yes.", REFUSED)
        for thing in things.values():
            print(thing.id, text(thing.name))
        confirm("Delete permanently?", abort=True)
    if refusals := [refusal for thing in things.values() if (refusal := _delete(thing, cancel_jobs))]:
        raise Stop("\n".join(refusals), REFUSED)


def _delete(thing: Owned, cancel_jobs: bool) -> str | None:
    """Delete one thing, or else return why that was refused."""
    try:
        if isinstance(thing, Asset):
            thing.delete(cancel_jobs=cancel_jobs)
        else:
            thing.delete()
    except ApiError as error:
        if error.status in (403, 409):
            advice = " --cancel-jobs cancels those jobs first." * (error.code == "in_use" and not cancel_jobs)
            return f"{thing.id} was not deleted. {error}{advice}"
        if error.code != "not_found":  # a job is deleted with its sweep
            raise
    print(thing.id, "deleted")
    return None


def _acknowledge(document: dict[str, Any], state: str, as_json: bool) -> None:
    if as_json:
        print_json(document)
    else:
        print(document["id"], state)
