"""Tables for people, and JSON and CSV for programs."""

import csv
import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache

import orjson

from app.spreadsheets import cell
from qbm_client.progress import printable

STYLES = {"succeeded": "green", "failed": "red", "cancelled": "yellow", "running": "cyan"}


def print_json(document: object) -> None:
    options = (
        orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    )
    sys.stdout.flush()
    sys.stdout.buffer.write(orjson.dumps(document, option=options))
    sys.stdout.flush()


def print_csv(header: Sequence[object], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(cell, header))
    written = lru_cache(typed=True, maxsize=4096)(cell)  # a million samples hold a handful of values
    writer.writerows(map(written, row) for row in rows)


def print_table(header: Sequence[str] | None, rows: Iterable[Iterable[object]], cut: bool = False) -> None:
    """Aligned on a terminal, where long cells wrap or are `cut`.

    Into a pipe, cells are parted by tabs and nothing is cut or wrapped.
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
