"""The columns that a caller selects by a DataFrame's labels, as the names that the service knows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from numbers import Integral
from typing import Any

from qbm_client.connection import Json
from qbm_client.errors import QbmError
from qbm_client.tables import column_name

FIELDS = ("columns", "target", "weights", "encodings")
"""The fields of a stored dataset that refer to its columns."""


def by_name(selection: Json, read_names: Callable[[], Sequence[str]]) -> Json:
    """`selection` with each column given by its name. `read_names` gives the table's column names.

    In a spec an integer is a position. Here it is a label wherever the table has a column with that label.
    """
    read_names = cache(read_names)

    def find(label: Any) -> Any:
        if label is None or isinstance(label, str | bool):
            return label
        if not isinstance(label, Integral) or column_name(label) in (names := read_names()):
            return column_name(label)
        if all(name.removeprefix("-").isdecimal() for name in names):
            listed = ", ".join(names[:10]) + ", …" * (len(names) > 10)
            raise QbmError(f"The table has no column labeled {label}. Its labels are {listed}.")
        return int(label)

    def convert(field: str, value: Any) -> Any:
        if field in ("target", "weights"):
            if hasattr(value, "__len__") and not isinstance(value, str | tuple):
                raise TypeError(
                    f"Expected the label of one column as `{field}`, got a {type(value).__name__}."
                )
            return find(value)
        if isinstance(value, Mapping):
            return {find(label): rule for label, rule in value.items()}
        return list(map(find, value)) if isinstance(value, Iterable) and not isinstance(value, str) else value

    return {field: convert(field, value) for field, value in selection.items()}
