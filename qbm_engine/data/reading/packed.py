"""Compressed files: gzip, and Parquet, whose columns come with their types."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet, types

from qbm_engine.core.errors import printable, shown
from qbm_engine.data.reading.grid import MAX_BYTES, Grid, check_limit, check_size, refusal


@contextmanager
def unzipped(path: Path) -> Iterator[Path]:
    """The file itself or, if it is in gzip, a temporary file of its content."""
    with path.open("rb") as file:
        if file.read(2) != b"\x1f\x8b":
            yield path
            return
    with tempfile.TemporaryDirectory(prefix="qbm-gzip-") as folder:
        try:
            with gzip.open(path) as source, (unpacked := Path(folder, "table")).open("wb") as target:
                while block := source.read(1 << 22):
                    check_limit(target.tell() + len(block), MAX_BYTES, "bytes once this file is unpacked")
                    target.write(block)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise refusal(
                f"Expected a complete gzip file, got a damaged one ({printable(str(error))})."
            ) from None
        yield unpacked


def read_parquet(path: Path) -> Grid:
    try:
        with parquet.ParquetFile(path) as file:
            about = file.metadata
            check_size(about.num_rows, about.num_columns)
            unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            check_limit(unpacked, MAX_BYTES, "bytes once this file is unpacked")
            table = file.read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise refusal(f"Expected a Parquet file, got a damaged one ({printable(str(error))}).") from None
    columns, labels = [], {}
    for position, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        order: list[Any] = []
        if types.is_dictionary(kind := column.type):
            order = column.combine_chunks().dictionary.to_pylist() if kind.ordered else []
            kind = kind.value_type
        if types.is_string(kind) or types.is_large_string(kind):
            labels[position] = order
        try:
            columns.append(_cells(column.cast(kind)))
        except pa.ArrowException:
            message = f"Expected numbers, text or dates in column {shown(name)}, got {printable(str(kind))}."
            raise refusal(f"{message} Flatten it, or leave it out.") from None
    return Grid(
        columns if len(table) else [], ["Read as Parquet."], table.column_names, literal=True, labels=labels
    )


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Keep a column of numbers, and convert any other to text, with an empty cell for each null."""
    if types.is_integer(column.type):
        return column
    if types.is_floating(column.type) or types.is_decimal(column.type):
        return column.cast(pa.float64())
    if types.is_boolean(column.type):
        return column.cast(pa.uint8())
    return column.cast(pa.string()).fill_null("")
