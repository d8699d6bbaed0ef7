"""Solving A ω̇ = C for the angles' rate of change, and differentiating that solve.

A is singular whenever two rotations move the state the same way, so every solve is regularized.
All arrays have a leading axis of cases.
"""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Array
from qbm_engine.methods.varqite import cholesky
from qbm_engine.methods.varqite.equations import AdjointTerm, Equations
from qbm_engine.methods.varqite.settings_spec import PseudoInverse, Regularization, Ridge

L_CURVE_STRENGTHS = np.logspace(-6, -2, 17)


class Velocity(NamedTuple):
    rates: Array
    adjoint_terms: Callable[[Array], list[AdjointTerm]]
    """For a cotangent, the scalars whose sum changes with A and C as cotangent · rates does."""


def velocity(equations: Equations, regularization: Regularization) -> Velocity:
    match regularization:
        case Ridge(strength=strength):
            return ridge(equations, np.array([strength], float))
        case PseudoInverse(cutoff=cutoff):
            return pseudo_inverse(equations, cast(float, cutoff))
    return ridge(equations, l_curve_corner(equations))


def ridge(equations: Equations, strengths: Array) -> Velocity:
    """Solve (A + λI) ω̇ = C. The Cholesky factor is kept because the adjoint solves with the same matrix."""
    factor = np.empty(equations.metric.shape)
    if not cholesky.factor(equations.metric, strengths, factor):
        raise singular_metric(strengths)
    rates = cholesky.solve(factor, equations.force)
    return Velocity(rates, lambda cotangent: [AdjointTerm(cholesky.solve(factor, cotangent), rates)])


def singular_metric(strengths: Array) -> JobError:
    message = f"VarQITE's matrix A + λI is singular at λ = {strengths.min():g}. Raise the ridge's strength."
    return JobError("singular_metric", message)


def l_curve_corner(equations: Equations) -> Array:
    """The ridge at which the curve of log ‖ω̇‖ against log ‖Aω̇ − C‖ bends most.

    The strengths are a fixed grid, so the choice is constant under small changes and needs no gradient.
    """
    values, basis = np.linalg.eigh(equations.metric)
    rates = np.vecmat(equations.force, basis)[..., None] / (values[..., None] + L_CURVE_STRENGTHS)
    sizes = np.linalg.norm(rates, axis=-2) + 1e-150
    slopes = np.gradient(np.log([L_CURVE_STRENGTHS * sizes, sizes]), axis=-1)
    bends = np.gradient(slopes, axis=-1)
    curvature = np.round((slopes[0] * bends[1] - slopes[1] * bends[0]) / np.hypot(*slopes) ** 3, 3)
    return np.asarray(L_CURVE_STRENGTHS[np.argmax(curvature, axis=-1)])


def pseudo_inverse(equations: Equations, cutoff: float) -> Velocity:
    """ω̇ = A⁺C, without the eigenvalues below `cutoff` times the largest. The dropped ones come first."""
    values, basis = np.linalg.eigh(equations.metric)
    kept = values > np.maximum(cutoff * values[..., -1:], 1e-15)
    inverses = np.divide(1, values, out=np.zeros_like(values), where=kept)
    force = np.vecmat(equations.force, basis)
    rates = np.matvec(basis, inverses * force)

    def adjoint_terms(cotangent: Array) -> list[AdjointTerm]:
        """One term is a plain inverse's. The rest turn the kept eigenvectors toward the dropped ones."""
        projected, dropped = np.vecmat(cotangent, basis), np.count_nonzero(~kept, axis=-1)
        high, low = np.s_[..., dropped.min() :, None], np.s_[..., None, : dropped.max()]
        gaps = np.where(kept[high] & ~kept[low], values[high] - values[low], np.inf)
        turning = projected[high] * force[low] + force[high] * projected[low]
        left, sizes, right = np.linalg.svd(inverses[high] / gaps * turning, full_matrices=False)
        left = basis[..., dropped.min() :] @ left * sizes[..., None, :]
        right = basis[..., : dropped.max()] @ right.mT
        rank = np.count_nonzero(sizes > 1e-12 * sizes.sum(axis=-1, keepdims=True), axis=-1).max()
        turns = [AdjointTerm(-left[..., k], right[..., k].copy(), force_weight=0.0) for k in range(rank)]
        return [AdjointTerm(np.matvec(basis, inverses * projected), rates), *turns]

    return Velocity(rates, adjoint_terms)
