"""JSON and JSON Lines: records, rows or columns."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from qbm_engine.core.errors import shown
from qbm_engine.data.reading.grid import Grid, Row, check_size, refusal

MAX_BYTES = 1 << 27
SPACE = re.compile(r"\s*")


def read_json(text: str) -> Grid:
    try:
        documents = list(_documents(text))
    except json.JSONDecodeError as error:
        raise refusal(f"Expected JSON. {error.msg}: line {error.lineno}, column {error.colno}.") from None
    except RecursionError:
        raise refusal("Expected a table, got JSON that is nested too deeply.") from None
    names, rows = _table(documents[0] if len(documents) == 1 else documents)
    lines = enumerate(chain([names], rows) if names else rows, 0 if names else 1)
    cells = (Row(line, [_text(cell, line) for cell in row]) for line, row in lines)
    return Grid(cells, header=True if names else None, notes=["Read as JSON."])


def _documents(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str), 0
    while (space := SPACE.match(text, end)) and space.end() < len(text):
        document, end = decoder.raw_decode(text, space.end())
        yield document


def _table(document: Any) -> tuple[list[Any] | None, Iterable[list[Any]]]:
    match document:
        case [{}, *_] if all(isinstance(record, dict) for record in document):
            names = list(dict.fromkeys(chain.from_iterable(document)))
            check_size(len(document), len(names))
            return names, (list(map(record.get, names)) for record in document)
        case list():
            return None, (row if isinstance(row, list) else [row] for row in document)
        case {"columns": list(names), "data": [list(), *_] as rows}:
            return names, _table(rows)[1]
        case dict() if document and all(isinstance(column, dict) for column in document.values()):
            index = list(dict.fromkeys(chain.from_iterable(document.values())))
            check_size(len(index), len(document))
            if all(name.isdecimal() for name in document) and not all(label.isdecimal() for label in index):
                return _table(list(document.values()))
            return list(document), ([column.get(label) for column in document.values()] for label in index)
        case dict():
            lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
            nested = [value for value in lists.values() if isinstance(value[0], list | dict)]
            if len(nested) == 1 and all(
                len(it) != len(nested[0]) or it is nested[0] for it in lists.values()
            ):
                return _table(nested[0])
            if not lists:
                return _table([document])
            if len(lists) == len(document) and len(set(map(len, lists.values()))) == 1:
                return list(lists), map(list, zip(*lists.values(), strict=True))
    raise refusal("Expected a list of records, a list of rows, or an object of equally long columns.")


def _text(cell: Any, line: int) -> str:
    if isinstance(cell, list | dict):
        raise refusal(f"Expected a single value in each cell, got {shown(cell)} in row {line}. Flatten it.")
    return "" if cell is None else str(cell)
