"""A file's raw cells, before they are interpreted, and the limits on a table's size."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from qbm_engine.core.errors import Fault, SpecError, shown
from qbm_engine.core.protocol import Array
from qbm_engine.data.reading.cells import decimal_mark
from qbm_engine.data.table_spec import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from qbm_engine.data.values import plain

MAX_BYTES = 1 << 30


@dataclass
class Grid:
    columns: list[pa.ChunkedArray]
    """The cells of the rows that have the table's width: text, or numbers if the format has types."""
    notes: list[str]
    names: list[str] | None = None
    literal: bool = False
    """Whether the format has no titles, header lines or footers, so that every row is data."""
    ragged: dict[int, list[str]] = field(default_factory=dict)
    """The rows with more or fewer cells than the table's width, by their position among all rows."""
    numbers: dict[int, Array] = field(default_factory=dict)
    """For each column of measurements, the numbers of the cells whose text is null."""
    header: bool | None = None
    """Whether the first row holds names, if its quoting shows that, or else None."""
    delimiter: str | None = None
    labels: dict[int, list[str]] = field(default_factory=dict)
    """The columns that the format declares to be text, each with the order of its values if it has one."""
    counts: int | None = None
    """The position of the column of counts, in a table of bit strings with their counts."""
    decimal: str | None = None
    marks: set[str] = field(default_factory=set)
    """The marks for missing cells, such as NA, that occur in the file."""
    warnings: list[str] = field(default_factory=list)
    """The notes that report an assumption or a change."""


def refusal(message: str, option: str = "file", code: str = "invalid_table") -> SpecError:
    return SpecError(Fault(f"/{option}", message), code=code)


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise refusal(
            f"Expected at most {limit:,} {what}, got {count:,} or more. Upload a smaller table.",
            code="too_large",
        )


def check_size(rows: int, columns: int) -> None:
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(rows * columns, MAX_CELLS, "cells")


def text_columns(rows: Sequence[Sequence[Any]], decimal: str | None) -> list[pa.ChunkedArray]:
    """Rows of Python values as columns of text. Numbers get the decimal mark that the text cells use."""
    texts = [cell for row in rows[:200] for cell in row[:100] if isinstance(cell, str)]
    mark = decimal or decimal_mark(pa.array(texts, pa.string())) or "."

    def text(cell: Any) -> str:
        if isinstance(cell, list | dict):
            raise refusal(f"Expected a single value in each cell, got {shown(cell)}. Flatten it.")
        if not isinstance(cell, float):
            return "" if cell is None else str(cell)
        written = str(plain(cell)).replace(".", mark)
        return written + "0" * (written[-4:-3] == ",")  # 1,234 could be taken for thousands

    return [pa.chunked_array([list(map(text, column))], pa.string()) for column in zip(*rows, strict=True)]


def taken(columns: Iterable[pa.ChunkedArray], rows: Array) -> list[pa.ChunkedArray]:
    """These rows of each column, without a copy if they are consecutive."""
    if len(rows) and (np.diff(rows) == 1).all():
        return [column.slice(rows[0], len(rows)) for column in columns]
    first, last = (rows.min(), rows.max()) if len(rows) else (0, 0)
    return [column[first : last + 1].take(rows - first) for column in columns]
