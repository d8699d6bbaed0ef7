"""Sweeps that redraw one unit's path at a time, and the action S of whole chains."""

import numpy as np
from numpy.random import Generator

from qbm_engine.core.compiled import kernel, kernel_step
from qbm_engine.core.protocol import Array
from qbm_engine.methods.quantum_monte_carlo.paths import (
    COUNT,
    SPIN,
    TIMES,
    Graph,
    Workspace,
    change,
    cut,
    gather,
    integrate,
    redraw,
    workspace,
    write,
)

MAX_EXTRA_CUTS = 24.0
"""A spin that is pinned against its field f turns away within about 1/2f of τ = 0, and can do so only at a
cut. So its cuts come at the rate Γ + f, with f at most this."""


@kernel
def sweep(chains: Array, free: Array, graph: Graph, bases: Array, share: float, random: Generator) -> Array:
    """Redraw every path, and return each chain's change in S − Σ baseᵢ ∫zᵢ dτ.

    A dense model keeps one queue of all reversed intervals, from which each unit takes its own off the front
    and to which it adds its new ones. The others' then lie side by side.
    """
    units, dense = chains.shape[1], len(graph.matrix) > 0
    space, changes = workspace(graph, chains.shape[2]), np.zeros(len(chains))
    owners, signs = np.empty(len(space.weights), np.uint32), np.empty(len(space.weights))
    spins = np.empty(units, np.float32)
    for number in range(len(chains)):
        chain, first, last, total = chains[number], 0, 0, 0.0
        for unit in range(units if dense else 0):
            spins[unit], last = chain[unit, SPIN], _enqueue(chain, unit, last, space.times, owners, signs)
        for unit in range(units):
            spin, gamma = chain[unit, SPIN], graph.transverse[unit]
            pinned, base = len(free) > 0 and not free[number, unit], bases[number % len(bases), unit]
            if pinned and not gamma:
                continue
            if dense:
                first += int(chain[unit, COUNT]) // 2
                coupled = np.float32(0)
                for other in range(units):
                    coupled += graph.matrix[unit, other] * spins[other]
                field = graph.fields[unit] + coupled
                for k in range(np.uint64(first), np.uint64(last)):
                    space.weights[k] = signs[k] * graph.matrix[np.uint64(unit), owners[k]]
            else:
                field, last = gather(chain, unit, graph, space)
            against = -spin * (share * field + (1 - share) * base) if pinned else 0.0
            rate = gamma + min(max(against, 0.0), MAX_EXTRA_CUTS)
            pieces = cut(chain, unit, rate, random, space.bounds, space.old)
            if pieces > 2 or not pinned:
                integrate(space, pieces, field, first, last)
                redraw(space, pieces, share, base, gamma / rate if rate else 1.0, pinned, random)
                if write(chain, unit, pieces, space.bounds, space.new):
                    action, magnetization = change(space, pieces)
                    total += action - base * magnetization
            if dense:
                spins[unit], last = chain[unit, SPIN], _enqueue(chain, unit, last, space.times, owners, signs)
        changes[number] = total
    return changes


@kernel_step
def _enqueue(chain: Array, unit: int, last: int, times: Array, owners: Array, signs: Array) -> int:
    for flip in range(0, int(chain[unit, COUNT]), 2):
        times[2 * last], times[2 * last + 1] = chain[unit, TIMES + flip], chain[unit, TIMES + flip + 1]
        owners[last], signs[last] = unit, -2 * chain[unit, SPIN]
        last += 1
    return last


@kernel
def sweep_columns(
    chains: Array,
    free: Array,
    graph: Graph,
    bases: Array,
    share: float,
    columns: Array,
    values: Array,
    random: Generator,
) -> Array:
    """A Metropolis step to another valid code in each free column. It returns what `sweep` does.

    Only τ = 0 is held to the valid codes, so a unit changes its bit by reversing the piece around that time.
    """
    space, changes = workspace(graph, chains.shape[2]), np.zeros(len(chains))
    kept = np.empty((values.shape[1], chains.shape[2]), np.float32)
    for number in range(len(chains)):
        chain = chains[number]
        for column in range(len(columns)):
            first, width, start, stop = columns[column]
            if len(free) and not free[number, first]:
                continue
            code, excess, based, fits = start + int(random.random() * (stop - start)), 0.0, 0.0, True
            _copy(chain, first, kept, 0, width)
            for unit in range(first, first + width):
                if fits and chain[unit, SPIN] != values[code, unit - first]:
                    pieces = _reverse_ends(chain, unit, graph, space, random)
                    fits = write(chain, unit, pieces, space.bounds, space.new)
                    action, magnetization = change(space, pieces)
                    based += bases[number % len(bases), unit] * magnetization
                    excess += action - bases[number % len(bases), unit] * magnetization
            if fits and random.standard_exponential() > -based - share * excess:
                changes[number] += excess
            else:
                _copy(kept, 0, chain, first, width)
    return changes


@kernel_step
def _reverse_ends(chain: Array, unit: int, graph: Graph, space: Workspace, random: Generator) -> int:
    field, intervals = gather(chain, unit, graph, space)
    pieces = cut(chain, unit, graph.transverse[unit], random, space.bounds, space.old)
    integrate(space, pieces, field, 0, intervals)
    for piece in range(pieces):
        space.new[piece] = space.old[piece] if 0 < piece < pieces - 1 else -space.old[piece]
    return pieces


@kernel_step
def _copy(source: Array, start: int, target: Array, place: int, count: int) -> None:
    for unit in range(count):
        for slot in range(TIMES + int(source[start + unit, COUNT])):
            target[place + unit, slot] = source[start + unit, slot]


@kernel
def excess_actions(chains: Array, shared: Graph, bases: Array, random: Generator) -> Array:
    """S − Σ baseᵢ ∫zᵢ dτ for each chain. In the `shared` graph, a term is divided evenly among its units."""
    space, totals = workspace(shared, chains.shape[2]), np.zeros(len(chains))
    for number in range(len(chains)):
        chain = chains[number]
        for unit in range(len(chain)):
            field, intervals = gather(chain, unit, shared, space)
            pieces = cut(chain, unit, 0.0, random, space.bounds, space.new)
            integrate(space, pieces, field, 0, intervals)
            for piece in range(pieces):
                space.old[piece] = 0
            action, magnetization = change(space, pieces)
            totals[number] += action - bases[number % len(bases), unit] * magnetization
    return totals
