"""Reading an uploaded file into a stored table."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from qbm_engine.core.errors import printable, shown
from qbm_engine.core.protocol import Bundle
from qbm_engine.data.reading import records
from qbm_engine.data.reading.cells import decimal_mark
from qbm_engine.data.reading.delimited import read_delimited
from qbm_engine.data.reading.gathering import gathered
from qbm_engine.data.reading.grid import Batch, Grid, Row, check_limit, check_size, refusal
from qbm_engine.data.reading.heading import Heading, find_heading
from qbm_engine.data.reading.workbooks import read_workbook
from qbm_engine.data.table_spec import TableOptions

MAX_BYTES = 1 << 30
NPY_HEADER_BYTES = 1 << 20  # room for the names of the most columns
HEAD_ROWS = 200
BATCH_CELLS = 1 << 18
BIT_STRING = re.compile(r"[01?]{2,}")


def read_table(path: Path | str, filename: str, options: TableOptions) -> Bundle:
    """Read CSV, TSV, a workbook, JSON or .npy, told apart by content, or raise a `SpecError`."""
    path = Path(path)
    check_limit(path.stat().st_size, MAX_BYTES, "bytes")
    with path.open("rb") as raw:
        start = raw.read(8)
    if start.startswith(b"\x93NUMPY"):
        return _from_npy(path, options)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _from_grid(read_workbook(path, options), options)
    if start.startswith((b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"PAR1", b"%PDF")):
        raise refusal("Expected CSV, TSV, Excel, JSON or .npy, got a compressed file or another format.")
    charset = options.charset or json.detect_encoding(start)
    try:
        file = path.open(encoding=charset, newline="")
    except LookupError:
        raise refusal(f"Unknown charset {shown(charset)}. Try utf-8 or cp1252.", "charset") from None
    try:
        with file:
            opening = file.read(1024)
            file.seek(0)
            if re.match(r'\s*(\{\s*["}]|\[\s*[\[{])', opening) or filename.lower().endswith(".json"):
                check_limit(path.stat().st_size, records.MAX_BYTES, "bytes of JSON")
                return _from_grid(records.read_json(file.read()), options)
            return _from_grid(read_delimited(file, str(path), options), options)
    except UnicodeError:
        message = f"The file is not {charset.removesuffix('-sig')} text. Save it as UTF-8"
        raise refusal(f"{message}, or name its character encoding in charset, such as cp1252.") from None


def _from_npy(path: Path, options: TableOptions) -> Bundle:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False, max_header_size=NPY_HEADER_BYTES)
    except (ValueError, EOFError, OverflowError) as error:
        raise refusal(f"Expected a whole .npy file without objects ({printable(str(error))}).") from None
    names = list(array.dtype.names or ()) or None
    if array.ndim == 0 or array.size == 0 or (names and array.ndim > 1):
        raise refusal(f"Expected an array of rows and columns, got the shape {array.shape}.")
    check_size(len(array), len(names) if names else array.size // len(array))
    columns = [array[name] for name in names] if names else list(np.asarray(array).reshape(len(array), -1).T)
    if any(column.dtype.kind not in "biufU" or column.ndim > 1 for column in columns):
        raise refusal(f"Expected real numbers or text, got an array of {printable(str(array.dtype))}.")
    notes = [f"Read as a NumPy array of shape {array.shape}, a row for each entry of its first axis."]
    if array.dtype.kind == "U":
        rows = (Row(line, np.ravel(row).tolist()) for line, row in enumerate(array, 1))
        return _from_grid(Grid(rows, notes=notes), options)
    batch = [pa.array(column.tolist()) if column.dtype.kind == "U" else column for column in columns]
    step = max(4096, BATCH_CELLS // len(batch))
    batches = ([column[at : at + step] for column in batch] for at in range(0, len(array), step))
    return gathered(batches, Heading(names, len(columns), [], notes), options, options.decimal, blanks=True)


def _from_grid(grid: Grid, options: TableOptions) -> Bundle:
    rows = (row for row in grid.rows if "".join(row.cells).strip() or grid.header)
    if options.skip_rows:
        rows = (row for row in rows if row.line > (options.skip_rows or 0))
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise refusal("The file is empty. Upload a table with at least one row.")
    header = grid.header or options.header
    heading = find_heading(head, header, skip=options.skip_rows is None and not grid.header)
    if not heading.body:
        raise refusal("The table has a header but no rows. If that line is data, set header to false.")
    heading.notes[:0] = grid.notes
    sample = {cell for row in heading.body for cell in row.cells[:100]}
    body: Iterator[Row] = chain(heading.body, rows)
    if heading.width == 1 and _are_bit_strings(sample):
        heading = Heading(None, len(sample.pop().strip()), [], [*grid.notes, "Each row is a string of bits."])
        body = (Row(row.line, list("".join(row.cells).strip())) for row in body)
    decimal = options.decimal or decimal_mark(sample)
    if grid.bulk and heading.body and len(head) == HEAD_ROWS and heading.width > 1:
        with suppress(pa.ArrowInvalid):  # the plain reader says which line is irregular, or copes with it
            return gathered(grid.bulk(heading.body[0].line, heading.width), heading, options, decimal)
    return gathered(_batches(body, heading), heading, options, decimal, blanks=bool(grid.header))


def _are_bit_strings(cells: set[str]) -> bool:
    strings = {cell.strip() for cell in cells}
    return all(map(BIT_STRING.fullmatch, strings)) and len(set(map(len, strings))) == 1


def _batches(rows: Iterator[Row], heading: Heading) -> Iterator[Batch]:
    width = heading.width
    cells: list[str] = []
    for row in rows:
        if len(row.cells) < width or (len(row.cells) > width and "".join(row.cells[width:]).strip()):
            found = f"got {len(row.cells)} in line {row.line}: {shown(' | '.join(row.cells))}"
            raise refusal(f"Expected {width} cells in each row, {found}. Correct or remove it.")
        cells += row.cells[:width]
        if len(cells) >= max(BATCH_CELLS, 1024 * width):
            yield _columns(cells, width)
            cells = []
    if cells:
        yield _columns(cells, width)


def _columns(cells: list[str], width: int) -> Batch:
    every = pa.array(cells, pa.string())
    return [every.take(np.arange(position, len(cells), width)) for position in range(width)]
