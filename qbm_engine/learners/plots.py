"""The artifact plot.json: a plane through the features, with points and decision regions in it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from qbm_engine.core.protocol import Array, Json
from qbm_engine.core.result import Report
from qbm_engine.data.codec import Codec

MAX_POINTS = 2_000
MARGIN = 0.05


def principal_axes(features: Array, count: int) -> Array:
    """The axes as columns, in order of falling variance. Those past the data's rank are 0."""
    from sklearn.decomposition import PCA

    axes, found = np.zeros((features.shape[1], count)), min(count, len(features) - 1)
    if np.ptp(features, axis=0).any():
        axes[:, :found] = PCA(found, random_state=0).fit(features).components_.T
    return axes


def evenly_spaced(rows: int, most: int = MAX_POINTS) -> Array:
    """The indices of at most `most` rows."""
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
    def through(cls, features: Array, codec: Codec, units: Array | float = 1.0) -> Self:
        """One or two features are drawn in their original units, and more on two principal components.

        The features are standardized ones, multiplied by `units`.
        """
        if (missing := 2 - features.shape[1]) < 0:
            return cls.principal(principal_axes(features, 2))
        matrix = np.eye(features.shape[1], 2) * (np.array(codec.scales) / units)[:, None]
        return cls(codec.feature_names + [""] * missing, matrix, np.pad(codec.centers, (0, missing)))

    def places(self, features: Array) -> Json:
        x, y = (features @ self.matrix + self.offset).T.tolist()
        return {"x": x, "y": y}

    def drawing(self, features: Array, **marks: Array) -> Json:
        """The axes and the points. Each of the `marks`, such as the class, has a value for every row."""
        shown = evenly_spaced(len(features))
        points = self.places(features[shown])
        axes = []
        for name, values in zip(self.names, points.values(), strict=True):
            margin = MARGIN * (max(values) - min(values)) or max(1.0, abs(values[0]))
            axes.append({"name": name, "low": min(values) - margin, "high": max(values) + margin})
        return {"axes": axes, "points": points | {name: mark[shown].tolist() for name, mark in marks.items()}}

    def regions(self, axes: Sequence[Json], side: int, classify: Callable[[Array], Array]) -> list[list[int]]:
        """The class at the center of each cell of a grid of `side` × `side` cells."""
        middles = (np.arange(side) + 0.5) / side
        x, y = np.meshgrid(*(axis["low"] + middles * (axis["high"] - axis["low"]) for axis in axes))
        lengths = np.square(self.matrix).sum(axis=0)
        back = self.matrix.T / np.where(lengths > 0, lengths, 1)[:, None]
        features = (np.column_stack([x.ravel(), y.ravel()]) - self.offset) @ back
        return list(classify(features).reshape(side, side).tolist())


def as_artifact(plot: Json) -> Report:
    return Report(artifacts={"plot.json": json.dumps(plot, separators=(",", ":"), allow_nan=False).encode()})
