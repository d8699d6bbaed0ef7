"""One figure of a sweep against its settings."""

import json
from collections import defaultdict
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qbm_client.connection import Json
from qbm_client.plots.page import Destination, literal, present

MOST_IN_LEGEND = 12


def draw(title: str, table: Json, path: Destination) -> Figure:
    return present(title, [partial(_lines, table["data"], table["by"])], path)


def _lines(rows: list[Json], figure: str, axes: Axes) -> None:
    first, *others = list(rows[0]["settings"]) or [""]
    values = list(dict.fromkeys(_text(row["settings"].get(first, "")) for row in rows))
    lines = defaultdict(list)
    for row in rows:
        if figure in row["mean"]:
            label = ", ".join(f"{path.rpartition('.')[2]} {_text(row['settings'][path])}" for path in others)
            place = values.index(_text(row["settings"].get(first, "")))
            lines[label].append((place, row["mean"][figure], row["std"][figure] or 0))
    marks = [axes.errorbar(*zip(*points, strict=True), marker="o", capsize=3) for points in lines.values()]
    axes.set_xticks(range(len(values)), [literal(value, 24) for value in values])
    axes.set(xlabel=literal(first), ylabel=literal(figure))
    if others and len(lines) <= MOST_IN_LEGEND:
        axes.legend(marks, map(literal, lines))


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
