"""Where a table starts, and whether its first row holds names."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

from qbm_engine.core.errors import shown
from qbm_engine.data.encodings import TRUTH, key
from qbm_engine.data.reading.cells import MISSING, PERHAPS_MISSING, is_number, tidy
from qbm_engine.data.reading.grid import Row, check_size

BLANKS = MISSING | PERHAPS_MISSING
UNIT = re.compile(r"\(.*\)|\[.*\]|-+")


@dataclass(frozen=True)
class Heading:
    names: list[str] | None
    width: int
    body: list[Row]
    notes: list[str]


def find_heading(rows: list[Row], header: bool | None, skip: bool) -> Heading:
    """Part the first rows that are not blank into titles (if it may `skip` any), a header, and data."""
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    check_size(1, width)
    start = 0
    if skip:
        start = next((at for at, row in enumerate(rows[:30]) if not _is_title(row, rows[at + 1 :], width)), 0)
        if start and not (header or _is_header(rows[start], rows[start + 1 :])):
            # Above bare data, a row with gaps is data too, unless its word is a stranger to the column.
            known = set(map(key, _below(0, rows[start:])))
            start = len(list(takewhile(lambda row: key(_filled(row)[0]) not in known, rows[:start])))
    skipped, (first, *body) = rows[:start], rows[start:]
    if not (_is_header(first, body) if header is None else header):
        note = "No row names the columns, so they go by 0-based position. Set header to true if one does."
        return Heading(None, width, [first, *body], [*map(_skipped, skipped), note])
    if skip and len(body) > 2 and _is_second_header(body[0], body[1:]):
        first, other = sorted([first, body.pop(0)], key=lambda row: -len(set(_filled(row))))
        skipped.append(other)
    names = [tidy(cell) for cell in first.cells]
    if len(names) == width - 1 and any(_filled(Row(0, row.cells[width - 1 :])) for row in body):
        names.insert(0, "")  # R leaves its row names unnamed
    width = max(width, len(_filled(first)))
    notes = [*map(_skipped, skipped), "The first row names the columns. Set header to false if it is data."]
    return Heading((names + [""] * width)[:width], width, body, notes)


def _skipped(row: Row) -> str:
    return f"Line {row.line}, {shown(' '.join(_filled(row)))}, is no data and was skipped."


def _filled(row: Row) -> list[str]:
    return [cell for cell in row.cells if cell.strip()]


def _is_word(cell: str) -> bool:
    return key(cell) not in BLANKS and not is_number(cell)


def _is_title(row: Row, below: list[Row], width: int) -> bool:
    typical = max((len(_filled(other)) for other in below[:30]), default=0)
    sparse = len(row.cells) < width - 1 or len(_filled(row)) <= typical // 2
    return sparse and _is_word(_filled(row)[0])


def _below(position: int, rows: list[Row]) -> list[str]:
    cells = (row.cells[position] for row in rows if position < len(row.cells))
    return [cell for cell in cells if key(cell) not in BLANKS]


def _mostly_numbers(cells: list[str]) -> bool:
    return 2 * sum(map(is_number, cells)) > len(cells)


def _is_header(first: Row, body: list[Row]) -> bool:
    """A name is unlike the cells below it. Each column votes, and a word above numbers counts most."""
    cells = list(map(key, first.cells))
    if cells[0] == "" and cells[1:] == list(range(len(cells) - 1)):
        return len(cells) > 2 or [key(cell) for cell in _below(0, body)] == list(range(len(body)))
    if len(cells) > 2 and cells in (list(range(len(cells))), list(range(1, len(cells) + 1))):
        return cells[-1] not in map(key, _below(len(cells) - 1, body))
    others = [row for row in body if row.cells != first.cells]  # joined files repeat their header
    votes = 0.0
    for position, cell in enumerate(first.cells[:100]):
        below = _below(position, body)
        known = set(map(key, below))
        if key(cell) in BLANKS:
            continue
        rest = set(map(key, _below(position, others)))
        numeric = bool(rest) and all(isinstance(value, float) for value in rest)
        if _is_word(cell) and key(cell) not in TRUTH and rest and (numeric or rest <= TRUTH.keys()):
            votes += 3
        elif key(cell) in known or (key(cell) in TRUTH and not numeric and known and known <= TRUTH.keys()):
            votes -= 1
        elif is_number(cell):
            votes += 0.5 if len(known) <= 2 < len(below) // 10 and key(cell) not in (0, 1, -1) else -1
        elif _mostly_numbers(below):
            votes += 3
        else:
            votes += 1 if 2 * len(known) <= len(below) else 0.25
    return votes > 0


def _is_second_header(row: Row, body: list[Row]) -> bool:
    """Units below the names, or the names below those of their groups: words above every number."""
    above_numbers = []
    for position, cell in enumerate(row.cells[:100]):
        below = _below(position, body)
        if _mostly_numbers(below):
            above_numbers.append(cell)
        elif key(cell) in map(key, below):
            return False
    words = list(filter(_is_word, above_numbers))
    units = [cell for cell in _filled(row) if UNIT.fullmatch(cell.strip())]
    plausible = len(words) > (len(_filled(row)) > len(words)) or units == _filled(row)
    return plausible and not any(map(is_number, above_numbers))
