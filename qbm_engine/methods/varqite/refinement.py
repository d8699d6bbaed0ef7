"""Choosing better settings when a state misses its target fidelity, among those that the user left open.

A state is inaccurate because its ansatz cannot follow the evolution, or because its steps are coarse. Its
distance from the exact state is d = √(1 − fidelity). A residual above d points to the ansatz. Otherwise
finer steps are tried, and the ansatz is enlarged only if they change little.

The constants are empirical. They decide how many rounds a job needs, not whether its state is accepted.
"""

import math
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from qbm_engine.circuits.ansatz import term_rotations
from qbm_engine.methods.varqite import settings_spec as specs
from qbm_engine.methods.varqite.cost import most_angles
from qbm_engine.methods.varqite.growth import best_rotations
from qbm_engine.methods.varqite.settings import VarqiteSettings
from qbm_engine.methods.varqite.spec import Varqite
from qbm_engine.methods.varqite.state import PreparedState

if TYPE_CHECKING:
    from qbm_engine.methods.varqite.banded.state import BandedState

AnyState = TypeVar("AnyState", PreparedState, "BandedState")

AUTO_LAYERS = 4
"""`auto` grows by whole layers up to this depth. Past it, single rotations gain more for their cost."""
WIDE_LAYERS, WIDE_AMPLITUDES = 12, 2**14
"""On a large real state, layers stay better up to this depth, partly as their gates share tiles."""
GROWTH = 0.4
"""The fraction by which an ansatz grows. Cost goes as its size squared, so each round costs double."""
MIN_NEW_LAYERS, MIN_NEW_ROTATIONS = 2, 8
"""The least growth that is worth another evolution. A coupling's rotations repeat every two layers."""
DEPTH_MARGIN, MAX_DEPTH_GROWTH = 1.1, 1.5
"""A predicted depth gets this margin, so that one round is enough. It adds at most 1.5 times the layers."""
ACCUMULATED_TOLERANCES = 15
"""The errors of adaptive steps add up, so a distance within this many tolerances may be theirs."""
COARSE_SHIFT, HARMLESS_SHIFT = 1 / 5, 1 / 3
"""Steps are refined if that moves the state by more than the first fraction of d, and the ansatz grows if
by less than the second. The ranges overlap, so that at least one of the two always happens."""
FINER_TOLERANCE, FINEST_TOLERANCE = 4, 1e-8
"""A round divides the tolerance by 4, which takes 1.6 times the steps. Below 1e-8, d² is lost in rounding."""
SMOOTHER_TOLERANCE, SMOOTHEST_TOLERANCE = 10, 1e-6
"""A stalled descent divides the tolerance by 10. At 1e-6 the steps' error is far below the final gradient."""
RIDGE_BIAS, TRAINING_RIDGE_BIAS = 3000, 50
"""A ridge or cutoff is weakened when d is within this many times its size, since it may then be the cause.
Training keeps it for longer, because it makes the loss smooth."""
RIDGE_GAIN, WEAKEST_TRIED_RIDGE = 0.9, 2e-6
"""Training weakens the ridge alone if that cuts the infidelity to this fraction, until it is this weak.
A small cut is enough: a ridge can bias the loss far more than it lowers the fidelity."""
WEAKER_RIDGE, WEAKEST_RIDGE = 10, 1e-10
"""A round divides the ridge by 10, down to a floor that keeps A + λI positive definite despite rounding."""


def refine(spec: Varqite, settings: VarqiteSettings, state: AnyState) -> VarqiteSettings:
    """Settings that should prepare the state more accurately, or the same ones if there are none."""
    quality = state.quality
    assert quality
    distance, integrator = max(_infidelity(state), 1e-16) ** 0.5, settings.integrator
    if weaker := _with_weaker_ridge(spec, settings, state):
        return weaker
    if spec.integrator.pinned and not spec.ansatz.grows:
        coarse = small = False
    elif isinstance(integrator, specs.AdaptiveSteps) and (quality.residual or 0) >= distance:
        coarse, small = ACCUMULATED_TOLERANCES * (integrator.tolerance or 0) > distance, True
    else:
        shift = _shift_by_finer_steps(settings, state)
        coarse, small = shift > COARSE_SHIFT * distance, shift < HARMLESS_SHIFT * distance
    bias = TRAINING_RIDGE_BIAS if state.evolution.differentiable else RIDGE_BIAS
    return VarqiteSettings(
        ansatz=state.method.larger_ansatz(state) if small else settings.ansatz,
        integrator=_finer(integrator) if coarse and not spec.integrator.pinned else integrator,
        regularization=_weaker(spec.regularization, settings.regularization, distance / bias),
    )


def smooth(spec: Varqite, settings: VarqiteSettings) -> VarqiteSettings:
    """Refine the steps, since coarse ones can make the state so rough a function of H that descent stalls."""
    tolerance = getattr(settings.integrator, "tolerance", 0.0)
    if spec.integrator.pinned or tolerance <= SMOOTHEST_TOLERANCE:
        return settings
    return settings.model_copy(
        update={"integrator": specs.AdaptiveSteps(tolerance=tolerance / SMOOTHER_TOLERANCE)}
    )


def _with_weaker_ridge(spec: Varqite, settings: VarqiteSettings, state: AnyState) -> VarqiteSettings | None:
    """In training, a state can meet its fidelity and still miss on its loss. A weaker ridge is then tried
    first, since it often is the cause and costs nothing. A larger ansatz would not remove its bias."""
    if (
        not state.evolution.differentiable
        or (infidelity := _infidelity(state)) > 1 - state.method.target.fidelity
    ):
        return None
    ridge = _weaker(spec.regularization, settings.regularization, WEAKEST_TRIED_RIDGE)
    if (weaker := settings.model_copy(update={"regularization": ridge})) == settings:
        return None
    tried = state.method.with_settings(weaker).evolve(state.coefficients)
    return weaker if _infidelity(tried) < RIDGE_GAIN * infidelity else None


def _infidelity(state: AnyState) -> float:
    assert state.quality
    return 1 - state.quality.fidelity


def _shift_by_finer_steps(settings: VarqiteSettings, state: AnyState) -> float:
    """How far the state moves when its steps are refined once."""
    finer = settings.model_copy(update={"integrator": _finer(settings.integrator)})
    if finer == settings:
        return 0.0
    return state.distance_to(state.method.with_settings(finer).evolve(state.coefficients))


def _finer(integrator: specs.Integrator) -> specs.Integrator:
    match integrator:
        case specs.AdaptiveSteps(tolerance=float(tolerance)) if tolerance > FINEST_TOLERANCE:
            return specs.AdaptiveSteps(tolerance=tolerance / FINER_TOLERANCE)
        case specs.FixedSteps(steps=int(steps)):
            return integrator.model_copy(update={"steps": min(2 * steps, specs.MAX_STEPS)})
    return integrator


def larger_ansatz(spec: Varqite, ansatz: specs.Ansatz, state: PreparedState) -> specs.Ansatz:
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
    more = max(MIN_NEW_LAYERS, round(GROWTH * layers))
    if _is_wide(state) and layers >= AUTO_LAYERS:  # predict the depth: infidelity falls about as 1/layers²
        miss = (1 - state.quality.fidelity) / (1 - (spec.target_fidelity or specs.DEFAULT_FIDELITY))
        more = max(more, math.ceil(layers * min(DEPTH_MARGIN * math.sqrt(miss) - 1, MAX_DEPTH_GROWTH)))
    return ansatz.model_copy(update={"layers": min(layers + more, deepest)})


def _grown(state: PreparedState, limit: int) -> specs.AdaptiveAnsatz | None:
    """Append the best rotations. If none helps at angle 0, more of the terms' own rotations still may."""
    labels = state.simulator.circuit.generators
    count = min(limit - len(labels), max(MIN_NEW_ROTATIONS, round(GROWTH * len(labels))))
    if count <= 0:
        return None
    layers = -(-len(labels) // len(state.terms))
    more = (label for layer in range(layers, layers + count) for label in term_rotations(state.terms, layer))
    labels += best_rotations(state, count) or list(islice(more, count))
    return specs.AdaptiveAnsatz(labels=labels, max_angles=len(labels))


def _weaker(
    asked: specs.Regularization, current: specs.Regularization, harmless: float
) -> specs.Regularization:
    """Weaken an open ridge or cutoff if it is larger than `harmless`."""
    match current:
        case _ if asked.pinned:
            pass
        case specs.Ridge(strength=float(strength)) if strength > harmless:
            return specs.Ridge(strength=max(strength / WEAKER_RIDGE, WEAKEST_RIDGE))
        case specs.PseudoInverse(cutoff=float(cutoff)) if cutoff > harmless:
            return specs.PseudoInverse(cutoff=max(cutoff / WEAKER_RIDGE, WEAKEST_RIDGE))
    return current
