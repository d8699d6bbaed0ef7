"""Rows of numbers as `kmeans` and `pca` see them: centered, and in their own units or standardized."""

import numpy as np

from qbm_engine.core.protocol import Array, Bundle, Inputs, Json
from qbm_engine.data.data import Examples
from qbm_engine.data.loading import load
from qbm_engine.jobs.inference.spec import Usage
from qbm_engine.learners.plots import Plane, principal_axes
from qbm_engine.learners.unsupervised.spec import Unsupervised
from qbm_engine.models.storing import stored


class Rows:
    def __init__(self, spec: Unsupervised, inputs: Inputs) -> None:
        loaded = load(spec.rows, inputs, spec.seed, numeric=True)
        assert isinstance(loaded.data, Examples)
        assert loaded.codec
        self.codec, self.labels, self.notes = loaded.codec, loaded.data.labels, list(loaded.notes)
        self.weights = loaded.data.weights * loaded.data.count if self.codec.weights else None
        """How many observations each row stands for, if a column says so."""
        scales = np.array(self.codec.scales)
        self.units = scales if spec.scaling == "none" else np.ones_like(scales)
        """What a standardized feature is multiplied by."""
        self.vectors = np.multiply(loaded.data.features, self.units, order="C")

    def scatter(self) -> Array:
        """Unweighted rows with a mean of 0 and, but for a factor, the covariance of these weighted ones."""
        if self.weights is None:
            return self.vectors
        scaled = self.vectors * np.sqrt(self.weights)[:, None]
        return np.vstack([scaled, -scaled])

    def plane(self) -> Plane:
        if len(self.units) > 2:
            return Plane.principal(principal_axes(self.scatter(), 2))
        return Plane.plain(
            self.codec.feature_names, self.codec.scales / self.units, np.array(self.codec.centers)
        )

    def model(self, kind: str, qubits: int, shown: Json, vectors: Array) -> Bundle:
        """One that answers `predict` from some vectors in the space of these rows."""
        row_seconds = 1e-9 * vectors.size + 1e-7 * len(vectors)
        usage = Usage(
            jobs=["predict"],
            units=0,
            qubits=qubits,
            memory_bytes=2**26,
            seconds=0.01,
            row_seconds=row_seconds,
        )
        return stored(kind, self.codec, usage, shown, {"units": self.units, "vectors": vectors})
