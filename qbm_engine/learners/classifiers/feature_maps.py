"""Features as quantum states: |Φ(x)⟩ = (U(x)·H⊗ⁿ)ʳ|0…0⟩ with U(x) = Π exp(−i·φ_S(x)·P_S)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from qbm_engine.circuits.batch import CircuitBatch, pauli_label
from qbm_engine.circuits.library import on_each_qubit
from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Array
from qbm_engine.learners.classifiers.feature_map_spec import FeatureMap, gate_count
from qbm_engine.simulators.statevector.batch import state_vectors
from qbm_engine.simulators.statevector.chunks import CACHED_NUMBERS, chunks, on_cores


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
        return gate_count(self.feature_map, self.qubits)

    @cached_property
    def _terms(self) -> list[dict[int, str]]:
        """Each Pauli string on each set of entries of x. As in Qiskit, a string is read from the right."""
        return [
            dict(zip(entries, string[::-1], strict=True))
            for string in self.feature_map.paulis
            for entries in combinations(range(self.qubits), len(string))
        ]

    def gates(self, features: Array) -> CircuitBatch:
        """Each row's circuit. φ is xᵢ on one qubit and Π(π − xᵢ) on several; xᵢ is on Qiskit's qubit i."""
        x, qubits = (features @ self.matrix + self.offset).T, self.qubits
        with np.errstate(over="ignore"):
            angles = 2 * np.column_stack(
                [(x[[*term]] if len(term) == 1 else np.pi - x[[*term]]).prod(axis=0) for term in self._terms]
            )
        if not np.isfinite(angles).all():
            raise JobError("diverged", 'The features are too large to be angles. Set scaling to "auto".')
        phases = CircuitBatch(qubits, tuple(pauli_label(qubits, term)[::-1] for term in self._terms), angles)
        hadamards = on_each_qubit("Z", qubits, np.pi).then(on_each_qubit("Y", qubits, np.pi / 2))
        return CircuitBatch.then(*[hadamards, phases] * self.feature_map.repetitions)

    def vectors(self, features: Array) -> Array:
        vectors = np.empty((len(features), 2**self.qubits), complex)
        for rows in chunks(len(features), (2 << self.qubits) + self.size):
            vectors[rows] = state_vectors(self.gates(features[rows]))
        return vectors


def overlaps(left: Array, right: Array | None = None) -> Array:
    """|⟨a|b⟩|² for rows of complex vectors. Without `right`, half is computed and then mirrored."""
    others = left if right is None else right
    squares = np.empty((len(left), len(others)))

    def fill(rows: slice) -> None:
        conjugates, width = left[rows].conj(), rows.stop if right is None else len(others)
        for columns in chunks(width, 128, CACHED_NUMBERS):
            products = conjugates @ others[columns].T
            np.add(products.real**2, products.imag**2, out=squares[rows, columns])
        if right is None:
            squares[rows, rows] = (squares[rows, rows] + squares[rows, rows].T) / 2
            squares[: rows.start, rows] = squares[rows, : rows.start].T

    on_cores(fill, chunks(len(left), 1, 128))
    return squares
