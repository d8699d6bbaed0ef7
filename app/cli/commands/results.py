"""Commands that use a result or a model: its files, its plot, and samples, predictions and scores."""

import io
import sys
import zipfile
from pathlib import Path
from typing import Annotated

import orjson
from typer import Argument, Option, Typer

from app.cli import remote, views
from app.cli.display import print_csv, print_json, text
from app.cli.option_groups import with_option_groups
from app.cli.options import AsJson, Id, LatestId, checked_plot_file
from app.cli.reading import Reading
from app.cli.specs import assignment
from app.spreadsheets import result_table
from qbm_client import Model, Result, Sweep
from qbm_client.connection import Json
from qbm_client.results import ROWS
from qbm_client.specs import DATASET_ID

commands = Typer()

Rows = Annotated[Path, Argument(help="A file with the model's columns, or the id of an uploaded one.")]


@commands.command()
def plot(
    id: LatestId = "last",
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="PNG, PDF or SVG. ID.png by default.")
    ] = None,
    by: Annotated[str | None, Option(metavar="FIGURE", help="The figure of a sweep to draw.")] = None,
) -> None:
    """Draw a job's result or a sweep into a file."""
    checked_plot_file(output)
    work = remote.find(id, Sweep) if by else remote.find_work(id)
    path = output or Path(f"{work.id}.png")
    if isinstance(work, Sweep):
        remote.draw(work, path, by=by)
    else:
        remote.draw(work.best(), path)


@commands.command()
def download(
    id: LatestId = "last",
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="All files by default.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", file_okay=False, help="A folder. ID by default.")
    ] = None,
) -> None:
    """Save the files of a job or a model.

    Without names, a job's come with result.json, spec.json and metrics.json. A model's come with model.json
    and arrays.npz, so that `qbm run` takes the folder as a model_id.
    """
    source = remote.find_learned(id)
    folder = output or Path(source.id if isinstance(source, Model) else source.job.id)
    paths = source.download(folder, *names or ())
    if not names:
        documents: dict[str, object] = (
            {"model": source.document}
            if isinstance(source, Model)
            else {"result": source.document, "spec": source.job.spec, "metrics": source.job.iterations()}
        )
        for name, document in documents.items():
            paths.append(folder / f"{name}.json")
            paths[-1].write_bytes(orjson.dumps(document, option=orjson.OPT_INDENT_2))
        if isinstance(source, Model):
            source.write_model(exported := io.BytesIO())
            paths.append(Path(zipfile.ZipFile(exported).extract("arrays.npz", folder)))
    print(*paths, sep="\n")


@commands.command()
def export(
    id: LatestId = "last",
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="The file. ID.qbm by default.")
    ] = None,
) -> None:
    """Save a model as one file, for `qbm import`, `qbm run` or the library."""
    source = remote.find_learned(id)
    print(source.export(output or f"{source.id if isinstance(source, Model) else source.job.id}.qbm"))


@commands.command("import")
def import_model(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="A file from `qbm export`.")],
    name: Annotated[str | None, Option(help="A name for the model. By default, the one in the file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Store a model that was exported from a service or the library."""
    model = remote.client().import_model(file, name)
    if as_json:
        print_json(model.document)
    else:
        views.show_model(model)


@commands.command()
def sample(
    id: LatestId = "last",
    count: Annotated[int, Option("--count", "-n", help="How many rows.")] = 10,
    given: Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help="Fix a column.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same rows.")] = None,
    as_json: AsJson = False,
) -> None:
    """Draw rows from a job's model, as CSV."""
    fixed = dict(map(assignment, given or ()))
    _print(remote.find_learned(id).ask("sample", count=count, given=fixed, seed=seed), as_json)


@commands.command()
@with_option_groups
def predict(id: Id, table: Rows, as_json: AsJson = False, *, reading: Reading) -> None:
    """Predict a table's classes or gaps, as CSV with a line for each of its rows."""
    _print(_apply(id, "predict", table, reading), as_json)


@commands.command()
@with_option_groups
def score(id: Id, table: Rows, as_json: AsJson = False, *, reading: Reading) -> None:
    """Print the log-likelihood of each row of a table, as CSV. The metrics of the whole go to stderr."""
    _print(_apply(id, "score", table, reading), as_json)


@commands.command()
@with_option_groups
def transform(id: Id, table: Rows, as_json: AsJson = False, *, reading: Reading) -> None:
    """Print the activations of a model's hidden units, as CSV with a line for each row of a table."""
    _print(_apply(id, "transform", table, reading), as_json)


def _apply(id: str, job: str, table: Path, reading: Json) -> Result:
    """Run a job on a table's rows. A file is stored only while the job runs."""
    model = remote.find_learned(id)
    if DATASET_ID.fullmatch(table.name):
        return model.ask(job, remote.client().datasets.get(table.name))
    with remote.upload(table, reading, reuse=False).temporary() as dataset:
        return model.ask(job, dataset)


def _print(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result.document)
        return
    if any(field in result for field in ROWS):  # a score of measurements has only metrics
        print_csv(*result_table(result.document))
    for name, figure in result.metrics.items():
        print(name, text(figure), file=sys.stderr)
