"""The rules that read one column's cells as numbers, dates or text."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qbm_engine.core.errors import shown
from qbm_engine.core.protocol import Array
from qbm_engine.data.defaults import UNDECIDED
from qbm_engine.data.encodings import MAX_CATEGORIES, Ignored
from qbm_engine.data.reading import cells, dates
from qbm_engine.data.reading.cells import AMBIGUOUS, DASHES, MISSING, decimal_mark, matching
from qbm_engine.data.reading.grid import Grid, refusal
from qbm_engine.data.table_spec import Column, TableOptions
from qbm_engine.data.values import MAX_NUMBER, TRUTH, cases, folded, key, merged, ordered, plain, spelling

MAX_WORD, MAX_LISTED_NUMBERS = 200, 32
SAMPLED = 4_096
"""This many cells are sampled to find a column's decimal mark, and whether its texts repeat."""


class ColumnReader:
    """Reads and describes one column. Each rule that assumes or changes something adds a note."""

    def __init__(self, name: str, grid: Grid, options: TableOptions, missing: str | None) -> None:
        self.grid, self.options = grid, options
        self.marks = None if missing is None else [mark.strip() for mark in missing.split(",")]
        self.column = Column(name=name, kind="number", encoding=UNDECIDED, units=0, missing=0, values=None)

    def read(self, given: pa.ChunkedArray, labels: list[str] | None) -> tuple[Array | None, Array | None]:
        """Return the column's array, or None for free text, and a mask of its empty cells.

        The mask is None unless the column has both empty cells and cells that are marked as missing.
        """
        texts, rows, repeats = _distinct(given.combine_chunks())
        if texts.type == pa.string():
            numbers = cells.numbers_in(texts, self._decimal_mark(texts))
            empty, gaps = self._gaps(texts, np.isnan(numbers))
        else:
            numbers = np.asarray(texts.cast(pa.float64(), safe=False)) + 0.0
            if (np.abs(numbers) > (1e15 if pa.types.is_integer(texts.type) else MAX_NUMBER)).any():
                return self.read(given.cast(pa.string()).fill_null(""), None)
            empty, gaps, texts = np.asarray(texts.is_null()), np.isnan(numbers), pa.array([], pa.string())
        gaps |= np.isin(numbers, [it for it in map(key, self.marks or ()) if isinstance(it, float)])
        self.column.missing, self.column.blanks = int(repeats[gaps].sum()), int(repeats[empty].sum())
        filled = texts.filter(~gaps) if len(texts) and gaps.any() else texts
        read = self._values(filled, numbers[~gaps], repeats[~gaps], labels)
        if self.column.kind == "number" and not gaps.any() and numbers.min() >= 0:
            self.column.total = float((numbers * repeats).sum()) or None
        numbers[gaps], numbers[~gaps] = np.nan, np.nan if read is None else read
        mixed = 0 < self.column.blanks < self.column.missing
        return None if read is None else _compact(numbers)[rows], empty[rows] if mixed else None

    def read_measurements(
        self, given: pa.ChunkedArray, parsed: Array, rows: Array
    ) -> tuple[Array | None, Array | None]:
        """As `read`, where the null cells are already `parsed` at these `rows`. The rules see the others."""
        is_text = np.asarray(given.is_valid())
        read, blanks = self.read(given.drop_null(), None)
        if read is None:
            return None, None
        numbers, empty = parsed[rows], np.zeros(len(given), bool)
        numbers[is_text], empty[is_text] = read, False if blanks is None else blanks
        self.column.total = float(numbers.sum()) if numbers.min() >= 0 else None
        return _compact(numbers), None if blanks is None else empty

    def _values(
        self, texts: pa.Array, numbers: Array, repeats: Array, labels: list[str] | None
    ) -> Array | None:
        """What is stored for each text that is not missing: a day, a number, or a position among values."""
        if (days := self._as_dates(texts)) is not None:
            return days
        is_word = np.isnan(numbers)
        codes = self._has_codes(texts) or (labels is not None and 0 < len(texts) <= MAX_LISTED_NUMBERS)
        if not is_word.any() and not (codes and len(texts) <= MAX_CATEGORIES):
            return self._as_numbers(texts, numbers, codes)
        if repeats[is_word].sum() < repeats[~is_word].sum() and (~is_word).sum() > 8 and not codes:
            advice = "correct that, or name it in the upload's `missing`"
            self.column.encoding = Ignored(
                reason=f"it holds {_first(texts, is_word)} among numbers; {advice}"
            )
        as_typed = codes | matching(texts, r"[^\d\s.,+-]|-$")
        return self._as_text(texts, np.where(as_typed, np.nan, numbers), repeats, labels or [])

    def _note(self, remark: str) -> None:
        self.grid.warnings.append(f"Column {shown(self.column.name)} {remark}.")

    def _decimal_mark(self, texts: pa.Array) -> str | None:
        """The decimal mark from the options, the column or else the table. Without one, 1,234 is refused."""
        if mark := self.options.decimal or decimal_mark(texts[:SAMPLED]) or self.grid.decimal:
            return mark
        unclear = matching(texts, r"^[\s$€£+-]*[1-9]\d{0,2}[.,]\d{3}[\s$€£%]*$")
        if not unclear.any() or (mark := decimal_mark(texts)):
            return mark
        if (commas := unclear & matching(texts, ",")).any():
            message = f"The comma in {_first(texts, commas)} may mark decimals or thousands."
            raise refusal(f"{message} Set decimal to ',' or to '.'.", "decimal")
        if self.grid.delimiter != ";":
            return "."
        self._note(f"has {_first(texts, unclear)}, read as thousands. Set decimal to '.' if it is a fraction")
        return ","

    def _gaps(self, texts: pa.Array, worded: Array) -> tuple[Array, Array]:
        """Which texts are empty, and which are missing in any way."""
        words = pc.utf8_trim_whitespace(pc.replace_substring(texts.filter(worded), "\0", ""))
        present = set(words.unique()[:SAMPLED].to_pylist()) - {""}
        others, marks = present - MISSING - AMBIGUOUS, MISSING
        if self.marks is not None:
            marks = {form for mark in self.marks for form in (mark, *cases(mark))}
        elif all(key(it) in TRUTH or re.match(dates.DATE, it) for it in others):
            marks = MISSING | AMBIGUOUS if len(others) + (~worded).sum() > 1 else MISSING
        elif len(others) > 1 and not any(word.startswith("+") for word in others):
            marks = MISSING | DASHES
        self.grid.marks |= present & marks
        empty, gaps = np.zeros((2, len(texts)), bool)
        empty[worded], gaps[worded] = pc.equal(words, ""), pc.is_in(words, pa.array(["", *marks]))
        return empty, gaps

    def _has_codes(self, texts: pa.Array) -> bool:
        """Whether the digits are codes that parsing would spoil, as with 00501, or 3.10 beside 3.1 or 3.9."""
        if (padded := matching(texts[:SAMPLED], r"^\s*(0\d+|\d{16,})\s*$")).any():
            self._note(f"has {_first(texts, padded)}, so its digits are codes and stay as typed")
            return True
        few = set(texts.to_pylist() if len(texts) <= MAX_CATEGORIES else ())
        short = sorted(it for it in few if re.fullmatch(r"\d+\.[1-9]", it))
        pairs = [(it, it + "0") for it in short] + [(it, it[:-1] + "10") for it in short if it[-1] == "9"]
        twins = [pair for pair in pairs if pair[1] in few]
        if versions := bool(twins) and not any(re.search(r"\.0\d", text) for text in few):
            self._note(f"has both {twins[0][0]} and {twins[0][1]}, so its values stay as typed")
        return versions

    def _as_dates(self, texts: pa.Array) -> Array | None:
        if len(readings := dates.readings(texts, self.options.day_first)) > 1:
            self._note("has dates whose day may come first or second, so it is text. Set day_first")
        if len(readings) != 1:
            return None
        self.column.kind, first = "date", np.unique(readings[0], return_index=True)[1]
        if len(first) <= MAX_CATEGORIES:
            self.column.values = list(map(spelling, texts.take(first).to_pylist()))
        return readings[0]

    def _as_numbers(self, texts: pa.Array, numbers: Array, codes: bool) -> Array:
        column, sample = self.column, texts[:SAMPLED]
        column.whole = all((it == it.round()).all() for it in (numbers[:SAMPLED], numbers))
        if len(np.unique(numbers[:SAMPLED])) <= MAX_LISTED_NUMBERS >= len(np.unique(numbers)):
            column.values = list(map(plain, np.unique(numbers)))
            typed = {key(it): it for it in sample.filter(matching(sample, r"^\d+\.[1-9]0$")).to_pylist()}
            column.spellings = [typed.get(key(it), it) for it in column.values] if typed else None
        if (signed := matching(sample, f"{cells.SIGNS}|{cells.NEGATIVE}")).any():
            self._note(f"has cells such as {_first(sample, signed)}, which are read as plain numbers")
        if codes:
            column.encoding = Ignored(reason="it looks like ids or codes")
        return numbers

    def _as_text(self, texts: pa.Array, numbers: Array, repeats: Array, order: list[str]) -> Array | None:
        self.column.kind = "text"
        if len(texts) > 4 * MAX_CATEGORIES or pc.max(pc.utf8_length(texts)).as_py() > MAX_WORD:
            return None
        typed = [
            spelling(it) if np.isnan(n) else plain(n)
            for it, n in zip(texts.to_pylist(), numbers, strict=True)
        ]
        commonest_first = [typed[at] for at in np.argsort(-repeats, kind="stable")]
        same = merged(list(dict.fromkeys(commonest_first)))
        values = sorted(
            ordered(list(set(same.values()))), key=lambda it: order.index(it) if it in order else 0
        )
        if len(values) > MAX_CATEGORIES:
            return None
        if others := [text for text in same if same[text] != text]:
            pairs = ", ".join(f"{shown(text)} as {shown(same[text])}" for text in others[:5])
            self._note(f"reads {pairs}. List its `values` in `encodings` to keep them apart")
        elif len({folded(spelling(it)) for it in values}) < len(values):
            self._note("has values that differ only in letter case or a period, and they stay apart")
        if len({isinstance(value, str) for value in values}) == 2 and self.column.encoding == UNDECIDED:
            self._note("mixes numbers and words, so each is a category")
        self.column.values, self.column.spellings = values, [*values, *others] if others else None
        return np.array(list(map([*values, *others].index, typed)))


def _distinct(cells: pa.Array) -> tuple[pa.Array, Array | slice, Array]:
    """The distinct cells, the index of each row's cell among them, and how many rows have each."""
    if len(cells[:SAMPLED].unique()) > SAMPLED // 2:
        return cells, slice(None), np.broadcast_to(1, len(cells))
    if cells.type == pa.string() and (np.asarray(pc.binary_length(cells)) == 1).all():
        first = np.frombuffer(cells.buffers()[1], np.int32)[cells.offset]  # bytes hash faster than texts
        codes, rows, repeats = _distinct(
            pa.array(np.frombuffer(cells.buffers()[2], np.uint8, len(cells), first))
        )
        return pa.array(map(chr, codes.to_pylist()), pa.string()), rows, repeats
    encoded = cells.dictionary_encode("encode")
    rows = encoded.indices.to_numpy().astype(np.intp)
    return encoded.dictionary, rows, np.bincount(rows)


def _first(texts: pa.Array, chosen: Array) -> str:
    return shown(texts[int(chosen.argmax())].as_py().strip())


def _compact(numbers: Array) -> Array:
    """The same numbers in the narrowest type that holds them exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        for narrow in np.int8, np.float32:
            if all(np.array_equal(it.astype(narrow), it, equal_nan=True) for it in (numbers[:64], numbers)):
                return numbers.astype(narrow)
    return numbers
