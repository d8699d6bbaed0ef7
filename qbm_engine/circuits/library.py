"""Standard circuits, written as Pauli rotations: state preparation, diagonal gates and trainable layers."""

from functools import cache
from itertools import product

import numpy as np

from qbm_engine.circuits.batch import CircuitBatch
from qbm_engine.circuits.circuit import CX
from qbm_engine.core.paulis import walsh
from qbm_engine.core.protocol import Array


def on_each_qubit(letter: str, qubits: int, angle: float = 0.0) -> CircuitBatch:
    """The same rotation on every qubit."""
    return CircuitBatch.fixed(qubits, (({qubit: letter}, angle) for qubit in range(qubits)))


def diagonal(phases: Array) -> CircuitBatch:
    """|b⟩ ↦ exp(i·phases[b])|b⟩ up to a global phase, for each row of phases."""
    qubits = phases.shape[-1].bit_length() - 1
    return CircuitBatch(qubits, _z_strings(qubits)[1:], -2 * walsh(np.atleast_2d(phases))[:, 1:] / 2**qubits)


def multiplexed_ry(angles: Array) -> CircuitBatch:
    """RY(angles[b]) on the last qubit where the other qubits are in |b⟩, for each row of angles."""
    controls = angles.shape[-1].bit_length() - 1
    labels = tuple(string + "Y" for string in _z_strings(controls))
    return CircuitBatch(controls + 1, labels, walsh(np.atleast_2d(angles)) / 2**controls)


def amplitude_encoding(vectors: Array) -> CircuitBatch:
    """Takes |0…0⟩ to each row of vectors, normalized. Each qubit is rotated given the ones before it."""
    qubits, real = vectors.shape[1].bit_length() - 1, np.isrealobj(vectors)
    level, stages = vectors if real else np.abs(vectors), []
    for qubit in reversed(range(qubits)):
        zeros, ones = level[:, ::2], level[:, 1::2]
        stages.append(multiplexed_ry(2 * np.arctan2(ones, zeros)).on(range(qubit + 1), qubits))
        level = np.hypot(zeros, ones)
    return CircuitBatch.then(*stages[::-1], *([] if real else [diagonal(np.angle(vectors))]))


def basis_change(basis: Array) -> CircuitBatch:
    """Takes column j of a real orthogonal matrix to ±|j⟩.

    Givens rotations clear its entries in the order of the Gray code, where neighbors differ in one qubit.
    """
    size, qubits = len(basis), len(basis).bit_length() - 1
    order, rest, stages = [position ^ position >> 1 for position in range(size)], basis.copy(), []
    for done, column in enumerate(order):
        for position in range(size - 1, done, -1):
            kept, cleared = order[position - 1], order[position]
            angle = np.arctan2(rest[cleared, column], rest[kept, column])
            givens = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
            rest[[kept, cleared]] = givens @ rest[[kept, cleared]]
            bit, angles = kept ^ cleared, np.zeros(size // 2)
            angles[kept // (2 * bit) * bit + kept % bit] = 2 * angle if kept & bit else -2 * angle
            target = qubits - bit.bit_length()
            stages.append(
                multiplexed_ry(angles).on([*range(target), *range(target + 1, qubits), target], qubits)
            )
    return CircuitBatch.then(*stages)


def ising_layers(qubits: int, layers: int) -> CircuitBatch:
    """RZ and RY on every qubit; then, `layers` times, RZZ on each pair of neighbors and the same again."""
    rotations = on_each_qubit("Z", qubits).then(on_each_qubit("Y", qubits))
    ladder = CircuitBatch.fixed(qubits, (({qubit: "Z", qubit + 1: "Z"}, 0.0) for qubit in range(qubits - 1)))
    return rotations.then(*[ladder, rotations] * layers)


def cx_layers(qubits: int, layers: int, letters: str) -> CircuitBatch:
    """These rotations on every qubit; then, `layers` times, a ladder of CX and the same again."""
    rotations = CircuitBatch.then(*(on_each_qubit(letter, qubits) for letter in letters))
    ladder = CircuitBatch(
        qubits, tuple(CX(qubit, qubit + 1) for qubit in range(qubits - 1)), np.empty((1, 0))
    )
    return rotations.then(*[ladder, rotations] * layers)


@cache
def _z_strings(qubits: int) -> tuple[str, ...]:
    return tuple(map("".join, product("IZ", repeat=qubits)))
