"""Commands that look at work and change its course."""

import sys
from typing import Annotated, Any

from typer import Argument, Option, Typer, confirm

from app.cli import remote, views
from app.cli.display import print_json, text
from app.cli.exits import REFUSED, Stop
from app.cli.options import AsCsv, AsJson, Id, Ids, Kind, LatestId, MaxSeconds, PlotFile, Wait
from qbm_client import Dataset, Job, Sweep

commands = Typer()


@commands.command("list")
def list_things(
    kind: Annotated[Kind, Argument()] = Kind.JOBS,
    status: Annotated[list[str] | None, Option(help="Jobs with any of these statuses.")] = None,
    tag: Annotated[list[str] | None, Option(help="Jobs with all of these tags.")] = None,
    type: Annotated[str | None, Option(help="Jobs of this type.")] = None,
    name: Annotated[str | None, Option(help="Jobs with this in their name.")] = None,
    sweep: Annotated[str | None, Option(metavar="ID", help="The jobs of this sweep.")] = None,
    mine: Annotated[bool, Option("--mine", help="Leave out what others share.")] = False,
    limit: Annotated[int, Option("--limit", "-n", min=0, help="0 lists all.")] = 30,
    as_json: AsJson = False,
) -> None:
    """List jobs, sweeps, datasets or models, newest first."""
    given: dict[str, Any] = {"status": status, "tag": tag, "type": type, "name": name, "sweep_id": sweep}
    if (filters := {name: value for name, value in given.items() if value}) and kind != Kind.JOBS:
        raise Stop(f"Only jobs are filtered, not {kind}.", REFUSED)
    things = getattr(remote.client(), kind).list(**filters, mine=mine, limit=limit or None)
    if as_json:
        print_json([thing.document for thing in things])
    else:
        views.show_list(things)


@commands.command()
def show(
    id: LatestId = "last",
    spec: Annotated[bool, Option("--spec", help="Print only a job's spec, to submit it again.")] = False,
    by: Annotated[str | None, Option(metavar="FIGURE", help="What picks a sweep's best row.")] = None,
    as_csv: AsCsv = False,
    as_json: AsJson = False,
) -> None:
    """Show a job with its result, a sweep, a dataset or a model."""
    thing = remote.find(id, Job) if spec else remote.find(id, Sweep) if as_csv or by else remote.find_any(id)
    if isinstance(thing, Sweep):
        remote.report_sweep(thing, as_json, as_csv, by=by)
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
    remote.check_plot_file(plot)
    remote.follow(remote.find(id, Sweep) if as_csv else remote.find_work(id), as_json, as_csv, plot)


@commands.command()
def cancel(id: Id, as_json: AsJson = False) -> None:
    """Stop a job or a sweep, keeping its best result."""
    work = remote.find_work(id).cancel().wait(progress=False)
    _acknowledge(work.document, work.status, as_json)


@commands.command()
def resume(
    id: Id,
    iterations: Annotated[int | None, Option(min=1, help="Allow a job so many more.")] = None,
    wait: Wait = False,
    max_seconds: MaxSeconds = None,
    max_qpu_seconds: Annotated[float | None, Option(metavar="S", help="A job's new cap on hardware.")] = None,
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
    private: Annotated[bool, Option("--private", help="Take it back.")] = False,
    as_json: AsJson = False,
) -> None:
    """Let the whole lab read and use something of yours."""
    _acknowledge(remote.find_any(id).share(not private).document, "private" if private else "shared", as_json)


@commands.command()
def delete(ids: Ids, yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False) -> None:
    """Delete jobs, sweeps, datasets or models for good."""
    things = {thing.id: thing for thing in map(remote.find_any, ids)}
    if not yes:
        if not sys.stdin.isatty():
            raise Stop("Nobody is there to ask. Pass --yes.", REFUSED)
        for thing in things.values():
            print(thing.id, text(thing.name))
        confirm("Delete for good?", abort=True)
    for thing in things.values():
        thing.delete()
        print(thing.id, "deleted")


def _acknowledge(document: dict[str, Any], state: str, as_json: bool) -> None:
    if as_json:
        print_json(document)
    else:
        print(document["id"], state)
