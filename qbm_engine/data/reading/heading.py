"""Tests of whether a row is a title, a header or a footer. Each compares it with a sample of other rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qbm_engine.data.reading.cells import GAPS, matching, numbers_in
from qbm_engine.data.reading.dates import DATE
from qbm_engine.data.values import TRUTH, caseless, spelling

COMPARED_COLUMNS = 100
UNIT = re.compile(r'\(.*\)|\[.*\]|-+|\{".*\}')
FOOTNOTE = re.compile(r"(?i)(sources?|notes?)\b|[*†©]|.*:( |$)")
TOTAL = re.compile(r"(?i)((grand )?totals?|sum):?")


class Row(NamedTuple):
    position: int
    """The row's position among all rows of the file, from 0."""
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


class Cell(NamedTuple):
    """A cell that has a value, and how it compares with the other rows' values in its column."""

    text: str
    column: list[str]
    fits: bool
    """Whether the text recurs in its column, or is of the column's kind: numbers, dates, or yes and no."""
    stands_out: bool
    """Whether the text does not fit, and its column is mostly numbers, dates, or yes and no."""

    @property
    def other_case(self) -> bool:
        """Whether the text is in its column only in a letter case that makes another value, as a is to A."""
        alike = [value for value in self.column if value.lower() == self.text.lower()]
        return bool(alike) and caseless(self.text) not in map(caseless, alike)


class RowSample:
    """A sample of a file's rows, in which the cells that are numbers or dates have been identified."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self.width = width
        texts = list({cell.strip() for row in rows for cell in row.cells[:COMPARED_COLUMNS]})
        numbers, is_date = numbers_in(array := pa.array(texts, pa.string()), None), matching(array, DATE)
        self.numbers = {text: n for text, n in zip(texts, numbers, strict=True) if not np.isnan(n)}
        self.quantities = {*self.numbers, *array.filter(is_date).to_pylist()}

    def compare(self, row: Row, others: Sequence[Row]) -> list[Cell]:
        others = [other for other in others if len(other.cells) >= self.width and other.cells != row.cells]
        cells = []
        for at, text in enumerate(map(str.strip, row.cells[: min(COMPARED_COLUMNS, self.width)])):
            column = [value for other in others if (value := other.cells[at].strip()) not in GAPS]
            words = {value.lower() for value in column}
            if text in self.quantities:
                fits = not column or not self.quantities.isdisjoint(column)
            else:
                fits = text.lower() in words or (bool(words) and {text.lower(), *words} <= TRUTH.keys())
            typed = sum(value in self.quantities or value.lower() in TRUTH for value in column)
            cells.append(Cell(text, column, fits, not fits and typed > len(column) / 2))
        return [cell for cell in cells if cell.text not in GAPS]

    def is_header(self, row: Row, below: Sequence[Row]) -> bool:
        """A row is a header if a word stands out, if most cells do not fit, or if its numbers are labels."""
        cells = self.compare(row, below)
        recurs = any(other.cells == row.cells for other in below)
        pandas_index = row.cells[:2] == ["", "0"] and [other.cells[0] for other in below[:2]] == ["0", "1"]
        return (
            any(cell.stands_out for cell in cells)
            or sum(cell.fits and (recurs or not cell.other_case) for cell in cells) < len(cells) / 2
            or pandas_index
            or self._are_labels([cell for cell in cells if cell.text in self.numbers and cell.column])
        )

    def _are_labels(self, cells: list[Cell]) -> bool:
        """Numbers are labels if they rise in even steps or are years, unlike those below, or are far off."""
        labels = np.array([self.numbers[cell.text] for cell in cells])
        columns = [np.array([self.numbers.get(text, np.nan) for text in cell.column]) for cell in cells]
        if len(set(labels)) < max(2, len(labels)):
            return False
        if (
            _in_steps(labels)
            and not _in_steps([column[0] for column in columns])
            and labels[-1] not in columns[-1]
        ):
            return True
        if (
            _are_years(labels).all()
            and set(np.diff(labels)) == {1}
            and not _are_years(np.hstack(columns)).any()
        ):
            return True
        pairs = zip(labels, columns, strict=True)
        return all(
            len(column) > 4 and abs(label - column.mean()) > 2 * np.ptp(column) + 1 for label, column in pairs
        )

    def continues_header(self, row: Row, below: Sequence[Row]) -> bool:
        """Whether a row is a further header line, with units, questions or subheadings. No cell may fit."""
        cells = self.compare(row, below)
        if len(below) < 2 or any(cell.fits for cell in cells):
            return False
        if all(map(UNIT.fullmatch, row.filled)) or sum(cell.stands_out for cell in cells) > 1:
            return True
        over_categories = all(
            cell.stands_out or len(set(cell.column)) <= len(cell.column) / 2 for cell in cells
        )
        subheadings = "" in row.cells and len({cell.text for cell in cells}) < len(cells)
        questions = len(cells) > 1 and all(len(cell.text.split()) > 2 for cell in cells)
        return over_categories and (subheadings or questions or any(cell.stands_out for cell in cells))

    def is_title(self, row: Row, below: Sequence[Row]) -> bool:
        """A title has words in at most half of its cells, or is set off from a header below it."""
        cells = self.compare(row, below)
        if not (below and cells) or cells[0].fits or cells[0].text in self.quantities:
            return False
        following = below[0]
        sparse = len(row.filled) <= max(len(other.filled) for other in below) / 2
        if not self.is_header(following, below[1:]):
            return sparse or len(row.cells) < self.width - 1
        empty_line_follows = following.position > row.position + 1 and self.width > 1
        subtitle_follows = (
            len(following.cells) < self.width and len(below) > 1 and self.is_header(below[1], below[2:])
        )
        is_sentence = "".join(row.cells[1:2]).startswith(" ") and (
            subtitle_follows or " " not in "".join(following.cells)
        )
        is_lone_cell = row.filled == [row.cells[0].strip()]
        names_groups = len(set(following.filled)) < self.width and not is_lone_cell
        return (
            len(row.cells) != self.width or empty_line_follows or is_sentence or (sparse and not names_groups)
        )

    def is_footer(self, row: Row, above: Sequence[Row]) -> bool:
        """A footer has totals, or else no cell that fits and is short, set off or worded as a note."""
        cells = self.compare(row, above)
        if any(TOTAL.fullmatch(cell.text) and not cell.fits for cell in cells[:2]):
            return True
        if not cells or cells[0].text in self.quantities or any(cell.fits for cell in cells):
            return False
        sparse = len(row.filled) <= self.width / 2
        set_off = row.position > above[-1].position + 1
        is_sentence = len(cells[0].text.split()) > 3 and bool(row.cells[0])
        is_note = bool(FOOTNOTE.match(cells[0].text))
        return len(row.cells) < self.width or is_note or (sparse and (set_off or is_sentence))


def _are_years(numbers: np.ndarray) -> np.ndarray:
    return np.isin(numbers, np.arange(1900, 2100))


def _in_steps(numbers: Sequence[float] | np.ndarray) -> bool:
    steps = np.diff(numbers)
    return len(steps) > 1 and steps[0] > 0 and np.allclose(steps, steps[0])


def names_from(lines: Sequence[Sequence[str]]) -> list[str]:
    """The first line that names every column differently, or else the lines joined.

    A name with empty cells to its right is that of a group of columns.
    """
    columns = [[spelling(cell) for cell in column] for column in zip(*lines, strict=True)]
    for names in zip(*columns, strict=True):
        if len(lines) == 1 or len(set(names) - {""}) == sum(map(any, columns)):
            return list(names)
    for left, column in pairwise(columns):
        first_named = next((line for line, name in enumerate(column) if name), 0)
        column[:first_named] = left[:first_named]
    groups = Counter(column[0] for column in columns)
    return [
        top if top and groups[top] == 1 else ": ".join(filter(None, [top, *rest])) for top, *rest in columns
    ]
