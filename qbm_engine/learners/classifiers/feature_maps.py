"""Features as quantum states: |Φ(x)⟩ = (U(x)·H⊗ⁿ)ʳ|0…0⟩ with U(x) = Π exp(−i·φ_S(x)·P_S)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Array
from qbm_engine.learners import simulation
from qbm_engine.learners.batching import batches
from qbm_engine.learners.classifiers.feature_map_spec import FeatureMap
from qbm_engine.learners.gates import Gates, each, label


@dataclass(frozen=True, eq=False)
class Embedding:
    """A feature map of x = features·`matrix` + `offset`, where x has an entry for each qubit."""

    feature_map: FeatureMap
    matrix: Array
    offset: Array

    @property
    def qubits(self) -> int:
        return len(self.offset)

    @property
    def size(self) -> int:
        """The number of gates."""
        return self.feature_map.gates(self.qubits)

    @cached_property
    def _terms(self) -> list[dict[int, str]]:
        """Each string on each set of entries, as its letters by entry. As in Qiskit, it reads backward."""
        return [
            dict(zip(entries, string[::-1], strict=True))
            for string in self.feature_map.strings
            for entries in combinations(range(self.qubits), len(string))
        ]

    def gates(self, features: Array) -> Gates:
        """φ is xᵢ on one qubit and Π(π − xᵢ) on several. Entry i is on Qiskit's qubit i."""
        x, qubits = (features @ self.matrix + self.offset).T, self.qubits
        with np.errstate(over="ignore"):
            angles = 2 * np.column_stack(
                [(x[[*term]] if len(term) == 1 else np.pi - x[[*term]]).prod(axis=0) for term in self._terms]
            )
        if not np.isfinite(angles).all():
            raise JobError("diverged", 'The features are too large to be angles. Set scaling to "auto".')
        phases = Gates(qubits, tuple(label(qubits, term)[::-1] for term in self._terms), angles)
        hadamards = each("Z", qubits, np.pi).then(each("Y", qubits, np.pi / 2))
        return Gates.then(*[hadamards, phases] * self.feature_map.repetitions)

    def vectors(self, features: Array) -> Array:
        vectors = np.empty((len(features), 2**self.qubits), complex)
        for rows in batches(len(features), (2 << self.qubits) + self.size):
            vectors[rows] = simulation.vectors(self.gates(features[rows]))
        return vectors
