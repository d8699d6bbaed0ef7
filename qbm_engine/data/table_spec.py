"""How to read an uploaded table, and what is known of it once it is read."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from qbm_engine.core.errors import Fault, SpecError, nearest, shown
from qbm_engine.core.spec import Spec, Text, invalid
from qbm_engine.data.encodings import Encoding, Value, folded

MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


def _delimiter(given: str) -> str:
    character = DELIMITERS.get(given.replace("\\t", "tab"), given)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise invalid(f"Expected one character or one of {', '.join(DELIMITERS)}, got {shown(given)}.")
    return character


class TableOptions(Spec):
    """What is left out is told from the file, and the upload's `notes` say how."""

    model_config = ConfigDict(strict=False)  # form fields arrive as text

    header: bool | None = None
    """Whether the first row names the columns."""
    skip_rows: Annotated[int, Field(ge=0, le=1_000)] | None = None
    """How many rows stand above the table."""
    sheet: Text | None = None
    """The sheet of a workbook, by name or 0-based position."""
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    """What parts the cells of a text file: one character, or comma, semicolon, tab, pipe or space."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, which decides what 1,234 and 1.234 mean."""
    charset: Text | None = None
    """The character encoding of a text file, such as cp1252. UTF-8 or UTF-16 by default."""
    missing: Annotated[str, Field(max_length=1_000)] | None = None
    """What marks a missing cell besides an empty one, parted by commas. Replaces the usual marks."""


class Column(BaseModel):
    """A column of a stored table."""

    model_config = ConfigDict(defer_build=True)

    name: str = Field(description="From the header, or else the 0-based position.")
    kind: Literal["number", "text"]
    encoding: Encoding = Field(description="How it becomes bits, unless a spec overrides that.")
    units: int = Field(description="How many bits that takes.")
    missing: int = Field(description="How many cells are missing.")
    values: list[Value] | None = Field(description="Its distinct values, where they are few.")


class Table(BaseModel):
    """The document of a stored table.

    Column i's cells are the array named str(i): the numbers themselves, or for text each cell's position
    in `values`, with NaN where a cell is missing. Text with too many values to list has no array.
    """

    model_config = ConfigDict(defer_build=True)

    rows: int
    header: bool = Field(description="Whether the file named its columns.")
    columns: list[Column]
    notes: list[str] = Field(description="How the file was read.")


def _loose(name: str) -> str:
    return folded(name.replace("_", " ").replace("-", " "))


class Names:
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
