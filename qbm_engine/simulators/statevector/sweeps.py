"""Compiled sweeps of a circuit over a block of eight states, and the Gram matrix of many blocks."""

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array
from qbm_engine.simulators.statevector.lanes import (
    LANES,
    blocks,
    count_ones,
    flipped,
    load,
    shuffle,
    splat,
    store,
)
from qbm_engine.simulators.statevector.team import Member, join, new_crew, next_task, task_of
from qbm_engine.simulators.statevector.tiles import Tiles

COSINE, SINE, FEED, SECOND_FEED, SLOPE = range(5)
"""The rows of a gate's entry in a table of turns. Each has a value for every lane."""

STATE, LEFT, RIGHT, STATE_BAR, LEFT_BAR, RIGHT_BAR = 0, 1, 2, 4, 5, 6
"""The lanes of a coupled sweep: ψ, two tangents Jμ and Jν, and the cotangents of the three."""

_feeding = shuffle(STATE, STATE, STATE, STATE, LEFT_BAR, STATE, STATE, STATE)
_second_feeding = shuffle(*[RIGHT_BAR] * LANES)
_partners = shuffle(4, 5, 6, 7, 0, 1, 2, 3)

SHARES = 16
"""The tiles of a run are cut into so many tasks, however many threads there are."""
GRAM_ROWS = 256
"""Rows that are multiplied at a time, so that one block's stay in the first-level cache."""


@kernel
def rotation_table(angles: Array, shares: int = 1) -> Array:
    """A table of turns that gives every lane the same angles. Each share of the tiles has a row of slopes."""
    table = np.zeros((len(angles), SLOPE + shares, LANES))
    for gate in range(len(angles)):
        store(table[gate], COSINE, splat(np.cos(angles[gate] / 2)))
        store(table[gate], SINE, splat(np.sin(angles[gate] / 2)))
    return table


@kernel
def shares_of(tables: Tiles) -> int:
    return min(len(tables.corners[0]), SHARES)


@kernel
def fill(block: Array, amplitudes: Array) -> None:
    """Put one state in every lane."""
    for row in range(len(amplitudes)):
        store(block, row, splat(amplitudes[row]))


@kernel
def sweep(tables: Tiles, table: Array, begin: int, end: int, block: Array, coupled: bool) -> None:
    """`sweep_together` in one thread."""
    sweep_together(join(new_crew()), tables, table, begin, end, block, coupled)


@kernel
def sweep_together(
    member: Member, tables: Tiles, table: Array, begin: int, end: int, block: Array, coupled: bool
) -> None:
    """Carry a block from before gate `begin` to before gate `end`, undoing gates if `end` is the smaller.

    In a coupled sweep each gate also adds K times some lanes to others, weighted by its feeds, and adds
    up its slope: in each lane, the overlap of K·(the lane) with its partner four lanes away.
    """
    step = 1 if end > begin else -1
    first, stop = (begin, end) if end > begin else (begin - 1, end - 1)
    tiles = tables.corners.shape[1]
    tile = blocks(1, tables.offsets.shape[1])[0] if tiles > 1 else block  # a lone tile is the whole block
    shares = table.shape[1] - SLOPE if coupled else shares_of(tables)
    while first != stop:
        run, last = tables.runs[first], first
        while last != stop and tables.runs[last] == run:
            last += step
        offsets = tables.offsets[run]
        while next_task(member, shares):
            share = task_of(member)
            for position in range(share * tiles // shares, (share + 1) * tiles // shares):
                corner = tables.corners[run, position]
                if tiles > 1:
                    for row in range(len(offsets)):
                        store(tile, row, load(block, corner ^ offsets[row]))
                for gate in range(first, last, step):
                    firsts, flip = tables.firsts[gate], tables.flips[gate]
                    sense = step * tables.senses[gate, position]
                    if coupled:
                        _turn_coupled(tile, firsts, flip, table[gate], sense, SLOPE + share)
                    else:
                        _turn(tile, firsts, flip, table[gate], sense)
                if tiles > 1:
                    for row in range(len(offsets)):
                        store(block, corner ^ offsets[row], load(tile, row))
        first = last


@kernel
def _turn(tile: Array, firsts: Array, flip: int, turn: Array, sense: float) -> None:
    cosine, sine = load(turn, COSINE), load(turn, SINE) * splat(sense)
    for pair in range(len(firsts)):
        row = firsts[pair]
        a, b = load(tile, row), load(tile, row ^ flip)
        store(tile, row, cosine * a - sine * b)
        store(tile, row ^ flip, cosine * b + sine * a)


@kernel
def _turn_coupled(tile: Array, firsts: Array, flip: int, turn: Array, sense: float, slopes: int) -> None:
    cosine, sine = load(turn, COSINE), load(turn, SINE) * splat(sense)
    feed, second_feed = load(turn, FEED) * splat(sense), load(turn, SECOND_FEED) * splat(sense)
    slope = splat(0.0)
    for row in firsts:
        a, b = load(tile, row), load(tile, row ^ flip)
        slope = slope + a * _partners(b)
        fed_a = a - feed * _feeding(b) - second_feed * _second_feeding(b)
        fed_b = b + feed * _feeding(a) + second_feed * _second_feeding(a)
        store(tile, row, cosine * fed_a - sine * fed_b)
        store(tile, row ^ flip, cosine * fed_b + sine * fed_a)
    store(turn, slopes, load(turn, slopes) + slope * splat(sense))


@kernel
def sweep_alone(tables: Tiles, table: Array, begin: int, end: int, state: Array) -> None:
    """Carry one state forward in an eighth of a block's time, with eight of its amplitudes to a row."""
    sines = np.empty((2, LANES))  # for rows of even and of odd parity
    for gate in range(begin, end):
        flip, signs, scale = tables.masks[gate]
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
def tangents(
    member: Member, tables: Tiles, start: Array, angles: Array, left: Array, right: Array, block: Array
) -> None:
    """Leave ψ, Jμ and Jν in their lanes of the block, for J = ∂ψ/∂ω, μ `left` and ν `right`."""
    table = rotation_table(angles, shares_of(tables))
    for gate in range(len(angles)):
        table[gate, FEED, LEFT], table[gate, FEED, RIGHT] = left[gate] / 2, right[gate] / 2
    while next_task(member, 1):
        for row in range(len(start)):
            store(block, row, splat(0.0))
            block[row, STATE] = start[row]
    sweep_together(member, tables, table, 0, len(angles), block, True)


@kernel
def pull_back_tangents(
    member: Member, tables: Tiles, angles: Array, left: Array, right: Array, block: Array, gradient: Array
) -> None:
    """Add the gradient in ω of ψ̄·ψ + ū·Jμ + v̄·Jν, given the block from `tangents` with cotangents filled in.

    It has a row for each share of the tiles, and a thread adds only to the shares that it did.
    States are recovered by undoing each gate, so nothing is stored along the way.
    """
    table = rotation_table(angles, len(gradient))
    for gate in range(len(angles)):
        table[gate, FEED, LEFT] = table[gate, FEED, STATE_BAR] = left[gate] / 2
        table[gate, FEED, RIGHT] = table[gate, SECOND_FEED, STATE_BAR] = right[gate] / 2
    sweep_together(member, tables, table, len(angles), 0, block, True)
    for gate in range(len(angles)):
        for share in range(len(gradient)):
            slope = table[gate, SLOPE + share]
            for lane in range(STATE_BAR):
                gradient[share, gate] += (slope[lane + STATE_BAR] - slope[lane]) / 2


@kernel
def gram(member: Member, columns: Array, rows: int, sums: Array) -> Array:
    """The overlaps of all lanes of all blocks, over their first `rows` rows.

    `sums` is room for each share of the rows to add up each pair of blocks.
    """
    count, shares = len(columns), len(sums)
    while next_task(member, shares):
        share = task_of(member)
        sums[share] = 0
        for first in range(share * rows // shares, (share + 1) * rows // shares, GRAM_ROWS):
            chunk = slice(first, min(first + GRAM_ROWS, rows))
            for a in range(count):
                for b in range(a + 1):
                    _add_overlaps(columns[a, chunk], columns[b, chunk], sums[share, a * (a + 1) // 2 + b])
    overlaps = np.empty((count * LANES, count * LANES))
    for i in range(count * LANES):
        for j in range(i + 1):
            a, total = i // LANES, 0.0
            for share in range(shares):
                total += sums[share, a * (a + 1) // 2 + j // LANES, i % LANES, j % LANES]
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
