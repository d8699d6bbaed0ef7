"""Sweeps: applying a circuit's gates cos(ω/2) + sin(ω/2)·K, with K = −iP, to a block of eight states."""

import numpy as np

from qbm_engine.core.compiled import inner_kernel, kernel
from qbm_engine.core.intrinsics import count_ones
from qbm_engine.core.lanes import LANES, blocks, flipped, load, shuffle, splat, store
from qbm_engine.core.protocol import Array
from qbm_engine.simulators.statevector.team import Member, join, new_team, next_task, task_of
from qbm_engine.simulators.statevector.tiles import Tiles

COSINE, SINE, COUPLING, SECOND_COUPLING, SLOPE = range(5)
"""The rows of a gate's entry in a rotation table. Each has a value for every lane."""

STATE, LEFT, RIGHT, STATE_BAR, LEFT_BAR, RIGHT_BAR = 0, 1, 2, 4, 5, 6
"""The lanes of a coupled sweep: ψ, two tangents Jμ and Jν, and the cotangents of the three."""

_coupled_lanes = shuffle([STATE, STATE, STATE, STATE, LEFT_BAR, STATE, STATE, STATE])
_second_coupled_lanes = shuffle([RIGHT_BAR] * LANES)
_partner_lanes = shuffle([4, 5, 6, 7, 0, 1, 2, 3])

MAX_TASKS = 16
"""A run's tiles are divided into this many tasks, so that rounding does not depend on the thread count."""


@kernel
def rotation_table(angles: Array, tasks: int = 1) -> Array:
    """A table that gives every lane the same angles. Each task sums into a row of slopes of its own."""
    table = np.zeros((len(angles), SLOPE + tasks, LANES))
    for gate in range(len(angles)):
        store(table[gate], COSINE, splat(np.cos(angles[gate] / 2)))
        store(table[gate], SINE, splat(np.sin(angles[gate] / 2)))
    return table


@inner_kernel
def task_count(tiles: Tiles) -> int:
    return min(len(tiles.corners[0]), MAX_TASKS)


@inner_kernel
def fill(block: Array, amplitudes: Array) -> None:
    """Put one state in every lane."""
    for row in range(len(amplitudes)):
        store(block, row, splat(amplitudes[row]))


@kernel
def sweep(tiles: Tiles, table: Array, begin: int, end: int, block: Array, coupled: bool) -> None:
    """Apply the gates from `begin` to `end` to a block of statevectors, in one thread."""
    sweep_in_team(join(new_team()), tiles, table, begin, end, block, coupled)


@kernel
def sweep_in_team(
    member: Member, tiles: Tiles, table: Array, begin: int, end: int, block: Array, coupled: bool
) -> None:
    """Take a block from before gate `begin` to before gate `end`, undoing gates if `end` is the smaller.

    In a coupled sweep each gate also adds K times some lanes to others, weighted by its couplings, and sums
    its slope: in each lane, the overlap of K·(the lane) with its partner four lanes away.
    """
    step = 1 if end > begin else -1
    first, stop = (begin, end) if end > begin else (begin - 1, end - 1)
    count = tiles.corners.shape[1]
    tile = blocks(1, tiles.offsets.shape[1])[0] if count > 1 else block  # a lone tile is the whole block
    tasks = table.shape[1] - SLOPE if coupled else task_count(tiles)
    while first != stop:
        run, last = tiles.runs[first], first
        while last != stop and tiles.runs[last] == run:
            last += step
        offsets = tiles.offsets[run]
        while next_task(member, tasks):
            task = task_of(member)
            for position in range(task * count // tasks, (task + 1) * count // tasks):
                corner = tiles.corners[run, position]
                if count > 1:
                    for row in range(len(offsets)):
                        store(tile, row, load(block, corner ^ offsets[row]))
                for gate in range(first, last, step):
                    firsts, flip = tiles.firsts[gate], tiles.flips[gate]
                    sign = step * tiles.signs[gate, position]
                    if coupled:
                        _rotate_coupled(tile, firsts, flip, table[gate], sign, SLOPE + task)
                    else:
                        _rotate(tile, firsts, flip, table[gate], sign)
                if count > 1:
                    for row in range(len(offsets)):
                        store(block, corner ^ offsets[row], load(tile, row))
        first = last


@inner_kernel
def _rotate(tile: Array, firsts: Array, flip: int, entry: Array, sign: float) -> None:
    cosine, sine = load(entry, COSINE), load(entry, SINE) * splat(sign)
    for pair in range(len(firsts)):
        row = firsts[pair]
        a, b = load(tile, row), load(tile, row ^ flip)
        store(tile, row, cosine * a - sine * b)
        store(tile, row ^ flip, cosine * b + sine * a)


@inner_kernel
def _rotate_coupled(tile: Array, firsts: Array, flip: int, entry: Array, sign: float, slopes: int) -> None:
    cosine, sine = load(entry, COSINE), load(entry, SINE) * splat(sign)
    coupling, second = load(entry, COUPLING) * splat(sign), load(entry, SECOND_COUPLING) * splat(sign)
    slope = splat(0.0)
    for row in firsts:
        a, b = load(tile, row), load(tile, row ^ flip)
        slope = slope + a * _partner_lanes(b)
        coupled_a = a - coupling * _coupled_lanes(b) - second * _second_coupled_lanes(b)
        coupled_b = b + coupling * _coupled_lanes(a) + second * _second_coupled_lanes(a)
        store(tile, row, cosine * coupled_a - sine * coupled_b)
        store(tile, row ^ flip, cosine * coupled_b + sine * coupled_a)
    store(entry, slopes, load(entry, slopes) + slope * splat(sign))


@kernel
def sweep_one_state(tiles: Tiles, table: Array, begin: int, end: int, state: Array) -> None:
    """Take one state forward with eight of its amplitudes to a row, which is quicker than filling a block."""
    sines = np.empty((2, LANES))  # for rows of even and of odd parity
    for gate in range(begin, end):
        flip, signs, scale = tiles.masks[gate]
        for lane in range(LANES):
            sines[0, lane] = table[gate, SINE, 0] * scale * (1 - 2 * (count_ones(lane & signs) & 1))
            sines[1, lane] = -sines[0, lane]
        cosine, row_flip, row_signs = load(table[gate], COSINE), flip // LANES, signs // LANES
        for row in range(len(state)):
            partner = row ^ row_flip
            if partner >= row:
                a, b = load(state, row), load(state, partner)
                from_a = a * load(sines, count_ones(row & row_signs) & 1)
                from_b = b * load(sines, count_ones(partner & row_signs) & 1)
                store(state, row, cosine * a + flipped(from_b, flip))
                store(state, partner, cosine * b + flipped(from_a, flip))


@kernel
def final_states(tiles: Tiles, start: Array, angles: Array) -> Array:
    """The state after all gates, for each row of angles."""
    states, state = np.empty((len(angles), len(start))), blocks(1, -(-len(start) // LANES))[0]
    amplitudes = state.reshape(-1)
    for case in range(len(angles)):
        for row in range(len(amplitudes)):
            amplitudes[row] = start[row] if row < len(start) else 0.0
        sweep_one_state(tiles, rotation_table(angles[case], 0), 0, angles.shape[1], state)
        for row in range(len(start)):
            states[case, row] = amplitudes[row]
    return states
