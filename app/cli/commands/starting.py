"""Commands that upload tables and start jobs."""

import csv
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from app.cli import remote, views
from app.cli.display import print_json, print_table
from app.cli.exits import REFUSED, Stop
from app.cli.options import AsCsv, AsJson, Changes, MaxSeconds, PlotFile, SpecPath, Wait
from app.cli.reading import with_reading_options
from app.cli.specs import SpecFile, as_argument, assignment, value, values, with_hamiltonians
from qbm_client import ApiError, Job
from qbm_client.connection import Json
from qbm_client.progress import warn

if TYPE_CHECKING:
    from app.sweeps.grid import Sweep

commands = Typer()


@commands.command()
@with_reading_options
def train(
    table: Annotated[str, Argument(metavar="TABLE", help="A file, or the id of an uploaded one.")],
    columns: Annotated[
        list[str] | None, Option("--columns", "-c", metavar="A,B", help="Model only these columns.")
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="Learn to predict this column.")] = None,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="The column that counts each row.")] = None,
    no_weights: Annotated[bool, Option("--no-weights", help="Count each row once, even in a tally.")] = False,
    changes: Changes = None,
    plot: PlotFile = None,
    max_seconds: MaxSeconds = None,
    as_json: AsJson = False,
    *,
    reading: Json,
) -> None:
    """Learn a table, without writing a spec."""
    remote.check_plot_file(plot)
    names = columns and [name.strip() for row in csv.reader(columns, skipinitialspace=True) for name in row]
    dataset: Json = {"type": "stored", "id": table, "columns": names or None, "target": target}
    if weights is not None or no_weights:
        dataset["weights"] = False if no_weights else weights
    written = SpecFile({"type": "train", "name": Path(table).name[:200], "dataset": dataset}, Path())
    spec = remote.for_service(written.changed(changes), reading)
    views.announce_job(job := _submit_fitting(spec, max_seconds))
    remote.follow(job, as_json, plot=plot)


@commands.command(context_settings={"ignore_unknown_options": True})  # a sum may begin with a minus sign
def gibbs(
    hamiltonian: Annotated[
        str,
        Argument(
            help="A sum such as 'ZZ - 0.5 X0', JSON, a file that holds either, or - for standard input."
        ),
    ],
    beta: Annotated[float | None, Option(help="The inverse temperature.")] = None,
    units: Annotated[int | None, Option(help="The number of units, if the last ones are idle.")] = None,
    observables: Annotated[
        list[str] | None, Option("--observable", metavar="SUM", help="Report the expectation of this too.")
    ] = None,
    changes: Changes = None,
    plot: PlotFile = None,
    max_seconds: MaxSeconds = None,
    as_json: AsJson = False,
) -> None:
    """Prepare the Gibbs state of a Hamiltonian, without writing a spec."""
    remote.check_plot_file(plot)
    given = (
        value(sys.stdin.read())
        if hamiltonian == "-"
        else with_hamiltonians("hamiltonian", value(hamiltonian), Path())
    )
    is_spec = isinstance(given, dict) and "hamiltonian" in given
    options = {"beta": beta, "units": units, "observables": observables}
    document = {"type": "gibbs"} | (given if is_spec else {"hamiltonian": given})
    document |= {name: option for name, option in options.items() if option is not None}
    views.announce_job(
        job := _submit_fitting(SpecFile(document, Path()).changed(changes).document, max_seconds)
    )
    remote.follow(job, as_json, plot=plot)


@commands.command()
@with_reading_options
def submit(
    spec: SpecPath,
    changes: Changes = None,
    wait: Wait = False,
    plot: PlotFile = None,
    max_seconds: MaxSeconds = None,
    as_json: AsJson = False,
    *,
    reading: Json,
) -> None:
    """Send a spec to the service, and print the job.

    A stored dataset whose id is a file's path is uploaded first. In a pipe, the output is JSON.
    """
    remote.check_plot_file(plot)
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
@with_reading_options
def run(
    spec: SpecPath,
    changes: Changes = None,
    output: Annotated[
        Path | None, Option("--output", "-o", file_okay=False, help="A folder for the files and the model.")
    ] = None,
    *,
    reading: Json,
) -> None:
    """Run a spec in this process, and print its result.

    A stored dataset's id is a file's path, and a model_id is a folder that --output made.
    """
    from app.cli.run import run

    run(spec, changes, output, reading)


@commands.command()
@with_reading_options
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
    reading: Json,
) -> None:
    """Run a job for each point of a grid.

    The file holds a job's spec, or a whole sweep with `job` and `grid`. --set changes the job's spec.
    """
    remote.check_plot_file(plot)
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
@with_reading_options
def estimate(
    spec: SpecPath,
    changes: Changes = None,
    as_json: AsJson = False,
    *,
    reading: Json,
) -> None:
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
        print_table(None, ((name, value) for name, value in costs.items() if value and name != "warnings"))


@commands.command()
@with_reading_options
def upload(
    file: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="CSV, Excel, JSON, Parquet, ARFF or .npy.")
    ],
    name: Annotated[str | None, Option(help="A name for the table. The file's by default.")] = None,
    as_json: AsJson = False,
    *,
    reading: Json,
) -> None:
    """Store a table, and show how it was read."""
    dataset = remote.client().upload(file, name, **reading)
    if as_json:
        print_json(dataset.document)
    else:
        views.show_dataset(dataset)


def _read_sweep(file: SpecFile, changes: list[str] | None, reading: Json) -> "Sweep":
    """The sweep in a file, which may hold only a job. --set is applied, and tables are uploaded."""
    from app.sweeps.grid import Sweep
    from qbm_engine.core.parsing import adapter_for, parse

    written: Sweep = parse(
        adapter_for(Sweep), file.document if "job" in file.document else {"job": file.document}
    )
    job = remote.for_service(SpecFile(written.job, file.folder).changed(changes), reading)
    return written.model_copy(update={"job": job})


def _submit_fitting(spec: Json, max_seconds: str | None) -> Job:
    """Submit a spec that was built from options.

    If it is too large only because of a default model or preparation, those that the service suggests are
    used, and the user is told. A suggestion that would overrule the user, or drop data, is only printed.
    """
    try:
        return remote.client().submit(spec, max_seconds=max_seconds)
    except ApiError as error:
        if not error.suggestion:
            raise
        changed = {name: new for name, new in error.suggestion.items() if new != spec.get(name)}
        options = shlex.join(
            word for name, new in changed.items() for word in ("--set", f"{name}={as_argument(new)}")
        )
        if changed.keys() <= {"model", "preparation"} - spec.keys():
            warn([f"The defaults do not fit. {error.detail} Using instead: {options}"])
            return remote.client().submit(spec | changed, max_seconds=max_seconds)
        advice = "Choose fewer with --columns, or add" if "dataset" in spec else "To make it fit, add"
        raise Stop(f"{error.detail}\n{advice}: {options}", REFUSED) from None
