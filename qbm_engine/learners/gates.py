"""Circuits with a batch of angles, and the standard pieces that the learners build them from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from qbm_engine.circuits.circuit import CX, Circuit
from qbm_engine.core.paulis import walsh
from qbm_engine.core.protocol import Array


@dataclass(frozen=True, eq=False)
class Gates:
    """Gates as in a `Circuit`. `angles` has a column for each rotation, and a row for each run."""

    qubits: int
    gates: tuple[str | CX, ...]
    angles: Array

    @classmethod
    def fixed(cls, qubits: int, rotations: Iterable[tuple[dict[int, str], float]]) -> "Gates":
        """From each rotation's letters by qubit, and its angle."""
        listed = list(rotations)
        labels = tuple(label(qubits, letters) for letters, _ in listed)
        return cls(qubits, labels, np.array([[angle for _, angle in listed]], float))

    @property
    def circuit(self) -> Circuit:
        """The same object for the same gates, so that what is compiled for it can be kept."""
        return _circuit(self.qubits, self.gates)

    @property
    def size(self) -> int:
        return int(self.angles.shape[1])

    def at(self, angles: Array) -> "Gates":
        return Gates(self.qubits, self.gates, np.atleast_2d(angles))

    def then(self, *others: "Gates") -> "Gates":
        """One after another. A part with a single row of angles has them in every run."""
        parts = (self, *others)
        rows = max(len(part.angles) for part in parts)
        angles = np.hstack([np.broadcast_to(part.angles, (rows, part.size)) for part in parts])
        return Gates(self.qubits, tuple(gate for part in parts for gate in part.gates), angles)

    def on(self, sites: Iterable[int], qubits: int) -> "Gates":
        """The same on these qubits of a wider circuit."""
        return Gates(qubits, _moved(self.gates, tuple(sites), qubits), self.angles)

    def inverse(self) -> "Gates":
        return Gates(self.qubits, self.gates[::-1], -self.angles[:, ::-1])


def label(qubits: int, letters: dict[int, str]) -> str:
    return "".join(letters.get(qubit, "I") for qubit in range(qubits))


def each(letter: str, qubits: int, angle: float = 0.0) -> Gates:
    """The same rotation on every qubit."""
    return Gates.fixed(qubits, (({qubit: letter}, angle) for qubit in range(qubits)))


def diagonal(phases: Array) -> Gates:
    """|b⟩ ↦ exp(i·phases[b])|b⟩ up to a global phase, for each row of phases."""
    qubits = phases.shape[-1].bit_length() - 1
    return Gates(qubits, _z_strings(qubits)[1:], -2 * walsh(np.atleast_2d(phases))[:, 1:] / 2**qubits)


def multiplexed(angles: Array) -> Gates:
    """RY(angles[b]) on the last qubit where the others spell b, for each row of angles."""
    controls = angles.shape[-1].bit_length() - 1
    labels = tuple(string + "Y" for string in _z_strings(controls))
    return Gates(controls + 1, labels, walsh(np.atleast_2d(angles)) / 2**controls)


def amplitudes(vectors: Array) -> Gates:
    """From |0…0⟩ to each row of vectors, normalized: a qubit at a time, given those before it."""
    qubits, real = vectors.shape[1].bit_length() - 1, np.isrealobj(vectors)
    level, stages = vectors if real else np.abs(vectors), []
    for qubit in reversed(range(qubits)):
        zeros, ones = level[:, ::2], level[:, 1::2]
        stages.append(multiplexed(2 * np.arctan2(ones, zeros)).on(range(qubit + 1), qubits))
        level = np.hypot(zeros, ones)
    return Gates.then(*stages[::-1], *([] if real else [diagonal(np.angle(vectors))]))


def padded(vectors: Array, qubits: int) -> Array:
    return np.pad(vectors, [(0, 0), (0, 2**qubits - vectors.shape[1])])


def basis_change(basis: Array) -> Gates:
    """Takes column j of a real orthogonal matrix to ±|j⟩.

    Givens rotations clear its entries in the order of the Gray code, where neighbors differ in one qubit.
    """
    size, qubits = len(basis), len(basis).bit_length() - 1
    order, rest, stages = [position ^ position >> 1 for position in range(size)], basis.copy(), []
    for done, column in enumerate(order):
        for position in range(size - 1, done, -1):
            kept, cleared = order[position - 1], order[position]
            angle = np.arctan2(rest[cleared, column], rest[kept, column])
            turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
            rest[[kept, cleared]] = turn @ rest[[kept, cleared]]
            bit, angles = kept ^ cleared, np.zeros(size // 2)
            angles[kept // (2 * bit) * bit + kept % bit] = 2 * angle if kept & bit else -2 * angle
            target = qubits - bit.bit_length()
            stages.append(
                multiplexed(angles).on([*range(target), *range(target + 1, qubits), target], qubits)
            )
    return Gates.then(*stages)


def ising_layers(qubits: int, layers: int) -> Gates:
    """RZ and RY on every qubit; then, `layers` times, RZZ on each pair of neighbors and the same again."""
    turns = each("Z", qubits).then(each("Y", qubits))
    ladder = Gates.fixed(qubits, (({qubit: "Z", qubit + 1: "Z"}, 0.0) for qubit in range(qubits - 1)))
    return turns.then(*[ladder, turns] * layers)


def cx_layers(qubits: int, layers: int, letters: Sequence[str]) -> Gates:
    """These rotations on every qubit; then, `layers` times, a ladder of CX and the same again."""
    turns = Gates.then(*(each(letter, qubits) for letter in letters))
    ladder = Gates(qubits, tuple(CX(qubit, qubit + 1) for qubit in range(qubits - 1)), np.empty((1, 0)))
    return turns.then(*[ladder, turns] * layers)


@cache
def _z_strings(qubits: int) -> tuple[str, ...]:
    return tuple(rest + last for rest in _z_strings(qubits - 1) for last in "IZ") if qubits else ("",)


@lru_cache(64)
def _circuit(qubits: int, gates: tuple[str | CX, ...]) -> Circuit:
    return Circuit(qubits, 0, gates, np.zeros(sum(isinstance(gate, str) for gate in gates)))


@lru_cache(256)
def _moved(gates: tuple[str | CX, ...], sites: tuple[int, ...], qubits: int) -> tuple[str | CX, ...]:
    return tuple(
        label(qubits, dict(zip(sites, gate, strict=True)))
        if isinstance(gate, str)
        else CX(sites[gate.control], sites[gate.target])
        for gate in gates
    )
