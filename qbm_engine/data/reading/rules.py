"""What a column holds, and the rule that turns it into bits."""

import re

import numpy as np

from qbm_engine.core.errors import shown
from qbm_engine.core.protocol import Array
from qbm_engine.data.binning import even_edges, plain
from qbm_engine.data.encodings import (
    MAX_CATEGORIES,
    NO,
    TRUTH,
    YES,
    Binary,
    Bins,
    Category,
    Encoding,
    Ignored,
    Value,
    key,
    ordered,
)
from qbm_engine.data.reading.cells import PERHAPS_MISSING
from qbm_engine.data.reading.columns import NUMBER, OTHER, Cells, compact
from qbm_engine.data.table_spec import Column

MAX_LISTED_NUMBERS = 32
MAX_CATEGORY_NUMBERS = 8
ID_NAME = re.compile(r"(?i:^(|#|no|nr|row|index|idx|unnamed: ?0)$|(^|[\W_])id$)|[a-z]I[dD]$")


def describe(
    name: str, title: str | None, cells: Cells, rows: int, marks: frozenset[str], guess: bool
) -> tuple[Column, Array | None, set[str]]:
    """A column's description, its array, and the marks that were taken for missing cells.

    `title` is its cell in the header. `guess` lets doubtful marks count as missing where no other word fits.
    """
    numbers, codes = np.concatenate(cells.numbers)[:rows], np.concatenate(cells.codes)[:rows]
    cells.numbers.clear()
    used = np.bincount(codes, minlength=OTHER + 1 + len(cells.words))
    words = {word: code for word, code in cells.words.items() if used[code]}
    distinct, counts = np.unique(numbers[codes == NUMBER].astype(float), return_counts=True)
    absent = words.keys() & marks
    others = words.keys() - absent - PERHAPS_MISSING
    if guess and others <= TRUTH.keys() and len(distinct) + len(others) > 1:
        absent |= words.keys() & PERHAPS_MISSING
    missing = int(sum(used[words.pop(word)] for word in absent))
    found = {cells.spellings[cells.words[word]] for word in absent if word}
    values: list[Value] | None = None
    array: Array | None = None
    if not words and not used[OTHER]:
        array = numbers
        values = list(map(plain, distinct)) if len(distinct) <= MAX_LISTED_NUMBERS else None
        encoding = _for_numbers(distinct, counts, title)
    elif used[OTHER] or len(words) + len(distinct) > MAX_CATEGORIES:
        encoding = Ignored(reason=_mixed(cells, words, counts, rows) or "it looks like ids or free text")
    else:
        spelled: list[Value] = [*map(plain, distinct), *(cells.spellings[code] for code in words.values())]
        values, positions = _merged(spelled)
        by_code = np.full(len(used), np.nan)
        by_code[list(words.values())] = positions[len(distinct) :]
        array = by_code[codes]
        array[codes == NUMBER] = positions[np.searchsorted(distinct, numbers[codes == NUMBER])]
        array = compact(array)
        mixed = _mixed(cells, words, counts, rows) if len(distinct) > MAX_CATEGORY_NUMBERS else None
        encoding = Ignored(reason=mixed) if mixed else _for_words(values, rows - missing)
    column = Column(
        name=name,
        kind="number" if array is numbers else "text",
        encoding=encoding,
        units=encoding.units,
        missing=missing,
        values=values,
    )
    return column, array, found


def _mixed(cells: Cells, words: dict[str, int], counts: Array, rows: int) -> str | None:
    if not words or 2 * counts.sum() <= rows:
        return None
    word = shown(cells.spellings[next(iter(words.values()))])
    return f"it holds {word} among numbers; correct that, or name it in the upload's `missing`"


def _merged(spelled: list[Value]) -> tuple[list[Value], Array]:
    """The values in order, with y, Yes and 1 as one where all is yes or no, and where each of them went."""
    if all(key(value) in TRUTH for value in spelled) and len({TRUTH[key(value)] for value in spelled}) == 2:
        truths = [TRUTH[key(value)] for value in spelled]
        return [spelled[truths.index(0)], spelled[truths.index(1)]], np.array(truths)
    values = ordered(spelled)
    return values, np.array([values.index(value) for value in spelled])


def _for_numbers(distinct: Array, counts: Array, title: str | None) -> Encoding:
    if len(distinct) == 0:
        return Ignored(reason="it is empty")
    if len(distinct) == 1:
        if distinct[0] in (-1, 0, 1):
            return Binary(values=[min(0, plain(distinct[0])), 1])
        return Ignored(reason="it has one value throughout")
    if len(distinct) == 2:
        return Binary(values=list(map(plain, distinct)))
    if (distinct == distinct.round()).all():
        named = title is not None and ID_NAME.search(title) and 2 * len(distinct) > counts.sum()
        if named or 10 <= counts.sum() == len(distinct) == distinct[-1] - distinct[0] + 1:
            return Ignored(reason="it looks like ids or row numbers")
        if len(distinct) <= MAX_CATEGORY_NUMBERS:
            return Category(values=list(map(plain, distinct)))
    return Bins(count=2, edges=even_edges(distinct, counts, 2))


def _for_words(values: list[Value], filled: int) -> Encoding:
    if len(values) == 1:
        for no, yes in zip(NO, YES, strict=True):
            if key(values[0]) in (no, yes):
                return Binary(values=[values[0], yes] if key(values[0]) == no else [no, values[0]])
        return Ignored(reason="it has one value throughout")
    if len(values) == 2:
        return Binary(values=values)
    if len(values) == filled > 4 or 2 * len(values) > max(filled, 32):
        return Ignored(reason="it looks like ids or free text")
    return Category(values=values)
