"""Between tables in memory and the files and rows that the service speaks."""

import io
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

from qbm_client.connection import Json

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from pandas import DataFrame

GAP = "NaN"
FRAME_GAPS = f"?,{GAP}"
"""A frame marks its own gaps, so NA in one is a word: North America, or sodium."""
LABEL = "label"
LONGEST_TEXT = 256
"""An array gives every cell the room of the longest, and the service models no text this long."""
UTF8_NAMES = 3, 0
"""The first version of the .npy format whose fields can have any name."""


def as_file(table: Any) -> tuple[bytes, Json]:
    """A table as .npy, and the options to read it with.

    In CSV the service would look for titles, comments, a repeated header and totals, and might find some.
    """
    import numpy as np

    options: Json = {}
    if (frame := _named(table)) is not None:
        options["missing"] = FRAME_GAPS
        names = list(map(column_name, frame.columns))
        columns = _columns(frame)
        array = np.empty(len(frame), list(zip(names, (column.dtype for column in columns), strict=True)))
        for name, column in zip(array.dtype.names or (), columns, strict=True):
            array[name] = column
    elif np.ma.isMaskedArray(table):
        array = np.ma.filled(table.astype(float), np.nan)
    elif (array := np.asarray(table)).ndim == 0:
        raise TypeError(
            f"Expected a DataFrame, an array, rows or a file's path, got a {type(table).__name__}."
        )
    elif array.dtype == object:
        array = np.column_stack(_columns(_frame(array)))
    if array.dtype.kind == "U":
        options = {"header": False, "skip_rows": 0}
    content = io.BytesIO()
    np.lib.format.write_array(content, _narrowed(array), version=UTF8_NAMES, allow_pickle=False)
    return content.getvalue(), options


def column_name(label: object) -> str:
    """The name under which the service knows the column with this label. A tuple's parts are joined."""
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def is_counts(table: object) -> bool:
    """Whether this maps bit strings to how often each was seen, as Qiskit's counts do."""
    return (
        isinstance(table, Mapping)
        and len(table) > 0
        and all(isinstance(key, str) and not key.strip("01? ") for key in table)
        and all(isinstance(count, Real) for count in table.values())
    )


def with_labels(table: Any, labels: Any) -> tuple["DataFrame", str]:
    """The features with their labels as a last column, matched by position, and that column's name."""
    import numpy as np

    frame, name = _frame(table), column_name(getattr(labels, "name", None) or LABEL)
    if name in map(column_name, frame.columns):
        raise ValueError(f"The features have a column {name!r} too. Leave it out, or pass target={name!r}.")
    return frame.assign(**{name: getattr(labels, "array", np.asarray(labels))}), name


def _named(table: Any) -> "DataFrame | None":
    has_records = isinstance(table, list | tuple) and table and isinstance(table[0], Mapping)
    is_frame = hasattr(table, "to_csv") or hasattr(table, "to_pandas")
    if not (has_records or is_frame or isinstance(table, Mapping)):
        return None
    import pandas as pd

    return pd.DataFrame(table.to_pandas() if hasattr(table, "to_pandas") else table)


def _frame(table: Any) -> "DataFrame":
    import numpy as np
    import pandas as pd

    if (frame := _named(table)) is not None:
        return frame
    array = np.asanyarray(table)
    return pd.DataFrame(array.reshape(len(array), -1))


def _columns(frame: "DataFrame") -> list["NDArray[Any]"]:
    """Each as numbers or as text, with NaN for a gap."""
    import numpy as np

    if frame.empty:
        raise ValueError(f"Expected rows and columns, got a table of the shape {frame.shape}.")
    columns = []
    for _, column in frame.items():
        if column.dtype == object:
            column = column.convert_dtypes()
        if column.dtype.kind not in "biuf":
            text = column.astype(str).str.slice(stop=LONGEST_TEXT).mask(column.isna(), GAP)
            columns.append(np.array(text.tolist(), str))
        elif column.hasnans:
            columns.append(column.to_numpy(float, na_value=np.nan))
        else:
            columns.append(_narrowed(column.to_numpy()))
    return columns


def _narrowed(array: "NDArray[Any]") -> "NDArray[Any]":
    """Most tables here are bits, which NumPy and pandas keep in eight bytes each."""
    small = array.dtype.kind in "iu" and array.size and array.min() >= 0 and array.max() < 256
    return array.astype("uint8") if small else array
