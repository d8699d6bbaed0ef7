"""Commands that take a spec from a file."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from app.cli import remote, views
from app.cli.display import print_json, print_table
from app.cli.option_groups import with_option_groups
from app.cli.options import AsCsv, AsJson, Changes, MaxSeconds, PlotFile, SpecPath, Wait
from app.cli.reading import Reading
from app.cli.specs import SpecFile, assignment, values, with_hamiltonians
from qbm_client.connection import Json

if TYPE_CHECKING:
    from app.sweeps.grid import Sweep

commands = Typer()


@commands.command()
@with_option_groups
def submit(
    spec: SpecPath,
    changes: Changes = None,
    wait: Wait = False,
    plot: PlotFile = None,
    max_seconds: MaxSeconds = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Send a spec to the service, and print the job.

    A stored dataset whose id is a file's path is uploaded first. In a pipe, the output is JSON.
    """
    job = remote.client().submit(
        remote.for_service(SpecFile.read(spec).changed(changes), reading), max_seconds=max_seconds
    )
    as_json = as_json or not sys.stdout.isatty()
    if wait or plot:
        views.announce_job(job)
        remote.follow(job, as_json, plot=plot)
    elif as_json:
        print_json(job.document)
    else:
        views.show_job(job, None)


@commands.command()
@with_option_groups
def run(
    spec: SpecPath,
    changes: Changes = None,
    output: Annotated[
        Path | None, Option("--output", "-o", file_okay=False, help="A folder for the files and the model.")
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Run a spec in this process, and print its result.

    A stored dataset's id is a file's path, and a model_id is a file from `qbm export`, or a folder from
    --output or `qbm download`.
    """
    from app.cli.run import run

    run(spec, changes, output, reading)


@commands.command()
@with_option_groups
def sweep(
    spec: SpecPath,
    grid: Annotated[
        list[str] | None, Option("--grid", "-g", metavar="PATH=A,B", help="Try these values of a field.")
    ] = None,
    seeds: Annotated[str | None, Option(metavar="1,2,3", help="Repeat each point with these seeds.")] = None,
    name: Annotated[str | None, Option(help="A name for the sweep.")] = None,
    changes: Changes = None,
    wait: Wait = False,
    plot: PlotFile = None,
    max_seconds: MaxSeconds = None,
    max_qpu_seconds: Annotated[
        float | None, Option(metavar="S", help="A limit on the QPU time of all its jobs together.")
    ] = None,
    as_csv: AsCsv = False,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Run a job for each point of a grid.

    The file holds a job's spec, or a whole sweep with `job` and `grid`. --set changes the job's spec.
    """
    written = _read_sweep(SpecFile.read(spec), changes, reading)
    axes: dict[str, list[Any]] = {}
    for path, listed in map(assignment, grid or ()):
        axes.setdefault(path, []).extend(with_hamiltonians(path, values(listed), Path()))
    made = remote.client().sweep(
        written.job,
        written.grid | axes,
        seeds=values(seeds) if seeds else written.seeds,
        name=name or written.name,
        max_seconds=max_seconds,
        max_qpu_seconds=written.max_qpu_seconds if max_qpu_seconds is None else max_qpu_seconds,
    )
    print(f"Queued {made.id}, a sweep of {len(made.jobs):,}", file=sys.stderr)
    if wait or plot or as_csv:
        remote.follow(made, as_json, as_csv, plot)
    elif as_json:
        print_json(made.document)
    else:
        print(made.id)


@commands.command()
@with_option_groups
def estimate(spec: SpecPath, changes: Changes = None, as_json: AsJson = False, *, reading: Reading) -> None:
    """Check a spec, or a whole sweep with `job` and `grid`, and say what it would cost."""
    if "job" in (file := SpecFile.read(spec)).document:
        written = _read_sweep(file, changes, reading)
        costs = remote.client().estimate(
            written.job, written.grid, seeds=written.seeds, max_qpu_seconds=written.max_qpu_seconds
        )
    else:
        costs = remote.client().estimate(remote.for_service(file.changed(changes), reading))
    if as_json:
        print_json(costs)
    else:
        unlisted = "warnings", "follows_method"
        print_table(None, ((name, value) for name, value in costs.items() if value and name not in unlisted))


def _read_sweep(file: SpecFile, changes: list[str] | None, reading: Json) -> "Sweep":
    """The sweep in a file, which may hold only a job. --set is applied, and tables are uploaded."""
    from app.sweeps.grid import Sweep
    from qbm_engine.core.parsing import adapter_for, parse

    written: Sweep = parse(
        adapter_for(Sweep), file.document if "job" in file.document else {"job": file.document}
    )
    job = remote.for_service(SpecFile(written.job, file.folder).changed(changes), reading)
    return written.model_copy(update={"job": job})
