"""Reading Weka's ARFF files, including the text columns and sparse rows that SciPy's reader refuses."""

import re

import pyarrow as pa

from qbm_engine.core.errors import shown
from qbm_engine.data.reading.grid import Grid, check_size, refusal

START = re.compile(r"(?i)(?:\s*+%[^\n]*+)*+\s*@relation\s")
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({QUOTED}|[^\s{{]+)\s*(.*)")
VALUE = re.compile(rf"{QUOTED}|[^\s,{{}}]+")


def read_arff(text: str) -> Grid:
    head, *body = re.split(r"(?im)^[ \t]*@data\b", text, maxsplit=1)
    attributes = ATTRIBUTE.findall(head)
    if not (attributes and body):
        raise refusal("Expected @attribute lines and then @data, as every ARFF file has.")
    nominal = {at: _values(kind) for at, (_, kind) in enumerate(attributes) if kind.startswith("{")}
    zeros = [(nominal.get(at) or ["0"])[0] for at in range(len(attributes))]
    lines = body[0].splitlines()
    check_size(len(lines), len(attributes))
    numbered = enumerate(map(str.strip, lines), head.count("\n") + 1)
    rows = [_row(line, number, zeros) for number, line in numbered if line and not line.startswith("%")]
    columns = [pa.chunked_array([column], pa.string()) for column in zip(*rows, strict=True)]
    return Grid(columns, ["Read as ARFF."], [_values(name)[0] for name, _ in attributes], literal=True)


def _values(text: str) -> list[str]:
    return [re.sub(r"\\(.)", r"\1", it[1:-1]) if it[0] in "'\"" else it for it in VALUE.findall(text)]


def _row(line: str, number: int, zeros: list[str]) -> list[str]:
    """A sparse row, {1 X, 3 Y}, lists the cells that are not 0 or their column's first value."""
    cells = _values(line)
    if line.startswith("{"):
        given = dict(zip(cells[::2], cells[1::2], strict=False))
        cells = [given.pop(str(at), zero) for at, zero in enumerate(zeros)] + list(given)
    if len(cells) != len(zeros):
        raise refusal(
            f"Expected {len(zeros)} values in each row, got {len(cells)} in line {number}: {shown(line)}."
        )
    return cells
