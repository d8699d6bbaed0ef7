"""Growing an ansatz by the rotations that would have lowered an evolution's residual most."""

import itertools

import numpy as np

from qbm_engine.circuits.algebra import Operators
from qbm_engine.circuits.ansatz import from_generators, term_rotations
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.methods.varqite.equations import Equations
from qbm_engine.methods.varqite.evolution import Moment
from qbm_engine.methods.varqite.state import PreparedState
from qbm_engine.methods.varqite.statevector import AnsatzSimulator
from qbm_engine.simulators.statevector import vectors

POOL_WEIGHT = 3
MOMENTS = 4
"""How many moments stand for the evolution. Each has an equal share of its residual."""
DAMPING = 1e-3
"""Counts against a rotation that helps only by turning far, as its angle will not stay near 0."""


def additions(state: PreparedState, count: int) -> list[str]:
    """Up to `count` rotations to append. A pool is cut to a shortlist, from which they are chosen in turn."""
    simulator, moments = state.simulator, state.evolution.moments
    shares = np.cumsum([moment.size * moment.residual for moment in moments])
    if count <= 0 or shares[-1] <= 0:
        return []
    picked = np.searchsorted(shares, shares[-1] * (np.arange(MOMENTS) + 0.5) / MOMENTS)
    moments = [moments[position] for position in np.unique(picked)]

    pool = _pool(simulator)
    operators = simulator.program.space.restrict(Operators.of(pool, pool.units, power_of_i=-1))
    promise = np.sum([_alignments(state, operators, moment) ** 2 for moment in moments], axis=0)
    shortlist = pool[np.argsort(-promise.round(12), kind="stable")[: 3 * count + 32]].labels

    trial = AnsatzSimulator(
        from_generators(simulator.circuit.generators + shortlist, state.terms.units), state.terms
    )
    source, still = trial.source(state.coefficients), (0, len(shortlist))
    remainders = [_remainder(source.equations(np.pad(moment.angles, still)), moment) for moment in moments]
    metrics, forces = map(np.array, zip(*remainders, strict=True))
    return [shortlist[position] for position in _choose(metrics, forces, count)]


def _pool(simulator: AnsatzSimulator) -> Terms:
    """Strings of low weight, and the terms' own rotations, that keep the state among its amplitudes."""
    qubits, terms = simulator.circuit.qubits, simulator.terms
    grids = [Terms.from_labels(term_rotations(terms, layer)).grid() for layer in range(terms.weights.max())]
    for weight in range(1, POOL_WEIGHT + 1):
        letters = list(itertools.product((1, 2, 3), repeat=weight))
        for sites in itertools.combinations(range(qubits), weight):
            grids.append(np.zeros((len(letters), qubits), np.uint8))
            grids[-1][:, sites] = letters
    pool, _ = Terms.from_grid(np.concatenate(grids)).distinct()
    flips, space = Operators.of(pool, qubits, power_of_i=-1).flips, simulator.program.space
    return pool[space.members()[space.coordinates(flips)] == flips]


def _alignments(state: PreparedState, operators: Operators, moment: Moment) -> Array:
    """The cosine between each rotation's motion and the motion that is missing."""
    psi, motion = state.simulator.tangent(moment.angles, moment.rates)
    missing = state.simulator.source(state.coefficients).apply(psi) - moment.energy * psi + motion
    phase = vectors.times_i(psi, state.simulator.imaginary)
    missing = (missing - (missing @ phase) * phase) / moment.residual
    return vectors.overlaps_after(operators.flips, operators.signs, missing, psi)


def _remainder(equations: Equations, moment: Moment) -> tuple[Array, Array]:
    """A and C/r for the new rotations, once the old ones have done what they can."""
    old = len(moment.angles)
    metric, force = equations.metric + 1e-5 * np.eye(len(equations.force)), equations.force / moment.residual
    explained = np.linalg.solve(metric[:old, :old], metric[:old, old:])
    return metric[old:, old:] - metric[old:, :old] @ explained, force[old:] - force[:old] @ explained


def _choose(metrics: Array, forces: Array, count: int) -> list[int]:
    """A pivoted Cholesky factorization of every moment's A at once. A rotation takes C²/A off r²."""
    chosen: list[int] = []
    factors, room = np.zeros((*forces.shape, count)), np.diagonal(metrics, axis1=1, axis2=2).copy()
    for column in range(count):
        gains = (forces**2 / (np.maximum(room, 0) + DAMPING)).mean(axis=0).round(12)
        gains[chosen] = 0
        best = int(np.argmax(gains))
        if gains[best] < 1e-4:
            break
        chosen.append(best)
        pivots = np.sqrt(np.maximum(room[:, best, None], 0) + DAMPING)
        factor = (metrics[:, best] - np.matvec(factors[..., :column], factors[:, best, :column])) / pivots
        factors[..., column], room, forces = (
            factor,
            room - factor**2,
            forces - factor * forces[:, best, None] / pivots,
        )
    return chosen
