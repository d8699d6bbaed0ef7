"""Swendsen–Wang moves in continuous time (Rieger and Kawashima, 1999), for sparse pairwise models.

Every path is cut at its flips and at Poisson times of rate Γ. Two pieces that overlap for a time t and
satisfy their coupling J are joined with probability 1 − exp(−2|J|t). Each cluster is then drawn as one spin.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from qbm_engine.core.compiled import kernel, kernel_step
from qbm_engine.core.protocol import Array
from qbm_engine.methods.quantum_monte_carlo.paths import MAX_EXPONENT, SPARE_CUTS, Graph, cut, write


@kernel
def flip_clusters(chains: Array, graph: Graph, base: Array, share: float, random: Generator) -> None:
    """One move for each chain. The pieces of all units are numbered in one list."""
    units, room = chains.shape[1], 2 * chains.shape[2] + SPARE_CUTS
    bounds, spins, fields = np.empty(units * room), np.empty(units * room), np.empty(units * room)
    parents, firsts = np.empty(units * room, np.uint32), np.zeros(units + 1, np.int64)
    own = share * graph.fields + (1 - share) * base
    for chain in chains:
        for unit in range(units):
            first, start = firsts[unit], 0.0
            last = first + cut(
                chain, unit, graph.transverse[unit], random, bounds[first : first + room], spins[first:]
            )
            for piece in range(first, last):
                parents[piece], fields[piece] = piece, own[unit] * spins[piece] * (bounds[piece] - start)
                start = bounds[piece]
            parents[last - 1], firsts[unit + 1] = first, last
        _bond(graph, share, bounds, spins, firsts, parents, random)
        for piece in range(firsts[units]):  # a parent comes before its children, so its root is known
            root = parents[piece] = parents[parents[piece]]
            fields[root] += fields[piece] * (root != piece)
        for piece in range(firsts[units]):
            if parents[piece] == piece:
                odds = np.exp(min(2 * fields[piece], MAX_EXPONENT)) if fields[piece] else 1.0
                fields[piece] = -1.0 if random.random() * (1 + odds) < 1 else 1.0
            spins[piece] *= fields[parents[piece]]
        for unit in range(units):
            write(chain, unit, firsts[unit + 1] - firsts[unit], bounds[firsts[unit] :], spins[firsts[unit] :])


@kernel_step
def _bond(
    graph: Graph, share: float, bounds: Array, spins: Array, firsts: Array, parents: Array, random: Generator
) -> None:
    """Bonds are the events of one Poisson process, which runs along each edge in turn."""
    wait = random.standard_exponential()
    for unit in range(len(graph.fields)):
        for entry in range(graph.starts[unit], graph.starts[unit + 1]):
            partner, coupling = graph.partners[entry, 0], share * graph.couplings[entry]
            if partner < unit or not coupling:
                continue
            here, there, rate = np.uint64(firsts[unit]), np.uint64(firsts[partner]), 2 * abs(coupling)
            time = wait / rate
            while time < 1:
                while bounds[here] < time:
                    here += np.uint64(1)
                while bounds[there] < time:
                    there += np.uint64(1)
                if coupling * spins[here] * spins[there] > 0:
                    left, right = _root(parents, here), _root(parents, there)
                    parents[max(left, right)] = min(left, right)
                # Further events on these two pieces would change nothing.
                time = min(bounds[here], bounds[there]) + random.standard_exponential() / rate
            wait = random.standard_exponential()


@kernel_step
def _root(parents: Array, piece: Any) -> Any:
    found = parents[piece]
    while parents[found] != found:
        parents[found] = parents[parents[found]]
        found = parents[found]
    return found
