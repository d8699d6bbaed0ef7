"""Explicit Runge–Kutta steps for the angles, and their discrete adjoint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from qbm_engine.exchange import Array
from qbm_engine.preparation.varqite.equations import Equations, Source
from qbm_engine.preparation.varqite.velocity import Velocity


@dataclass(frozen=True)
class Tableau:
    """Row i of `weights` combines the stages before it into stage i + 1; the last row ends the step.

    `error` weighs the stages, and the first of the next step, into an estimate of the step's error.
    """

    weights: tuple[tuple[float, ...], ...]
    error: tuple[float, ...] = ()


EULER = Tableau(((1,),))
RK4 = Tableau(((1 / 2,), (0, 1 / 2), (0, 0, 1), (1 / 6, 1 / 3, 1 / 3, 1 / 6)))
BOGACKI_SHAMPINE = Tableau(((1 / 2,), (0, 3 / 4), (2 / 9, 1 / 3, 4 / 9)), (-5 / 72, 1 / 12, 1 / 9, -1 / 8))


class Stage(NamedTuple):
    """The equations at some angles, and their solution."""

    angles: Array
    equations: Equations
    velocity: Velocity

    def norm(self, change: Array) -> float:
        """How far a small change of the angles moves the state; in a batch, the one that moves most."""
        return float(abs(np.vecdot(change, np.matvec(self.equations.metric, change))).max() ** 0.5)

    @property
    def squared_residual(self) -> Array:
        """r² = Var H + ω̇ᵀAω̇ − 2ω̇ᵀC, where r is the rate of the motion that the ansatz cannot follow."""
        (metric, force, _, variance), rates = self.equations, self.velocity.rates
        return np.asarray(variance + np.vecdot(rates, np.matvec(metric, rates) - force - force))


@dataclass(frozen=True)
class Flow:
    """The differential equation ω̇(ω)."""

    source: Source
    solve: Callable[[Equations], Velocity]

    def at(self, angles: Array) -> Stage:
        equations = self.source.equations(angles)
        return Stage(angles, equations, self.solve(equations))


class Step(NamedTuple):
    tableau: Tableau
    size: float
    stages: list[Stage]
    end: Array
    arrival: Stage | None = None
    """The stage at `end`, if step control has had to solve it."""

    def record(self) -> "Record":
        return Record(self.tableau, self.size, [(stage.angles, stage.velocity) for stage in self.stages])


class Record(NamedTuple):
    """What the adjoint needs of a step: its angles and solves, but not its metrics."""

    tableau: Tableau
    size: float
    stages: list[tuple[Array, Velocity]]


def take_step(flow: Flow, tableau: Tableau, first: Stage, size: float) -> Step:
    stages = [first]
    for weights in tableau.weights:
        angles = first.angles
        for weight, stage in zip(weights, stages, strict=True):
            if weight:
                angles = angles + size * weight * stage.velocity.rates
        if len(stages) < len(tableau.weights):
            stages.append(flow.at(angles))
    return Step(tableau, size, stages, angles)


def pull_back(source: Source, records: Sequence[Record], cotangent: Array) -> Array:
    """The gradient in the coefficients of cotangent · (the final angles). Step sizes count as constants."""
    gradients = []
    for tableau, size, stages in reversed(records):
        later = [cotangent]  # those of the step's end and of the stages after this one, latest first
        for index, (angles, velocity) in reversed(list(enumerate(stages))):
            uses = zip(reversed(tableau.weights), later, strict=False)
            rates_cotangent = reduce(add, [size * weights[index] * each for weights, each in uses])
            angles_cotangent, gradient = source.pull_back(angles, velocity.pulls(rates_cotangent))
            later.append(angles_cotangent)
            gradients.append(gradient)
            cotangent = cotangent + angles_cotangent
    return np.asarray(np.sum(gradients, axis=0))
