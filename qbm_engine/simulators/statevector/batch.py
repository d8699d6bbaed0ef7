"""Simulating a `CircuitBatch`, with one run in each lane.

A state is a row of real numbers: the real parts of its amplitudes and then any imaginary ones.
"""

from functools import lru_cache

import numpy as np

from qbm_engine.circuits.batch import CircuitBatch
from qbm_engine.circuits.circuit import Circuit
from qbm_engine.core.compiled import kernel
from qbm_engine.core.lanes import LANES, blocks
from qbm_engine.core.protocol import Array
from qbm_engine.simulators.statevector.sweeps import COSINE, SINE, SLOPE, fill, rotation_table, sweep
from qbm_engine.simulators.statevector.tiles import TiledCircuit, Tiles

PAIRS = LANES // 2
"""Going backward, each state needs a second lane for its cotangent."""


def simulate_batch(batch: CircuitBatch) -> Array:
    """The state that each run makes from |0…0⟩."""
    tiled = _tiled(batch.circuit)
    return _simulate(tiled.tables, _contiguous(batch.angles), tiled.start)


def state_vectors(batch: CircuitBatch) -> Array:
    """The same states as complex vectors."""
    states, size = simulate_batch(batch), 2**batch.qubits
    vectors = states[:, :size].astype(complex)
    if states.shape[1] > size:
        vectors.imag = states[:, size:]
    return vectors


def pull_back_batch(batch: CircuitBatch, states: Array, cotangents: Array, begin: int) -> Array:
    """The gradient of Σ cotangent · state in the angles from `begin` on, given the final states.

    This is the adjoint method: each state goes back through the gates beside its cotangent.
    """
    tiles = _tiled(batch.circuit).tables
    return _pull_back(tiles, _contiguous(batch.angles), states, _contiguous(cotangents), begin)


@lru_cache(16)
def _tiled(circuit: Circuit) -> TiledCircuit:
    """The circuit compiled for all the amplitudes in their usual order, not only those that it can reach."""
    return TiledCircuit.compile(circuit, [1 << qubit for qubit in range(circuit.qubits)])


def _contiguous(array: Array) -> Array:
    """The array in C order and writable, since numba would compile the kernels again for any other layout."""
    return np.require(array, float, ["C", "W"])


@kernel
def _simulate(tiles: Tiles, angles: Array, start: Array) -> Array:
    states = np.empty((len(angles), len(start)))
    block = blocks(1, len(start))[0]
    table = rotation_table(angles[0])
    for first in range(0, len(states), LANES):
        count = min(LANES, len(states) - first)
        for lane in range(count):
            _set_angles(table, lane, angles, first + lane, LANES)
        fill(block, start)
        sweep(tiles, table, 0, angles.shape[1], block, False)
        for amplitude in range(len(start)):
            for lane in range(count):
                states[first + lane, amplitude] = block[amplitude, lane]
    return states


@kernel
def _pull_back(tiles: Tiles, angles: Array, states: Array, cotangents: Array, begin: int) -> Array:
    block, table = blocks(1, states.shape[1])[0], rotation_table(angles[0])
    for first in range(0, len(states), PAIRS):
        count = min(PAIRS, len(states) - first)
        if count < PAIRS:
            block[:] = 0
        for lane in range(count):
            _set_angles(table, lane, angles, first + lane, PAIRS)
            _set_angles(table, lane + PAIRS, angles, first + lane, PAIRS)
        for amplitude in range(states.shape[1]):
            for lane in range(count):
                block[amplitude, lane] = states[first + lane, amplitude]
                block[amplitude, lane + PAIRS] = cotangents[first + lane, amplitude]
        sweep(tiles, table, angles.shape[1], begin, block, True)
    gradient = np.zeros(angles.shape[1] - begin)
    for gate in range(begin, angles.shape[1]):
        for lane in range(PAIRS):
            gradient[gate - begin] += (table[gate, SLOPE, lane + PAIRS] - table[gate, SLOPE, lane]) / 2
    return gradient


@kernel
def _set_angles(table: Array, lane: int, angles: Array, row: int, stride: int) -> None:
    """Give a lane the angles of a row. It holds those of `stride` rows earlier, and most are unchanged."""
    held = row - stride if row >= stride else 0
    for gate in range(angles.shape[1]):
        if angles[row, gate] != angles[held, gate]:
            half = angles[row, gate] / 2
            table[gate, COSINE, lane], table[gate, SINE, lane] = np.cos(half), np.sin(half)
