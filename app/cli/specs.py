"""Specs as people keep them: JSON or YAML files, which may name local files in place of stored things.

The service's readers load all the specs' classes, so they are imported only by what has text to read.
"""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from app.cli.exits import REFUSED, Stop
from qbm_client.connection import Json


@dataclass(frozen=True)
class SpecFile:
    """`folder` is what the paths in it are relative to."""

    document: Json
    folder: Path

    @classmethod
    def read(cls, name: str) -> "SpecFile":
        from app.encoding import decode
        from qbm_engine.core.errors import shown

        path = Path(name)
        if name != "-" and (path.is_dir() or not path.exists()):
            raise Stop(f"There is no file {name}.", REFUSED)
        raw = sys.stdin.buffer.read() if name == "-" else path.read_bytes()
        is_json = path.suffix.lower() == ".json" or (name == "-" and raw.lstrip().startswith(b'{"'))
        if not isinstance(document := decode(raw if is_json else _yaml_as_json(raw)), dict):
            raise Stop(f"Expected a spec with a type and its fields, got {shown(document)}.", REFUSED)
        return cls(document, path.parent)

    def changed(self, assignments: list[str] | None) -> "SpecFile":
        if not assignments:
            return self
        from app.sweeps.grid import changed

        point = {path: value(text) for path, text in map(assignment, assignments)}
        return SpecFile(changed(self.document, point), self.folder)

    def resolved(self, dataset: Callable[[Path], str], model: Callable[[Path], str] | None = None) -> Json:
        """The spec with each id, read as a path, exchanged for the one that a function gives."""

        def exchange(name: str, given: Any) -> Any:
            match given:
                case {"id": str(path)} if name.endswith("dataset"):
                    return given | {"id": dataset(self.folder / Path(path).expanduser())}
                case str(path) if model and name.endswith("model_id"):
                    return model(self.folder / Path(path).expanduser())
                case dict() if name == "model":
                    return {field: exchange(field, inner) for field, inner in given.items()}
            return given

        return {name: exchange(name, given) for name, given in self.document.items()}


def assignment(text: str) -> tuple[str, str]:
    name, sign, given = text.partition("=")
    if not (name and sign):
        raise Stop(f"Expected NAME=VALUE, got {text!r}.", REFUSED)
    return name, given


def value(text: str) -> Any:
    """JSON, a number such as .5, or else a bare word."""
    from app.encoding import decode
    from qbm_engine.core.errors import SpecError

    if re.fullmatch(r"-?\.\d+", text):
        return float(text)
    try:
        return decode(text.encode(errors="surrogateescape"))
    except SpecError:
        return text


def values(text: str) -> list[Any]:
    """Values parted by commas."""
    from app.encoding import decode

    if text.lstrip().startswith(("{", "[", '"')):
        return list(decode(f"[{text}]".encode(errors="surrogateescape")))
    return [value(part.strip()) for part in text.split(",")]


def _yaml_as_json(raw: bytes) -> bytes:
    from ruamel.yaml import YAML  # YAML 1.2, in which 1e-4 is a number
    from ruamel.yaml.error import YAMLError

    try:
        document = YAML(typ="safe").load(raw)
        orjson.dumps(document)  # which refuses a key such as 01, whose 0 is lost by now
    except YAMLError as error:
        raise Stop(f"The spec is neither JSON nor YAML: {error}", REFUSED) from None
    except orjson.JSONEncodeError as error:
        raise Stop(
            f"The spec holds what JSON cannot ({error}). Put bit strings in quotes.", REFUSED
        ) from None
    return json.dumps(document, default=str).encode()  # a date becomes text
