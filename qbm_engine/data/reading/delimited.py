"""CSV, TSV and other delimited text, all read by Arrow."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from qbm_engine.data.reading.batches import gather
from qbm_engine.data.reading.grid import Grid, check_size, refusal
from qbm_engine.data.table_spec import DELIMITERS, TableOptions

MAX_LINE = 1 << 22
SCANNED_CHARACTERS, BLOCK_ROWS = 1 << 18, 8_192
QUOTED = r'"(?:[^"]++|"")*+"'
ESCAPED_FORMULA = r"^'('*(\s*[=+\-@]|[\t\r]))"
"""Matches the apostrophe that an export puts before a cell so that no spreadsheet runs it as a formula."""


def read_delimited(file: TextIO, start: str, options: TableOptions) -> Grid:
    """Read a file that is open with universal newlines. Its `start` shows the layout."""
    lines = list(islice(filter(str.strip, start.split("\n")[options.skip_rows :]), 200))
    sample = "\n".join([line for line in lines if not re.match(r"#|```|sep=.$", line)] or lines)
    if not sample:
        return Grid([], [])
    delimiter = options.delimiter or _delimiter(sample)
    width = _widths(sample, delimiter).most_common(1)[0][0]
    block_size = min(BLOCK_ROWS * (len(sample) // len(lines) + 1), MAX_LINE)
    plain_numbers = not options.missing and options.decimal != ","
    grid = _split(file, delimiter, width, block_size, plain_numbers)
    name = {character: name for name, character in DELIMITERS.items()}.get(delimiter, repr(delimiter))
    grid.notes.append(f"Read as {file.encoding.removesuffix('-sig')} text with the delimiter {name}.")
    quoted_names = re.match(r'"[\d.]+"(.".*")?\n[^"\n]+(\n|$)', sample)
    return replace(grid, header=True if quoted_names else None, delimiter=delimiter)


def _split(file: TextIO, delimiter: str, width: int, block_size: int, plain_numbers: bool) -> Grid:
    """Split the text into cells with Arrow. A first pass checks its charset and counts its lines."""
    breaks, padded, escaped, end = 0, False, False, ""
    file.seek(0)
    while block := file.read(SCANNED_CHARACTERS) + file.readline(MAX_LINE):
        breaks += int(np.count_nonzero(np.frombuffer(block.encode(), np.uint8) == ord("\n")))
        check_size(breaks - 1_000, width)  # before anything is allocated; titles and footers are not rows
        padded, escaped = padded or _is_padded(block, delimiter), escaped or "'" in block
        end = end + block if block.isspace() else block
    if padded:
        end = _without_padding(_whole(file), delimiter)
    source, charset = (end.encode(), "utf-8") if padded else (file.name, file.encoding.removesuffix("-sig"))
    for size in block_size, 2 * MAX_LINE:  # small blocks save memory, if every row fits in one
        with suppress(pa.ArrowInvalid):
            grid = _parse(source, delimiter, width, size, charset, breaks + 1 if plain_numbers else 0)
            break
    else:
        _check_quotes(file, delimiter)
        raise refusal(f"Expected at most {MAX_LINE:,} bytes in a line.", code="too_large")
    if len(grid.columns[0]) + len(grid.ragged) < breaks:  # a cell spans lines, maybe by an unclosed quote
        _check_quotes(file, delimiter)
    if (closing := len(end) - len(end.rstrip("\n"))) > 1:  # empty lines at the end are not rows
        grid.columns = [column[: 1 - closing] for column in grid.columns]
    if escaped:
        grid.columns = [pc.replace_substring_regex(column, ESCAPED_FORMULA, r"\1") for column in grid.columns]
    return grid


def _parse(source: str | bytes, delimiter: str, width: int, block_size: int, charset: str, room: int) -> Grid:
    """Parse a file or bytes. There is `room` for so many rows of measurements; with 0 they stay text."""
    others: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: csv.InvalidRow) -> str:
        others[row.actual_columns][row.number - 1] = row.text
        return "skip"

    check_size(1, width)
    names = list(map(str, range(width)))
    batches = csv.open_csv(
        pa.input_stream(pa.py_buffer(source) if isinstance(source, bytes) else source, compression=None),
        csv.ReadOptions(use_threads=False, block_size=block_size, column_names=names, encoding=charset),
        csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    columns, numbers = gather(batches, width, room)
    ragged: dict[int, list[str]] = {}
    for other, texts in others.items():
        joined = ("\n".join(texts.values()) + "\n").encode()
        cells = _parse(joined, delimiter, other, 2 * block_size, "utf-8", room=0).columns
        ragged |= zip(texts, map(list, zip(*(it.to_pylist() for it in cells), strict=True)), strict=True)
    return Grid(columns, [], ragged=ragged, numbers=numbers)


def _widths(sample: str, delimiter: str) -> Counter[int]:
    """How many lines have each number of cells, the later lines first."""
    unquoted = re.sub(QUOTED, "x", _without_padding(sample, delimiter))
    return Counter(line.count(delimiter) + 1 for line in reversed(unquoted.split("\n")))


def _delimiter(sample: str) -> str:
    """The delimiter that splits most lines equally. A comma loses ties, since it may be a decimal mark."""

    def agreement(delimiter: str) -> float:
        widths = _widths(sample, delimiter)
        return max((count for width, count in widths.items() if width > 1), default=0) / widths.total()

    best = max("\t;|,", key=agreement)
    if agreement(best) >= 0.5:
        return best
    one_name = " " not in sample.partition("\n")[0].strip() and _widths(sample, " ").keys() <= {1, 2}
    return " " if agreement(" ") >= 0.75 and not one_name else best if agreement(best) else ","


def _is_padded(lines: str, delimiter: str) -> bool:
    """Whether spaces align the columns, which Arrow would read as delimiters or as text."""
    if delimiter == " ":
        return lines.startswith(" ") or any(it in lines for it in ("  ", " \n", "\n "))
    return '"' in lines and f'{delimiter} "' in lines


def _without_padding(lines: str, delimiter: str) -> str:
    spare = rf"({QUOTED})|(?<![^\n{re.escape(delimiter)}]) +| +(?![^\n])"
    return re.sub(spare, r"\1", lines) if _is_padded(lines, delimiter) else lines


def _whole(file: TextIO) -> str:
    file.seek(0)
    return file.read().removeprefix("\ufeff")


def _check_quotes(file: TextIO, delimiter: str) -> None:
    text, ends = _without_padding(_whole(file), delimiter), re.escape(delimiter) + r"\n"
    cells = re.match(rf'(?:(?:{QUOTED} *|[^"{ends}][^{ends}]*+)?(?:[{ends}]|\Z))*+', text)
    if cells and cells.end() < len(text):
        line = text.count("\n", 0, cells.end()) + 1
        raise refusal(f"Line {line} has a quote that does not enclose a whole cell. Correct or remove it.")
