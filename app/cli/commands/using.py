"""Commands that take something away from a result: files, a plot, samples and predictions."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import orjson
from typer import Argument, Option, Typer

from app.cli import remote
from app.cli.display import print_csv, print_json, text
from app.cli.options import AsJson, Id, LatestId
from app.cli.specs import assignment
from qbm_client import Model, Sweep

commands = Typer()


@commands.command()
def plot(
    id: LatestId = "last",
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="PNG, PDF or SVG. ID.png by default.")
    ] = None,
    by: Annotated[str | None, Option(metavar="FIGURE", help="What to draw of a sweep.")] = None,
) -> None:
    """Draw a job's result or a sweep into a file."""
    remote.check_plot_file(output)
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

    Without names, a job's come with result.json, spec.json and metrics.json, and a model's with model.json.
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
    print(*paths, sep="\n")


@commands.command()
def sample(
    id: LatestId = "last",
    count: Annotated[int, Option("--count", "-n", help="How many rows.")] = 10,
    given: Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help="Fix a column.")] = None,
    seed: Annotated[int | None, Option(help="For the same rows again.")] = None,
    as_json: AsJson = False,
) -> None:
    """Draw rows from a job's model, as CSV."""
    _ask(id, "sample", {"count": count, "given": dict(map(assignment, given or ())), "seed": seed}, as_json)


@commands.command()
def predict(
    id: Id,
    table: Annotated[Path, Argument(exists=True, dir_okay=False, help="Rows with the model's columns.")],
    as_json: AsJson = False,
) -> None:
    """Predict a table's classes or gaps, as CSV."""
    _ask(id, "predict", {"data": table}, as_json)


def _ask(id: str, job: str, fields: dict[str, Any], as_json: bool) -> None:
    with warnings.catch_warnings(record=True) as caught:
        result = remote.find_learned(id).ask(job, **fields)
    for warning in caught:
        print(f"Warning: {text(warning.message)}", file=sys.stderr)
    if as_json:
        print_json(result.document)
        return
    rows = result["samples" if job == "sample" else "predictions"]
    if isinstance(rows[0], dict):
        print_csv(list(rows[0]), (row.values() for row in rows))
    elif isinstance(rows[0], list):
        print_csv([f"component {place}" for place in range(1, len(rows[0]) + 1)], rows)
    else:
        print_csv(["bits" if job == "sample" else "prediction"], ([row] for row in rows))
