"""How a table is modeled unless a spec says otherwise: each column's encoding, its counts and its ids."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from qbm_engine.core.errors import shown
from qbm_engine.core.protocol import Array
from qbm_engine.data.binning import even_edges, tally
from qbm_engine.data.distinct import distinct
from qbm_engine.data.encodings import Binary, Bins, Category, Encoding, Ignored
from qbm_engine.data.table_spec import Column
from qbm_engine.data.values import BLANK, NO, YES, Value, date_of, key

MAX_CATEGORY_NUMBERS = 8
ID_NAME = re.compile(
    r"(?i:^(|#|no|nr|(source )?row|index|idx|unnamed: ?0|__index_level_0__|respondent|participant)$"
    r"|(^|[\W_])id$)|[a-z]I[dD]$"
)
COUNT_NAME = re.compile(
    r"(?i)counts?|freq|tally|shots|occurrences|(n|number|frequency|cases|prob(ability)?|anzahl|effectif)"
)
"""Names of a column of counts. Those in the parentheses, such as n, are ambiguous and need more evidence."""
COUNT_PHRASE = re.compile(r"(?i)(number|no\.?|count) of .+|(n|num)[_ ].+|.+[_ ]counts?")
"""Names such as "number of people", which are counts only beside a cross table of two or more columns."""
UNDECIDED = Ignored(reason="it looks like ids or free text")
"""The encoding of a column until a rule gives it one. A column of free text keeps it."""


def choose_encodings(
    columns: Sequence[Column],
    titles: Sequence[str | None],
    arrays: Mapping[str, Array],
    counts: int | None,
    notes: list[str],
) -> None:
    """Give each column the encoding of the first rule that applies. `counts` is the column of weights."""
    weights = None if counts is None else arrays[str(counts)].astype(float)
    pairs = [column for column in columns if len(column.values or ()) == 2]
    with_gaps = {
        value
        for column in pairs
        if column.blanks and not _is_one_tick(column)
        for value in column.values or ()
    }
    among_spins = bool(pairs) and all(column.values == [-1, 1] for column in pairs)
    for at, (column, title) in enumerate(zip(columns, titles, strict=True)):
        if column.encoding == UNDECIDED and (array := arrays.get(str(at))) is not None:
            may_be_ids = weights is None or _is_id_name(title)  # a tally lists each value once
            column.encoding = (
                _tick_box(column, with_gaps, notes)
                or _spin(column, among_spins)
                or _constant(column)
                or (_ids(column, array, title) if may_be_ids else None)
                or _listed(column)
                or _two_bins(column, array, weights)
            )
        column.units = column.encoding.units
        if isinstance(column.encoding, Ignored) and at != counts:
            notes.append(f"Column {shown(column.name)} is ignored: {column.encoding.reason}.")


def _is_id_name(title: str | None) -> bool:
    return title is not None and bool(ID_NAME.search(title))


def _is_one_tick(column: Column) -> bool:
    """Whether the column's values are all the same tick mark, such as x and X."""
    return set(map(key, column.values or ())) in ({"x"}, {"y"})


def _tick_box(column: Column, with_gaps: set[Value], notes: list[str]) -> Encoding | None:
    """A column of one value and blanks is a tick box, unless another column has that value and real gaps.

    So is a column of blanks and one tick mark in both letter cases, whose spellings stay apart.
    """
    if not (column.blanks and column.values):
        return None
    if not (_is_one_tick(column) if len(column.values) > 1 else column.values[0] not in with_gaps):
        return None
    notes.append(
        f"Column {shown(column.name)} has one value and blanks, so training takes it as a tick box. "
        "List its `values` in `encodings` if the blanks are missing cells."
    )
    column.missing -= column.blanks
    return (Binary if len(column.values) == 1 else Category)(values=[BLANK, *column.values])


def _spin(column: Column, among_spins: bool) -> Encoding | None:
    """A column of ±1 holds spins. The value +1 becomes the bit 0, since Z|0⟩ = +|0⟩."""
    is_spin = column.values in ([-1, 1], [-1]) or (column.values == [1] and among_spins)
    return Binary(values=[1, -1]) if is_spin else None


def _constant(column: Column) -> Encoding | None:
    """A column with a single value is ignored, unless that value means yes or no."""
    if column.values is None or len(column.values) > 1:
        return None
    pairs: list[tuple[Value, Value]] = [(0, 1), *zip(NO, YES, strict=True)]
    for value, (no, yes) in product(column.values, pairs):
        if key(value) in (no, yes):
            return Binary(values=[value, yes] if key(value) == no else [no, value])
    return Ignored(reason="it has one value throughout" if column.values else "it is empty")


def _ids(column: Column, array: Array, title: str | None) -> Encoding | None:
    """Ignore ids: texts that rarely repeat, consecutive numbers, or numbers under an id's name."""
    filled, count = len(array) - column.missing, len(column.values or ())
    if column.kind == "text":
        fewest = 3 if title and _is_id_name(title) else 5
        return UNDECIDED if count == filled >= fewest or count > max(filled, 32) / 2 else None
    if not column.whole or count == 2 or 0 < count <= filled / 2:
        return None
    numbers = tally(array, None)[0].astype(float)
    consecutive = 10 <= filled == len(numbers) == np.ptp(numbers) + 1
    named = _is_id_name(title) and len(numbers) > filled / 2
    return Ignored(reason="it looks like ids or row numbers") if consecutive or named else None


def _listed(column: Column) -> Encoding | None:
    if len(values := column.values or []) == 2:
        return Binary(values=values)
    few_whole_numbers = column.whole and 0 < len(values) <= MAX_CATEGORY_NUMBERS
    return Category(values=values) if column.kind == "text" or few_whole_numbers else None


def _two_bins(column: Column, array: Array, weights: Array | None) -> Encoding:
    """Cut at the column's median. This edge is only shown: a job fits its own to the training rows."""
    values, counts = tally(array, weights)
    edge = even_edges(values, counts, 2)[0] if len(values) else 0.0
    return Bins(count=2, edges=[date_of(edge) if column.kind == "date" else edge])


def column_of_counts(
    columns: Sequence[Column],
    titles: Sequence[str | None],
    arrays: Mapping[str, Array],
    known: int | None,
    notes: list[str],
) -> int | None:
    """The position of the column that says how often each row was observed, if the table clearly has one."""
    for at, column in enumerate(columns):
        name = COUNT_NAME.fullmatch(column.name)
        if not (column.total and (name or at == len(columns) - 1)):
            continue
        others = [other for other, title in enumerate(titles) if other != at and not _is_id_name(title)]
        cells, ambiguous = [arrays.get(str(other)) for other in others], not name or bool(name[1])
        if at == known and not ambiguous:  # beside bit strings, nothing is assumed
            return at
        looks_tallied = bool(name or len(others) > 1) and (
            at == known or _is_tally(column, [columns[other] for other in others], cells, ambiguous)
        )
        if looks_tallied and (name or COUNT_PHRASE.fullmatch(column.name)):
            notes.append(
                f"Column {shown(column.name)} counts the rows, since the table is a tally. "
                "Set the dataset's weights to false to model it as a column."
            )
            return at
        if looks_tallied or not ambiguous:
            notes.append(f"Column {shown(column.name)} is data. If it counts the rows, set weights to it.")
    return None


def _is_tally(counts: Column, others: list[Column], cells: list[Array | None], ambiguous: bool) -> bool:
    """Whether the table is a frequency table: the other columns are distinct combinations of categories.

    If the counts have an ambiguous name, such as n, at least half of all combinations must occur.
    """
    arrays = [array for array in cells if array is not None]
    adds_up = counts.whole or math.isclose(counts.total or 0, 1, abs_tol=0.011)
    if not (others and adds_up) or len(arrays) < len(others) or counts.values == [0, 1]:
        return False
    rows = len(arrays[0])
    levels = [len(column.values or range(rows)) for column in others]
    measured = (
        column.kind != "text" and n > max(2, rows // 2) for column, n in zip(others, levels, strict=True)
    )
    if (len(others) > 1 and any(measured)) or (ambiguous and math.prod(levels) > 2 * rows):
        return False
    if math.prod(n + 1 for n in levels) < rows:  # some rows must repeat, even if gaps count as a value
        return False
    words = [np.nan_to_num(array.astype(float), nan=np.inf).view(np.uint64) for array in arrays]
    return len(distinct(words)[0]) == rows


def id_candidates(columns: Sequence[Column], titles: Sequence[str | None]) -> list[int]:
    """The positions of the columns that may hold an id for each row, the likeliest first."""

    def rank(at: int) -> int | None:
        column, title = columns[at], titles[at]
        ignored = isinstance(column.encoding, Ignored) and "ids" in column.encoding.reason
        if title and _is_id_name(title):
            return int(title.endswith("row"))
        return 2 if ignored else 3 if at == 0 and (column.kind != "number" or column.whole) else None

    ranks = {at: found for at in range(len(columns)) if (found := rank(at)) is not None}
    return sorted(ranks, key=ranks.__getitem__)
