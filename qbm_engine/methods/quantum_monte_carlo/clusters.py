"""Swendsen–Wang moves in continuous time (Rieger and Kawashima, 1999), for sparse pairwise models.

Every path is cut at its flips and at Poisson times of rate Γ. Two pieces that overlap for a time t and
satisfy their coupling J are joined with probability 1 − exp(−2|J|t). Each cluster is then drawn as one spin.
"""

from typing import Any

import numpy as np

from qbm_engine.core.compiled import kernel, kernel_step
from qbm_engine.core.lane_math import exp, exponential, uniform
from qbm_engine.core.lanes import (
    SINGLE_LANES,
    any_lane,
    load,
    minimum,
    single_block,
    single_splat,
    store,
    where,
)
from qbm_engine.core.protocol import Array
from qbm_engine.methods.quantum_monte_carlo.paths import Graph, empty_batch, read_batch, write_batch
from qbm_engine.methods.quantum_monte_carlo.pieces import Pieces, cut, empty_pieces, join, most_pieces


@kernel
def flip_clusters(chains: Array, graph: Graph, base: Array, share: float, noise: Array) -> None:
    """One move for each chain. The pieces of all units are numbered in one list."""
    units = chains.shape[1]
    batch, firsts = empty_batch(units, chains.shape[2], 0), np.zeros(units + 1, np.int64)
    pieces, pair = empty_pieces(units * most_pieces(batch)), single_block(2)
    parents = pieces.scratch.view(np.uint32)
    for first in range(0, len(chains), SINGLE_LANES):
        read_batch(chains, first, batch)
        for unit in range(units):
            low, field = firsts[unit], share * graph.fields[unit] + (1 - share) * base[unit]
            firsts[unit + 1] = cut(batch, unit, single_splat(graph.transverse[unit]), noise, pieces, low)
            _weigh(pieces, low, firsts[unit + 1], field, parents)
        for unit in range(units):
            for entry in range(graph.starts[unit], graph.starts[unit + 1]):
                partner, coupling = graph.partners[entry, 0], share * graph.couplings[entry]
                if partner < unit and coupling:
                    _bond(pieces, firsts, unit, partner, coupling, parents, pair, noise)
        _draw_clusters(pieces, int(firsts[units]), parents, noise)
        for unit in range(units):
            join(pieces, firsts[unit], firsts[unit + 1], batch, unit)
        write_batch(batch, chains, first)


@kernel_step
def _weigh(pieces: Pieces, first: int, last: int, field: float, parents: Array) -> None:
    """Give each piece its action in the field, and its own cluster unless it meets the first at τ = 0."""
    time = single_splat(0)
    for piece in range(first, last):
        end = load(pieces.ends, piece)
        store(pieces.fields, piece, field * load(pieces.old, piece) * (end - time))
        store(parents, piece, piece)
        for lane in range(SINGLE_LANES if any_lane(end == 1) else 0):
            parents[piece, lane] = piece if pieces.ends[piece, lane] < 1 else first
        time = end


@kernel_step
def _bond(
    pieces: Pieces,
    firsts: Array,
    unit: int,
    partner: int,
    coupling: float,
    parents: Array,
    pair: Array,
    noise: Array,
) -> None:
    """Bonds are the events of a Poisson process of rate 2|J| at which the coupling is satisfied."""
    wait = 0.5 / abs(coupling)
    time = exponential(noise) * wait
    while any_lane(time < 1):
        here, end, spin = _piece_at(pieces, firsts[unit], firsts[unit + 1], time)
        there, other_end, other_spin = _piece_at(pieces, firsts[partner], firsts[partner + 1], time)
        store(pair, 0, here)
        store(pair, 1, where(coupling * spin * other_spin > 0, there, -1))
        for lane in range(SINGLE_LANES):
            if pair[1, lane] >= 0:
                left = _root(parents, firsts[unit] + int(pair[0, lane]), lane)
                right = _root(parents, firsts[partner] + int(pair[1, lane]), lane)
                parents[max(left, right), lane] = min(left, right)
        # Further events on these two pieces would change nothing.
        time = minimum(end, other_end) + exponential(noise) * wait


@kernel_step
def _piece_at(pieces: Pieces, first: int, last: int, time: Any) -> tuple[Any, Any, Any]:
    """The place, the end and the spin of a unit's piece at a time. From τ = 1 on, the spin is 0."""
    place, end, spin = single_splat(0), single_splat(1), single_splat(0)
    for piece in range(last - 1, first - 1, -1):
        bound = load(pieces.ends, piece)
        before = time < bound
        place, end = where(before, place, place + 1), where(before, bound, end)
        spin = where(before, load(pieces.old, piece), spin)
    return place, end, spin


@kernel_step
def _root(parents: Array, piece: int, lane: int) -> Any:
    found = parents[parents[np.uint64(piece), lane], lane]
    while parents[found, lane] != found:
        parents[found, lane] = parents[parents[found, lane], lane]
        found = parents[found, lane]
    parents[np.uint64(piece), lane] = found
    return found


@kernel_step
def _draw_clusters(pieces: Pieces, count: int, parents: Array, noise: Array) -> None:
    """A parent comes before its children. So actions are summed backward, and signs are handed on forward."""
    fields = pieces.fields
    for piece in range(count - 1, -1, -1):
        action = load(fields, piece)
        for lane in range(SINGLE_LANES if any_lane(action * action > 0) else 0):
            fields[parents[np.uint64(piece), lane], lane] += fields[np.uint64(piece), lane]
        store(fields, piece, where(uniform(noise) * (1 + exp(2 * action)) < 1, -1, 1))
    for piece in range(count):
        for lane in range(SINGLE_LANES):
            fields[piece, lane] = fields[parents[piece, lane], lane]
    for piece in range(count):
        store(pieces.new, piece, load(pieces.old, piece) * load(fields, piece))
