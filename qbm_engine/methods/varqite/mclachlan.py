"""McLachlan's equations and their pull-back on a statevector, each in one compiled call.

Angles have a row for each case: one circuit under several Hamiltonians. Threads can share only a lone case.
"""

from typing import NamedTuple

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array
from qbm_engine.methods.varqite.equations import Pull
from qbm_engine.simulators.statevector.lanes import LANES
from qbm_engine.simulators.statevector.sweeps import (
    COSINE,
    LEFT,
    LEFT_BAR,
    RIGHT,
    RIGHT_BAR,
    SINE,
    STATE,
    STATE_BAR,
    fill,
    gram,
    pull_back_tangents,
    rotation_table,
    shares_of,
    sweep,
    sweep_alone,
    tangents,
)
from qbm_engine.simulators.statevector.team import join, new_crew, next_task, task_of
from qbm_engine.simulators.statevector.tiles import Tiles
from qbm_engine.simulators.statevector.vectors import (
    Bands,
    add_entry_gradient,
    apply,
    copy,
    dot,
    lane,
    times_i,
)


class Room(NamedTuple):
    """Memory that the threads of a kernel share.

    `states` has the state that each block of `columns` starts from, and then (H − ⟨H⟩)ψ and iψ.
    """

    states: Array
    columns: Array
    sums: Array
    energy: Array


@kernel
def equations(
    crew: Array, tables: Tiles, start: Array, hamiltonian: Bands, room: Room, angles: Array
) -> tuple[Array, Array, Array, Array]:
    """A, C, ⟨H⟩ and Var H, from the overlaps of the columns of J, (H − ⟨H⟩)ψ and iψ.

    Overlaps are the same at any point of the circuit, so all columns meet in its middle, which halves
    the gates that they pass. A column of J is the circuit with one angle moved by π, and halved.
    """
    member, columns, rows, (cases, size) = join(crew), room.columns, len(start), angles.shape
    middle, states = (size + LANES - 1) // (2 * LANES), room.states.reshape(len(room.states), -1)
    psi, against = states[len(columns) - 1, :rows], states[len(columns) :, :rows]
    metric, force = np.empty((cases, size, size)), np.empty((cases, size))
    energy, variance = np.empty(cases), np.empty(cases)
    for case in range(cases):
        table = rotation_table(angles[case], 0)
        # Each block starts as the state at the edge of its own gates that is farther from the middle.
        while next_task(member, 1):
            reached = 0
            for block in range(len(columns)):
                copy(states[block - 1] if block else start, states[block])
                edge = min((block + (block >= middle)) * LANES, size)
                sweep_alone(tables, table, reached, edge, room.states[block])
                reached = edge
            pushed = apply(hamiltonian, case, psi)
            room.energy[0] = dot(psi, pushed)
            for row in range(rows):
                against[0, row] = pushed[row] - room.energy[0] * psi[row]
            copy(times_i(psi, hamiltonian.imaginary), states[-1])

        # Blocks far from the middle take longest, and go first.
        while next_task(member, len(columns)):
            task = task_of(member)
            block = task // 2 if task % 2 else len(columns) - 1 - task // 2
            first, last, moved = min(block * LANES, size), min((block + 1) * LANES, size), table.copy()
            fill(columns[block], states[block, :rows])
            for column in range(max(size, block * LANES), min(size + 2, (block + 1) * LANES)):
                for row in range(rows):  # the two after the last gate's hold what J is measured against
                    columns[block, row, column % LANES] = against[column - size, row]
            edge, half = (first, 0.5) if block < middle else (last, -0.5)
            for gate in range(first, last):
                moved[gate, COSINE, gate - first] = -half * table[gate, SINE, 0]
                moved[gate, SINE, gate - first] = half * table[gate, COSINE, 0]
            sweep(tables, moved, edge, middle * LANES, columns[block], False)

        overlaps = gram(member, columns, rows, room.sums)
        energy[case], variance[case], phases = room.energy[0], overlaps[size, size], overlaps[size + 1]
        for i in range(size):
            force[case, i] = -overlaps[size, i]
            for j in range(size):
                metric[case, i, j] = overlaps[i, j] - phases[i] * phases[j]
    return metric, force, energy, variance


@kernel
def pull_back(
    crew: Array,
    tables: Tiles,
    start: Array,
    hamiltonian: Bands,
    room: Room,
    angles: Array,
    pull: Pull,
    entries: Array,
) -> Array:
    """The gradient in ω of μᵀ(C − Aν) = −u·Hψ − u·v + (u·iψ)(v·iψ), where u = Jμ and v = Jν, by shares.

    Its gradient in the entries of H is added to `entries`.
    """
    member, rows, imaginary, forced = join(crew), len(start), hamiltonian.imaginary, pull.forced
    block, gradient = room.columns[0], np.zeros((shares_of(tables), *angles.shape))
    for case in range(len(angles)):
        weights, rates = pull.weights[case], pull.rates[case]
        tangents(member, tables, start, angles[case], weights, rates, block)
        while next_task(member, 1):
            psi, u, v = lane(block, STATE, rows), lane(block, LEFT, rows), lane(block, RIGHT, rows)
            i_psi, i_u, i_v = times_i(psi, imaginary), times_i(u, imaginary), times_i(v, imaginary)
            h_psi, h_u = apply(hamiltonian, case, psi), apply(hamiltonian, case, u)
            u_phase, v_phase = dot(u, i_psi), dot(v, i_psi)
            for row in range(rows):
                block[row, STATE_BAR] = -forced * h_u[row] - v_phase * i_u[row] - u_phase * i_v[row]
                block[row, LEFT_BAR] = -forced * h_psi[row] - v[row] + v_phase * i_psi[row]
                block[row, RIGHT_BAR] = -u[row] + u_phase * i_psi[row]
                u[row] *= -forced
            add_entry_gradient(hamiltonian, u, psi, entries[case])
        pull_back_tangents(member, tables, angles[case], weights, rates, block, gradient[:, case])
    return gradient


@kernel
def motions(tables: Tiles, start: Array, angles: Array, rates: Array, block: Array) -> tuple[Array, Array]:
    """ψ and J·rates."""
    member, rows = join(new_crew()), len(start)
    psi, motion = np.empty((len(angles), rows)), np.empty((len(angles), rows))
    for case in range(len(angles)):
        tangents(member, tables, start, angles[case], rates[case], rates[case], block)
        for row in range(rows):
            psi[case, row], motion[case, row] = block[row, STATE], block[row, LEFT]
    return psi, motion


@kernel
def pull_back_state(tables: Tiles, angles: Array, psi: Array, cotangent: Array, block: Array) -> Array:
    """The gradient in ω of cotangent·ψ, by shares."""
    member, still = join(new_crew()), np.zeros(angles.shape[1])
    gradient = np.zeros((shares_of(tables), *angles.shape))
    for case in range(len(angles)):
        block[:] = 0
        for row in range(psi.shape[1]):
            block[row, STATE], block[row, STATE_BAR] = psi[case, row], cotangent[case, row]
        pull_back_tangents(member, tables, angles[case], still, still, block, gradient[:, case])
    return gradient
