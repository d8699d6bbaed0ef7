"""What both kinds of trained classifier can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter
from scipy.special import softmax

from qbm_engine.core.protocol import Array, Bundle
from qbm_engine.learners.batching import batches
from qbm_engine.learners.classifiers.feature_map_spec import FeatureMap
from qbm_engine.learners.classifiers.feature_maps import Embedding


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """Of all its `classes`, it knows the `present` ones, which had training rows."""

    embedding: Embedding
    present: Array
    classes: int

    @staticmethod
    def loaded(stored: Bundle) -> tuple[Embedding, Array, int]:
        """These three fields."""
        document, arrays = stored.document, stored.arrays
        feature_map: FeatureMap = TypeAdapter(FeatureMap).validate_python(document["feature_map"])
        embedding = Embedding(feature_map, arrays["matrix"], arrays["offset"])
        return embedding, arrays["present"], len(document["classes"])

    def arrays(self) -> dict[str, Array]:
        return {"matrix": self.embedding.matrix, "offset": self.embedding.offset, "present": self.present}

    @abstractmethod
    def from_states(self, vectors: Array) -> Array:
        """The logits of the present classes."""

    @property
    @abstractmethod
    def row_seconds(self) -> float: ...

    @property
    def held_states(self) -> int:
        return 0

    def logits(self, features: Array) -> Array:
        parts = batches(len(features), (2 << self.embedding.qubits) + self.held_states)
        return np.concatenate([self.from_states(self.embedding.vectors(features[rows])) for rows in parts])

    def classify(self, features: Array) -> Array:
        return np.asarray(self.present[self.logits(features).argmax(axis=1)])

    def class_probabilities(self, features: Array) -> Array:
        probabilities = np.zeros((len(features), self.classes))
        probabilities[:, self.present] = softmax(self.logits(features), axis=1)
        return probabilities
