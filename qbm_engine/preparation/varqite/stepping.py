"""Step control: how an evolution through imaginary time is cut into steps."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from qbm_engine.exchange import Array
from qbm_engine.preparation.varqite.runge_kutta import BOGACKI_SHAMPINE, Flow, Stage, Step, Tableau, take_step

ATTEMPTS, MOST_ATTEMPTS, ATTEMPT_BUDGET = 3_000, 100_000, 3_000_000
"""An evolution gets so many steps, or the budget over its angles squared if they are few."""

STABLE = 2.0
"""A step times the fastest rate of decay stays below this; Bogacki–Shampine stops damping at 2.51."""


class OutOfSteps(Exception):
    """The fastest term sets the size of a step, and the slowest one how many are needed."""


def fixed_steps(flow: Flow, angles: Array, tableau: Tableau, sizes: Sequence[float]) -> Iterator[Step]:
    for size in sizes:
        step = take_step(flow, tableau, flow.at(angles), size)
        yield step
        angles = step.end


def adaptive_steps(
    flow: Flow, angles: Array, duration: float, tolerance: float, until_still: bool = False
) -> Iterator[Step]:
    """Steps whose estimated errors each move the state by at most `tolerance`.

    With `until_still`, stop once the state could not move that far in all the time that is left.
    """
    first = flow.at(angles)
    size = tolerance ** (1 / 3) / (first.norm(first.velocity.rates) + 1e-300)
    for _ in range(min(max(ATTEMPTS, ATTEMPT_BUDGET // angles.shape[-1] ** 2), MOST_ATTEMPTS)):
        size = min(_on_grid(size), duration)
        step = take_step(flow, BOGACKI_SHAMPINE, first, size)
        last = flow.at(step.end)
        rates = np.array([stage.velocity.rates.T for stage in (*step.stages, last)])
        error = last.norm(size * (rates.T @ step.tableau.error)) / tolerance
        if error <= 1:
            yield step._replace(arrival=last)
            first, duration = last, duration - size
            if duration <= (tolerance / (last.norm(last.velocity.rates) + 1e-300) if until_still else 0):
                return
        size *= min(max(0.85 * (error + 1e-9) ** (-1 / 3), 0.2), 3.0)
        if until_still:
            size = min(size, STABLE / _stiffness(step.stages[-1], last))
    raise OutOfSteps


def _on_grid(size: float) -> float:
    """Sizes on a grid do not move with the coefficients, so an adjoint that holds them fixed is exact."""
    return float(2 ** (round(4 * math.log2(size)) / 4))


def _stiffness(a: Stage, b: Stage) -> float:
    """At the edge of stability the error test alone lets the state shiver for ever instead of settling."""
    return (b.norm(b.velocity.rates - a.velocity.rates) + 1e-150) / (b.norm(b.angles - a.angles) + 1e-150)
