"""Dates and times as days since 1970."""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qbm_engine.core.protocol import Array
from qbm_engine.data.values import EPOCH

_YEAR, _MONTH = r"(?:1[5-9]|2[01])\d\d", r"[A-Za-z]{3,9}\.?"
_DAYS = (
    rf"{_YEAR}(?:-\d\d|[-/.]\d\d?[-/.]\d\d?)",
    rf"\d\d?[-/.]\d\d?[-/.]{_YEAR}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d",
    rf"\d\d?\.?[- ]{_MONTH}[-, ]+(?:{_YEAR}|\d\d)|{_MONTH} (?:\d\d?,? )?{_YEAR}",
)
DATE = (
    rf"^\s*(?P<day>{'|'.join(_DAYS)})"
    r"(?:[T, ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"
    r" ?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?\s*$"
)
FORMATS = "%Y %m %d", "%Y %m", "%d %b %Y", "%d %B %Y", "%d %b %y", "%b %d %Y", "%B %d %Y", "%b %Y", "%B %Y"
ORDERS = {True: ("%d %m %Y", "%d %m %y"), False: ("%m %d %Y", "%m %d %y")}
"""The formats of all-numeric dates: under True with the day first, and under False with the month first."""
MOST_DAYS = 260_000
"""DATE spans seven centuries, so a column with more distinct days than this does not hold dates."""


def readings(texts: pa.Array, day_first: bool | None) -> list[Array]:
    """The ways to read every text as a date: none, one, or two if the day may come first or second."""
    if not len(texts) or not pc.match_substring_regex(texts[:1], DATE)[0].as_py():
        return []
    parts = pc.extract_regex(texts, DATE)
    days = parts.field("day").dictionary_encode()
    if parts.null_count or len(days.dictionary) > MOST_DAYS:
        return []
    written, found = days.dictionary.to_pylist(), []
    if day_first is None and "." in written[0]:
        day_first = True  # no country writes the month first with points
    for first in ORDERS if day_first is None else [day_first]:
        with suppress(ValueError):
            found.append([_day(text, (*FORMATS, *ORDERS[first])) for text in written])
    distinct = found[:1] if found[:1] == found[1:] else found
    return [(np.array(it)[days.indices.to_numpy()] * 86_400 + _seconds(parts)) / 86_400 for it in distinct]


def _day(text: str, formats: tuple[str, ...]) -> int:
    words = " ".join(re.findall(r"\w+", text))
    for form in formats:
        with suppress(ValueError):
            return datetime.strptime(words, form).toordinal() - EPOCH.toordinal()
    raise ValueError(f"{text} is not a date.")


def _seconds(parts: pa.StructArray) -> Array:
    """The time of day in seconds, converted to UTC."""

    def number(name: str) -> Array:
        return np.asarray(pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.int64()))

    def holds(name: str, text: str) -> Array:
        return np.asarray(pc.equal(pc.ascii_lower(parts.field(name)), text))

    hour = np.where(holds("half", ""), number("hour"), number("hour") % 12 + 12 * holds("half", "pm"))
    zone = (60 * number("zone_hour") + number("zone_minute")) * np.where(holds("sign", "-"), -1, 1)
    return np.asarray(3_600 * hour + 60 * (number("minute") - zone) + number("second"))
