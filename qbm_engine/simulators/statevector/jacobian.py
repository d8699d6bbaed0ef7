"""The Gram matrix of the columns of J = ∂ψ/∂ω and of two extra columns, which the caller supplies.

A column of J is the circuit with one angle moved by π, and halved, so eight columns fill a block. Overlaps
are the same at any point of the circuit. All columns are therefore taken to its middle, which halves the
gates that they pass.

In a shallow circuit, the gates before the middle may reach only some of the amplitudes. Their columns are 0
elsewhere, so they are computed, and multiplied with the others, on those amplitudes alone.
"""

from typing import NamedTuple, Self

import numpy as np

from qbm_engine.core.compiled import inner_kernel, kernel
from qbm_engine.core.lanes import LANES, blocks, load, splat, store
from qbm_engine.core.protocol import Array
from qbm_engine.simulators.statevector.sweeps import COSINE, SINE, fill, sweep, sweep_one_state
from qbm_engine.simulators.statevector.team import Member, next_task, task_of
from qbm_engine.simulators.statevector.tiles import TiledCircuit, Tiles

TASK_ROWS, MAX_THREADS = 2048, 8
"""The fewest amplitudes that are worth a task of their own, and the most tasks that they are divided into."""
CACHED_ROWS = 256
"""The rows that are multiplied at a time, so that those of one block stay in the first-level cache."""
PADDING_ROWS = 264
"""Unused rows after each block, so that the blocks do not all map to the same sets of the cache."""
NARROWED_ROWS = 2**12
"""On fewer amplitudes, a first half of its own takes longer to set up than it saves."""


class FirstHalf(NamedTuple):
    """The gates before the middle, on the amplitudes that they reach."""

    tiles: Tiles
    rows: Array
    """The positions of those amplitudes."""
    columns: Array
    """Every block, on those rows. If they are all the rows, these are the workspace's own columns."""

    @classmethod
    def of(cls, circuit: TiledCircuit, columns: Array) -> Self:
        rows, middle = len(circuit.start), _middle_block(len(circuit.tables.runs)) * LANES
        if rows < NARROWED_ROWS or not middle or 2 ** (reach := circuit.reach(middle)).dimension == rows:
            return cls(circuit.tables, np.arange(rows, dtype=np.uint32), columns)
        narrowed = blocks(len(columns), 2**reach.dimension + PADDING_ROWS)
        return cls(circuit.first_gates(middle, reach), reach.members().astype(np.uint32), narrowed)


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
    first_half: FirstHalf

    @classmethod
    def allocate(cls, circuit: TiledCircuit) -> Self:
        tiles, start = circuit.tables, circuit.start
        rows, count = len(start), (len(tiles.runs) + 1) // LANES + 1
        tasks = min(max(rows // TASK_ROWS, 1), MAX_THREADS)
        states = blocks(count, -(-rows // LANES))
        states.fill(0)
        columns = blocks(count, rows + PADDING_ROWS)
        sums = blocks(tasks * count * (count + 1) // 2, LANES).reshape(tasks, -1, LANES, LANES)
        half = FirstHalf.of(circuit, columns)
        return cls(tiles, start, states, np.empty((2, rows)), columns, sums, np.zeros(1), half)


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
    # The workspace is taken apart once, since a call counts a reference to every array that it is passed.
    tiles, start, states, extra, columns, sums, _, (first_tiles, reached, narrowed) = workspace
    count, rows, size, middle = len(columns), len(start), len(table), _middle_block(len(table))
    while next_task(member, count):
        task = task_of(member)  # blocks far from the middle take longest, and go first
        block = task // 2 if task % 2 else count - 1 - task // 2
        first, last = min(block * LANES, size), min((block + 1) * LANES, size)
        state, differentiated = states[block].reshape(-1), table.copy()
        half = 0.5 if block < middle else -0.5
        for gate in range(first, last):
            differentiated[gate, COSINE, gate - first] = -half * table[gate, SINE, 0]
            differentiated[gate, SINE, gate - first] = half * table[gate, COSINE, 0]
        wide, narrow = columns[block], narrowed[block]
        if block < middle:
            for row in range(len(reached)):
                store(narrow, row, splat(state[reached[row]]))
            sweep(first_tiles, differentiated, first, middle * LANES, narrow, False)
            continue
        fill(wide, state[:rows])
        for column in range(max(size, block * LANES), min(size + 2, (block + 1) * LANES)):
            for row in range(rows):
                wide[row, column % LANES] = extra[column - size, row]
        sweep(tiles, differentiated, last, middle * LANES, wide, False)
        for row in range(len(reached) if len(reached) < rows else 0):
            store(narrow, row, load(wide, reached[row]))
    narrow_blocks = middle if len(reached) < rows else 0
    while next_task(member, len(sums)):
        task = task_of(member)
        sums[task] = 0
        if narrow_blocks:
            _add_pairs(narrowed, len(reached), 0, narrow_blocks, task, sums)
        _add_pairs(columns, rows, narrow_blocks, count, task, sums)
    return _overlaps(sums, count)


@kernel
def _overlaps(sums: Array, count: int) -> Array:
    """The overlaps of all lanes of that many blocks, from each task's part of them."""
    overlaps = np.empty((count * LANES, count * LANES))
    for i in range(count * LANES):
        for j in range(i + 1):
            a, total = i // LANES, 0.0
            for task in range(len(sums)):
                total += sums[task, a * (a + 1) // 2 + j // LANES, i % LANES, j % LANES]
            overlaps[i, j] = overlaps[j, i] = total
    return overlaps


@inner_kernel
def _add_pairs(columns: Array, rows: int, begin: int, end: int, task: int, sums: Array) -> None:
    """Over a task's share of the rows, add the overlaps of some blocks with these and all later ones."""
    last = (task + 1) * rows // len(sums)
    for first in range(task * rows // len(sums), last, CACHED_ROWS):
        chunk = slice(first, min(first + CACHED_ROWS, last))
        for a in range(begin, len(columns)):
            for b in range(begin, min(a + 1, end)):
                _add_overlaps(columns[a, chunk], columns[b, chunk], sums[task, a * (a + 1) // 2 + b])


@inner_kernel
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
