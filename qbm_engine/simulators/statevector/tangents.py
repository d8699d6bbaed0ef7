"""Products of the Jacobian J = ∂ψ/∂ω with vectors, and their gradients, each in one sweep that never forms J.

A function that takes a team's member works on one row of angles. The others take a row for each case.
"""

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.lanes import splat, store
from qbm_engine.core.protocol import Array
from qbm_engine.simulators.statevector import sweeps
from qbm_engine.simulators.statevector.sweeps import COUPLING, LEFT, RIGHT, SECOND_COUPLING, STATE, STATE_BAR
from qbm_engine.simulators.statevector.team import Member, join, new_team, next_task
from qbm_engine.simulators.statevector.tiles import Tiles


@kernel
def push_forward(
    member: Member, tiles: Tiles, start: Array, angles: Array, left: Array, right: Array, block: Array
) -> None:
    """Write ψ, Jμ and Jν into their lanes of the block, for μ `left` and ν `right`."""
    table = sweeps.rotation_table(angles, sweeps.task_count(tiles))
    for gate in range(len(angles)):
        table[gate, COUPLING, LEFT], table[gate, COUPLING, RIGHT] = left[gate] / 2, right[gate] / 2
    while next_task(member, 1):
        for row in range(len(start)):
            store(block, row, splat(0.0))
            block[row, STATE] = start[row]
    sweeps.sweep_in_team(member, tiles, table, 0, len(angles), block, True)


@kernel
def pull_back(
    member: Member, tiles: Tiles, angles: Array, left: Array, right: Array, block: Array, gradient: Array
) -> None:
    """Add the gradient in ω of ψ̄·ψ + ū·Jμ + v̄·Jν, given `push_forward`'s block with the cotangents filled in.

    The gradient has a row for each task, and a thread adds only to the rows of the tasks that it did.
    States are recovered by undoing each gate, so nothing is stored along the way.
    """
    table = sweeps.rotation_table(angles, len(gradient))
    for gate in range(len(angles)):
        table[gate, COUPLING, LEFT] = table[gate, COUPLING, STATE_BAR] = left[gate] / 2
        table[gate, COUPLING, RIGHT] = table[gate, SECOND_COUPLING, STATE_BAR] = right[gate] / 2
    sweeps.sweep_in_team(member, tiles, table, len(angles), 0, block, True)
    for gate in range(len(angles)):
        for task in range(len(gradient)):
            slope = table[gate, sweeps.SLOPE + task]
            for lane in range(STATE_BAR):
                gradient[task, gate] += (slope[lane + STATE_BAR] - slope[lane]) / 2


@kernel
def state_and_tangent(tiles: Tiles, start: Array, angles: Array, rates: Array, block: Array) -> Array:
    """ψ and J·rates, stacked."""
    member, both = join(new_team()), np.empty((2, len(angles), len(start)))
    for case in range(len(angles)):
        push_forward(member, tiles, start, angles[case], rates[case], rates[case], block)
        for row in range(len(start)):
            both[0, case, row], both[1, case, row] = block[row, STATE], block[row, LEFT]
    return both


@kernel
def pull_back_state(tiles: Tiles, angles: Array, psi: Array, cotangent: Array, block: Array) -> Array:
    """The gradient in ω of cotangent·ψ, still to be summed over its first axis of tasks."""
    member, zero = join(new_team()), np.zeros(angles.shape[1])
    gradient = np.zeros((sweeps.task_count(tiles), *angles.shape))
    for case in range(len(angles)):
        block[:] = 0
        for row in range(psi.shape[1]):
            block[row, STATE], block[row, STATE_BAR] = psi[case, row], cotangent[case, row]
        pull_back(member, tiles, angles[case], zero, zero, block, gradient[:, case])
    return gradient
