"""Phase estimation of U = exp(2πiρ) on ρ itself, for a real density matrix.

Each eigenvector of ρ occurs with the probability of its eigenvalue λ, and leaves a clock register of m
qubits near k = λ·2ᵐ. Unless that is a whole number, some probability leaks into every other outcome.
"""

from math import pi
from typing import NamedTuple

import numpy as np

from qbm_engine.backends.runners import ShotRunner
from qbm_engine.circuits.batch import CircuitBatch
from qbm_engine.circuits.library import amplitude_encoding, basis_change, diagonal, on_each_qubit
from qbm_engine.core.protocol import Array
from qbm_engine.data.encodings import bits_for


class PhaseEstimate(NamedTuple):
    vectors: Array
    """The estimated eigenvectors, as columns."""
    joint: Array
    """The probability that the system is in each vector and the clock reads each outcome."""


def closed_form(matrix: Array, bits: int) -> PhaseEstimate:
    """The circuit's exact outcomes. No gate is simulated: the vectors come from diagonalizing ρ classically.

    In ρ's eigenbasis, the circuit gives clock state t the phase exp(2πiλt) and then a Fourier transform.
    """
    values, vectors = np.linalg.eigh(matrix)
    clock = np.fft.fft(np.exp(2j * pi * values[:, None] * np.arange(2**bits)), norm="forward")
    return PhaseEstimate(vectors, values.clip(0)[:, None] * np.abs(clock) ** 2)


def circuit(matrix: Array, bits: int) -> CircuitBatch:
    """The qubits are the clock, the system, and as many again as the system has, which purify ρ.

    The gates for the powers of U are computed from a classical diagonalization of ρ.
    """
    register = bits_for(len(matrix))
    values, vectors = np.linalg.eigh(np.pad(matrix, (0, 2**register - len(matrix))))
    qubits, system = bits + 2 * register, range(bits, bits + register)
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    to_eigenbasis = basis_change(vectors).on(system, qubits)
    stages = [amplitude_encoding(root.reshape(1, -1)).on(range(bits, qubits), qubits)]
    stages += [on_each_qubit("Y", bits, pi / 2).on(range(bits), qubits), to_eigenbasis]
    for qubit in range(bits):
        phases = np.concatenate([np.zeros(len(values)), 2 * pi * (values * 2**qubit % 1)])
        stages.append(diagonal(phases).on([qubit, *system], qubits))
    stages.append(to_eigenbasis.inverse())
    for qubit in reversed(range(bits)):
        for read in range(qubit + 1, bits):
            stages.append(diagonal(np.array([0, 0, 0, -pi / 2 ** (read - qubit)])).on([qubit, read], qubits))
        stages.append(CircuitBatch.fixed(qubits, [({qubit: "Y"}, -pi / 2)]))
    return CircuitBatch.then(*stages)


def measure(matrix: Array, bits: int, runner: ShotRunner) -> PhaseEstimate:
    """Tomography of the system at each clock outcome gives the vectors. A last run measures in that basis.

    For each bit mask f, one rotation measures all the pairs |b⟩ ± |b ⊕ f⟩, and so the entries ρ[b, b ⊕ f].
    """
    estimation, register = circuit(matrix, bits), bits_for(len(matrix))
    size, features = 2**register, len(matrix)

    def read(bases: list[CircuitBatch]) -> list[Array]:
        circuits = [
            estimation.then(basis.on(range(bits, bits + register), estimation.qubits)) for basis in bases
        ]
        return [
            probabilities.reshape(2**bits, size)
            for probabilities in runner.distributions(circuits, bits + register)
        ]

    bases = [CircuitBatch.fixed(register, [])]
    for flips in range(1, size):
        letters = {qubit: "X" for qubit in range(register) if flips >> (register - 1 - qubit) & 1}
        bases.append(CircuitBatch.fixed(register, [(letters | {min(letters): "Y"}, -pi / 2)]))
    states, strings = np.zeros((2**bits, size, size)), np.arange(size)
    states[:, strings, strings], *rotated = read(bases)
    for flips, probabilities in enumerate(rotated, 1):
        low = strings[strings < strings ^ flips]
        states[:, low, low ^ flips] = states[:, low ^ flips, low] = (
            probabilities[:, low] - probabilities[:, low ^ flips]
        ) / 2
    basis = np.eye(size)
    basis[:features, :features] = _dominant_vectors(states[:, :features, :features])
    return PhaseEstimate(basis[:features, :features], read([basis_change(basis)])[0].T[:features])


def _dominant_vectors(states: Array) -> Array:
    """Orthogonal vectors, chosen greedily: each has the largest eigenvalue over shot noise at any outcome."""
    traces = np.trace(states, axis1=1, axis2=2)
    states = states[traces > 0] / np.sqrt(traces[traces > 0])[:, None, None]
    rest, found = np.eye(states.shape[1]), []
    while rest.shape[1] and len(states):
        values, vectors = np.linalg.eigh(rest.T @ states @ rest)
        rotated = rest @ vectors[values[:, -1].argmax()]
        rest = rotated[:, :-1]
        found.append(rotated[:, -1])
    return np.column_stack([*found, rest])


def eigenvalues(joint: Array, shots: int | None) -> Array:
    """Each vector's likeliest clock outcome k, as the eigenvalue k/2ᵐ.

    A vector's total probability also estimates its eigenvalue, so only outcomes near that are considered.
    This separates 1 from 0, which have the same phase, and ignores leakage from a stronger vector.
    """
    outcomes, weights = joint.shape[1], joint.sum(axis=1, keepdims=True)
    grid = np.arange(outcomes + 1) / outcomes
    noise = 4 * np.sqrt((weights + 1 / shots) / shots) if shots else 0
    near = np.abs(grid - weights) < 1 / outcomes + noise
    return np.asarray(grid[np.where(near, np.hstack([joint, joint[:, :1]]), -1).argmax(axis=1)])
