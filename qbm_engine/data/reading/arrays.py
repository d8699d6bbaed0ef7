"""NumPy's .npy files."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from qbm_engine.core.errors import printable
from qbm_engine.data.reading.grid import Grid, check_size, refusal

HEADER_BYTES = 1 << 20  # room for the names of the most columns


def read_npy(path: Path) -> Grid:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False, max_header_size=HEADER_BYTES)
    except (ValueError, EOFError, OverflowError) as error:
        raise refusal(
            f"Expected a complete .npy file without Python objects ({printable(str(error))}). Save it again."
        ) from None
    names = list(array.dtype.names or ()) or None
    if array.ndim == 0 or array.size == 0 or (names and array.ndim > 1):
        raise refusal(f"Expected an array of rows and columns, got the shape {array.shape}.")
    check_size(len(array), len(names) if names else array.size // len(array))
    columns = [array[name] for name in names] if names else list(np.asarray(array).reshape(len(array), -1).T)
    if any(column.dtype.kind not in "biufU" or column.ndim > 1 for column in columns):
        raise refusal(f"Expected real numbers or text, got an array of {printable(str(array.dtype))}.")
    native = (it.astype("u1" if it.dtype == bool else it.dtype.newbyteorder("=")) for it in columns)
    how = f"Read as a NumPy array of shape {array.shape}, a row for each entry of its first axis."
    cells = [pa.chunked_array([it.astype(float) if it.dtype.kind == "f" else it]) for it in native]
    return Grid(cells, [how], names, literal=array.dtype.kind != "U")
