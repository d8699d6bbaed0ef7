"""Growing an ansatz by the rotations that would have lowered an evolution's residual r most.

A pool of Pauli strings is cut to a shortlist by how well each alone supplies the missing motion. The
shortlist is then chosen from greedily, allowing for what the ansatz and the earlier choices already supply.
"""

import itertools

import numpy as np

from qbm_engine.circuits.algebra import Operators
from qbm_engine.circuits.ansatz import from_generators, term_rotations
from qbm_engine.core.paulis import Terms, X, Y, Z
from qbm_engine.core.protocol import Array
from qbm_engine.methods.varqite.equations import Equations
from qbm_engine.methods.varqite.evolution import Evolution, Stage
from qbm_engine.methods.varqite.state import PreparedState
from qbm_engine.methods.varqite.statevector import AnsatzSimulator
from qbm_engine.simulators.statevector.vectors import matrix_elements, times_i

POOL_WEIGHT = 3
"""The most qubits of a string in the pool. A coupling's rotation has three: two units and an ancilla."""
SAMPLED_STAGES = 4
"""How many stages stand for the evolution. Each costs one evaluation of the equations with the shortlist."""
SHORTLIST_FACTOR, SHORTLIST_EXTRA = 3, 32
"""The shortlist is longer than the number wanted, because its best rotations often make the same motion."""
PROJECTION_RIDGE = 1e-5
"""Makes the ansatz's singular metric invertible, and is small beside its diagonal of 1/4."""
DAMPING = 1e-3
"""A ridge that penalizes a rotation which helps only by turning far, as its angle will not stay near 0."""
MIN_GAIN = 1e-4
"""A rotation that removes less than this fraction of r² is not worth its angle."""
DIGITS = 12
"""Scores are rounded, so that ties by symmetry are broken by position and not by a processor's rounding."""


def best_rotations(state: PreparedState, count: int) -> list[str]:
    """The labels of up to `count` rotations to append, the most useful first."""
    simulator, stages = state.simulator, _sampled_stages(state.evolution)
    if not stages:
        return []
    pool = _pool(simulator)
    operators = simulator.tiled.space.restrict(Operators.of(pool, pool.units, power_of_i=-1))
    scores = np.sum([_alignments(state, operators, stage) ** 2 for stage in stages], axis=0)
    ranking = np.argsort(-scores.round(DIGITS), kind="stable")
    shortlist = pool[ranking[: SHORTLIST_FACTOR * count + SHORTLIST_EXTRA]].labels

    extended = from_generators(simulator.circuit.generators + shortlist, state.terms.units)
    source, padding = AnsatzSimulator(extended, state.terms).source(state.coefficients), (0, len(shortlist))
    remainders = [_remainder(source.equations(np.pad(stage.angles, padding)), stage) for stage in stages]
    metrics, forces = map(np.array, zip(*remainders, strict=True))
    return [shortlist[position] for position in choose_greedily(metrics, forces, count)]


def _sampled_stages(evolution: Evolution) -> list[Stage]:
    """Stages that each stand for an equal part of ∫ r dτ. There are none if the ansatz followed exactly."""
    stages = [evolution.first_stage(step) for step in range(len(evolution.sizes))]
    integral = np.cumsum(evolution.sizes * [stage.residual for stage in stages])
    steps = np.searchsorted(integral, integral[-1] * (np.arange(SAMPLED_STAGES) + 0.5) / SAMPLED_STAGES)
    return [stages[step] for step in np.unique(steps)] if integral[-1] > 0 else []


def _pool(simulator: AnsatzSimulator) -> Terms:
    """Strings of low weight, and the terms' own rotations, that need no amplitude beyond those held."""
    qubits, terms = simulator.circuit.qubits, simulator.terms
    grids = [Terms.from_labels(term_rotations(terms, layer)).grid() for layer in range(terms.weights.max())]
    for weight in range(1, POOL_WEIGHT + 1):
        letters = list(itertools.product((X, Z, Y), repeat=weight))
        for sites in itertools.combinations(range(qubits), weight):
            grids.append(np.zeros((len(letters), qubits), np.uint8))
            grids[-1][:, sites] = letters
    pool, _ = Terms.from_grid(np.concatenate(grids)).distinct()
    flips, space = Operators.of(pool, qubits, power_of_i=-1).flips, simulator.tiled.space
    return pool[space.members()[space.coordinates(flips)] == flips]


def _alignments(state: PreparedState, operators: Operators, stage: Stage) -> Array:
    """The cosine between each rotation's motion and the motion that is missing."""
    psi, motion = state.simulator.tangent(stage.angles, stage.rates)
    missing = state.simulator.source(state.coefficients).apply(psi) - stage.energy * psi + motion
    phase = times_i(psi, state.simulator.imaginary)
    missing = (missing - (missing @ phase) * phase) / stage.residual
    return matrix_elements(operators.flips, operators.signs, missing, psi)


def _remainder(equations: Equations, stage: Stage) -> tuple[Array, Array]:
    """A and C/r for the new rotations, once the old ones have done what they can."""
    old = len(stage.angles)
    metric = equations.metric + PROJECTION_RIDGE * np.eye(len(equations.force))
    force = equations.force / stage.residual
    explained = np.linalg.solve(metric[:old, :old], metric[:old, old:])
    return metric[old:, old:] - metric[old:, :old] @ explained, force[old:] - force[:old] @ explained


def choose_greedily(metrics: Array, forces: Array, count: int) -> list[int]:
    """A pivoted Cholesky factorization of every stage's A at once. A rotation takes C²/A off r²."""
    chosen: list[int] = []
    factors, diagonals = np.zeros((*forces.shape, count)), np.diagonal(metrics, axis1=1, axis2=2).copy()
    for column in range(count):
        gains = (forces**2 / (np.maximum(diagonals, 0) + DAMPING)).mean(axis=0).round(DIGITS)
        gains[chosen] = 0
        best = int(np.argmax(gains))
        if gains[best] < MIN_GAIN:
            break
        chosen.append(best)
        pivots = np.sqrt(np.maximum(diagonals[:, best, None], 0) + DAMPING)
        factor = (metrics[:, best] - np.matvec(factors[..., :column], factors[:, best, :column])) / pivots
        factors[..., column], diagonals = factor, diagonals - factor**2
        forces = forces - factor * forces[:, best, None] / pivots
    return chosen
