"""The rules that decide which rows of a file are data, and what its columns are called."""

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
from qbm_engine.data.reading.heading import Row, RowSample, names_from
from qbm_engine.data.table_spec import TableOptions
from qbm_engine.data.values import key

HEAD_ROWS = 200
"""The rules that find titles and headers look only at this many rows from the top."""
MAX_TITLES, MAX_HEADER_LINES, MAX_FOOTERS = 30, 5, 30
COMMENT = re.compile(r"```|#(?![A-Z/0]+[!A]$)|sep=")
"""The start of a comment in a row that has not the table's width. A spreadsheet's #N/A is no comment."""


@dataclass(frozen=True)
class Body:
    columns: list[pa.ChunkedArray]
    names: list[str] | None
    header: bool
    positions: Array
    """The position of each data row among all rows of the file, from 0."""
    rows: Array
    """The position of each data row in the grid's columns."""
    start: int = 0
    """The position of the first row below the header, blank or not."""


def find_body(grid: Grid, options: TableOptions) -> Body:
    """Separate the data rows from titles, headers and footers. A rule's note says how to override it."""
    if grid.literal:
        every = np.arange(len(grid.columns[0]))
        body = Body(grid.columns, grid.names, bool(grid.names), every, every)
    else:
        rows = RowScanner(grid, options)
        rows.skip_titles()
        rows.take_header()
        rows.take_header_from_comment()
        rows.skip_repeated_headers()
        rows.skip_footers()
        rows.refuse_ragged_rows()
        rows.keep_unticked_rows()
        body = rows.body()
    return split_bit_strings(body, grid)


class RowScanner:
    """Tracks which rows of a file still count as data. At first all do, except blank rows and comments."""

    def __init__(self, grid: Grid, options: TableOptions) -> None:
        self.grid, self.options, self.width = grid, options, len(grid.columns)
        ragged = grid.ragged.values()
        self.columns = [
            pa.chunked_array(
                [*column.chunks, [row[at] if at < len(row) else "" for row in ragged]], pa.string()
            )
            for at, column in enumerate(grid.columns)
        ]
        count = len(self.columns[0])
        regular = np.delete(np.arange(count), list(grid.ragged))
        self.order = np.argsort(np.append(regular, np.fromiter(grid.ragged, int)), kind="stable")
        """Where each row of the file is in `columns`, which have the ragged rows last."""
        self.blank = self._equal_to([""] * self.width)
        self.comment = matching(self.columns[0], r"^(#\s|#$|```)")[self.order]
        self.comment[list(grid.ragged)] = [bool(COMMENT.match(cells[0])) for cells in grid.ragged.values()]
        self.kept = ~(self.blank | self.comment)
        self.kept[: options.skip_rows or 0] = False
        if not len(positions := np.flatnonzero(self.kept)):
            raise refusal("The file is empty. Upload a table with at least one row.")
        self.listed = self._listed(positions[:HEAD_ROWS]) + self._listed(positions[HEAD_ROWS:][-MAX_FOOTERS:])
        self.sample = RowSample(self.listed, self.width)
        self.header: list[Row] = []
        self.start, self.end = 0, count

    def skip_titles(self) -> None:
        for _ in range(MAX_TITLES if self.options.skip_rows is None else 0):
            if not self.sample.is_title(self.listed[0], self.listed[1:]):
                break
            self._note_skipped(self.listed.pop(0), "a title. Set skip_rows")

    def take_header(self) -> None:
        rows, count = self.listed, self.options.header_rows
        if count is None:
            told = self.grid.header if self.options.header is None else self.options.header
            count = int(self.sample.is_header(rows[0], rows[1:]) if told is None else told)
            while 0 < count < min(MAX_HEADER_LINES, len(rows)):
                if not self.sample.continues_header(rows[count], rows[count + 1 :]):
                    break
                count += 1
        self.header, self.listed = rows[:count], rows[count:]
        self.start = self.header[-1].position + 1 if self.header else rows[0].position
        self.kept[: self.start] = False

    def take_header_from_comment(self) -> None:
        """`numpy.savetxt` writes its header as a comment right above the data, a word for each column."""
        refused = self.options.header is False or self.options.header_rows == 0
        if self.start and self.comment[self.start - 1] and not (self.header or refused):
            text = "\t".join(self._listed(np.array([self.start - 1]))[0].cells).lstrip("#").strip()
            splits = (re.split(separator, text) for separator in (r"\t", "[,;]", r"\s+"))
            self.header = [Row(self.start - 1, names) for names in splits if len(names) == self.width][:1]

    def skip_repeated_headers(self) -> None:
        """Skip copies of the header, as joined files have, unless it could be data, as 0,1 could."""
        for line in self.header:
            if self.width > 1 and not all(cell.fits for cell in self.sample.compare(line, self.listed)):
                self.kept &= ~self._equal_to(line.cells)
        if skipped := np.count_nonzero(~(self.kept | self.blank)[self.start :]):
            self.grid.warnings.append(
                f"Comments and repeats of the header were skipped: {skipped:,} of the lines."
            )

    def skip_footers(self) -> None:
        rows = [row for row in self.listed if self.kept[row.position]]
        if self.options.footer_rows:
            self.end = np.flatnonzero(self.kept)[-self.options.footer_rows :].min(initial=self.end)
        for _ in range(MAX_FOOTERS if self.options.footer_rows is None else 0):
            if len(rows) < 3 or not self.sample.is_footer(rows[-1], rows[:-1]):
                break
            self.end = rows[-1].position
            self._note_skipped(rows.pop(), "a footer or totals. Set footer_rows")
        self.kept[self.end :] = False

    def refuse_ragged_rows(self) -> None:
        data = [Row(*row) for row in sorted(self.grid.ragged.items()) if self.kept[row[0]]]
        for position, cells in [*self.header, *data]:
            if (self.kept[position] and len(cells) < self.width) or "".join(cells[self.width :]).strip():
                found = f"got {len(cells)} in line {position + 1}: {shown(' | '.join(cells))}"
                raise refusal(f"Expected {self.width} cells in each row, {found}. Correct or remove it.")

    def keep_unticked_rows(self) -> None:
        """If every column has just one value, the columns are tick boxes, and a blank row is kept as data."""
        columns = zip(*(row.cells for row in self.listed if self.kept[row.position]), strict=False)
        inside = slice(self.start, self.end)
        if self.header and self.blank[inside].any() and all(len(set(cells) - {""}) == 1 for cells in columns):
            self.kept[inside] |= self.blank[inside] & self.kept.any()
            self.grid.warnings.append("Every column is a tick box, so a blank row is one with no ticks.")

    def body(self) -> Body:
        if not len(positions := np.flatnonzero(self.kept)):
            raise refusal("The table has a header but no rows. If that line is data, set header to false.")
        names = self._names() if self.header else None
        if not names:
            self.grid.warnings.append(
                "No row names the columns, so they go by position from 0. Set header to true if one does."
            )
        elif len(self.header) == 1:
            told = self.options.header or self.options.header_rows
            doubtful = not told and any(
                cell.other_case for cell in self.sample.compare(self.header[0], self.listed)
            )
            notes = self.grid.warnings if doubtful else self.grid.notes
            notes.append("The first row names the columns. Set header to false if it is data.")
        else:
            lines = f"Lines {self.header[0].position + 1} to {self.start}"
            self.grid.warnings.append(f"{lines} make the header. Set header_rows to change that.")
        rows = self.order[positions]
        return Body(taken(self.columns, rows), names, bool(names), positions, rows, self.start)

    def _names(self) -> list[str]:
        """The columns' names. R leaves the first unnamed, so a header one cell short starts at the second."""
        last_is_used = any("".join(row.cells[self.width - 1 :]).strip() for row in self.listed)
        lines = [line.cells for line in self.header]
        lines = [["", *line] if last_is_used and len(line) == self.width - 1 else line for line in lines]
        return names_from([(line + [""] * self.width)[: self.width] for line in lines])

    def _note_skipped(self, row: Row, remark: str) -> None:
        text = shown(" ".join(row.filled))
        self.grid.warnings.append(f"Line {row.position + 1}, {text}, was skipped as {remark} to change that.")

    def _listed(self, positions: Array) -> list[Row]:
        chosen = self.order[positions]
        columns = [column.to_pylist() for column in taken(self.columns, chosen)]
        for at, numbers in self.grid.numbers.items():
            pairs = zip(columns[at], chosen, strict=True)
            columns[at] = [str(numbers[row]) if text is None else text for text, row in pairs]
        rows = zip(positions.tolist(), *columns, strict=True)
        return [Row(position, self.grid.ragged.get(position, cells)) for position, *cells in rows]

    def _equal_to(self, cells: list[str]) -> Array:
        """Which rows consist of these cells. A parsed measurement counts as equal to any number."""
        equal = np.ones(len(self.order), bool)
        for column, cell in zip(self.columns, cells, strict=False):
            if equal.any():
                texts = pc.utf8_trim_whitespace(column if equal.all() else column.filter(equal))
                equal[equal] = np.asarray(
                    pc.equal(texts, cell.strip()).fill_null(isinstance(key(cell), float))
                )
        return np.asarray(equal[self.order])


def split_bit_strings(body: Body, grid: Grid) -> Body:
    """Split a column of bit strings into a column for each bit, if all else is counts or row numbers."""
    names = body.names or ["", "count"][: len(body.columns)]
    others = [at for at, name in enumerate(names) if COUNT_NAME.fullmatch(name) or name == "row"]
    if len(body.columns) != len(others) + 1 or len(others) > 1 or grid.labels:
        return body
    cells = body.columns[1 if others == [0] else 0]
    if cells.type != pa.string() or not matching(cells[:HEAD_ROWS], "^[01? ]+$").all():
        return body
    strings = pc.replace_substring(cells, " ", "")  # Qiskit puts spaces between registers
    length = len(strings[0].as_py())
    valid = matching(strings, "^[01?]+$") & (np.asarray(pc.binary_length(strings)) == length)
    may_be_numbers = others and not matching(strings, "^0").any() and {"bits", "prediction"}.isdisjoint(names)
    is_one_column = length < 2 and names != ["bits", "count"]
    if is_one_column or may_be_numbers or not valid[:HEAD_ROWS].all():
        return body
    if not valid.all():
        line = body.positions[wrong := int(valid.argmin())] + 1
        raise refusal(
            f"Expected {length} bits in each row, got {shown(cells[wrong].as_py())} in line {line}."
        )
    check_size(len(strings), length)
    grid.notes.append("Each string of bits gives a column for each bit, counted from 0 at its left.")
    bits = [pc.utf8_slice_codeunits(strings, at, at + 1) for at in range(length)]
    if body.header and others and names[others[0]] != "row":
        grid.counts = length
    if others and others[0] in grid.numbers:
        grid.numbers[length] = grid.numbers.pop(others[0])
    names = [*map(str, range(length)), *(names[at] for at in others)]
    return replace(body, columns=[*bits, *(body.columns[at] for at in others)], names=names, header=False)
