"""How the learners' models are stored, and what both kinds of classifier can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from qbm_engine.datasets.codec import Codec
from qbm_engine.exchange import Array, Bundle, Json
from qbm_engine.learners import simulation
from qbm_engine.learners.classifiers.feature_maps import Embedding
from qbm_engine.specs.using import Usage

FORMAT = 1


def stored(kind: str, codec: Codec | None, usage: Usage, own: Json, arrays: Mapping[str, Array]) -> Bundle:
    shared = {"codec": codec and codec.model_dump(mode="json"), "usage": usage.model_dump()}
    return Bundle({"type": kind, "format": FORMAT, **own, **shared}, arrays)


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """A trained classifier on the statevector. It knows the `present` classes: those with training rows."""

    embedding: Embedding
    present: Array
    classes: int

    @abstractmethod
    def _logits(self, features: Array) -> Array: ...

    @property
    @abstractmethod
    def row_seconds(self) -> float: ...

    @property
    def held_states(self) -> int:
        return 0

    @abstractmethod
    def arrays(self) -> dict[str, Array]: ...

    def logits(self, features: Array) -> Array:
        numbers = (2 << self.embedding.qubits) + self.held_states
        return np.concatenate([self._logits(features[r]) for r in simulation.batches(len(features), numbers)])

    def class_probabilities(self, features: Array) -> Array:
        probabilities = np.zeros((len(features), self.classes))
        probabilities[:, self.present] = softmax(self.logits(features), axis=1)
        return probabilities
