"""CSV, TSV and their kin."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import TextIO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from qbm_engine.data.reading.grid import Batch, Grid, Row, check_limit, refusal
from qbm_engine.data.table_spec import DELIMITERS, TableOptions

MAX_LINE = 1 << 20
SAMPLE = 1 << 18
ASIDE = re.compile(r"```|#(?!N/A)|sep=.$")
"""How a line starts that is no row, unless it has a row's cells."""


def read_delimited(file: TextIO, path: str, options: TableOptions) -> Grid:
    sample = file.readlines(SAMPLE)[:200]
    file.seek(0)
    delimiter = options.delimiter or _delimiter(sample)
    named = {character: name for name, character in DELIMITERS.items()}.get(delimiter, repr(delimiter))

    def bulk(line: int, width: int) -> Iterator[Batch]:
        names = list(map(str, range(width)))
        with pa.OSFile(path) as source:
            for batch in arrow_csv.open_csv(
                source,
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=4 * MAX_LINE,
                    skip_rows=line - 1,
                    column_names=names,
                    encoding=file.encoding.removesuffix("-sig"),
                ),
                arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ):
                # Arrow is lax about quotes: an unclosed one swallows the lines that follow.
                texts = (column.buffers()[2].to_pybytes() for column in batch.columns)
                if any(b'"' in text or b"\n" in text or b"\r" in text for text in texts):
                    raise pa.ArrowInvalid("A cell holds a quote or a line break.")
                yield batch.columns

    notes = [f"Read as text with the delimiter {named}."]
    return Grid(_rows(file, delimiter), notes=notes, bulk=bulk)


def _delimiter(lines: list[str]) -> str:
    """The one that parts most lines alike. A comma yields in a tie, since it may be a decimal mark."""
    lines = [line.strip(" \r\n") for line in lines if line.strip() and not ASIDE.match(line)] or lines

    def agreement(delimiter: str) -> float:
        widths = Counter(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
        return max((count for width, count in widths.items() if width > 1), default=0) / max(
            1, widths.total()
        )

    best = max("\t;|,", key=agreement)
    if agreement(best) > 0:
        return best
    return " " if agreement(" ") > 0.8 else ","


def _rows(file: TextIO, delimiter: str) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        while text := file.readline(MAX_LINE + 1):
            check_limit(len(text), MAX_LINE, "characters in a line")
            yield text.strip() + "\n" if delimiter == " " else text

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if not (len(cells) == 1 and ASIDE.match(cells[0])):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise refusal(f"Line {line} has a quote that does not enclose a whole cell ({error}).") from None
