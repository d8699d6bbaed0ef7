"""How to read an uploaded table, and what is known of it once it is read."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from qbm_engine.core.errors import Fault, SpecError, nearest, shown
from qbm_engine.core.spec import Spec, Text, invalid
from qbm_engine.data.encodings import Encoding, Listed
from qbm_engine.data.values import BLANK, Value, folded

MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000
READING = 2
"""The version of the rules by which tables are now read and modeled. Release 0.1.0 had version 1."""

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


def _delimiter(given: str) -> str:
    character = DELIMITERS.get(given.replace("\\t", "tab"), given)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise invalid(f"Expected one character or one of {', '.join(DELIMITERS)}, got {shown(given)}.")
    return character


def _marks(given: Any) -> Any:
    """Check the marks for missing cells. A form sends marks by column as JSON text, which is decoded here."""
    if isinstance(given, str) and given.lstrip().startswith("{"):
        try:
            given = json.loads(given)
        except (ValueError, RecursionError):
            raise invalid(
                'Expected the marks for missing cells by column as JSON, such as {"age": "-999,?"}.'
            ) from None
    for marks in given.values() if isinstance(given, dict) else [given]:
        if not isinstance(marks, str) or len(marks) > 1_000:
            raise invalid(
                f'Expected the marks for missing cells as short text, such as "-999,?", got {shown(marks)}.'
            )
    return given


class TableOptions(Spec):
    """How to read a file. What is left out is inferred from it, and the upload's `notes` say how."""

    model_config = ConfigDict(strict=False)  # form fields arrive as text

    header: bool | None = None
    """Whether the first row names the columns."""
    header_rows: Annotated[int, Field(ge=0, le=20)] | None = None
    """The number of lines in the header."""
    skip_rows: Annotated[int, Field(ge=0, le=1_000)] | None = None
    """The number of rows to skip above the table, such as titles."""
    footer_rows: Annotated[int, Field(ge=0, le=1_000)] | None = None
    """The number of rows to skip below the table, such as notes and totals. Empty rows are not counted."""
    sheet: Text | None = None
    """The sheet of a workbook, by name or 0-based position."""
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    """What separates the cells of a text file: one character, or comma, semicolon, tab, pipe or space."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, which decides what 1,234 and 1.234 mean."""
    day_first: bool | None = None
    """Whether 01/02/2024 is the first of February."""
    charset: Text | None = None
    """The character encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252."""
    missing: Annotated[str | dict[str, str], BeforeValidator(_marks)] | None = None
    """The texts that mark a missing cell, separated by commas. They replace the usual marks, such as NA.
    An empty cell needs no mark. To set them by column, give an object such as {"age": "-999"}."""


class Column(BaseModel):
    """A column of a stored table."""

    model_config = ConfigDict(defer_build=True)

    name: str = Field(description="The name in the header, or else the column's 0-based position.")
    kind: Literal["number", "text", "date"]
    encoding: Encoding = Field(description="How the column becomes bits, unless a spec overrides that.")
    units: int = Field(description="The number of bits that the encoding takes.")
    missing: int = Field(description="How many cells are missing.")
    values: list[Value] | None = Field(description="The column's distinct values, if they are few.")
    spellings: list[Value] | None = Field(None, description="The values as typed, if `values` differs.")
    blanks: int = Field(0, description="How many cells are empty.")
    total: float | None = Field(None, description="The sum of its numbers, if they can serve as weights.")
    whole: bool = Field(False, description="Whether it holds only whole numbers.")

    @property
    def counts(self) -> int | None:
        """The sum of the column, if it holds whole numbers that can count observations."""
        return int(self.total) if self.total and self.whole and self.total < 2**53 else None

    def gaps(self, encoding: Encoding) -> int:
        """How many cells are missing under this encoding, which may list the empty cell as a value."""
        return self.missing + self.blanks * (_lists_blank(self.encoding) - _lists_blank(encoding))


def _lists_blank(encoding: Encoding) -> bool:
    return isinstance(encoding, Listed) and BLANK in encoding.values


class Table(BaseModel):
    """The document of a stored table, which describes these arrays:

    - "3" has the cells of column 3: numbers, dates as days since 1970, or for text each cell's position in
      `spellings` or else `values`. An empty or missing cell is NaN. Text with too many values has no array.
    - "3 empty" tells which of its NaN are empty cells, if some are and some are not.
    - "skipped" has the skipped rows' distances from `first_row`, if there are any.
    - "ids" has the cells of `id_column` in UTF-8, one a line.
    """

    model_config = ConfigDict(defer_build=True)

    rows: int
    header: bool = Field(description="Whether the file named its columns.")
    columns: list[Column]
    notes: list[str] = Field(description="How the file was read.")
    warnings: list[str] = Field([], description="The notes that report an assumption or a change.")
    weights: str | None = Field(None, description="The column that holds the rows' weights by default.")
    id_column: str | None = Field(None, description="The column that holds an id for each row.")
    first_row: int = Field(1, description="The file's row number of the first row of data.")
    skipped_rows: int = Field(0, description="The number of blank or comment rows inside the table.")
    reading: int = Field(1, description="The version of the rules by which it was read.")

    @property
    def names(self) -> "ColumnNames":
        return ColumnNames([column.name for column in self.columns])


def _loose(name: str) -> str:
    return folded(name.replace("_", " ").replace("-", " "))


class ColumnNames:
    """Finds columns by 0-based position, or by name in any letter case, with spaces, _ and - alike."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._positions = {_loose(name): position for position, name in enumerate(names)}
        self._positions |= {name: position for position, name in enumerate(names)}

    def get(self, name: str) -> int | None:
        return self._positions.get(name, self._positions.get(_loose(name)))

    def find(self, column: str | int, pointer: str, positions: bool = True) -> int:
        if isinstance(column, str):
            if (position := self.get(column)) is not None:
                return position
            if not (positions and column.isdecimal() and len(column) < 10):
                message = f"Unknown column {shown(column)}. {nearest(column, self.names)}"
                raise SpecError(Fault(pointer, message))
        if not 0 <= int(column) < len(self.names):
            message = f"Expected a column's name or a position from 0 to {len(self.names) - 1}"
            raise SpecError(Fault(pointer, f"{message}, got {shown(column)}."))
        return int(column)
