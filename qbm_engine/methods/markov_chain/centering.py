"""Steps in centered coordinates (Montavon and Müller, 2012), scaled to suit a model of any size.

A coupling is stepped as that of (Pᵢ − μᵢ)(Pⱼ − μⱼ), where μ are the means under the data. It then learns a
covariance, and leaves the means to the fields. The Hamiltonian itself stays in its own terms.
"""

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array
from qbm_engine.methods.markov_chain.network import Wiring

MEMORY = 0.99
"""Of the running means, from one minibatch to the next."""
FIELD_SCALE, COUPLING_SCALE = 0.1, 0.35
"""Of a step. A coupling's is also divided by the fourth root of the product of its two ends' term counts."""


class Centering:
    """For the `free` terms. A field that is frozen or absent takes up nothing.

    There is a mean for each of the wiring's columns, and a 0 for the 1 that is a field's second factor.
    """

    def __init__(self, wiring: Wiring, free: Array, means: Array, active: bool) -> None:
        low, high, one = wiring.low[free], wiring.high[free], wiring.one
        self.low, self.high, self.active = low.astype(np.uint32), high.astype(np.uint32), active
        self.fields, self.means = np.flatnonzero(high == one), np.zeros(one + 1)
        self.restart(means)
        edges = np.bincount(np.concatenate([low, high]), minlength=one + 1).astype(float)
        scales = np.where(high == one, FIELD_SCALE, COUPLING_SCALE / (edges[low] * edges[high]) ** 0.25)
        self.scales = (scales if active else np.ones(len(free))).astype(np.float32)

    def restart(self, means: Array) -> None:
        self.means[:] = np.pad(means, (0, len(self.means) - len(means))) * self.active

    def observe(self, spins: Array, means: Array) -> None:
        if self.active:
            _follow(self.means, spins, means)

    def slope(self, gradient: Array, parameters: Array, l2: float) -> Array:
        """The gradient, with that of the penalty, in the centered coordinates."""
        return _centered(gradient, parameters, 2 * l2, self.low, self.high, self.fields, self.means)

    def move(self, parameters: Array, direction: Array, rate: float) -> None:
        _move(parameters, direction, rate, self.scales, self.low, self.high, self.fields, self.means)


@kernel
def _follow(running: Array, spins: Array, means: Array) -> None:
    front, layer, share = running[: spins.shape[1]], running[spins.shape[1] :], (1 - MEMORY) / len(spins)
    for column in range(len(running)):
        running[column] *= MEMORY
    for row in range(len(spins)):
        for column in range(spins.shape[1]):
            front[column] += share * spins[row, column]
        for column in range(means.shape[1]):
            layer[column] += share * means[row, column]


@kernel
def _centered(
    gradient: Array, parameters: Array, pull: float, low: Array, high: Array, fields: Array, means: Array
) -> Array:
    slopes, centered = np.zeros(len(means)), np.empty(len(gradient))
    for field in fields:
        slopes[low[field]] = gradient[field] + pull * parameters[field]
    for term in range(len(gradient)):
        taken = means[low[term]] * slopes[high[term]] + means[high[term]] * slopes[low[term]]
        centered[term] = gradient[term] + pull * parameters[term] - taken
    return centered


@kernel
def _move(
    parameters: Array,
    direction: Array,
    rate: float,
    scales: Array,
    low: Array,
    high: Array,
    fields: Array,
    means: Array,
) -> None:
    shifts = np.zeros((2, len(means)))
    for term in range(len(parameters)):
        step = rate * scales[term] * direction[term]
        parameters[term] -= step
        shifts[0, low[term]] += step * means[high[term]]
        shifts[1, high[term]] += step * means[low[term]]
    for field in fields:
        parameters[field] += shifts[0, low[field]] + shifts[1, low[field]]
