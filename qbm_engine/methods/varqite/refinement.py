"""Choosing better settings after a miss, among those that the user left open.

A state is off because its ansatz cannot follow, or because its steps are coarse. A residual above the
state's distance from the exact one points to the ansatz. Otherwise finer steps are tried, and the ansatz
is to blame only if they change little.
"""

import math
from itertools import islice

from qbm_engine.circuits.ansatz import term_rotations
from qbm_engine.methods.varqite import settings_spec as specs
from qbm_engine.methods.varqite.cost import most_angles
from qbm_engine.methods.varqite.evolution import Evolution
from qbm_engine.methods.varqite.growth import best_rotations
from qbm_engine.methods.varqite.settings import VarqiteSettings
from qbm_engine.methods.varqite.spec import Varqite
from qbm_engine.methods.varqite.state import PreparedState

AUTO_LAYERS = 4
"""Up to here layers pay best; past it, rotations chosen one by one do."""
WIDE_LAYERS, WIDE_AMPLITUDES = 12, 2**14
"""On a large real state layers pay for longer, as their gates share tiles."""
GROWTH = 0.4
"""The share by which an ansatz grows. Cost goes with the square of its size, so each round costs double."""
REACH, TRAINING_REACH = 3000, 50
"""Regularization is weakened when the distance is within so many times its strength. Training holds on to
it for longer, because it keeps the loss smooth."""
FINEST_TOLERANCE, SMOOTHEST_TOLERANCE, WEAKEST_RIDGE = 1e-8, 1e-6, 1e-10


def refine(spec: Varqite, settings: VarqiteSettings, state: PreparedState) -> VarqiteSettings:
    distance, integrator = max(1 - state.quality.fidelity, 1e-16) ** 0.5, settings.integrator
    if spec.integrator.pinned and not spec.ansatz.grows:
        coarse = small = False
    elif isinstance(integrator, specs.AdaptiveSteps) and state.quality.residual >= distance:
        coarse, small = 15 * (integrator.tolerance or 0) > distance, True
    else:
        shift = _shift_by_finer_steps(settings, state)
        coarse, small = shift > distance / 5, shift < distance / 3
    reach = TRAINING_REACH if state.evolution.differentiable else REACH
    return VarqiteSettings(
        ansatz=_larger(spec, settings.ansatz, state) if small else settings.ansatz,
        integrator=_finer(integrator) if coarse and not spec.integrator.pinned else integrator,
        regularization=_weaker(spec.regularization, settings.regularization, distance / reach),
    )


def smooth(spec: Varqite, settings: VarqiteSettings) -> VarqiteSettings:
    """Coarse steps can leave a state accurate, yet make it so rough a function of H that descent stalls."""
    tolerance = getattr(settings.integrator, "tolerance", 0.0)
    if spec.integrator.pinned or tolerance <= SMOOTHEST_TOLERANCE:
        return settings
    return settings.model_copy(update={"integrator": specs.AdaptiveSteps(tolerance=tolerance / 10)})


def _shift_by_finer_steps(settings: VarqiteSettings, state: PreparedState) -> float:
    """How far the state moves when its steps are refined once."""
    simulator = state.simulator
    finer = settings.model_copy(update={"integrator": _finer(settings.integrator)})
    if finer == settings:
        return 0.0
    evolution = Evolution(
        simulator.source(state.coefficients), simulator.circuit.initial_angles, finer, False
    )
    return state.distance_to(type(state)(state.method, state.coefficients, evolution))


def _finer(integrator: specs.Integrator) -> specs.Integrator:
    match integrator:
        case specs.AdaptiveSteps(tolerance=float(tolerance)) if tolerance > FINEST_TOLERANCE:
            return specs.AdaptiveSteps(tolerance=tolerance / 4)
        case specs.FixedSteps(steps=int(steps)):
            return integrator.model_copy(update={"steps": min(2 * steps, specs.MAX_STEPS)})
    return integrator


def _larger(spec: Varqite, ansatz: specs.Ansatz, state: PreparedState) -> specs.Ansatz:
    """The next ansatz that the spec allows, or this one if there is none."""
    limit = most_angles(len(state.amplitudes))
    larger: specs.Ansatz | None
    match spec.ansatz:
        case specs.AdaptiveAnsatz(max_angles=cap):
            larger = _grown(state, min(limit, cap or limit))
        case specs.AutoAnsatz():
            deepest = WIDE_LAYERS if _is_wide(state) else AUTO_LAYERS
            larger = _deeper(spec, ansatz, state, deepest) or _grown(state, limit)
        case specs.HamiltonianAnsatz(layers=None, commutators=None) if _wants_commutators(ansatz, state):
            larger = specs.HamiltonianAnsatz(layers=AUTO_LAYERS, commutators=True)
        case specs.HamiltonianAnsatz(layers=None) | specs.HardwareEfficientAnsatz(layers=None):
            larger = _deeper(spec, ansatz, state, specs.MAX_LAYERS)
        case _:
            larger = None
    return larger if larger and larger.size(state.terms) <= limit else ansatz


def _is_wide(state: PreparedState) -> bool:
    return len(state.amplitudes) >= WIDE_AMPLITUDES and not state.simulator.tiled.is_complex


def _wants_commutators(ansatz: specs.Ansatz, state: PreparedState) -> bool:
    plain = specs.HamiltonianAnsatz(layers=AUTO_LAYERS, commutators=False)
    return ansatz == plain and not (state.terms.diagonal or _is_wide(state))


def _deeper(spec: Varqite, ansatz: specs.Ansatz, state: PreparedState, deepest: int) -> specs.Ansatz | None:
    layers = getattr(ansatz, "layers", deepest)
    if layers >= deepest:
        return None
    more = max(2, round(GROWTH * layers))
    if _is_wide(state) and layers >= AUTO_LAYERS:  # each try is dear, and infidelity falls about as 1/layers²
        miss = (1 - state.quality.fidelity) / (1 - (spec.target_fidelity or specs.DEFAULT_FIDELITY))
        more = max(more, math.ceil(layers * min(1.1 * math.sqrt(miss) - 1, 1.5)))
    return ansatz.model_copy(update={"layers": min(layers + more, deepest)})


def _grown(state: PreparedState, limit: int) -> specs.AdaptiveAnsatz | None:
    """Where no single rotation helps at angle 0, another layer of the terms' own still may."""
    labels = state.simulator.circuit.generators
    count = min(limit - len(labels), max(8, round(GROWTH * len(labels))))
    if count <= 0:
        return None
    layers = -(-len(labels) // len(state.terms))
    more = (label for layer in range(layers, layers + count) for label in term_rotations(state.terms, layer))
    labels += best_rotations(state, count) or list(islice(more, count))
    return specs.AdaptiveAnsatz(labels=labels, max_angles=len(labels))


def _weaker(
    asked: specs.Regularization, solve: specs.Regularization, harmless: float
) -> specs.Regularization:
    match solve:
        case _ if asked.pinned:
            pass
        case specs.Ridge(strength=float(strength)) if strength > harmless:
            return specs.Ridge(strength=max(strength / 10, WEAKEST_RIDGE))
        case specs.PseudoInverse(cutoff=float(cutoff)) if cutoff > harmless:
            return specs.PseudoInverse(cutoff=max(cutoff / 10, WEAKEST_RIDGE))
    return solve
