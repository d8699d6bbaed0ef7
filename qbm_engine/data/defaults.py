"""How a table is modeled unless a spec says otherwise: each column's encoding, its counts and its ids."""

import math
import re
from collections.abc import Mapping, Sequence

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
COUNT_NAME = re.compile(r"(?i)counts?|freq|tally|shots|occurrences|(n|number|frequency|cases|prob(ability)?)")
"""The names in the group have other meanings too."""
UNDECIDED = Ignored(reason="it looks like ids or free text")
"""A column's encoding until it gets one, which text that was not stored never does."""


def choose_encodings(
    columns: Sequence[Column], titles: Sequence[str | None], arrays: Mapping[str, Array], notes: list[str]
) -> str | None:
    """Give each column its default encoding, and return the name of the column of counts, if any."""
    counts = _column_of_counts(columns, titles, arrays, notes)
    weights = None if counts is None else arrays[str(counts)].astype(float)
    pairs = [column for column in columns if len(column.values or ()) == 2]
    with_gaps = {value for column in pairs if column.blanks for value in column.values or ()}
    spins = bool(pairs) and all(column.values == [-1, 1] for column in pairs)
    for at, (column, title) in enumerate(zip(columns, titles, strict=True)):
        values, array, named = column.values or [], arrays.get(str(at)), _is_id_name(title)
        if column.encoding != UNDECIDED or array is None:
            pass
        elif len(values) == 1 and column.blanks and values[0] not in with_gaps:
            column.encoding = Binary(values=[BLANK, values[0]])
            notes.append(
                f"Column {shown(column.name)} is a tick box, so its empty cells are unticked, not missing. "
                "List its `values` in `encodings` if they are missing."
            )
        elif values in ([-1, 1], [-1]) or (values == [1] and spins):
            column.encoding = Binary(values=[1, -1])  # the bit 0 is Z = +1
        elif column.values is not None and len(values) < 2:
            column.encoding = _for_constant(values)
        elif (named or weights is None) and _looks_like_ids(column, array, title):
            column.encoding = Ignored(reason="it looks like ids, row numbers or free text")
        elif len(values) == 2:
            column.encoding = Binary(values=values)
        elif column.kind == "text" or (column.whole and 0 < len(values) <= MAX_CATEGORY_NUMBERS):
            column.encoding = Category(values=values)
        else:
            edge = even_edges(*tally(array, None if at == counts else weights), 2)[0]
            column.encoding = Bins(count=2, edges=[date_of(edge) if column.kind == "date" else edge])
        column.units = column.encoding.units
        if isinstance(column.encoding, Ignored) and at != counts:
            notes.append(f"Column {shown(column.name)} is ignored: {column.encoding.reason}.")
        elif isinstance(column.encoding, Binary) and BLANK in column.encoding.values:
            column.missing -= column.blanks
    return None if counts is None else columns[counts].name


def _is_id_name(title: str | None) -> bool:
    return title is not None and bool(ID_NAME.search(title))


def _for_constant(values: list[Value]) -> Encoding:
    """A constant yes or no is still a bit."""
    if not values:
        return Ignored(reason="it is empty")
    pairs: list[tuple[Value, Value]] = [(0, 1), *zip(NO, YES, strict=True)]
    for no, yes in pairs:
        if key(values[0]) in (no, yes):
            return Binary(values=[values[0], yes] if key(values[0]) == no else [no, values[0]])
    return Ignored(reason="it has one value throughout")


def _looks_like_ids(column: Column, array: Array, title: str | None) -> bool:
    filled, count = len(array) - column.missing, len(column.values or ())
    if column.kind == "text":
        return count == filled > (2 if title and _is_id_name(title) else 4) or 2 * count > max(filled, 32)
    if not column.whole or count == 2 or 0 < 2 * count <= filled:
        return False
    numbers = tally(array, None)[0].astype(float)
    consecutive = 10 <= filled == len(numbers) == np.ptp(numbers) + 1
    serial = (
        10 <= filled == len(numbers)
        and 10 * np.ptp(numbers) + 10_000 < numbers[0]
        and (np.diff(array) > 0).all()
    )
    return bool(consecutive or serial or (_is_id_name(title) and 2 * len(numbers) > filled))


def _column_of_counts(
    columns: Sequence[Column], titles: Sequence[str | None], arrays: Mapping[str, Array], notes: list[str]
) -> int | None:
    """A table is plainly a tally if one column is named as counts, and no two rows agree in the others.

    Those must be categories, unless there is only one. Under a name with other meanings, such as n, the
    rows must also make up half of all combinations.
    """
    named = [at for at, it in enumerate(columns) if it.total and COUNT_NAME.fullmatch(it.name)]
    others = [at for at, title in enumerate(titles) if at not in named[:1] and not _is_id_name(title)]
    if not named or not others or not all(str(at) in arrays for at in others):
        return None
    counts, rows = columns[named[0]], len(arrays[str(named[0])])
    levels = [len(columns[at].values or range(rows)) for at in others]
    few = (columns[at].kind == "text" or n <= max(2, rows // 2) for at, n in zip(others, levels, strict=True))
    categories = len(others) == 1 or (all(few) and all(columns[at].values for at in others))
    ambiguous = (match := COUNT_NAME.fullmatch(counts.name)) and match[1]
    plausible = counts.whole or math.isclose(counts.total or 0, 1, abs_tol=0.011)
    if categories and plausible and not (ambiguous and math.prod(levels) > 2 * rows):
        words = [np.nan_to_num(arrays[str(at)].astype(float), nan=np.inf).view(np.uint64) for at in others]
        if len(distinct(words)[0]) == rows:
            notes.append(
                f"Column {shown(counts.name)} counts the rows, since the table is a tally. "
                "Set the dataset's weights to false to model it as a column."
            )
            return named[0]
    if not ambiguous:
        notes.append(f"Column {shown(counts.name)} is data. If it counts the rows, name it as the weights.")
    return None


def id_candidates(columns: Sequence[Column], titles: Sequence[str | None]) -> list[int]:
    """The columns that name each row if their cells all differ, the likeliest first."""

    def rank(at: int) -> int | None:
        column, title = columns[at], titles[at]
        ignored = isinstance(column.encoding, Ignored) and "ids" in column.encoding.reason
        if title and _is_id_name(title):
            return int(title.endswith("row"))
        return 2 if ignored else 3 if at == 0 and (column.kind != "number" or column.whole) else None

    ranks = {at: found for at in range(len(columns)) if (found := rank(at)) is not None}
    return sorted(ranks, key=ranks.__getitem__)
