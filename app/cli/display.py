"""Tables for people, and JSON and CSV for programs."""

import csv
import io
import re
import sys
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache

import orjson

from app.spreadsheets import cell
from qbm_client.progress import printable
from qbm_client.summary import with_error

MOST_SHOWN = 8
"""How many entries of a long list are printed."""
TIME_UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
STYLES = {"succeeded": "green", "failed": "red", "cancelled": "yellow", "running": "cyan"}


def print_json(document: object) -> None:
    options = (
        orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    )
    sys.stdout.flush()
    sys.stdout.buffer.write(orjson.dumps(document, option=options))
    sys.stdout.flush()


def print_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Print CSV in UTF-8. A header with a number in it is quoted, which tells it from a row of data."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    has_number = any(re.match(r"[-+.]?\d", name) for name in header)
    titles = csv.writer(
        sys.stdout, lineterminator="\n", quoting=csv.QUOTE_ALL if has_number else csv.QUOTE_MINIMAL
    )
    titles.writerow(map(cell, header))
    writer = csv.writer(sys.stdout, lineterminator="\n")
    written = lru_cache(typed=True, maxsize=4096)(cell)  # many samples hold only a few different values
    writer.writerows(map(written, row) for row in rows)


def print_table(header: Sequence[str] | None, rows: Iterable[Iterable[object]], cut: bool = False) -> None:
    """Print a table. On a terminal it is aligned, and long cells wrap, or are shortened if `cut`.

    In a pipe, cells are separated by tabs and nothing is shortened or wrapped.
    """
    lines = [list(map(text, row)) for row in rows]
    titles = list(map(text, header or ()))
    if not sys.stdout.isatty():
        for line in [titles, *lines] if header else lines:
            print("\t".join(line))
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, show_header=bool(header), pad_edge=False)
    for place, title in enumerate(titles or [""] * len(lines[0] if lines else ())):
        table.add_column(Text(title), no_wrap=not place, overflow="ellipsis" if cut else "fold")
    for line in lines:
        table.add_row(*(Text(word, STYLES.get(word, ""), no_wrap=cut) for word in line))
    Console().print(table)


def print_section(title: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"\n{title}")
    print_table(None, rows)


def text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.6g}"
        case dict() | list():
            return printable(orjson.dumps(value).decode())
    return printable(str(value))


def with_deviation(mean: float | None, deviation: float | None) -> str:
    """Like `with_error`, but a deviation of 0 is shown, and either number may be missing."""
    if mean is None or deviation is None:
        return text(mean)
    return with_error(mean, deviation) if deviation else f"{text(mean)} ± 0"


def first_few(values: Sequence[object]) -> str:
    shown = ", ".join(text(value) or "(blank)" for value in values[:MOST_SHOWN])
    return f"{shown}, …" if len(values) > MOST_SHOWN else shown


def moment(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M}"


def age(stamp: str) -> str:
    """How long ago that was on a terminal, and the timestamp itself for a script."""
    if not sys.stdout.isatty():
        return stamp
    return duration(max(0.0, time.time() - datetime.fromisoformat(stamp).timestamp())) + " ago"


def size_text(size_bytes: int) -> str:
    """Rounded on a terminal, and in bytes for a script."""
    if not sys.stdout.isatty():
        return str(size_bytes)
    from rich.filesize import decimal

    return decimal(size_bytes)


def duration(seconds: float) -> str:
    unit = next((unit for unit, length in TIME_UNITS.items() if seconds >= length), "s")
    return f"{seconds // TIME_UNITS[unit]:.0f}{unit}"
