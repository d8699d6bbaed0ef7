"""The rules that tell a table's titles, header and footers from its data, by a sample of its rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qbm_engine.data.reading.cells import DOUBTFUL, MISSING, matching, numbers_in
from qbm_engine.data.reading.dates import DATE
from qbm_engine.data.values import TRUTH, spelling

COMPARED = 100
"""The rules look at so many columns."""
UNIT = re.compile(r'\(.*\)|\[.*\]|-+|\{".*\}')
FOOTNOTE = re.compile(r"(?i)(sources?|notes?|quelle)\b|[*†©]|.*:( |$)")
TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt):?")


class Row(NamedTuple):
    position: int
    """Among all rows of the file, from 0."""
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


class Sample:
    """The first and last rows of a file that are not blank. Each rule compares one with the others."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self.width = width
        texts = pa.array(list({cell.strip() for row in rows for cell in row.cells[:COMPARED]}), pa.string())
        found = list(zip(texts.to_pylist(), numbers_in(texts, None), matching(texts, DATE), strict=True))
        self.numbers = {text: number for text, number, _ in found if not np.isnan(number)}
        self.measured = {*self.numbers, *(text for text, _, is_date in found if is_date)}

    def compared(self, row: Row, others: Sequence[Row]) -> list[tuple[str, list[str]]]:
        """Each cell of the row that has a value, with the values that the other rows have in its column."""
        others = [other for other in others if len(other.cells) >= self.width and other.cells != row.cells]
        pairs, gaps = [], {"", *MISSING, *DOUBTFUL}
        for at, cell in enumerate(row.cells[: min(COMPARED, self.width)]):
            if cell.strip() not in gaps:
                column = (other.cells[at].strip() for other in others)
                pairs.append((cell.strip(), [text for text in column if text not in gaps]))
        return pairs

    def fits(self, cell: str, column: list[str]) -> bool:
        """Whether a cell is like its column: it recurs there, or both are numbers, dates, or yes and no."""
        if cell in self.measured:
            return not column or any(text in self.measured for text in column)
        words = {text.lower() for text in column}
        return cell.lower() in words or (cell.lower() in TRUTH and bool(words) and words <= TRUTH.keys())

    def stands_out(self, cell: str, column: list[str]) -> bool:
        """Whether a cell is a word in a column that is mostly numbers, dates, or yes and no."""
        typed = sum(text in self.measured or text.lower() in TRUTH for text in column)
        return 2 * typed > len(column) and not self.fits(cell, column)

    def is_header(self, row: Row, below: Sequence[Row]) -> bool:
        """Names: a word that stands out, numbers that label the columns, or mostly cells that do not fit."""
        pairs = self.compared(row, below)
        if any(self.stands_out(*pair) for pair in pairs) or self.numbers_label_columns(row, below):
            return True
        return 2 * sum(self.fits(*pair) for pair in pairs) < len(pairs)

    def numbers_label_columns(self, row: Row, below: Sequence[Row]) -> bool:
        """Numbers in even steps that the next row lacks, as 0, 1, 2; or ones far from all below, as years."""
        pairs = [
            (cell, column) for cell, column in self.compared(row, below) if cell in self.numbers and column
        ]
        labels = [self.numbers[cell] for cell, _ in pairs]
        columns = [[self.numbers.get(text, np.nan) for text in column] for _, column in pairs]
        if len(set(labels)) < max(2, len(labels)):
            return False
        indexed = not row.cells[0] and labels[0] == 0 and [it.cells[0] for it in below[:2]] == ["0", "1"]
        if _in_steps(labels) and not _in_steps([column[0] for column in columns]):
            unlike = len(labels) > 5 and len({column[0] for column in columns}) < len(labels)
            if indexed or unlike or (len(labels) > 2 and labels[-1] not in columns[-1]):
                return True
        far = (
            abs(label - np.mean(it)) > 2 * np.ptp(it) + 1 for label, it in zip(labels, columns, strict=True)
        )
        return indexed or (len(below) > 4 and all(far))

    def continues_header(self, row: Row, below: Sequence[Row]) -> bool:
        """Units, questions or subheadings: no cell fits its column, and more than one stray word shows it."""
        pairs = self.compared(row, below)
        if len(below) < 2 or any(self.fits(*pair) for pair in pairs):
            return False
        standing = sum(self.stands_out(*pair) for pair in pairs)
        new = all(self.stands_out(cell, it) or 2 * len(set(it)) <= len(it) for cell, it in pairs)
        repeated = len({cell for cell, _ in pairs}) < len(pairs) and "" in row.cells
        sentences = len(pairs) > 1 and all(cell.count(" ") > 1 for cell, _ in pairs)
        units = all(map(UNIT.fullmatch, row.filled))
        return units or standing > 1 or (new and (standing > 0 or repeated or sentences))

    def is_title(self, row: Row, below: Sequence[Row]) -> bool:
        """Words above the table: alone or few in their row, or set off from the header that follows them."""
        pairs = self.compared(row, below)
        if not below or not pairs or pairs[0][0] in self.measured or self.fits(*pairs[0]):
            return False
        following, most = below[0], max(len(other.filled) for other in below[:30])
        headed, few = self.is_header(following, below[1:]), len(row.filled) <= most // 2
        names = following.filled
        if (
            headed
            and len(following.cells) >= self.width > len(set(names))
            and following.position == row.position + 1
        ):
            few &= len(row.filled) == 1 and bool(
                row.cells[0]
            )  # otherwise it names groups of the columns below
        prose = len(row.cells) > 1 and row.cells[1].startswith(" ") and " " not in "".join(following.cells)
        set_off = len(row.cells) != self.width or following.position > row.position + 1 or prose
        return few or len(row.cells) < self.width - 1 or (headed and set_off)

    def is_footer(self, row: Row, above: Sequence[Row]) -> bool:
        """A row of totals, or a note: words that fit no column, and are cut short, set off or marked."""
        pairs = self.compared(row, above)
        if any(TOTAL.fullmatch(cell) and not self.fits(cell, column) for cell, column in pairs[:2]):
            return True
        if not pairs or pairs[0][0] in self.measured or any(self.fits(*pair) for pair in pairs):
            return False
        alone = len(row.filled) == 1 and self.width > 1
        set_off = row.position > above[-1].position + 1 and 2 * len(row.filled) <= self.width
        sentence = alone and pairs[0][0].count(" ") > 2
        return len(row.cells) < self.width or set_off or sentence or bool(FOOTNOTE.match(pairs[0][0]))


def _in_steps(numbers: list[float]) -> bool:
    steps = {round(high - low, 9) for low, high in pairwise(numbers)}
    return len(steps) == 1 and min(steps) > 0


def names_from(lines: Sequence[Sequence[str]]) -> list[str]:
    """The first line that names every column differently, or else all lines joined.

    A name above empty cells to its right is that of a group of columns.
    """
    columns = [[spelling(cell) for cell in column] for column in zip(*lines, strict=True)]
    named = [column for column in columns if any(column)]
    for line in range(len(lines)):
        if len({column[line] for column in named} - {""}) == len(named) or len(lines) == 1:
            return [column[line] for column in columns]
    for left, column in pairwise(columns):
        for line in range(len(lines) - 1):
            if not any(column[: line + 1]) and any(column):
                column[line] = left[line]
    tops = Counter(column[0] for column in columns)
    return [it[0] if it[0] and tops[it[0]] == 1 else ": ".join(filter(None, it)) for it in columns]
