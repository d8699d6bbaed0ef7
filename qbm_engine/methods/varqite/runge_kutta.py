"""Explicit Runge–Kutta steps for the angles, and their discrete adjoint.

An evolution is written on a tape, with a row for each stage. With s stages to a step, row k·s starts step
k and ends the one before. These kernels never solve a stage: they say at which angles the next one lies.
"""

from typing import NamedTuple

import numpy as np

from qbm_engine.core.compiled import inner_kernel, kernel
from qbm_engine.core.protocol import Array


class Tableau(NamedTuple):
    """Row i of `weights` combines the stages up to i into the next; the last row ends the step.

    `error` weighs the stages, and the first of the next step, into an estimate of the step's error.
    """

    weights: Array
    error: Array = np.zeros(0)


EULER = Tableau(np.ones((1, 1)))
RK4 = Tableau(np.array([[1 / 2, 0, 0, 0], [0, 1 / 2, 0, 0], [0, 0, 1, 0], [1 / 6, 1 / 3, 1 / 3, 1 / 6]]))
BOGACKI_SHAMPINE = Tableau(
    np.array([[1 / 2, 0, 0], [0, 3 / 4, 0], [2 / 9, 1 / 3, 4 / 9]]),
    np.array([-5 / 72, 1 / 12, 1 / 9, -1 / 8]),
)
TABLEAUS = {"euler": EULER, "rk4": RK4, "adaptive": BOGACKI_SHAMPINE}


@inner_kernel
def add_rows(total: Array, scale: float, weights: Array, rows: Array, first: int) -> None:
    """total += scale · Σ weights[k] · rows[first + k], each with an axis of cases and one of angles."""
    for k in range(len(weights)):
        for case in range(len(total)):
            for angle in range(total.shape[1]):
                total[case, angle] += scale * weights[k] * rows[first + k, case, angle]


@kernel
def place_next(tableau: Tableau, sizes: Array, angles: Array, rates: Array, row: int) -> None:
    """Write the angles of the row after this one, from the rates of its step so far."""
    step, stage = divmod(row, len(tableau.weights))
    angles[row + 1] = 0
    add_rows(angles[row + 1], 1.0, np.ones(1), angles, row - stage)
    add_rows(angles[row + 1], sizes[step], tableau.weights[stage, : stage + 1], rates, row - stage)


@kernel
def rates_cotangent(tableau: Tableau, sizes: Array, cotangents: Array, row: int) -> Array:
    """The transpose of `place_next`, for rows from the last to the first. Sizes count as constants.

    `cotangents` are those of each row's angles. The caller adds what reaches them through the row's rates.
    """
    count, total = len(tableau.weights), np.zeros(cotangents.shape[1:])
    step, stage = divmod(row, count)
    add_rows(total, sizes[step], tableau.weights[stage:, stage].copy(), cotangents, row + 1)
    add_rows(cotangents[row - stage], 1.0, np.ones(1), cotangents, row + 1)
    return total
