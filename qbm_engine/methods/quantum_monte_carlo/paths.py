"""One unit's path in imaginary time, and the compiled steps that cut it, weigh its pieces and redraw it.

For H = H_Z + Σ ΓᵢXᵢ, ⟨v|exp(−H)|v⟩ is a sum over paths z(τ) that start and end at v, for τ from 0 to 1:

    weight = Π |Γᵢ|^(flips of unit i) · exp(S)        S = −∫ H_Z(z(τ)) dτ

A chain is a float32 matrix with a row for each unit: its spin at τ = 0, its number of flips, and their times
in ascending order. Flips come in pairs, and each pair bounds an interval on which the spin is reversed.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from qbm_engine.core.compiled import kernel, kernel_step
from qbm_engine.core.lanes import LANES, blocks, load, maximum, splat, store
from qbm_engine.core.protocol import Array

SPIN, COUNT, TIMES = range(3)
MAX_EXPONENT = 80.0
"""Odds beyond this power of e are certain, and larger ones could overflow in a product."""
SPARE_CUTS = 128


class Graph(NamedTuple):
    """S = ∫ (Σ fieldᵢ zᵢ + Σ coupling · Π z) dτ. A term on k units has an entry under each of them."""

    fields: Array
    transverse: Array
    """|Γ| for each unit."""
    starts: Array
    """Unit i has the entries from starts[i] up to starts[i + 1]."""
    partners: Array
    """For each entry, the term's other units, padded with −1."""
    couplings: Array
    matrix: Array
    """The couplings of a dense pairwise model, or else a matrix with no rows."""


class Workspace(NamedTuple):
    times: Array
    """The starts and ends of the intervals on which other units are reversed."""
    weights: Array
    """What each of those intervals adds to the field on this unit."""
    bounds: Array
    """The ends of this unit's pieces, the last of which is 1."""
    integrals: Array
    """The integral of the field from 0 to each of those ends."""
    old: Array
    new: Array
    """The spin on each piece, before and after an update."""
    odds: Array


@kernel
def workspace(graph: Graph, capacity: int) -> Workspace:
    entries = np.diff(graph.starts).max() * graph.partners.shape[1]
    intervals, rows = (
        max(2 * len(graph.fields), entries) * capacity // 2,
        (2 * capacity + SPARE_CUTS) // LANES,
    )
    pieces, lanes = np.empty((3, rows * LANES)), blocks(2, rows).reshape(2, -1)
    lanes[:] = 0
    return Workspace(
        np.empty(2 * intervals), np.empty(intervals), lanes[0], lanes[1], pieces[0], pieces[1], pieces[2]
    )


@kernel_step
def gather(chain: Array, unit: int, graph: Graph, space: Workspace) -> tuple[float, int]:
    """The field on a unit at τ = 0, and the number of intervals on which its partners change that."""
    field, count, times = graph.fields[unit], 0, space.times
    for entry in range(graph.starts[unit], graph.starts[unit + 1]):
        coupling, first = graph.couplings[entry], count
        for slot in range(graph.partners.shape[1]):
            partner = graph.partners[entry, slot]
            if partner < 0:
                break
            coupling *= chain[partner, SPIN]
            for flip in range(int(chain[partner, COUNT])):
                time, place = chain[partner, TIMES + flip], count
                while slot and place > first and times[place - 1] > time:  # a product flips with each factor
                    times[place] = times[place - 1]
                    place -= 1
                times[place] = time
                count += 1
        field += coupling
        for interval in range(first // 2, count // 2):
            space.weights[interval] = -2 * coupling
    return field, count // 2


@kernel_step
def cut(chain: Array, unit: int, rate: float, random: Generator, bounds: Array, old: Array) -> int:
    """Cut a path at its flips and at Poisson times of this rate, and return the number of pieces."""
    spin, flips, pieces = chain[unit, SPIN], int(chain[unit, COUNT]), 0
    time = random.standard_exponential() / rate if rate else 1.0
    for flip in range(flips + 1):
        end = chain[unit, TIMES + flip] if flip < flips else 1.0
        while time < end and pieces + flips + 1 < len(bounds):
            bounds[pieces], old[pieces] = time, spin
            pieces += 1
            time += random.standard_exponential() / rate
        bounds[pieces], old[pieces] = end, spin
        pieces += 1
        spin = -spin
    return pieces


@kernel_step
def integrate(space: Workspace, pieces: int, field: float, first: int, last: int) -> None:
    """Integrate the field up to eight bounds at once. An interval [s, e] covers max(b, s) − max(b, e) + e − s
    of the time before the bound b. Two sums run side by side, since each addition waits for the one
    before."""
    bounds, integrals = space.bounds, space.integrals
    times, weights = space.times, space.weights
    for row in range((pieces + LANES - 1) // LANES):
        ends, whole, lengths = load(bounds, row), splat(0.0), 0.0
        total = ends * splat(field)
        for k in range(np.uint64(first), np.uint64(last)):
            start, end, weight = times[k + k], times[k + k + np.uint64(1)], splat(weights[k])
            total = total + weight * maximum(ends, splat(start))
            whole = whole + weight * maximum(ends, splat(end))
            lengths += weights[k] * (end - start)
        store(integrals, row, total - whole + splat(lengths))


@kernel_step
def redraw(
    space: Workspace, pieces: int, share: float, base: float, ratio: float, pinned: bool, random: Generator
) -> None:
    """Draw the pieces' spins in the field share · (the model's) + (1 − share) · base.

    A cut is a flip with the relative weight `ratio`, which is Γ over the rate of the cuts. The first and the
    last piece meet at τ = 0. Between them, odds are passed backward and spins are then drawn forward.
    """
    bounds, integrals, odds, last = space.bounds, space.integrals, space.odds, pieces - 1
    spin, rest = space.old[0], (1 - share) * base
    if not pinned:
        field = share * (integrals[0] + integrals[last] - integrals[max(last - 1, 0)]) + rest * (
            bounds[0] + 1 - bounds[max(last - 1, 0)]
        )
        spin = 1.0 if random.random() * (1 + np.exp(min(-2 * field, MAX_EXPONENT))) < 1 else -1.0
    later = 0.0
    for piece in range(last - 1, 0, -1):
        field = share * (integrals[piece] - integrals[piece - 1]) + rest * (bounds[piece] - bounds[piece - 1])
        passed = (later + ratio) / (ratio * later + 1) if ratio < 1 else 1.0
        later = odds[piece] = np.exp(min(-2 * spin * field, MAX_EXPONENT)) * passed
    space.new[0] = space.new[last] = spin
    for piece in range(1, last):
        against = odds[piece] * (ratio if space.new[piece - 1] == spin else 1 / ratio)
        space.new[piece] = spin if random.random() * (1 + against) < 1 else -spin


@kernel_step
def change(space: Workspace, pieces: int) -> tuple[float, float]:
    """The changes in S and in the unit's ∫z dτ, from the old spins to the new."""
    action = magnetization = integral = bound = 0.0
    for piece in range(pieces):
        step = space.new[piece] - space.old[piece]
        action += step * (space.integrals[piece] - integral)
        magnetization += step * (space.bounds[piece] - bound)
        integral, bound = space.integrals[piece], space.bounds[piece]
    return action, magnetization


@kernel_step
def write(chain: Array, unit: int, pieces: int, bounds: Array, spins: Array) -> bool:
    """Store the pieces as the unit's path, unless it has more flips than its row holds."""
    flips = 0
    for piece in range(1, pieces):
        flips += spins[piece] != spins[piece - 1]
    if TIMES + flips >= chain.shape[1]:
        return False
    chain[unit, SPIN], chain[unit, COUNT], flips = spins[0], flips, 0
    for piece in range(1, pieces):
        chain[unit, TIMES + flips] = bounds[piece - 1]
        flips += spins[piece] != spins[piece - 1]
    return True
