"""Commands that send data and start work."""

import csv
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from app.cli import remote, views
from app.cli.display import print_json, print_table, text
from app.cli.exits import REFUSED, Stop
from app.cli.options import AsCsv, AsJson, Changes, MaxSeconds, PlotFile, SpecPath, Wait
from app.cli.specs import SpecFile, assignment, values
from qbm_client import ApiError

commands = Typer()


@commands.command()
def train(
    table: Annotated[str, Argument(metavar="TABLE", help="A file, or the id of an uploaded one.")],
    columns: Annotated[
        list[str] | None, Option("--columns", "-c", metavar="A,B", help="Model only these.")
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="Learn to predict this one.")] = None,
    changes: Changes = None,
    plot: PlotFile = None,
    max_seconds: MaxSeconds = None,
    as_json: AsJson = False,
) -> None:
    """Learn a table, without writing a spec."""
    remote.check_plot_file(plot)
    names = columns and [name.strip() for row in csv.reader(columns, skipinitialspace=True) for name in row]
    dataset = {"type": "stored", "id": table, "columns": names or None, "target": target}
    written = SpecFile({"type": "train", "name": Path(table).name[:200], "dataset": dataset}, Path())
    spec = written.changed(changes).resolved(remote.uploaded)
    try:
        job = remote.client().submit(spec, max_seconds=max_seconds)
    except ApiError as error:
        if not error.suggestion:
            raise
        fitting = (
            f"{name}={text(value)}" for name, value in error.suggestion.items() if value != spec.get(name)
        )
        options = " ".join(f"--set {shlex.quote(change)}" for change in fitting)
        raise Stop(f"{error.detail}\nChoose fewer with --columns, or add: {options}", REFUSED) from None
    views.announce_job(job)
    remote.follow(job, as_json, plot=plot)


@commands.command()
def submit(
    spec: SpecPath,
    changes: Changes = None,
    wait: Wait = False,
    plot: PlotFile = None,
    max_seconds: MaxSeconds = None,
    as_json: AsJson = False,
) -> None:
    """Send a spec to the service, and print the job.

    A stored dataset whose id is a file's path is uploaded first. Into a pipe, it prints JSON as `run` does.
    """
    remote.check_plot_file(plot)
    job = remote.client().submit(_for_service(spec, changes), max_seconds=max_seconds)
    as_json = as_json or not sys.stdout.isatty()
    if wait or plot:
        views.announce_job(job)
        remote.follow(job, as_json, plot=plot)
    elif as_json:
        print_json(job.document)
    else:
        views.show_job(job, None)


@commands.command()
def run(
    spec: SpecPath,
    changes: Changes = None,
    output: Annotated[
        Path | None, Option("--output", "-o", file_okay=False, help="A folder for the files and the model.")
    ] = None,
) -> None:
    """Run a spec in this process, and print its result.

    A stored dataset's id is a file's path, and a model_id is a folder that --output made.
    """
    from app.cli.run import run

    run(spec, changes, output)


@commands.command()
def sweep(
    spec: SpecPath,
    grid: Annotated[
        list[str] | None, Option("--grid", "-g", metavar="PATH=A,B", help="Try these values of a field.")
    ] = None,
    seeds: Annotated[str | None, Option(metavar="1,2,3", help="Repeat each combination with these.")] = None,
    name: Annotated[str | None, Option(help="A name for the sweep.")] = None,
    changes: Changes = None,
    wait: Wait = False,
    plot: PlotFile = None,
    max_seconds: MaxSeconds = None,
    max_qpu_seconds: Annotated[
        float | None, Option(metavar="S", help="A cap on hardware for all its jobs together.")
    ] = None,
    as_csv: AsCsv = False,
    as_json: AsJson = False,
) -> None:
    """Run a job for each point of a grid.

    The file holds a job's spec, or a whole sweep with `job` and `grid`. --set changes the job's spec.
    """
    from app.sweeps.grid import Sweep
    from qbm_engine.core.parsing import adapter_for, parse

    remote.check_plot_file(plot)
    file = SpecFile.read(spec)
    written: Sweep = parse(
        adapter_for(Sweep), file.document if "job" in file.document else {"job": file.document}
    )
    axes: dict[str, list[Any]] = {}
    for path, listed in map(assignment, grid or ()):
        axes.setdefault(path, []).extend(values(listed))
    made = remote.client().sweep(
        SpecFile(written.job, file.folder).changed(changes).resolved(remote.uploaded),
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
def estimate(spec: SpecPath, changes: Changes = None, as_json: AsJson = False) -> None:
    """Check a spec and say what it would cost."""
    costs = remote.client().estimate(_for_service(spec, changes))
    if as_json:
        print_json(costs)
    else:
        print_table(None, ((name, value) for name, value in costs.items() if value))


@commands.command()
def upload(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="CSV, Excel, JSON or .npy.")],
    name: Annotated[str | None, Option(help="A name for people. The file's by default.")] = None,
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None,
    skip_rows: Annotated[int | None, Option(help="How many rows stand above the table.")] = None,
    sheet: Annotated[str | None, Option(help="A workbook's sheet, by name or 0-based position.")] = None,
    delimiter: Annotated[
        str | None, Option(help="A character, or comma, semicolon, tab, pipe, space.")
    ] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark.")] = None,
    charset: Annotated[str | None, Option(help="The character encoding, such as cp1252.")] = None,
    missing: Annotated[str | None, Option(help="What marks a missing cell, parted by commas.")] = None,
    as_json: AsJson = False,
) -> None:
    """Store a table, and show how it was read."""
    dataset = remote.client().upload(
        file,
        name,
        header=header,
        skip_rows=skip_rows,
        sheet=sheet,
        delimiter=delimiter,
        decimal=decimal,
        charset=charset,
        missing=missing,
    )
    if as_json:
        print_json(dataset.document)
    else:
        views.show_dataset(dataset)


def _for_service(path: str, changes: list[str] | None) -> dict[str, Any]:
    return SpecFile.read(path).changed(changes).resolved(remote.uploaded)
