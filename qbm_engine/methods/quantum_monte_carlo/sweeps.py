"""Sweeps that redraw one unit's path at a time, and the action S of whole chains.

The excess action is S − Σ baseᵢ ∫zᵢ dτ. At the `share` λ, chains have the action Σ baseᵢ ∫zᵢ dτ + λ ·
excess. `bases` and `free` have a row for each chain, or one for all.
"""

from typing import Any

import numpy as np

from qbm_engine.core.compiled import kernel, kernel_step
from qbm_engine.core.lane_blocks import read_rows
from qbm_engine.core.lane_math import exponential, uniform
from qbm_engine.core.lanes import (
    SINGLE_LANES,
    any_lane,
    largest,
    load,
    maximum,
    minimum,
    single_block,
    single_splat,
    store,
    where,
)
from qbm_engine.core.protocol import Array
from qbm_engine.methods.quantum_monte_carlo.paths import (
    COUNT,
    SPIN,
    TIMES,
    Batch,
    Graph,
    empty_batch,
    read_batch,
    write_batch,
)
from qbm_engine.methods.quantum_monte_carlo.pieces import (
    change,
    cut,
    empty_pieces,
    first_field,
    integrate,
    join,
    most_pieces,
    redraw,
)

MAX_EXTRA_CUTS = 24.0
"""A spin that is pinned against its field f turns away within about 1/2f of τ = 0, and can do so only at a
cut. So its cuts come at the rate Γ + f, with f at most this."""
FAINTEST_FIELD = 1e-20
"""A weaker Γ gets no such cuts, since its ratio to their rate could underflow."""


@kernel
def sweep(
    chains: Array, free: Array, graph: Graph, bases: Array, share: float, repeats: int, noise: Array
) -> Array:
    """Redraw every path `repeats` times, and return each chain's change in the excess action."""
    units, changes = chains.shape[1], np.zeros(len(chains))
    batch = empty_batch(units, chains.shape[2], graph.partners.shape[1])
    pieces = empty_pieces(most_pieces(batch))
    base_rows, free_rows, steps = single_block(units), single_block(units), single_block(units)
    for first in range(0, len(chains), SINGLE_LANES):
        read_batch(chains, first, batch)
        read_rows(bases, first, base_rows)
        read_rows(free, first, free_rows)
        for _ in range(repeats):
            for unit in range(units):
                gamma, base, loose = graph.transverse[unit], load(base_rows, unit), load(free_rows, unit) > 0
                if not gamma and not any_lane(loose):
                    store(steps, unit, 0)
                    continue
                spin = load(batch.paths, unit * batch.stride + SPIN)
                field = first_field(batch, unit, graph) - base
                rate, ratio = single_splat(gamma), single_splat(1)
                if gamma > FAINTEST_FIELD:
                    against = where(loose, 0, -1 * spin * (base + share * field))
                    rate = rate + minimum(maximum(against, 0), MAX_EXTRA_CUTS)
                    ratio = single_splat(gamma) / rate
                count = cut(batch, unit, rate, noise, pieces, 0)
                integrate(batch, unit, graph, field, pieces, count)
                redraw(pieces, count, share, base, spin, loose, ratio, noise)
                join(pieces, 0, count, batch, unit)
                store(steps, unit, change(pieces, count))
            _add_rows(steps, changes, first)
        write_batch(batch, chains, first)
    return changes


@kernel
def _add_rows(block: Array, totals: Array, first: int) -> None:
    """Add each lane to its chain's total, in double precision."""
    for lane in range(min(SINGLE_LANES, len(totals) - first)):
        total = 0.0
        for row in range(len(block)):
            total += float(block[row, lane])
        totals[first + lane] += total


@kernel
def sweep_columns(
    chains: Array,
    free: Array,
    graph: Graph,
    bases: Array,
    share: float,
    columns: Array,
    values: Array,
    noise: Array,
) -> Array:
    """A Metropolis step to another valid code in each free column. It returns what `sweep` does.

    Only τ = 0 is held to the valid codes, so a unit changes its bit by reversing the piece around that time.
    """
    units, changes = chains.shape[1], np.zeros(len(chains))
    batch = empty_batch(units, chains.shape[2], graph.partners.shape[1])
    kept, pieces = empty_batch(values.shape[1], chains.shape[2], 0), empty_pieces(most_pieces(batch))
    base_rows, free_rows = single_block(units), single_block(units)
    steps, wanted = single_block(len(columns)), single_block(values.shape[1])
    for first in range(0, len(chains), SINGLE_LANES):
        read_batch(chains, first, batch)
        read_rows(bases, first, base_rows)
        read_rows(free, first, free_rows)
        for column in range(len(columns)):
            low, width, start, stop = (
                columns[column, 0],
                columns[column, 1],
                columns[column, 2],
                columns[column, 3],
            )
            loose, excess, based = load(free_rows, low) > 0, single_splat(0), single_splat(0)
            store(steps, column, 0)
            if not any_lane(loose):
                continue
            _propose(values, start, stop, wanted, noise)
            fits = where(loose, 1, 0)
            for bit in range(width):
                unit, base = low + bit, load(base_rows, low + bit)
                _copy(batch, unit, kept, bit, single_splat(1) > 0)
                sign = where(loose, load(wanted, bit) * load(batch.paths, unit * batch.stride + SPIN), 1)
                count = cut(batch, unit, single_splat(graph.transverse[unit]), noise, pieces, 0)
                integrate(batch, unit, graph, first_field(batch, unit, graph) - base, pieces, count)
                time = single_splat(0)
                for piece in range(count):
                    end, old = load(pieces.ends, piece), load(pieces.old, piece)
                    new = old * (where(end < 1, 1, sign) if piece else sign)
                    store(pieces.new, piece, new)
                    based, time = based + base * (new - old) * (end - time), end
                fits = fits * join(pieces, 0, count, batch, unit)
                excess = excess + change(pieces, count)
            accepted = where(exponential(noise) + based + share * excess > 0, fits, 0)
            store(steps, column, accepted * excess)
            for bit in range(width):
                _copy(kept, bit, batch, low + bit, loose & (accepted < 1))
        _add_rows(steps, changes, first)
        write_batch(batch, chains, first)
    return changes


@kernel_step
def _propose(values: Array, start: int, stop: int, wanted: Array, noise: Array) -> None:
    """For each lane, the spins of a random one of the codes from `start` up to `stop`."""
    store(wanted, 0, uniform(noise))
    for lane in range(SINGLE_LANES):
        code = start + int(float(wanted[0, lane]) * (stop - start))
        for bit in range(len(wanted)):
            wanted[bit, lane] = values[code, bit]


@kernel_step
def _copy(source: Batch, unit: int, target: Batch, place: int, lanes: Any) -> None:
    """Copy a path in some of the lanes."""
    here, there = unit * source.stride, place * target.stride
    given, present = TIMES + source.flips[unit], TIMES + target.flips[place]
    for slot in range(max(given, present)):
        new = load(source.paths, here + slot) if slot < given else single_splat(1)
        old = load(target.paths, there + slot) if slot < present else single_splat(1)
        store(target.paths, there + slot, where(lanes, new, old))
    target.flips[place] = int(largest(load(target.paths, there + COUNT)))


@kernel
def excess_actions(chains: Array, graph: Graph, bases: Array) -> Array:
    """Each unit is erased once its terms are counted, so that no term counts twice."""
    units, totals = chains.shape[1], np.zeros(len(chains))
    batch = empty_batch(units, chains.shape[2], graph.partners.shape[1])
    pieces, base_rows, actions = empty_pieces(batch.stride), single_block(units), single_block(units)
    for first in range(0, len(chains), SINGLE_LANES):
        read_batch(chains, first, batch)
        read_rows(bases, first, base_rows)
        for unit in range(units):
            row, flips = unit * batch.stride, batch.flips[unit]
            for piece in range(flips + 1):
                store(
                    pieces.ends,
                    piece,
                    load(batch.paths, row + TIMES + piece) if piece < flips else single_splat(1),
                )
                store(pieces.new, piece, load(batch.paths, row + SPIN) * (1 - 2 * (piece % 2)))
                store(pieces.old, piece, 0)
            field = first_field(batch, unit, graph) - load(base_rows, unit)
            integrate(batch, unit, graph, field, pieces, flips + 1)
            store(actions, unit, change(pieces, flips + 1))
            store(batch.paths, row + SPIN, 0)
            batch.flips[unit] = 0
        _add_rows(actions, totals, first)
    return totals
