"""Which rows of a file are the table's data, and what its columns are called."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qbm_engine.core.errors import shown
from qbm_engine.core.protocol import Array
from qbm_engine.data.defaults import COUNT_NAME
from qbm_engine.data.reading.cells import matching
from qbm_engine.data.reading.grid import Grid, check_size, refusal, taken
from qbm_engine.data.reading.heading import Row, Sample, names_from
from qbm_engine.data.table_spec import TableOptions

HEAD_ROWS, TAIL_ROWS = 200, 30
COMMENT = re.compile(r"```|#(?![A-Z/0]+[!A]$)|sep=")
"""How a line of the wrong width starts that is no row. A spreadsheet's #N/A is a cell."""


@dataclass(frozen=True)
class Body:
    columns: list[pa.ChunkedArray]
    names: list[str] | None
    header: bool
    positions: Array
    """Of its rows among all rows of the file, from 0."""
    start: int = 0
    """The position of the first row below the header, blank or not."""


class Rows:
    """All rows of a grid by their position in the file, with the ragged ones cut or padded to its width."""

    def __init__(self, grid: Grid) -> None:
        self.ragged, self.width, regular = grid.ragged, len(grid.columns), len(grid.columns[0])
        self.order = np.full(regular + len(grid.ragged), -1)
        self.order[list(grid.ragged)] = np.arange(regular, len(self.order))
        self.order[self.order < 0] = np.arange(regular)
        self.columns = [
            pa.chunked_array(
                [*column.chunks, ["".join(it[at : at + 1]) for it in grid.ragged.values()]], pa.string()
            )
            for at, column in enumerate(grid.columns)
        ]

    def listed(self, positions: Array) -> list[Row]:
        rows = zip(
            *(column.to_pylist() for column in taken(self.columns, self.order[positions])), strict=True
        )
        return [
            Row(at, self.ragged.get(at) or list(row))
            for at, row in zip(positions.tolist(), rows, strict=True)
        ]

    def equal_to(self, cells: list[str]) -> Array:
        """Which rows consist of these cells."""
        equal = np.ones(len(self.order), bool)
        for column, cell in zip(self.columns, cells, strict=False):
            if equal.any():
                equal[equal] = np.asarray(
                    pc.equal(pc.utf8_trim_whitespace(column.filter(equal)), cell.strip())
                )
        return np.asarray(equal[self.order])

    def comments(self) -> Array:
        found = matching(self.columns[0], r"^(#\s|```)" if self.width == 1 else r"^#(\s|$)")[self.order]
        found[list(self.ragged)] = [bool(COMMENT.match(cells[0])) for cells in self.ragged.values()]
        return np.asarray(found)


def find_body(grid: Grid, options: TableOptions) -> Body:
    notes = grid.warnings
    if grid.literal:
        return Body(grid.columns, grid.names, bool(grid.names), np.arange(len(grid.columns[0])))
    rows = Rows(grid)
    blank, comment = rows.equal_to([""] * rows.width), rows.comments()
    kept = ~(blank | comment) & (np.arange(len(blank)) >= (options.skip_rows or 0))
    if not len(positions := np.flatnonzero(kept)):
        raise refusal("The file is empty. Upload a table with at least one row.")
    head, tail = rows.listed(positions[:HEAD_ROWS]), rows.listed(positions[HEAD_ROWS:][-TAIL_ROWS:])
    sample, listed = Sample([*head, *tail], rows.width), [*head, *tail]
    while (
        options.skip_rows is None
        and len(head) - len(listed) + len(tail) < 30
        and sample.is_title(listed[0], listed[1:])
    ):
        notes.append(f"{_line(listed.pop(0))} was skipped as a title. Set skip_rows to change that.")
    header = _header_lines(
        sample, listed, options.header if options.header is not None else grid.header, options
    )
    start = (header[-1].position + 1) if header else listed[0].position
    if (
        not header
        and options.header is not False
        and options.header_rows is None
        and comment[start - 1 : start].any()
    ):
        header = _names_in_comment(rows.listed(np.array([start - 1]))[0], rows.width)
    names = _names(header, listed, rows.width, notes)
    if len(header) == 1:
        grid.notes.append("The first row names the columns. Set header to false if it is data.")
    kept[:start] = False
    for line in header if rows.width > 1 else ():
        kept &= ~rows.equal_to(line.cells)  # joined files repeat their header
    end = _end([row for row in listed if kept[row.position]], np.flatnonzero(kept), sample, options, notes)
    kept[end or len(kept) :] = False
    if not kept.any():
        raise refusal("The table has a header but no rows. If that line is data, set header to false.")
    if (skipped := np.count_nonzero(~(kept | blank)[start:end])) > 0:
        notes.append(f"{skipped:,} lines that are comments or repeat the header were skipped.")
    _check_widths(grid, kept)
    values = zip(*(row.cells for row in listed if kept[row.position]), strict=False)
    if (
        header
        and blank[start:end].any()
        and all(len({it.strip() for it in column} - {""}) < 2 for column in values)
    ):
        kept[start:end] |= blank[start:end]
        notes.append("Every column is a tick box, so a blank row is one with no ticks.")
    positions = np.flatnonzero(kept)
    return Body(taken(rows.columns, rows.order[positions]), names, bool(names), positions, start)


def _line(row: Row) -> str:
    return f"Line {row.position + 1}, {shown(' '.join(row.filled))},"


def _header_lines(sample: Sample, rows: list[Row], header: bool | None, options: TableOptions) -> list[Row]:
    if options.header_rows is not None:
        return rows[: options.header_rows]
    if not (sample.is_header(rows[0], rows[1:]) if header is None else header):
        return []
    count = 1
    while count < min(5, len(rows)) and sample.continues_header(rows[count], rows[count + 1 :]):
        count += 1
    return rows[:count]


def _names_in_comment(row: Row, width: int) -> list[Row]:
    """The header that `numpy.savetxt` writes: a comment right above the data, with a word for each column."""
    text = "\t".join(row.cells).lstrip("#").strip()
    splits = (re.split(pattern, text) for pattern in (r"\t", r"\s*[,;]\s*", r"\s+"))
    return [Row(row.position, names) for names in splits if len(names) == width][:1]


def _names(header: list[Row], rows: list[Row], width: int, notes: list[str]) -> list[str] | None:
    if not header:
        notes.append(
            "No row names the columns, so they go by 0-based position. Set header to true if one does."
        )
        return None
    if len(header) > 1:
        span = f"Lines {header[0].position + 1} to {header[-1].position + 1}"
        notes.append(f"{span} make the header. Set header_rows to change that.")
    row_names = any("".join(row.cells[width - 1 :]).strip() for row in rows)  # R leaves that column unnamed
    lines = [[""] * (row_names and len(line.cells) == width - 1) + line.cells for line in header]
    if extra := [row for row in header if "".join(row.cells[width:]).strip()]:
        raise refusal(f"{_line(extra[0])} names more columns than the {width} that the rows have.")
    return names_from([(line + [""] * width)[:width] for line in lines])


def _end(
    rows: list[Row], positions: Array, sample: Sample, options: TableOptions, notes: list[str]
) -> int | None:
    """The position of the first row of the footer, if there is one."""
    if options.footer_rows is not None:
        return int(positions[-options.footer_rows :][0]) if options.footer_rows and len(positions) else None
    end = None
    while len(rows) > max(2, len(positions) > HEAD_ROWS and HEAD_ROWS) and sample.is_footer(
        rows[-1], rows[:-1]
    ):
        end = rows[-1].position
        notes.append(
            f"{_line(rows.pop())} was skipped as a footer or totals. Set footer_rows to change that."
        )
    return end


def _check_widths(grid: Grid, kept: Array) -> None:
    width = len(grid.columns)
    for position, cells in sorted(grid.ragged.items()):
        if kept[position] and (len(cells) < width or "".join(cells[width:]).strip()):
            found = f"got {len(cells)} in line {position + 1}: {shown(' | '.join(cells))}"
            raise refusal(f"Expected {width} cells in each row, {found}. Correct or remove it.")


def with_bits_apart(body: Body, grid: Grid) -> Body:
    """A column of bit strings, alone or beside their counts or row numbers, gives a column for each bit."""
    names = body.names or ["", "count"][: len(body.columns)]
    others = [at for at, name in enumerate(names) if COUNT_NAME.fullmatch(name) or name == "row"]
    if len(body.columns) != len(others) + 1 or len(body.columns) > 2:
        return body
    cells = body.columns[1 - others[0] if others else 0]
    if grid.labels or cells.type != pa.string() or not matching(cells[:HEAD_ROWS], r"^[01? ]+$").all():
        return body
    strings = pc.replace_substring(cells, " ", "")  # Qiskit puts spaces between registers
    length = len(strings[0].as_py())
    valid = matching(strings, "^[01?]+$") & (np.asarray(pc.binary_length(strings)) == length)
    are_numbers = bool(others) and length == 2 and not matching(strings, "^0").any() and "bits" not in names
    if length < 2 or are_numbers or not valid[:HEAD_ROWS].all():
        return body
    if not valid.all():
        at = int(valid.argmin())
        found = f"got {shown(cells[at].as_py())} in line {body.positions[at] + 1}"
        raise refusal(f"Expected {length} bits in each row, {found}.")
    check_size(len(strings), length)
    grid.notes.append("Each string of bits gives a column for each bit, counted from 0 at its left.")
    columns = [pc.utf8_slice_codeunits(strings, at, at + 1) for at in range(length)]
    titles = [*map(str, range(length))] + [names[at] for at in others]
    return replace(body, columns=[*columns, *(body.columns[at] for at in others)], names=titles, header=False)
