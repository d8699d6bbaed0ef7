"""The memory that one row of a model's answer takes: as Python objects and as JSON, which exist together.

The constants are bytes, measured with CPython 3.11 and rounded up.
"""

import json
from collections.abc import Iterable

from qbm_engine.data.encodings import Listed
from qbm_engine.data.layouts import Layout, Variable

NUMBER_TEXT = 24
NUMBER = 56 + NUMBER_TEXT
"""A float in a list, in the array that it came from, and in that array's .npy file."""
LIST, STRING, DICT, DICT_ENTRY = 80, 80, 240, 48
BIT = 6
"""A unit's value in the sampled bits, in their working copies and in their .npy file."""


def table_row(layout: Layout) -> int:
    """A bit string, or a dictionary that repeats the name of every column."""
    if layout.origin == "strings":
        return STRING + (BIT + 2) * layout.units
    cells = (DICT_ENTRY + _longest([it.name]) + _value(it) for it in layout.variables)
    return DICT + sum(cells) + BIT * layout.units


def class_row(layout: Layout) -> int:
    """The likeliest class, and a list of the probabilities of all."""
    return _longest(layout.classes) + number_row(len(layout.classes))


def number_row(count: int) -> int:
    return LIST + NUMBER * count


def _value(variable: Variable) -> int:
    """Rows share a listed value's object. A binned column may hold each row's own number."""
    return _longest(variable.encoding.values) if isinstance(variable.encoding, Listed) else NUMBER


def _longest(values: Iterable[object]) -> int:
    """The bytes of the longest value in JSON, with the separator that follows it."""
    return 1 + max(len(json.dumps(value, ensure_ascii=False).encode()) for value in values)
