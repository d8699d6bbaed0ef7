"""Step control: how an evolution through imaginary time is cut into steps, and when it ends."""

from typing import NamedTuple, Self

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array
from qbm_engine.methods.varqite.equations import Equations, squared_length, squared_residual
from qbm_engine.methods.varqite.runge_kutta import Tableau, add_rows, place_next

MIN_ATTEMPTS, MAX_ATTEMPTS, ATTEMPT_BUDGET = 3_000, 100_000, 3_000_000
"""An evolution may try budget/angles² steps, kept within these bounds, since a step costs about angles².
The largest coefficient sets the size of a step, and the smallest one how many are needed."""
SAFETY, MOST_SHRINKING, MOST_GROWTH = 0.85, 0.2, 3.0
"""A step takes this fraction of the size that the last error predicts, and changes within these factors."""
STABILITY_LIMIT = 2.0
"""A step times the fastest rate of decay stays below this; Bogacki–Shampine stops damping at 2.51."""
FIRST_ROWS = 32
"""The length of an adaptive evolution's tape, which doubles whenever it is full."""

ROW, TRIED, OUTCOME = range(3)
"""A tape's cursor: the row to solve next, or the last if it has ended; the steps tried; and its outcome."""
UNDER_WAY, FINISHED, OUT_OF_STEPS = range(3)


class StepControl(NamedTuple):
    """With a `tolerance`, each step is sized so that its estimated error moves the state by at most that."""

    tableau: Tableau
    tolerance: float = 0.0
    stops_early: bool = False
    """Stop once the state could not move that far in all the time that is left."""


class Tape(NamedTuple):
    """An evolution's record. `sizes` and the `remaining` time are by step; the rest by stage and case."""

    cursor: Array
    sizes: Array
    remaining: Array
    angles: Array
    rates: Array
    energies: Array
    squared_residuals: Array

    @classmethod
    def starting(cls, angles: Array, control: StepControl, sizes: Array) -> Self:
        """A tape for steps of these sizes. Under a tolerance there is one size, the whole duration."""
        rows = FIRST_ROWS if control.tolerance else len(sizes) * len(control.tableau.weights) + 1
        by_step = np.full((2, rows), sizes[0]) if control.tolerance else (sizes, sizes)
        by_angle, by_case = np.empty((2, rows, *angles.shape)), np.empty((2, rows, len(angles)))
        by_angle[0, 0] = angles
        return cls(
            np.zeros(3, np.int64), by_step[0], by_step[1], by_angle[0], by_angle[1], by_case[0], by_case[1]
        )

    @property
    def row(self) -> int:
        return int(self.cursor[ROW])

    @property
    def outcome(self) -> int:
        return int(self.cursor[OUTCOME])

    def doubled(self) -> Self:
        return type(self)(self.cursor, *(np.concatenate([rows, rows]) for rows in self[1:]))


@kernel
def advance(tape: Tape, control: StepControl, equations: Equations, rates: Array) -> bool:
    """Record the solution of the cursor's row, and move on. Returns whether the tape has a row to solve."""
    row, count = tape.cursor[ROW], len(control.tableau.weights)
    for case in range(len(rates)):
        for angle in range(rates.shape[1]):
            tape.rates[row, case, angle] = rates[case, angle]
        tape.energies[row, case] = equations.energy[case]
        tape.squared_residuals[row, case] = squared_residual(equations, case, rates[case])
    if control.tolerance and row % count == 0:
        row = tape.cursor[ROW] = count * _next_step(tape, control, equations.metric, row // count)
    if tape.cursor[OUTCOME] == UNDER_WAY:
        place_next(control.tableau, tape.sizes, tape.angles, tape.rates, row)
        tape.cursor[ROW] = row = row + 1
        if not control.tolerance and row == count * len(tape.sizes):
            tape.cursor[OUTCOME] = FINISHED
    return bool(tape.cursor[OUTCOME] == UNDER_WAY and row + 1 < len(tape.angles))


@kernel
def _next_step(tape: Tape, control: StepControl, metric: Array, step: int) -> int:
    """Size the step that starts here or, if the last one was rejected, that one again. Returns which."""
    tableau, tolerance, stops_early = control
    row, count = tape.cursor[ROW], len(tableau.weights)
    speed = _distance(metric, np.ones(1), tape.rates, row)
    size = tolerance ** (1 / 3) / speed
    if step:
        size = tape.sizes[step - 1]
        error = size * _distance(metric, tableau.error, tape.rates, row - count) / tolerance
        tape.remaining[step] = tape.remaining[step - 1] - size
        if not error <= 1:
            step -= 1
        elif tape.remaining[step] <= (tolerance / speed if stops_early else 0):
            tape.cursor[OUTCOME] = FINISHED
            return step
        size *= min(max(SAFETY * (error + 1e-9) ** (-1 / 3), MOST_SHRINKING), MOST_GROWTH)
        if stops_early:  # at the edge of stability the error test alone lets the state oscillate forever
            change = np.array([-1.0, 1.0])
            moved = _distance(metric, change, tape.angles, row - 1)
            size = min(size, STABILITY_LIMIT * moved / _distance(metric, change, tape.rates, row - 1))
    # Sizes on a grid do not move with the coefficients, so an adjoint that holds them fixed is exact.
    tape.sizes[step] = min(2 ** (np.rint(4 * np.log2(size)) / 4), tape.remaining[step])
    tape.cursor[TRIED] += 1
    if tape.cursor[TRIED] > min(max(MIN_ATTEMPTS, ATTEMPT_BUDGET // metric[0].size), MAX_ATTEMPTS):
        tape.cursor[OUTCOME] = OUT_OF_STEPS
    return step


@kernel
def _distance(metric: Array, weights: Array, rows: Array, first: int) -> float:
    """How far the angles Σ weights[k] · rows[first + k] move the state, at most over cases. Never 0."""
    change, largest = np.zeros(rows.shape[1:]), 1e-300
    add_rows(change, 1.0, weights, rows, first)
    for case in range(len(change)):
        largest = np.maximum(largest, abs(squared_length(metric[case], change[case])))
    return float(np.sqrt(largest))
