"""The example specs that ship with the program."""

from pathlib import Path
from typing import Any

from app.encoding import decode


def examples() -> dict[str, Any]:
    """The example specs by name, in alphabetical order."""
    folder = Path(__file__).with_name("examples")
    if not folder.is_dir():  # a checkout, not a wheel
        folder = Path(__file__).parents[1] / "examples"
    return {path.stem: decode(path.read_bytes()) for path in sorted(folder.glob("*.json"))}
