"""The options that say how to read a table, which every command that takes a file has."""

from typing import Annotated

from typer import Option

from app.cli.exits import REFUSED, Stop
from app.cli.option_groups import Group, given
from qbm_client.connection import Json


def _upload_fields(
    header: Annotated[bool | None, Option(help="Whether the table's first row names the columns.")] = None,
    header_rows: Annotated[int | None, Option(metavar="N", help="How many lines make the header.")] = None,
    skip_rows: Annotated[int | None, Option(metavar="N", help="How many rows stand above the table.")] = None,
    footer_rows: Annotated[
        int | None, Option(metavar="N", help="How many rows stand below the table.")
    ] = None,
    sheet: Annotated[
        str | None, Option(metavar="TEXT", help="A workbook's sheet, by name or 0-based position.")
    ] = None,
    delimiter: Annotated[
        str | None, Option(metavar="TEXT", help="A character, or comma, semicolon, tab, pipe, space.")
    ] = None,
    decimal: Annotated[str | None, Option(metavar="TEXT", help="The decimal mark.")] = None,
    day_first: Annotated[bool | None, Option(help="Whether 01/02/2024 is the first of February.")] = None,
    charset: Annotated[
        str | None, Option(metavar="TEXT", help="The character encoding, such as cp1252.")
    ] = None,
    missing: Annotated[
        list[str] | None,
        Option(metavar="MARKS", help="What marks a missing cell: NA,- for all columns, or age=-999 for one."),
    ] = None,
) -> Json:
    return given(**locals()) | ({"missing": _missing_marks(missing)} if missing else {})


Reading = Annotated[Json, Group(_upload_fields)]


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
