"""The steps that cut one unit's path into pieces, weigh those and redraw them, in every lane of a batch.

A lane with fewer pieces than another is padded with empty ones at τ = 1. No step branches on a single lane.
"""

from typing import Any, NamedTuple

from qbm_engine.core.compiled import kernel, kernel_step
from qbm_engine.core.lane_math import exp, exponential, uniform
from qbm_engine.core.lanes import (
    any_lane,
    from_bits,
    largest,
    load,
    maximum,
    minimum,
    single_block,
    single_splat,
    store,
    to_bits,
    where,
)
from qbm_engine.core.protocol import Array
from qbm_engine.methods.quantum_monte_carlo.paths import COUNT, SPIN, TIMES, Batch, Graph

SPARE_CUTS = 128
MAX_ODDS = 1e30
"""Odds beyond this are certain, and larger ones could overflow in a product."""


class Pieces(NamedTuple):
    """Blocks with a row for each piece."""

    ends: Array
    old: Array
    new: Array
    """The spin on each piece, before and after an update."""
    fields: Array
    """The integral of the field over each piece."""
    scratch: Array


@kernel_step
def most_pieces(batch: Batch) -> int:
    return 2 * batch.stride + SPARE_CUTS


@kernel
def empty_pieces(rows: int) -> Pieces:
    return Pieces(
        single_block(rows), single_block(rows), single_block(rows), single_block(rows), single_block(rows)
    )


@kernel_step
def cut(batch: Batch, unit: int, rate: Any, noise: Array, pieces: Pieces, first: int) -> int:
    """Cut a path at its flips and at Poisson times, into the rows from `first` up to the one returned."""
    paths, row, flips = batch.paths, unit * batch.stride, batch.flips[unit]
    spin, time, wait, piece = load(paths, row + SPIN), single_splat(0), 1 / maximum(rate, 1e-30), first
    reverse, full = spin * -1, first + most_pieces(batch) - flips - 1
    while any_lane(time < 1):
        end, current = single_splat(1), spin
        for flip in range(row + TIMES + flips - 2, row + TIMES - 1, -2):
            leaves, returns = load(paths, flip), load(paths, flip + 1)
            end = where(time < returns, where(time < leaves, leaves, returns), end)
            current = where(time < returns, where(time < leaves, spin, reverse), current)
        time = minimum(time + exponential(noise) * wait, end) if piece < full else end
        store(pieces.ends, piece, time)
        store(pieces.old, piece, current)
        piece += 1
    return piece


@kernel_step
def _term(batch: Batch, graph: Graph, entry: int) -> Any:
    """The field that an entry puts on its unit at τ = 0."""
    field = load(batch.paths, graph.partners[entry, 0] * batch.stride + SPIN) * graph.couplings[entry]
    for slot in range(1, graph.partners.shape[1]):
        partner = graph.partners[entry, slot]
        if partner >= 0:
            field = field * load(batch.paths, partner * batch.stride + SPIN)
    return field


@kernel_step
def first_field(batch: Batch, unit: int, graph: Graph) -> Any:
    """The field on a unit at τ = 0."""
    field = single_splat(graph.fields[unit])
    for entry in range(graph.starts[unit], graph.starts[unit + 1]):
        field = field + _term(batch, graph, entry)
    return field


@kernel_step
def _product(batch: Batch, partners: Array, entry: int) -> int:
    """Sort the flips of an entry's partners into the batch's spare rows, and return their number."""
    paths, spare, count = batch.paths, len(batch.flips) * batch.stride + TIMES, 0
    for slot in range(partners.shape[1]):
        partner = partners[entry, slot]
        for flip in range(batch.flips[partner] if partner >= 0 else 0):
            time = load(paths, partner * batch.stride + TIMES + flip)
            for place in range(spare, spare + count):
                other = load(paths, place)
                store(paths, place, minimum(other, time))
                time = maximum(other, time)
            store(paths, spare + count, time)
            count += 1
    return count


@kernel_step
def integrate(batch: Batch, unit: int, graph: Graph, field: Any, pieces: Pieces, count: int) -> None:
    """Integrate the field that starts as `field`, and changes on each interval that reverses a term.

    An interval [s, e] covers clip(b, s, e) − s of the time before b. Times are compared by their bits, which
    are in the same order, since processors have more units for integers.
    """
    paths, ends, sums, before = batch.paths, pieces.ends, pieces.fields, single_splat(0)
    for piece in range(count):
        store(sums, piece, 0)
    for entry in range(graph.starts[unit], graph.starts[unit + 1]):
        partner = graph.partners[entry, 0]
        row, flips = partner * batch.stride + TIMES, batch.flips[partner]
        if graph.partners.shape[1] > 1:
            row, flips = len(batch.flips) * batch.stride + TIMES, _product(batch, graph.partners, entry)
        weight = _term(batch, graph, entry) * -2
        for flip in range(row, row + flips, 2):
            start, end = to_bits(load(paths, flip)), to_bits(load(paths, flip + 1))
            before = before + weight * from_bits(start)
            for piece in range(count):
                clipped = from_bits(minimum(maximum(to_bits(load(ends, piece)), start), end))
                store(sums, piece, load(sums, piece) + weight * clipped)
    time = single_splat(0)
    for piece in range(count):
        total, end = load(sums, piece), load(ends, piece)
        store(sums, piece, total - before + field * (end - time))
        before, time = total, end


@kernel_step
def redraw(
    pieces: Pieces, count: int, share: float, base: Any, spin: Any, free: Any, ratio: Any, noise: Array
) -> None:
    """Draw the pieces' spins in the field base + share · (the integrated one).

    The first and the last piece meet at τ = 0, and keep `spin` unless the lane is free. Elsewhere a cut is a
    flip with the relative weight `ratio`, which is Γ over the rate of the cuts. So odds against the spin at
    τ = 0 are passed backward, and spins are then drawn forward.
    """
    odds, time, outer = pieces.scratch, single_splat(0), single_splat(0)
    for piece in range(count):
        end = load(pieces.ends, piece)
        field = share * load(pieces.fields, piece) + base * (end - time)
        store(odds, piece, field)
        outer, time = outer + where(end < 1, 0, field) if piece else field, end
    spin = where(free, where(uniform(noise) * (1 + exp(-2 * outer)) < 1, 1, -1), spin)
    later, weighted = single_splat(0), any_lane(ratio < 1)
    for piece in range(count - 1, 0, -1):
        own = where(load(pieces.ends, piece) < 1, exp(-2 * spin * load(odds, piece)), 0)
        later = minimum(own * ((later + ratio) / (ratio * later + 1)) if weighted else own, MAX_ODDS)
        store(odds, piece, later)
    store(pieces.new, 0, spin)
    factor, inverse = ratio, 1 / ratio
    for piece in range(1, count):
        chance = uniform(noise)
        turned = chance < (1 - chance) * load(odds, piece) * factor
        store(pieces.new, piece, where(turned, spin * -1, spin))
        factor = where(turned, inverse, ratio)


@kernel_step
def change(pieces: Pieces, count: int) -> Any:
    """The change in the integral of spin times field, from the old spins to the new."""
    total = single_splat(0)
    for piece in range(count):
        total = total + (load(pieces.new, piece) - load(pieces.old, piece)) * load(pieces.fields, piece)
    return total


@kernel_step
def join(pieces: Pieces, first: int, last: int, batch: Batch, unit: int) -> Any:
    """Make the new spins the unit's path. A lane whose flips would not fit keeps the old, and gives 0."""
    fits, flips = single_splat(1), _count_flips(pieces, first, last)
    if any_lane(flips > batch.stride - TIMES - 2):
        fits = where(flips > batch.stride - TIMES - 2, 0, 1)
        for piece in range(first, last):
            store(pieces.new, piece, where(fits > 0, load(pieces.new, piece), load(pieces.old, piece)))
        flips = _count_flips(pieces, first, last)
    paths, row, most = batch.paths, unit * batch.stride, int(largest(flips))
    batch.flips[unit] = most
    store(paths, row + SPIN, load(pieces.new, first))
    store(paths, row + COUNT, flips)
    for flip in range(0, most, 2):  # flip k ends the last piece that has at most k flips before it
        leaves = returns = load(pieces.ends, first)
        for piece in range(first + 1, last):
            before, end = load(pieces.scratch, piece), load(pieces.ends, piece)
            leaves, returns = where(before < flip + 1, end, leaves), where(before < flip + 2, end, returns)
        store(paths, row + TIMES + flip, leaves)
        store(paths, row + TIMES + flip + 1, returns)
    return fits


@kernel_step
def _count_flips(pieces: Pieces, first: int, last: int) -> Any:
    """The number of flips of the new spins. Those before each piece are left in `scratch`."""
    flips = single_splat(0)
    for piece in range(first + 1, last):
        flips = flips + where(load(pieces.new, piece) == load(pieces.new, piece - 1), 0, 1)
        store(pieces.scratch, piece, flips)
    return flips
