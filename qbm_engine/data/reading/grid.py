"""A file's rows before they mean anything, and the limits on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.data.table_spec import MAX_CELLS, MAX_COLUMNS, MAX_ROWS

Batch: TypeAlias = list[Any]
"""Some rows, as a column each: Arrow strings, or NumPy numbers."""


class Row(NamedTuple):
    line: int
    """Where it starts in the file, from 1."""
    cells: list[str]


@dataclass(frozen=True)
class Grid:
    rows: Iterator[Row]
    header: bool | None = None
    """Whether the first row holds names, where the format says so."""
    notes: list[str] = field(default_factory=list)
    bulk: Callable[[int, int], Iterator[Batch]] | None = None
    """Reads from a line on, at a given width, much faster; raises `ArrowInvalid` at an irregular row."""


def refusal(message: str, option: str = "file", code: str = "invalid_table") -> SpecError:
    return SpecError(Fault(f"/{option}", message), code=code)


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise refusal(f"Expected at most {limit:,} {what}, got {count:,} or more.", code="too_large")


def check_size(rows: int, columns: int) -> None:
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(rows * columns, MAX_CELLS, "cells")
