"""What a drawing needs: a plane through the features, and points and decision regions in it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from qbm_engine.core.protocol import Array, Json
from qbm_engine.core.result import Report

MAX_POINTS = 2_000
MARGIN = 0.05


def principal_axes(features: Array, count: int) -> Array:
    """As columns, the widest first. Past the data's rank they are 0."""
    from sklearn.decomposition import PCA

    axes, found = np.zeros((features.shape[1], count)), min(count, len(features) - 1)
    if np.ptp(features, axis=0).any():
        axes[:, :found] = PCA(found, random_state=0).fit(features).components_.T
    return axes


def spread(rows: int, most: int = MAX_POINTS) -> Array:
    """At most so many of the rows, evenly spaced."""
    return np.linspace(0, rows - 1, min(rows, most)).round().astype(np.intp)


@dataclass(frozen=True, eq=False)
class Plane:
    """A row of features is drawn at features·`matrix` + `offset`."""

    names: Sequence[str]
    matrix: Array
    offset: Array

    @classmethod
    def principal(cls, axes: Array) -> Self:
        matrix = np.pad(axes[:, :2], [(0, 0), (0, max(0, 2 - axes.shape[1]))])
        return cls(["component 1", "component 2"], matrix, np.zeros(2))

    @classmethod
    def plain(cls, names: Sequence[str], scales: Array, centers: Array) -> Self:
        """One feature or two, in their own units."""
        spare = 2 - len(names)
        return cls(
            [*names, *[""] * spare], np.eye(len(names), 2) * scales[:, None], np.pad(centers, (0, spare))
        )

    def places(self, features: Array) -> Json:
        x, y = (features @ self.matrix + self.offset).T.tolist()
        return {"x": x, "y": y}

    def drawing(self, features: Array, **marks: Array) -> Json:
        """The axes and the points, each with its marks."""
        shown = spread(len(features))
        points = self.places(features[shown])
        axes = []
        for name, values in zip(self.names, points.values(), strict=True):
            room = MARGIN * (max(values) - min(values)) or max(1.0, abs(values[0]))
            axes.append({"name": name, "low": min(values) - room, "high": max(values) + room})
        return {"axes": axes, "points": points | {name: mark[shown].tolist() for name, mark in marks.items()}}

    def regions(self, axes: Sequence[Json], side: int, classify: Callable[[Array], Array]) -> list[list[int]]:
        """The class at the middle of each cell."""
        middles = (np.arange(side) + 0.5) / side
        x, y = np.meshgrid(*(axis["low"] + middles * (axis["high"] - axis["low"]) for axis in axes))
        lengths = np.square(self.matrix).sum(axis=0)
        back = self.matrix.T / np.where(lengths > 0, lengths, 1)[:, None]
        features = (np.column_stack([x.ravel(), y.ravel()]) - self.offset) @ back
        return list(classify(features).reshape(side, side).tolist())


def as_artifact(plot: Json) -> Report:
    return Report(artifacts={"plot.json": json.dumps(plot, separators=(",", ":"), allow_nan=False).encode()})
