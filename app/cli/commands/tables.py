"""Commands that learn a table, without a spec."""

import csv
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from app.cli.exits import REFUSED, Stop
from app.cli.launching import Launch, Launching
from app.cli.option_groups import Group, given, with_option_groups
from app.cli.options import AsJson, Changes, PlotFile
from app.cli.reading import Reading
from app.cli.specs import values
from qbm_client.connection import Json

commands = Typer()


def _on_table(
    table: Annotated[str, Argument(metavar="TABLE", help="A file, or the id of an uploaded one.")],
    columns: Annotated[
        list[str] | None, Option("--columns", "-c", metavar="A,B", help="Model only these columns.")
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="Learn to predict this column.")] = None,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="The column that counts each row.")] = None,
    no_weights: Annotated[bool, Option("--no-weights", help="Count each row once, even in a tally.")] = False,
) -> Json:
    names = columns and [name.strip() for row in csv.reader(columns, skipinitialspace=True) for name in row]
    chosen = given(columns=names or None, target=target, weights=False if no_weights else weights)
    return {"name": Path(table).name[:200], "dataset": {"type": "stored", "id": table} | chosen}


def _held_out(
    test: Annotated[str | None, Option(metavar="TABLE", help="Score on these rows.")] = None,
    test_fraction: Annotated[
        float | None, Option(metavar="F", help="Or hold out this share of the rows.")
    ] = None,
    validation: Annotated[str | None, Option(metavar="TABLE", help="Make choices on these rows.")] = None,
    validation_fraction: Annotated[
        float | None, Option(metavar="F", help="Or hold out this share for that.")
    ] = None,
) -> Json:
    tables = given(test_dataset=test, validation_dataset=validation)
    stored = {name: {"type": "stored", "id": table} for name, table in tables.items()}
    return stored | given(test_fraction=test_fraction, validation_fraction=validation_fraction)


OnTable = Annotated[Json, Group(_on_table)]
HeldOut = Annotated[Json, Group(_held_out)]


@commands.command()
@with_option_groups
def train(
    *,
    on_table: OnTable,
    subsystem: Annotated[
        str | None, Option(metavar="0,1,2", help="Of a file of measurements, keep only these units.")
    ] = None,
    held_out: HeldOut,
    launch: Launching,
    reading: Reading,
) -> None:
    """Learn a table or a file of measurements, without writing a spec."""
    job: Json = {"type": "train"} | on_table | held_out
    for name, part in job.items():
        if subsystem and name.endswith("dataset"):
            part["subsystem"] = values(subsystem)
    launch.run(job, reading)


@commands.command()
@with_option_groups
def compare(
    *,
    on_table: OnTable,
    held_out: HeldOut,
    folds: Annotated[int | None, Option(metavar="N", help="Or make them by cross-validation.")] = None,
    changes: Changes = None,
    plot: PlotFile = None,
    max_seconds: Annotated[
        str | None,
        Option(metavar="S", help="The budget, such as 90 or 1h. Models that would pass it are left out."),
    ] = None,
    as_json: AsJson = False,
    reading: Reading,
) -> None:
    """Find out whether a quantum model helps on a table.

    It trains independent, classical and quantum models, and scores them on rows that none has seen.
    """
    own = given(folds=folds, max_seconds=max_seconds and _budget(max_seconds))
    Launch(changes, plot, as_json=as_json).run({"type": "compare"} | on_table | held_out | own, reading)


def _budget(text: str) -> float:
    from pydantic import TypeAdapter, ValidationError

    from app.units import Seconds

    try:
        return TypeAdapter(Seconds).validate_python(text)
    except ValidationError:
        raise Stop(f"Expected a time such as 90 or 1h for --max-seconds, got {text!r}.", REFUSED) from None
