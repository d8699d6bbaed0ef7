"""What a cell's text means: a number, a word, or nothing."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qbm_engine.core.errors import shown
from qbm_engine.core.protocol import Array
from qbm_engine.data.reading.grid import refusal

MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a", "nan", "null", "<na>", "#n/a", "#div/0!", "#value!", "#ref!", "\\n"}
)
PERHAPS_MISSING = frozenset({"-", "--", "–", "—", ".", "none", "missing", "unknown"})
"""Missing among numbers or among yes and no, but values in their own right among other words."""

ORNAMENT = r"^[$€£]\s*|\s*[%$€£]$"
POINT = r"^[+-]?((\d+|[1-9]\d{0,2}([,' ]\d{3})+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$"
COMMA = r"^[+-]?(\d+|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?([eE][+-]?\d+)?$"
_POINT, _COMMA, _ORNAMENT = (re.compile(pattern, re.ASCII) for pattern in (POINT, COMMA, ORNAMENT))


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def _styles(text: str) -> tuple[bool, bool]:
    bare = _ORNAMENT.sub("", unicodedata.normalize("NFKC", text).strip().replace("−", "-"))
    return bool(_POINT.match(bare)), bool(_COMMA.match(bare))


def is_number(text: str) -> bool:
    return any(_styles(text))


def decimal_mark(cells: set[str]) -> str | None:
    """The mark that these cells show, leaving aside those like 1,234 that go either way."""
    styles = set(map(_styles, cells))
    return "." if (True, False) in styles else "," if (False, True) in styles else None


def numbers_in(texts: pa.Array, decimal: str | None) -> Array:
    """Each text's number, or NaN."""
    bare = pc.replace_substring(pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKC")), "−", "-")
    bare = pc.replace_substring_regex(bare, ORNAMENT, "")
    point, comma = pc.match_substring_regex(bare, POINT), pc.match_substring_regex(bare, COMMA)
    if decimal is None:
        unclear = texts.filter(pc.and_(pc.and_(point, comma), pc.match_substring(bare, ",")))
        if len(unclear):
            message = f"The comma in {shown(unclear[0].as_py())} may mark decimals or thousands."
            raise refusal(f"{message} Set decimal to ',' or to '.'.", "decimal")
    by_comma = comma if decimal == "," else pc.and_not(comma, point)
    swapped = pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", ".")
    plain = pc.if_else(by_comma, swapped, pc.replace_substring(bare, ",", ""))
    plain = pc.replace_substring(pc.replace_substring(plain, " ", ""), "'", "")
    return np.array(pc.if_else(pc.or_(point, comma), plain, "nan").cast(pa.float64()).to_numpy())
