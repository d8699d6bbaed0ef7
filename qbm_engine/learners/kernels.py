"""Compiled sweeps over many states, one in each row. Angles have a row for each state."""

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array
from qbm_engine.simulators.statevector.lanes import LANES, blocks
from qbm_engine.simulators.statevector.sweeps import COSINE, SINE, SLOPE, fill, rotation_table, sweep
from qbm_engine.simulators.statevector.tiles import Tiles

PAIRS = LANES // 2


@kernel
def prepare(tables: Tiles, angles: Array, start: Array) -> Array:
    """The state that each row of angles makes of the start."""
    states, block, table = (
        np.empty((len(angles), len(start))),
        blocks(1, len(start))[0],
        rotation_table(angles[0]),
    )
    for first in range(0, len(states), LANES):
        count = min(LANES, len(states) - first)
        for lane in range(count):
            _aim(table, lane, angles, first + lane, LANES)
        fill(block, start)
        sweep(tables, table, 0, angles.shape[1], block, False)
        for amplitude in range(len(start)):
            for lane in range(count):
                states[first + lane, amplitude] = block[amplitude, lane]
    return states


@kernel
def pull_back(tables: Tiles, angles: Array, states: Array, cotangents: Array, begin: int) -> Array:
    """The gradient of Σ cotangent·state in the angles from `begin` on, given the states after the circuit.

    It is the adjoint method: each state goes back through the gates beside its cotangent.
    """
    block, table = blocks(1, states.shape[1])[0], rotation_table(angles[0])
    for first in range(0, len(states), PAIRS):
        count = min(PAIRS, len(states) - first)
        if count < PAIRS:
            block[:] = 0
        for lane in range(count):
            _aim(table, lane, angles, first + lane, PAIRS)
            _aim(table, lane + PAIRS, angles, first + lane, PAIRS)
        for amplitude in range(states.shape[1]):
            for lane in range(count):
                block[amplitude, lane] = states[first + lane, amplitude]
                block[amplitude, lane + PAIRS] = cotangents[first + lane, amplitude]
        sweep(tables, table, angles.shape[1], begin, block, True)
    gradient = np.zeros(angles.shape[1] - begin)
    for gate in range(begin, angles.shape[1]):
        for lane in range(PAIRS):
            gradient[gate - begin] += (table[gate, SLOPE, lane + PAIRS] - table[gate, SLOPE, lane]) / 2
    return gradient


@kernel
def _aim(table: Array, lane: int, angles: Array, row: int, stride: int) -> None:
    """Give a lane a row's angles. It holds those of `stride` rows earlier, and most are the same."""
    held = row - stride if row >= stride else 0
    for gate in range(angles.shape[1]):
        if angles[row, gate] != angles[held, gate]:
            half = angles[row, gate] / 2
            table[gate, COSINE, lane], table[gate, SINE, lane] = np.cos(half), np.sin(half)
