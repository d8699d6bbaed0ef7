"""CSV, TSV and other delimited text, all read by Arrow."""

import re
from collections import Counter, defaultdict
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from qbm_engine.data.reading.grid import Grid, check_size, refusal
from qbm_engine.data.table_spec import DELIMITERS, TableOptions

MAX_LINE = 1 << 22
QUOTED = rb'"(?:[^"]++|"")*+"'
ESCAPED_FORMULA = r"^'('*(\s*[=+\-@]|[\t\r]))"
"""Matches the apostrophe that an export puts before a cell so that no spreadsheet runs it as a formula."""


def read_delimited(data: bytes, options: TableOptions, charset: str) -> Grid:
    every = islice(re.finditer(rb"([^\r\n]*)(?:\r\n?|\n|\Z)", data[:MAX_LINE]), options.skip_rows, None)
    lines = list(islice(filter(bytes.strip, (line[1] for line in every)), 200))
    sample = b"\n".join([line for line in lines if not re.match(rb"#|```|sep=.$", line)] or lines)
    if not sample:
        return Grid([], [])
    delimiter = options.delimiter or _delimiter(sample)
    width = _widths(sample, delimiter).most_common(1)[0][0]
    data = _without_padding(data, delimiter)
    data = data.rstrip(b"\r\n") + b"\n" if data.endswith((b"\n\n", b"\n\r\n")) else data
    breaks = data.count(b"\n") or data.count(b"\r")
    check_size(breaks - 1_000, width)  # before anything is allocated; titles and footers are not rows
    columns, ragged = parse(data, delimiter, width)
    if len(columns[0]) + len(ragged) < breaks:  # some cell spans lines, as one with an unclosed quote does
        _check_quotes(data, delimiter)
    if b"'" in data:
        columns = [pc.replace_substring_regex(column, ESCAPED_FORMULA, r"\1") for column in columns]
    name = {character: name for name, character in DELIMITERS.items()}.get(delimiter, repr(delimiter))
    quoted_names = re.match(rb'"[\d.]+"(.".*")?\r?\n[^"\r\n]+(\r?\n|$)', sample)
    notes = [f"Read as {charset} text with the delimiter {name}."]
    return Grid(columns, notes, ragged=ragged, header=True if quoted_names else None, delimiter=delimiter)


def parse(data: bytes, delimiter: str, width: int) -> tuple[list[pa.ChunkedArray], dict[int, list[str]]]:
    """The rows of this width as columns of text, and the cells of the other rows by their position."""
    others: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: csv.InvalidRow) -> str:
        others[row.actual_columns][row.number - 1] = row.text
        return "skip"

    check_size(1, width)
    names = list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(use_threads=False, block_size=2 * MAX_LINE, column_names=names),
            csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        _check_quotes(data, delimiter)
        raise refusal(f"Expected at most {MAX_LINE:,} bytes in a line.", code="too_large") from None
    ragged: dict[int, list[str]] = {}
    for other, texts in others.items():
        columns = parse(("\n".join(texts.values()) + "\n").encode(), delimiter, other)[0]
        ragged |= dict(
            zip(texts, map(list, zip(*(it.to_pylist() for it in columns), strict=True)), strict=True)
        )
    return table.columns, ragged


def _widths(sample: bytes, delimiter: str) -> Counter[int]:
    """How many lines have each number of cells, the later lines first."""
    unquoted = re.sub(QUOTED, b"x", _without_padding(sample, delimiter))
    return Counter(line.count(delimiter.encode()) + 1 for line in reversed(unquoted.splitlines() or [b""]))


def _delimiter(sample: bytes) -> str:
    """The delimiter that splits most lines equally. A comma loses ties, since it may be a decimal mark."""

    def agreement(delimiter: str) -> float:
        widths = _widths(sample, delimiter)
        return max((count for width, count in widths.items() if width > 1), default=0) / widths.total()

    best = max("\t;|,", key=agreement)
    if agreement(best) >= 0.5:
        return best
    one_name = b" " not in sample.partition(b"\n")[0].strip() and _widths(sample, " ").keys() <= {1, 2}
    return " " if agreement(" ") >= 0.75 and not one_name else best if agreement(best) else ","


def _without_padding(data: bytes, delimiter: str) -> bytes:
    """Remove the spaces that only align columns, which Arrow would read as delimiters or as text."""
    if delimiter == " ":
        padded = data.startswith(b" ") or any(it in data for it in (b"  ", b" \n", b"\n ", b" \r"))
    else:
        padded = data.find(delimiter.encode() + b' "', 0, data.rfind(b'"') + 1) >= 0
    spare = rb"(%b)|(?<![^\r\n%b]) +| +(?![^\r\n])" % (QUOTED, re.escape(delimiter.encode()))
    return re.sub(spare, rb"\1", data) if padded else data


def _check_quotes(data: bytes, delimiter: str) -> None:
    ends = re.escape(delimiter.encode()) + rb"\r\n"
    cells = re.match(rb'(?:(?:%b *|[^"%b][^%b]*+)?(?:[%b]|\Z))*+' % (QUOTED, ends, ends, ends), data)
    if cells and cells.end() < len(data):
        line = data.count(b"\n", 0, cells.end()) + 1
        raise refusal(f"Line {line} has a quote that does not enclose a whole cell. Correct or remove it.")
