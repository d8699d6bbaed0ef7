"""Reading an uploaded file into a stored table."""

import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bs4 import UnicodeDammit

from qbm_engine.core.errors import pointer, printable, shown
from qbm_engine.core.protocol import Array, Bundle
from qbm_engine.data import defaults
from qbm_engine.data.reading import arff
from qbm_engine.data.reading.arrays import read_npy
from qbm_engine.data.reading.body import Body, find_body, with_bits_apart
from qbm_engine.data.reading.cells import decimal_mark
from qbm_engine.data.reading.columns import ColumnReader
from qbm_engine.data.reading.delimited import read_delimited
from qbm_engine.data.reading.grid import MAX_BYTES, Grid, check_limit, check_size, refusal
from qbm_engine.data.reading.packed import read_parquet, unzipped
from qbm_engine.data.reading.records import read_json
from qbm_engine.data.reading.workbooks import read_workbook
from qbm_engine.data.table_spec import READING, Column, Names, Table, TableOptions
from qbm_engine.data.values import folded, spelling


def read_table(path: Path | str, filename: str, options: TableOptions) -> Bundle:
    """Read a file of any of the formats, which its content tells apart, or raise a `SpecError`."""
    with unzipped(Path(path)) as unpacked:
        grid = _grid(unpacked, filename.lower().removesuffix(".gz"), options)
    if not grid.columns:
        raise refusal("The file is empty. Upload a table with at least one row.")
    body = with_bits_apart(find_body(grid, options), grid)
    check_size(len(body.positions), len(body.columns))
    return _stored(grid, body, options)


def _grid(path: Path, filename: str, options: TableOptions) -> Grid:
    check_limit(path.stat().st_size, MAX_BYTES, "bytes")
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"\x93NUMPY"):
        return read_npy(path)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(path, options)
    if start.startswith(b"PAR1\x15"):
        return read_parquet(path)
    if start.startswith(
        (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"%PDF", b"\x89", b"\xff\xd8")
    ):
        raise refusal(
            "Expected CSV, Excel, JSON, Parquet, ARFF or .npy, plain or in gzip, got another format."
        )
    data, charset = _as_utf8(path.read_bytes(), options.charset)
    if re.match(rb'\s*(\{\s*["}]|\[\s*[\[{])', data) or filename.endswith(".json"):
        return read_json(data, options.decimal)
    return arff.read_arff(data) if arff.START.match(data) else read_delimited(data, options, charset)


def _as_utf8(data: bytes, charset: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, and the encoding that it had."""
    if charset:
        try:
            return data.decode(charset).removeprefix("\ufeff").encode(), charset
        except (LookupError, ValueError):
            message = f"The file is not text in the charset {shown(charset)}. Try utf-8 or cp1252."
            raise refusal(message, "charset") from None
    if (unicode := json.detect_encoding(data)) == "utf-8" and data.isascii():
        return data, unicode
    text = UnicodeDammit(data, user_encodings=[unicode, "windows-1252"])
    return (text.unicode_markup or "").encode(), text.original_encoding or unicode


def _stored(grid: Grid, body: Body, options: TableOptions) -> Bundle:
    titles: list[str | None] = [
        it and printable(spelling(it), 200) for it in body.names or [None] * len(body.columns)
    ]
    names: dict[str, str] = {}
    for position, title in enumerate(titles):
        name = title or str(position)
        while folded(name) in names:
            name = f"{name} ({position})"
        names[folded(name)] = name
    marks = _marks(options.missing, list(names.values()))
    sample = [it[:200].combine_chunks() for it in body.columns[:100] if it.type == pa.string()]
    grid.decimal = decimal_mark(pa.concat_arrays(sample)) if sample else None
    columns, arrays = [], {}
    for at, (name, cells) in enumerate(zip(names.values(), body.columns, strict=True)):
        column = Column(
            name=name, kind="number", encoding=defaults.UNDECIDED, units=0, missing=0, values=None
        )
        array, empty = ColumnReader(column, grid, options, marks[at]).read(cells, grid.labels.get(at))
        if array is not None:
            arrays[str(at)] = array
            if column.kind == "number" and not column.missing and array.min() >= 0:
                column.total = float(array.sum(dtype=float)) or None
            if 0 < column.blanks < column.missing:
                arrays[f"{at} empty"] = empty
        columns.append(column)
    while len(columns) > 1 and columns[-1].blanks == len(body.positions) and not titles[-1]:
        del columns[-1], titles[-1], arrays[str(len(columns))]  # a delimiter at the end of each line
    if grid.marks:
        listed = ", ".join(map(shown, sorted(grid.marks)))
        grid.warnings.append(f"Cells that hold {listed} count as missing. Set missing to change that.")
    weights = defaults.choose_encodings(columns, titles, arrays, grid.warnings)
    skipped = np.setdiff1d(np.arange(body.start, body.positions[-1]), body.positions, assume_unique=True)
    arrays |= {"skipped": skipped - body.start} if len(skipped) else {}
    id_column = _store_ids(body, defaults.id_candidates(columns, titles), arrays)
    table = Table(
        rows=len(body.positions),
        header=body.header,
        columns=columns,
        notes=[*grid.notes, *["A comma is the decimal mark."] * (grid.decimal == ","), *grid.warnings],
        warnings=grid.warnings,
        weights=weights,
        id_column=None if id_column is None else columns[id_column].name,
        first_row=body.start + 1,
        skipped_rows=len(skipped),
        reading=READING,
    )
    return Bundle(table.model_dump(mode="json"), arrays)


def _marks(missing: str | dict[str, str] | None, names: list[str]) -> list[list[str] | None]:
    """For each column, the marks for missing cells that the user named."""
    by_position = dict.fromkeys(range(len(names)), missing) if isinstance(missing, str) else {}
    if isinstance(missing, dict):
        known = Names(names)
        by_position = {known.find(name, pointer("missing", name)): marks for name, marks in missing.items()}
    return [
        list(map(str.strip, by_position[at].split(","))) if at in by_position else None
        for at in range(len(names))
    ]


def _store_ids(body: Body, candidates: list[int], arrays: dict[str, Array]) -> int | None:
    for at in candidates[:3]:
        cells = body.columns[at]
        if all(10 * len(it.unique()) > 9 * len(it) for it in (cells[:1_000], cells[:100_000])):
            texts = pc.utf8_slice_codeunits(cells.cast(pa.string()).fill_null(""), 0, 200)
            ids = "\n".join(pc.replace_substring(texts, "\n", " ").to_pylist())
            arrays["ids"] = np.frombuffer(ids.encode(), np.uint8)
            return at
    return None
