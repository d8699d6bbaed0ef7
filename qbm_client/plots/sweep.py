"""One figure of a sweep's results, such as the loss, plotted against its settings."""

import json
from collections import defaultdict
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qbm_client.connection import Json
from qbm_client.plots.page import Destination, literal, present

MOST_IN_LEGEND = 12
LOG_SCALE_RATIO = 100
"""Positive settings get a logarithmic axis if the largest is at least this many times the smallest."""


def draw(title: str, table: Json, path: Destination) -> Figure:
    return present(title, [partial(_lines, table["data"], table["by"])], path)


def _lines(rows: list[Json], figure: str, axes: Axes) -> None:
    """The grid's first field is on the x axis, and each setting of its other fields gets a line."""
    first, *others = list(rows[0]["settings"]) or [""]
    positions = _positions([row["settings"].get(first, "") for row in rows], axes)
    lines = defaultdict(list)
    for x, row in zip(positions, rows, strict=True):
        if figure in row["mean"]:
            label = ", ".join(f"{path.rpartition('.')[2]} {_text(row['settings'][path])}" for path in others)
            lines[label].append((x, row["mean"][figure], row["std"][figure] or 0))
    marks = [
        axes.errorbar(*zip(*sorted(points), strict=True), marker="o", capsize=3) for points in lines.values()
    ]
    axes.set(xlabel=literal(first), ylabel=literal(figure))
    if others and len(lines) <= MOST_IN_LEGEND:
        axes.legend(marks, map(literal, lines))


def _positions(settings: list[Any], axes: Axes) -> list[float]:
    """Set up the x axis, and give each setting its place. Numbers go by value, and others in their order."""
    if all(type(setting) in (int, float) for setting in settings):
        if 0 < min(settings) * LOG_SCALE_RATIO <= max(settings):
            axes.set_xscale("log")
        elif all(isinstance(setting, int) for setting in settings):
            axes.locator_params(axis="x", integer=True)
        return settings
    places = {text: place for place, text in enumerate(dict.fromkeys(map(_text, settings)))}
    axes.set_xticks(range(len(places)), [literal(text, 24) for text in places])
    return [places[_text(setting)] for setting in settings]


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
