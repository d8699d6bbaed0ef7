"""Solving A ω̇ = C for the angles' rate of change, and differentiating that solve.

A is singular whenever two rotations move the state the same way, so every solve is regularized.
All arrays have a leading axis of cases.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Array
from qbm_engine.methods.varqite import cholesky
from qbm_engine.methods.varqite.equations import Equations, Pull

L_CURVE_STRENGTHS = np.logspace(-6, -2, 17)


class Velocity(Protocol):
    @property
    def rates(self) -> Array: ...

    def pulls(self, cotangent: Array) -> list[Pull]:
        """Scalars whose sum changes with A and C as cotangent · rates does."""


@dataclass(slots=True)
class RidgeVelocity:
    rates: Array
    factor: Array

    def pulls(self, cotangent: Array) -> list[Pull]:
        return [Pull(cholesky.solve(self.factor, cotangent), self.rates)]


def ridge(strengths: Array, equations: Equations) -> RidgeVelocity:
    """Solve (A + λI) ω̇ = C. The Cholesky factor is kept because the adjoint solves with the same matrix."""
    factor = np.empty(equations.metric.shape)
    if not cholesky.factor(equations.metric, strengths, factor):
        raise singular(strengths)
    return RidgeVelocity(cholesky.solve(factor, equations.force), factor)


def singular(strengths: Array) -> JobError:
    return JobError(
        "singular_metric", f"A ridge of {strengths.min():g} leaves the metric singular. Raise it."
    )


def l_curve(equations: Equations) -> RidgeVelocity:
    """The ridge at which the curve of log ‖ω̇‖ against log ‖Aω̇ − C‖ bends most.

    The strengths are a fixed grid, so the choice is constant under small changes and needs no gradient.
    """
    values, basis = np.linalg.eigh(equations.metric)
    rates = np.vecmat(equations.force, basis)[..., None] / (values[..., None] + L_CURVE_STRENGTHS)
    sizes = np.linalg.norm(rates, axis=-2) + 1e-150
    slopes = np.gradient(np.log([L_CURVE_STRENGTHS * sizes, sizes]), axis=-1)
    bends = np.gradient(slopes, axis=-1)
    curvature = np.round((slopes[0] * bends[1] - slopes[1] * bends[0]) / np.hypot(*slopes) ** 3, 3)
    return ridge(L_CURVE_STRENGTHS[np.argmax(curvature, axis=-1)], equations)


@dataclass(slots=True)
class TruncatedVelocity:
    rates: Array
    basis: Array
    values: Array
    inverses: Array
    """1/a for each eigenvalue a that is kept, and 0 for the others, which come first."""
    force: Array
    """In the eigenbasis."""

    def pulls(self, cotangent: Array) -> list[Pull]:
        """Besides the pull of a plain inverse, each kept eigenvector turns toward the dropped ones."""
        projected, kept = np.vecmat(cotangent, self.basis), self.inverses > 0
        dropped = np.count_nonzero(~kept, axis=-1)
        high, low = np.s_[..., dropped.min() :, None], np.s_[..., None, : dropped.max()]
        gaps = np.where(kept[high] & ~kept[low], self.values[high] - self.values[low], np.inf)
        turning = projected[high] * self.force[low] + self.force[high] * projected[low]
        left, sizes, right = np.linalg.svd(self.inverses[high] / gaps * turning, full_matrices=False)
        left = self.basis[..., dropped.min() :] @ left * sizes[..., None, :]
        right = self.basis[..., : dropped.max()] @ right.mT
        rank = np.count_nonzero(sizes > 1e-12 * sizes.sum(axis=-1, keepdims=True), axis=-1).max()
        return [
            Pull(np.matvec(self.basis, self.inverses * projected), self.rates),
            *(Pull(-left[..., k], right[..., k].copy(), forced=0.0) for k in range(rank)),
        ]


def pseudo_inverse(cutoff: float, equations: Equations) -> TruncatedVelocity:
    """ω̇ = A⁺C, without the eigenvalues below `cutoff` times the largest."""
    values, basis = np.linalg.eigh(equations.metric)
    kept = values > np.maximum(cutoff * values[..., -1:], 1e-15)
    inverses = np.divide(1, values, out=np.zeros_like(values), where=kept)
    force = np.vecmat(equations.force, basis)
    return TruncatedVelocity(np.matvec(basis, inverses * force), basis, values, inverses, force)
