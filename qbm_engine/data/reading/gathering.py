"""From batches of cells to a stored table."""

import re
from collections.abc import Iterable

import numpy as np

from qbm_engine.core.errors import printable, shown
from qbm_engine.core.protocol import Array, Bundle
from qbm_engine.data.encodings import Ignored, folded
from qbm_engine.data.reading.cells import MISSING, tidy
from qbm_engine.data.reading.columns import EMPTY, Cells
from qbm_engine.data.reading.grid import Batch, check_size, refusal
from qbm_engine.data.reading.heading import Heading
from qbm_engine.data.reading.rules import describe
from qbm_engine.data.table_spec import Table, TableOptions

TOTALS = ("total", "totals", "total:", "sum", "grand total")


def gathered(
    batches: Iterable[Batch],
    heading: Heading,
    options: TableOptions,
    decimal: str | None,
    blanks: bool = False,
) -> Bundle:
    """Gather the cells. Unless `blanks`, an empty row is no row, nor is the header again or one of totals."""
    columns = [Cells() for _ in range(heading.width)]
    rows, notes = 0, list(heading.notes)
    for batch in batches:
        parsed = [column.parse(cells, decimal) for column, cells in zip(columns, batch, strict=True)]
        dropped = _rows_of([EMPTY] * heading.width, parsed) & (not blanks)
        if heading.names and heading.width > 1 and not blanks:
            titles = zip(columns, heading.names, strict=True)
            dropped |= _rows_of([column.words.get(folded(name), -1) for column, name in titles], parsed)
        kept = ~dropped if dropped.any() else slice(None)
        for column, (numbers, codes) in zip(columns, parsed, strict=True):
            column.keep(numbers[kept], codes[kept])
        rows += int((~dropped).sum())
        check_size(rows, heading.width)
    if not rows:
        raise refusal("The table has no rows.")
    if rows > 2 and not blanks and _ends_in_totals(columns, rows):
        rows -= 1
        notes.append("The last row holds totals, and was skipped.")
    if decimal == ",":
        notes.append("A comma is the decimal mark.")
    return _described(columns, heading.names, rows, options, notes)


def _rows_of(codes: list[int], parsed: list[tuple[Array, Array]]) -> Array:
    """Which rows consist of these words."""
    matches = np.ones(len(parsed[0][1]), bool)
    for code, (_, found) in zip(codes, parsed, strict=True):
        if matches.any():
            matches &= found == code
    return matches


def _ends_in_totals(columns: list[Cells], rows: int) -> bool:
    for column in columns[:2]:
        if codes := [column.words[word] for word in TOTALS if word in column.words]:
            return bool(np.isin(np.concatenate(column.codes), codes).argmax() == rows - 1)
    return False


def _described(
    read: list[Cells], titles: list[str] | None, rows: int, options: TableOptions, notes: list[str]
) -> Bundle:
    guess = options.missing is None
    marks = MISSING if guess else frozenset({"", *map(folded, (options.missing or "").split(","))})
    numeric_marks = [float(mark) for mark in marks if re.fullmatch(r"-?\d+(\.\d+)?", mark)]
    columns, arrays, found, taken = [], {}, set(), set()
    for position, cells in enumerate(read):
        title = printable(tidy(titles[position]), 200) if titles else None
        name = title or str(position)
        while folded(name) in taken:
            name = f"{name} ({position})"
        taken.add(folded(name))
        cells.blank(numeric_marks)
        column, array, marks_found = describe(name, title, cells, rows, marks, guess)
        columns.append(column)
        found |= marks_found
        if array is not None:
            arrays[str(position)] = array
    while len(columns) > 1 and columns[-1].values == [] and columns[-1].name == str(len(columns) - 1):
        del arrays[columns.pop().name]  # what a delimiter at the end of each line leaves
    if found:
        notes.append(f"Cells that hold {', '.join(map(shown, sorted(found)))} count as missing.")
    for column in columns:
        if isinstance(column.encoding, Ignored):
            notes.append(f"Column {shown(column.name)} is ignored: {column.encoding.reason}.")
        elif column.kind == "text" and len({isinstance(value, str) for value in column.values or ()}) == 2:
            notes.append(f"Column {shown(column.name)} mixes numbers and words, so each is a category.")
    table = Table(rows=rows, header=titles is not None, columns=columns, notes=notes)
    return Bundle(table.model_dump(mode="json"), arrays)
