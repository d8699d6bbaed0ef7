"""Reading JSON and JSON Lines that hold a list of records, a list of rows, or columns."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from qbm_engine.core.errors import shown
from qbm_engine.data.reading.grid import Grid, check_size, refusal, text_columns

SPACE = re.compile(r"\s*")


def read_json(text: str, decimal: str | None) -> Grid:
    try:
        documents = list(_documents(text))
    except json.JSONDecodeError as error:
        raise refusal(f"Expected JSON. {error.msg}: line {error.lineno}, column {error.colno}.") from None
    except (RecursionError, ValueError):
        raise refusal(
            "Expected a table, got JSON that is nested too deeply or has a number with too many digits."
        ) from None
    names, lines = _table(documents[0] if len(documents) == 1 else documents)
    rows = list(lines)
    width = len(names or max(rows, key=len, default=()))
    check_size(len(rows), width)
    for line, row in enumerate(rows, 1):
        if len(row) != width:
            raise refusal(f"Expected {width} cells in each row, got {len(row)} in row {line}.")
    try:
        columns = text_columns(rows, decimal)
    except UnicodeEncodeError:
        raise refusal(
            "The JSON has an escape, such as \\ud800, that is half of a character. Correct or remove it."
        ) from None
    return Grid(columns, ["Read as JSON."], names and list(map(str, names)), bool(names))


def _documents(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while (space := SPACE.match(text, end)) and space.end() < len(text):
        document, end = decoder.raw_decode(text, space.end())
        yield document


def _table(document: Any) -> tuple[list[Any] | None, Iterable[list[Any]]]:
    match document:
        case {"counts": dict(counts)} | dict(counts) if _are_counts(counts):
            if hexadecimal := next((bits for bits in counts if "x" in bits.lower()), None):
                raise refusal(
                    f"Expected counts by bit string, got the hexadecimal key {shown(hexadecimal)}, which "
                    "does not show the number of bits. Write binary keys, as Qiskit's get_counts() does."
                )
            return ["bits", "count"], map(list, counts.items())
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


def _are_counts(document: dict[str, Any]) -> bool:
    """Whether the object maps bit strings, in binary or hexadecimal, to numbers, as Qiskit's counts do."""
    pairs = document.items()
    return bool(pairs) and all(
        re.fullmatch("(?i)[01][01 ]*|0x[0-9a-f]+", bits) and type(n) in (int, float) for bits, n in pairs
    )
