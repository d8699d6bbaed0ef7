"""Phase estimation of U = exp(2πiρ) on ρ itself, for a real density matrix.

An eigenvector of ρ comes with the probability of its eigenvalue λ, and leaves a clock of m qubits near
k = λ·2ᵐ. Unless that is a whole number, some probability leaks into every other outcome.
"""

from math import pi
from typing import NamedTuple

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.data.encodings import bits_for
from qbm_engine.learners.devices import Measured
from qbm_engine.learners.gates import Gates, amplitudes, basis_change, diagonal, each


class Reading(NamedTuple):
    vectors: Array
    """As columns."""
    joint: Array
    """The probability that the system is in each vector and the clock reads each outcome."""


def simulate(matrix: Array, bits: int) -> Reading:
    """In ρ's eigenbasis the circuit acts on the clock alone: a phase a tick, then a Fourier transform."""
    values, vectors = np.linalg.eigh(matrix)
    clock = np.fft.fft(np.exp(2j * pi * values[:, None] * np.arange(2**bits)), norm="forward")
    return Reading(vectors, values.clip(0)[:, None] * np.abs(clock) ** 2)


def circuit(matrix: Array, bits: int) -> Gates:
    """On the clock, the system, and as many qubits again that purify it.

    The powers of U are compiled into gates from ρ's eigenbasis, as any synthesis of a dense matrix must.
    """
    register = bits_for(len(matrix))
    values, vectors = np.linalg.eigh(np.pad(matrix, (0, 2**register - len(matrix))))
    qubits, system = bits + 2 * register, range(bits, bits + register)
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    turn = basis_change(vectors).on(system, qubits)
    stages = [amplitudes(root.reshape(1, -1)).on(range(bits, qubits), qubits)]
    stages += [each("Y", bits, pi / 2).on(range(bits), qubits), turn]
    for tick in range(bits):
        phases = np.concatenate([np.zeros(len(values)), 2 * pi * (values * 2**tick % 1)])
        stages.append(diagonal(phases).on([tick, *system], qubits))
    stages.append(turn.inverse())
    for tick in reversed(range(bits)):
        for read in range(tick + 1, bits):
            stages.append(diagonal(np.array([0, 0, 0, -pi / 2 ** (read - tick)])).on([tick, read], qubits))
        stages.append(Gates.fixed(qubits, [({tick: "Y"}, -pi / 2)]))
    return Gates.then(*stages)


def measure(matrix: Array, bits: int, device: Measured) -> Reading:
    """Tomography of the system at each outcome gives the vectors. A last run then measures in their basis.

    One rotation turns each pair of strings b and b ⊕ f into their sum and difference, for any flips f.
    """
    estimation, register = circuit(matrix, bits), bits_for(len(matrix))
    size, features = 2**register, len(matrix)

    def read(turns: list[Gates]) -> list[Array]:
        circuits = [
            estimation.then(turn.on(range(bits, bits + register), estimation.qubits)) for turn in turns
        ]
        return [odds.reshape(2**bits, size) for odds in device.distributions(circuits, bits + register)]

    turns = [Gates.fixed(register, [])]
    for flips in range(1, size):
        letters = {qubit: "X" for qubit in range(register) if flips >> (register - 1 - qubit) & 1}
        turns.append(Gates.fixed(register, [(letters | {min(letters): "Y"}, -pi / 2)]))
    states, strings = np.zeros((2**bits, size, size)), np.arange(size)
    states[:, strings, strings], *turned = read(turns)
    for flips, odds in enumerate(turned, 1):
        low = strings[strings < strings ^ flips]
        states[:, low, low ^ flips] = states[:, low ^ flips, low] = (odds[:, low] - odds[:, low ^ flips]) / 2
    basis = np.eye(size)
    basis[:features, :features] = _peaks(states[:, :features, :features])
    return Reading(basis[:features, :features], read([basis_change(basis)])[0].T[:features])


def _peaks(states: Array) -> Array:
    """Again and again, the vector that stands out most from one outcome's shot noise, and is new."""
    traces = np.trace(states, axis1=1, axis2=2)
    states = states[traces > 0] / np.sqrt(traces[traces > 0])[:, None, None]
    rest, found = np.eye(states.shape[1]), []
    while rest.shape[1] and len(states):
        values, vectors = np.linalg.eigh(rest.T @ states @ rest)
        turned = rest @ vectors[values[:, -1].argmax()]
        rest = turned[:, :-1]
        found.append(turned[:, -1])
    return np.column_stack([*found, rest])


def eigenvalues(joint: Array, shots: int | None) -> Array:
    """Each vector's likeliest outcome, as a share of a whole turn.

    A vector's weight is its eigenvalue too, roughly. Looking only near it tells 1 from 0, which the clock
    cannot, and keeps a faint vector from being taken for the noise of a strong one.
    """
    ticks, weights = joint.shape[1], joint.sum(axis=1, keepdims=True)
    grid, noise = np.arange(ticks + 1) / ticks, 4 * np.sqrt((weights + 1 / shots) / shots) if shots else 0
    near = np.abs(grid - weights) < 1 / ticks + noise
    return np.asarray(grid[np.where(near, np.hstack([joint, joint[:, :1]]), -1).argmax(axis=1)])
