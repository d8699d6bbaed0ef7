"""The rules that read one column's cells as numbers, dates or text."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qbm_engine.core.errors import shown
from qbm_engine.core.protocol import Array
from qbm_engine.data.encodings import MAX_CATEGORIES, Ignored
from qbm_engine.data.reading import cells, dates
from qbm_engine.data.reading.cells import DASHES, DOUBTFUL, MISSING, decimal_mark, matching
from qbm_engine.data.reading.grid import Grid, refusal
from qbm_engine.data.table_spec import Column, TableOptions
from qbm_engine.data.values import MAX_NUMBER, TRUTH, cases, key, merged, ordered, plain, spelling

MAX_WORD, MAX_LISTED_NUMBERS = 200, 32
SAMPLED = 4_096
"""So many cells show a column's decimal mark, and whether its texts repeat."""


@dataclass
class ColumnReader:
    """Fills in a column's description. Each rule that assumes or changes something writes a note."""

    column: Column
    grid: Grid
    options: TableOptions
    marks: list[str] | None
    """What the user named as missing, in place of the usual marks."""

    def read(self, given: pa.ChunkedArray, labels: list[str] | None) -> tuple[Array | None, Array]:
        """The column's array, unless it has too many different texts, and which cells are empty."""
        texts, rows, column = given.combine_chunks(), slice(None), self.column
        if len(texts[:SAMPLED].unique()) <= SAMPLED // 2:  # each distinct cell is then read only once
            encoded = texts.dictionary_encode("encode")
            texts, rows = encoded.dictionary, encoded.indices.to_numpy()
        if texts.type != pa.string():
            numbers, empty = (
                np.asarray(texts.cast(pa.float64(), safe=False)) + 0.0,
                np.asarray(texts.is_null()),
            )
            if (np.abs(numbers) > (1e15 if pa.types.is_integer(texts.type) else MAX_NUMBER)).any():
                return self.read(given.cast(pa.string()).fill_null(""), None)
            gaps, filled = np.isnan(numbers), pa.array([], pa.string())
        else:
            numbers = cells.numbers_in(texts, self._decimal_mark(texts))
            empty, gaps = self._gaps(texts, np.isnan(numbers))
        gaps |= np.isin(numbers, [it for it in map(key, self.marks or ()) if isinstance(it, float)])
        column.missing, column.blanks = int(gaps[rows].sum()), int(empty[rows].sum())
        filled = texts.filter(~gaps) if texts.type == pa.string() else filled
        found, is_word = numbers[~gaps], np.isnan(numbers[~gaps])
        codes = self._has_codes(filled) or (labels is not None and 0 < len(filled) <= MAX_LISTED_NUMBERS)
        if (read := self._as_dates(filled)) is None:
            if is_word.any() or (codes and len(filled) <= MAX_CATEGORIES):
                read = self._as_text(filled, np.full(len(found), np.nan) if codes else found, labels or [])
            else:
                read = self._as_numbers(filled, found, codes)
        if is_word.any() and np.isfinite(numbers[rows]).mean() > 0.5 and len(np.unique(found[:SAMPLED])) > 9:
            advice = "correct that, or name it in the upload's `missing`"
            column.encoding = Ignored(reason=f"it holds {_first(filled, is_word)} among numbers; {advice}")
        numbers[gaps], numbers[~gaps] = np.nan, np.nan if read is None else read
        return None if read is None else _compact(numbers)[rows], empty[rows]

    def _note(self, remark: str) -> None:
        self.grid.warnings.append(f"Column {shown(self.column.name)} {remark}.")

    def _decimal_mark(self, texts: pa.Array) -> str | None:
        """The option, the column's own mark, or the table's. With none of them, 1,234 is refused."""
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
        words = pc.utf8_trim_whitespace(texts.filter(worded))
        present = set(words.unique()[:SAMPLED].to_pylist()) - {""}
        others, marks = present - MISSING - DOUBTFUL, MISSING
        if self.marks is not None:
            marks = {form for mark in self.marks for form in (mark, *cases(mark))}
        elif all(key(it) in TRUTH or re.match(dates.DATE, it) for it in others):
            marks = MISSING | DOUBTFUL if len(others) + (~worded).sum() > 1 else MISSING
        elif len(others) > 1 and not any(word.startswith("+") for word in others):
            marks = MISSING | DASHES
        self.grid.marks |= present & marks
        empty, gaps = np.zeros((2, len(texts)), bool)
        empty[worded], gaps[worded] = pc.equal(words, ""), pc.is_in(words, pa.array(["", *marks]))
        return empty, gaps

    def _has_codes(self, texts: pa.Array) -> bool:
        """Whether numbers would lose something: the zeros of 00501, or how 3.1 differs from 3.10."""
        if (padded := matching(texts[:SAMPLED], r"^\s*(0\d+|\d{16,})\s*$")).any():
            self._note(f"has {_first(texts, padded)}, so its digits are codes and stay as typed")
            return True
        few = set(texts.to_pylist() if len(texts) <= MAX_CATEGORIES else ())
        twins = sorted(it for it in few if re.fullmatch(r"\d+\.[1-9]", it) and it + "0" in few)
        if versions := bool(twins) and not any(re.search(r"\.0\d", text) for text in few):
            self._note(f"has both {twins[0]} and {twins[0]}0, so its values stay as typed")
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
        column.whole = bool((numbers == numbers.round()).all())
        if len(np.unique(numbers[:SAMPLED])) <= MAX_LISTED_NUMBERS >= len(np.unique(numbers)):
            column.values = list(map(plain, np.unique(numbers)))
            typed = {key(it): it for it in sample.filter(matching(sample, r"^\d+\.[1-9]0$")).to_pylist()}
            column.spellings = [typed.get(key(it), it) for it in column.values] if typed else None
        if (signed := matching(sample, cells.ORNAMENT)).any():
            self._note(f"is read without the signs of percent or currency, as in {_first(sample, signed)}")
        if codes:
            column.encoding = Ignored(reason="it looks like ids or codes")
        return numbers

    def _as_text(self, texts: pa.Array, numbers: Array, order: list[str]) -> Array | None:
        self.column.kind = "text"
        if len(texts) > 4 * MAX_CATEGORIES or pc.max(pc.utf8_length(texts)).as_py() > MAX_WORD:
            return None
        typed = [
            spelling(it) if np.isnan(n) else plain(n)
            for it, n in zip(texts.to_pylist(), numbers, strict=True)
        ]
        same = merged(list(dict.fromkeys(typed)))
        values = sorted(
            ordered(list(set(same.values()))), key=lambda it: order.index(it) if it in order else 0
        )
        if len(values) > MAX_CATEGORIES:
            return None
        if others := [text for text in same if same[text] != text]:
            pairs = ", ".join(f"{shown(text)} as {shown(same[text])}" for text in others[:5])
            self._note(f"reads {pairs}. List its `values` in `encodings` to keep them apart")
        elif len(set(map(key, values))) < len(values) and np.isnan(cells.numbers_in(texts, ".")).all():
            self._note("has values that differ only in letter case or a period, and they stay apart")
        if len({isinstance(value, str) for value in values}) == 2:
            self._note("mixes numbers and words, so each is a category")
        self.column.values, self.column.spellings = values, [*values, *others] if others else None
        return np.array(list(map([*values, *others].index, typed)))


def _first(texts: pa.Array, chosen: Array) -> str:
    return shown(texts[int(chosen.argmax())].as_py().strip())


def _compact(numbers: Array) -> Array:
    """The same numbers in the narrowest type that holds them exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        for narrow in np.int8, np.float32:
            if all(np.array_equal(it.astype(narrow), it, equal_nan=True) for it in (numbers[:64], numbers)):
                return numbers.astype(narrow)
    return numbers
