"""A circuit with many rows of angles, which runs once for each row."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qbm_engine.circuits.circuit import CX, Circuit
from qbm_engine.core.protocol import Array


@dataclass(frozen=True, eq=False)
class CircuitBatch:
    """The gates are those of a `Circuit`. `angles` has a column for each rotation and a row for each run."""

    qubits: int
    gates: tuple[str | CX, ...]
    angles: Array

    @classmethod
    def fixed(cls, qubits: int, rotations: Iterable[tuple[dict[int, str], float]]) -> "CircuitBatch":
        """A single run. Each rotation is given as its Pauli letter on each qubit, and its angle."""
        listed = list(rotations)
        labels = tuple(pauli_label(qubits, letters) for letters, _ in listed)
        return cls(qubits, labels, np.array([[angle for _, angle in listed]], float))

    @property
    def circuit(self) -> Circuit:
        """Equal gates give the same object, so that the simulator compiles them only once."""
        return _circuit(self.qubits, self.gates)

    @property
    def size(self) -> int:
        return int(self.angles.shape[1])

    def at(self, angles: Array) -> "CircuitBatch":
        return CircuitBatch(self.qubits, self.gates, np.atleast_2d(angles))

    def then(self, *others: "CircuitBatch") -> "CircuitBatch":
        """The circuits one after another. One with a single row of angles uses that row in every run."""
        parts = (self, *others)
        rows = max(len(part.angles) for part in parts)
        angles = np.hstack([np.broadcast_to(part.angles, (rows, part.size)) for part in parts])
        return CircuitBatch(self.qubits, tuple(gate for part in parts for gate in part.gates), angles)

    def on(self, sites: Iterable[int], qubits: int) -> "CircuitBatch":
        """The same gates, acting on these sites of a circuit with more qubits."""
        return CircuitBatch(qubits, _moved(self.gates, tuple(sites), qubits), self.angles)

    def inverse(self) -> "CircuitBatch":
        return CircuitBatch(self.qubits, self.gates[::-1], -self.angles[:, ::-1])


def pauli_label(qubits: int, letters: dict[int, str]) -> str:
    return "".join(letters.get(qubit, "I") for qubit in range(qubits))


@lru_cache(64)
def _circuit(qubits: int, gates: tuple[str | CX, ...]) -> Circuit:
    return Circuit(qubits, 0, gates, np.zeros(sum(isinstance(gate, str) for gate in gates)))


@lru_cache(256)
def _moved(gates: tuple[str | CX, ...], sites: tuple[int, ...], qubits: int) -> tuple[str | CX, ...]:
    return tuple(
        pauli_label(qubits, dict(zip(sites, gate, strict=True)))
        if isinstance(gate, str)
        else CX(sites[gate.control], sites[gate.target])
        for gate in gates
    )
