"""JSON as the service writes and reads it."""

import json
import re
from collections import Counter
from typing import Any, NoReturn

import orjson

from qbm_engine.core.errors import Fault, SpecError, shown

MAX_DEPTH = 32
MAX_CONTAINERS = 1_000_000

_CONTAINERS = {dict, list}
_OPTIONS = orjson.OPT_UTC_Z | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS


def encode(document: object) -> bytes:
    """Keys keep their order, and NaN and Infinity become null."""
    return orjson.dumps(document, option=_OPTIONS)


def as_text(document: object) -> str:
    return encode(document).decode()


def decode(raw: bytes) -> Any:
    """A user's JSON. NaN, repeated keys and lone surrogates are refused, since parsers differ on them."""
    if raw.count(b"[") + raw.count(b"{") > MAX_CONTAINERS:
        message = f"Expected at most {MAX_CONTAINERS:,} lists and objects. Upload large data as a dataset."
        raise SpecError(Fault("", message), code="too_large")
    try:
        text = raw.decode(json.detect_encoding(raw))
        document = json.loads(text, parse_constant=_refuse_constant, object_pairs_hook=_unique)
        _check_depth(document)
        if re.search(r"\\u[dD]", text):  # only such an escape can be a lone surrogate
            json.dumps(document, ensure_ascii=False).encode()
    except RecursionError:
        _refuse(f"lists and objects nested more than {MAX_DEPTH} deep")
    except UnicodeError:
        _refuse("bytes or \\u escapes that are not Unicode text")
    except json.JSONDecodeError as error:
        _refuse(f"a fault at line {error.lineno}, column {error.colno}: {error.msg}" if raw else "nothing")
    except ValueError:
        _refuse("a number with thousands of digits")
    return document


def _refuse(found: str) -> NoReturn:
    raise SpecError(Fault("", f"Expected JSON, got {found}."), code="invalid_json") from None


def _refuse_constant(name: str) -> NoReturn:
    _refuse(f"{name}, which is not a number in JSON. Use a finite one")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        _refuse(f"an object with the key {shown(name)} twice. Give it once")
    return members


def _check_depth(document: object) -> None:
    level = [[document]]
    for _ in range(MAX_DEPTH + 1):
        members = (member for parent in level if _CONTAINERS & set(map(type, parent)) for member in parent)
        level = [
            list(m.values()) if isinstance(m, dict) else m for m in members if isinstance(m, dict | list)
        ]
    if level:
        raise RecursionError
