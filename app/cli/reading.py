"""The options that say how to read a table, which every command that takes a file has."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from app.cli.exits import REFUSED, Stop

OPTIONS: dict[str, tuple[Any, str]] = {
    "header": (bool, "Whether the table's first row names the columns."),
    "header_rows": (int, "How many lines make the header."),
    "skip_rows": (int, "How many rows stand above the table."),
    "footer_rows": (int, "How many rows stand below the table."),
    "sheet": (str, "A workbook's sheet, by name or 0-based position."),
    "delimiter": (str, "A character, or comma, semicolon, tab, pipe, space."),
    "decimal": (str, "The decimal mark."),
    "day_first": (bool, "Whether 01/02/2024 is the first of February."),
    "charset": (str, "The character encoding, such as cp1252."),
    "missing": (list[str], "What marks a missing cell: NA,- for all columns, or age=-999 for one."),
}
"""The type and the help of each field of an upload."""
METAVARS = {int: "N", str: "TEXT", list[str]: "MARKS"}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add these options to a command, which gets those that were given as its `reading` parameter."""

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        reading = {name: value for name in OPTIONS if (value := arguments.pop(name)) is not None}
        if "missing" in reading:
            reading["missing"] = _missing_marks(reading["missing"])
        command(**arguments, reading=reading)

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "reading"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, Option(help=help, metavar=METAVARS.get(kind))],
        )
        for name, (kind, help) in OPTIONS.items()
    ]
    wrapper.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in [*own, *added]}
    return wrapper


def _missing_marks(options: list[str]) -> str | dict[str, str]:
    """The marks for all columns, or else by column."""
    for_one_column = ["=" in option[1:] for option in options]
    if not any(for_one_column):
        return ",".join(options)
    if not all(for_one_column):
        raise Stop("Give --missing either as MARKS for all columns, or each time as COLUMN=MARKS.", REFUSED)
    marks: dict[str, list[str]] = {}
    for column, _, listed in (option.rpartition("=") for option in options):
        marks.setdefault(column, []).append(listed)
    return {column: ",".join(listed) for column, listed in marks.items()}
