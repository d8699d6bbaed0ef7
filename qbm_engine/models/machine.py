"""A Boltzmann machine: the map from its weights to Hamiltonians, and the form in which it is stored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array, Bundle, Json
from qbm_engine.core.result import Report
from qbm_engine.core.spec import as_written
from qbm_engine.data.codec import Codec
from qbm_engine.data.data import Data, Examples
from qbm_engine.methods.method import Method
from qbm_engine.models import storing
from qbm_engine.models.exports import exports


@dataclass(frozen=True, eq=False)
class Machine:
    """H = Σθₜ Pₜ, where for a classifier θ = θ₀ + Σ xᶠθᶠ is linear in a row's features x."""

    terms: Terms
    visible: int
    weights: Array
    """A column for each term. The first row is θ₀, and each feature adds a row."""
    codec: Codec | None = None

    @classmethod
    def load(cls, stored: Bundle) -> Self:
        document, arrays = stored.document, stored.arrays
        terms = Terms(document["visible"] + document["hidden"], arrays["sites"], arrays["letters"])
        codec = Codec.model_validate(document["codec"]) if document["codec"] else None
        return cls(terms, document["visible"], arrays["weights"], codec)

    def coefficients(self, data: Data) -> Array:
        """θ, or for examples with features a row of it for each."""
        return np.asarray(data.design @ self.weights if isinstance(data, Examples) else self.weights[0])

    def pull_back(self, data: Data, gradient: Array) -> Array:
        """Turn a gradient in those coefficients into one in the weights."""
        return np.asarray(data.design.T @ gradient if isinstance(data, Examples) else gradient[None])

    @property
    def features(self) -> list[str]:
        return self.codec.feature_names if self.codec and self.codec.target else []

    def by_label(self, values: Array) -> dict[str, float] | None:
        return self.terms.by_label(values)

    def by_feature(self, weights: Array) -> Json:
        return dict(zip(self.features, map(self.by_label, weights[1:]), strict=True))

    def document(self) -> Json:
        """What a result and a stored model both say of the machine."""
        codec = self.codec
        document: Json = {"hamiltonian": self.by_label(self.weights[0])}
        if codec and codec.origin != "strings":
            document["unit_names"] = codec.unit_names
        if codec and codec.target:
            document["classes"] = codec.classes
            document["feature_coefficients"] = self.by_feature(self.weights)
            document["feature_centers"] = dict(zip(self.features, codec.centers, strict=True))
            document["feature_scales"] = dict(zip(self.features, codec.scales, strict=True))
        return document

    def report(self) -> Report:
        document = self.document()
        return Report(
            details=document, artifacts=exports(self.terms, self.weights[0], document["hamiltonian"])
        )

    def stored(self, trainer: Method) -> Bundle:
        """The stored model names the method that will read it, which its trainer chooses."""
        reader = trainer.spec.reader(self.terms, self.visible)
        own = self.document() | {
            "visible": self.visible,
            "hidden": self.terms.units - self.visible,
            "features": self.features,
            "method": as_written(reader),
        }
        arrays = {"sites": self.terms.sites, "letters": self.terms.letters, "weights": self.weights}
        usage = reader.usage(self.terms, self.visible, bool(self.features))
        return storing.stored("boltzmann_machine", self.codec, usage, own, {**trainer.model_arrays, **arrays})
