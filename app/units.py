"""Sizes and times as people write them: "20 GiB", "90 min", or a bare number of bytes or seconds."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from qbm_engine.core.errors import shown
from qbm_engine.core.spec import invalid

BINARY_UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
BYTES_IN = {
    **dict.fromkeys(("", "byte", "bytes"), 1),
    **{unit.lower(): 1024**power for power, unit in enumerate(BINARY_UNITS)},
    **{prefix + b: 1000**power for power, prefix in enumerate("kmgt", 1) for b in ("", "b")},
}
SECONDS_IN = {
    "ms": 0.001,
    **dict.fromkeys(("", "s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 604_800),
}
QUANTITY = re.compile(r"((?:\d{1,30}(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,2})?) *([a-z]*)")


def _quantity(text: str, units: Mapping[str, float], expected: str) -> float:
    match = QUANTITY.fullmatch(text.strip().lower())
    if not match or match[2] not in units:
        raise invalid(f"Expected {expected}, got {shown(text)}.")
    return float(match[1]) * units[match[2]]


def _bytes(given: Any) -> Any:
    expected = "a size such as 500 MB or 1.5 GiB"
    return round(_quantity(given, BYTES_IN, expected)) if isinstance(given, str) else given


def _seconds(given: Any) -> Any:
    expected = "a time such as 90 s, 30 min, 1.5 h or 7 days"
    return _quantity(given, SECONDS_IN, expected) if isinstance(given, str) else given


Bytes = Annotated[int, Field(gt=0, lt=2**62), BeforeValidator(_bytes, json_schema_input_type=int | str)]
Seconds = Annotated[
    float,
    Field(gt=0, le=10**9, allow_inf_nan=False),
    BeforeValidator(_seconds, json_schema_input_type=float | str),
]


def bytes_text(size: float) -> str:
    """A size for a message, to four significant digits."""
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(BINARY_UNITS) - 1)
    return f"{size / 1024**power:.4g} {BINARY_UNITS[power]}"


def seconds_text(seconds: float) -> str:
    """A time for a message, in the largest unit of which it has at least two."""
    unit = next((unit for unit in ("days", "h", "min") if seconds >= 2 * SECONDS_IN[unit]), "s")
    return f"{round(seconds / SECONDS_IN[unit], 1) or seconds:,g} {unit}"
