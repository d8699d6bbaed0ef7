"""The Gram matrix of the columns of J = ∂ψ/∂ω and of two extra columns, which the caller supplies.

A column of J is the circuit with one angle moved by π, and halved, so eight columns fill a block. Overlaps
are the same at any point of the circuit. All columns are therefore taken to its middle, which halves the
gates that they pass.
"""

from typing import NamedTuple, Self

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.lanes import LANES, blocks, load, splat, store
from qbm_engine.core.protocol import Array
from qbm_engine.simulators.statevector.sweeps import COSINE, SINE, fill, sweep, sweep_one_state
from qbm_engine.simulators.statevector.team import Member, next_task, task_of
from qbm_engine.simulators.statevector.tiles import Tiles

TASK_ROWS, MAX_THREADS = 2048, 8
"""The fewest amplitudes that are worth a task of their own, and the most tasks that they are divided into."""
CACHED_ROWS = 256
"""The rows that are multiplied at a time, so that those of one block stay in the first-level cache."""
PADDING_ROWS = 264
"""Unused rows after each block, so that the blocks do not all map to the same sets of the cache."""


class Workspace(NamedTuple):
    """A circuit, and the memory that a thread team shares while it works on that circuit's Jacobian."""

    tiles: Tiles
    start: Array
    states: Array
    """For each block of `columns`, the state that it starts from. The last is ψ."""
    extra: Array
    columns: Array
    sums: Array
    """For each task, its part of the overlaps of each pair of blocks."""
    energy: Array

    @classmethod
    def allocate(cls, tiles: Tiles, start: Array) -> Self:
        rows, count = len(start), (len(tiles.runs) + 1) // LANES + 1
        tasks = min(max(rows // TASK_ROWS, 1), MAX_THREADS)
        states = blocks(count, -(-rows // LANES))
        states.fill(0)
        columns = blocks(count, rows + PADDING_ROWS)
        sums = blocks(tasks * count * (count + 1) // 2, LANES).reshape(tasks, -1, LANES, LANES)
        return cls(tiles, start, states, np.empty((2, rows)), columns, sums, np.zeros(1))


@kernel
def _middle_block(angles: int) -> int:
    return (angles + LANES - 1) // (2 * LANES)


@kernel
def prepare_states(workspace: Workspace, table: Array) -> Array:
    """Return ψ, and keep for each block the state at the end of its gates that is farther from the middle."""
    state, reached, rows = workspace.start, 0, len(workspace.start)
    for block in range(len(workspace.states)):
        previous, state = state, workspace.states[block].reshape(-1)[:rows]
        for row in range(rows):
            state[row] = previous[row]
        edge = min((block + (block >= _middle_block(len(table)))) * LANES, len(table))
        sweep_one_state(workspace.tiles, table, reached, edge, workspace.states[block])
        reached = edge
    return state


@kernel
def gram_matrix(member: Member, workspace: Workspace, table: Array) -> Array:
    """MᵀM for M = [J, extra], after `prepare_states`. Later rows and columns are padding."""
    columns, rows, size = workspace.columns, len(workspace.start), len(table)
    while next_task(member, len(columns)):
        task = task_of(member)  # blocks far from the middle take longest, and go first
        block = task // 2 if task % 2 else len(columns) - 1 - task // 2
        fill(columns[block], workspace.states[block].reshape(-1)[:rows])
        for column in range(max(size, block * LANES), min(size + 2, (block + 1) * LANES)):
            for row in range(rows):
                columns[block, row, column % LANES] = workspace.extra[column - size, row]
        first, last, middle = min(block * LANES, size), min((block + 1) * LANES, size), _middle_block(size)
        edge, half = (first, 0.5) if block < middle else (last, -0.5)
        differentiated = table.copy()
        for gate in range(first, last):
            differentiated[gate, COSINE, gate - first] = -half * table[gate, SINE, 0]
            differentiated[gate, SINE, gate - first] = half * table[gate, COSINE, 0]
        sweep(workspace.tiles, differentiated, edge, middle * LANES, columns[block], False)
    return _overlaps(member, columns, rows, workspace.sums)


@kernel
def _overlaps(member: Member, columns: Array, rows: int, sums: Array) -> Array:
    """The overlaps of all lanes of all blocks, over their first `rows` rows."""
    count, tasks = len(columns), len(sums)
    while next_task(member, tasks):
        task = task_of(member)
        sums[task] = 0
        for first in range(task * rows // tasks, (task + 1) * rows // tasks, CACHED_ROWS):
            chunk = slice(first, min(first + CACHED_ROWS, rows))
            for a in range(count):
                for b in range(a + 1):
                    _add_overlaps(columns[a, chunk], columns[b, chunk], sums[task, a * (a + 1) // 2 + b])
    overlaps = np.empty((count * LANES, count * LANES))
    for i in range(count * LANES):
        for j in range(i + 1):
            a, total = i // LANES, 0.0
            for task in range(tasks):
                total += sums[task, a * (a + 1) // 2 + j // LANES, i % LANES, j % LANES]
            overlaps[i, j] = overlaps[j, i] = total
    return overlaps


@kernel
def _add_overlaps(left: Array, right: Array, sums: Array) -> None:
    """sums += leftᵀ·right, with the eight rows of the sum held in registers."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
    for row in range(len(left)):
        b = load(right, row)
        s0, s1 = s0 + splat(left[row, 0]) * b, s1 + splat(left[row, 1]) * b
        s2, s3 = s2 + splat(left[row, 2]) * b, s3 + splat(left[row, 3]) * b
        s4, s5 = s4 + splat(left[row, 4]) * b, s5 + splat(left[row, 5]) * b
        s6, s7 = s6 + splat(left[row, 6]) * b, s7 + splat(left[row, 7]) * b
    for lane, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        store(sums, lane, load(sums, lane) + total)
