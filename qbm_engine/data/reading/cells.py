"""What a cell's text means: a number, a word, or nothing."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qbm_engine.core.protocol import Array
from qbm_engine.data.values import MAX_NUMBER, cases

_MARKS = "? na n/a n.a n.a. nan null <na> #n/a #div/0! #value! #ref! \\n"
MISSING = {"NaN", *(form for mark in _MARKS.split() for form in cases(mark))} - {"Na"}
DASHES = {"-", "--", "–", "—", "."}
AMBIGUOUS = {"Na", *DASHES, *cases("none"), *cases("missing"), *cases("unknown")}
"""These mark a missing cell in a column of numbers, dates, or yes and no. Among words only the dashes do."""
GAPS = {"", *MISSING, *AMBIGUOUS}

SIGNS = r"^(-?)[$€£]\s*|\s*[%$€£]$"
NEGATIVE = r"^\(([^()-]+)\)$|^([^-]+)-$"
"""A negative number as accountants write it: (5) or 5-."""
POINT = r"^[+-]?((\d+|[1-9]\d{0,2}([,' ]\d{3})+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$"
COMMA = r"^[+-]?(\d+|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?([eE][+-]?\d+)?$"
"""The patterns of numbers with a decimal point and with a decimal comma. Some, such as 1,234, match both."""

BLOCK = 1 << 15
_LONGEST_MARK = max(map(len, GAPS))


def _styles(texts: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """The texts without signs of currency or percent, and which of them match POINT and COMMA."""
    bare = pc.replace_substring(pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKC")), "−", "-")
    bare = pc.replace_substring_regex(pc.replace_substring_regex(bare, NEGATIVE, r"-\1\2"), SIGNS, r"\1")
    return bare, pc.match_substring_regex(bare, POINT), pc.match_substring_regex(bare, COMMA)


def decimal_mark(texts: pa.Array) -> str | None:
    """The decimal mark that most of these cells use, not counting ambiguous ones such as 1,234."""
    _, point, comma = _styles(texts)
    points, commas = (
        pc.sum(pc.and_not(*pair), min_count=0).as_py() for pair in ((point, comma), (comma, point))
    )
    return "," if commas > points else "." if points else None


def numbers_in(texts: pa.Array, decimal: str | None) -> Array:
    """Parse each text as a number, or give NaN. `decimal` settles ambiguous ones such as 1,234."""
    if len(texts) > BLOCK:  # so that an odd cell slows only its own block
        return np.concatenate(
            [numbers_in(texts[at : at + BLOCK], decimal) for at in range(0, len(texts), BLOCK)]
        )
    if decimal != ",":
        with suppress(pa.ArrowInvalid):  # most columns hold plain numbers, which need no rewriting
            padded = len(texts) and " " in texts[0].as_py()
            trimmed = pc.ascii_trim(texts, " ") if padded else texts
            lengths = np.asarray(pc.binary_length(trimmed))
            is_filled = lengths > 0
            if (is_short := is_filled & (lengths <= _LONGEST_MARK)).any():
                is_filled[is_short] = ~np.asarray(pc.is_in(trimmed.filter(is_short), pa.array(GAPS)))
            return _cast(trimmed, is_filled)
    bare, point, comma = _styles(texts)
    by_comma = comma if decimal == "," else pc.and_not(comma, point)
    swapped = pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", ".")
    plain = pc.if_else(by_comma, swapped, pc.replace_substring(bare, ",", ""))
    plain = pc.replace_substring(pc.replace_substring(plain, " ", ""), "'", "")
    return _cast(plain, np.asarray(pc.or_(point, comma)))


def _cast(texts: pa.Array, chosen: Array) -> Array:
    numbers, texts = np.full(len(texts), np.nan), texts.filter(chosen)
    texts[:64].cast(pa.float64())  # a cast is slow to fail, so a few cells go first
    numbers[chosen] = texts.cast(pa.float64()).to_numpy()
    return np.where(np.abs(numbers) <= MAX_NUMBER, numbers + 0.0, np.nan)


def matching(texts: pa.Array, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))
