"""Steps in centered coordinates (Montavon and Müller, 2012), scaled to suit a model of any size.

A coupling is stepped as that of (Pᵢ − μᵢ)(Pⱼ − μⱼ), where μ are the means under the data. It then learns a
covariance, and leaves the means to the fields. The Hamiltonian itself stays in its own terms.
"""

from typing import Any

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array
from qbm_engine.methods.sampling.network import TermIndex

MEMORY = 0.99
"""The share of the running means that is kept from one minibatch to the next."""
FIELD_SCALE, COUPLING_SCALE = 0.1, 0.35
"""The factors of a step. A coupling's is also divided by (nᵢnⱼ)^¼, where n is a unit's number of terms."""


class Centering:
    """The coordinates of the `free` terms. A field that is frozen or absent cannot make up for a coupling.

    There is a mean for each of the index's operators, and a 0 for the identity.
    """

    def __init__(self, index: TermIndex[Any], free: Array, means: Array, active: bool) -> None:
        low, high, one = index.low[free], index.high[free], index.one
        self.low, self.high, self.active = low.astype(np.uint32), high.astype(np.uint32), active
        self.fields, self.means = np.flatnonzero((high == one) & (low < one)), np.zeros(one + 1)
        self.restart(means)
        edges = np.bincount(np.concatenate([low, high]), minlength=one + 1).astype(float)
        scales = np.where(high == one, FIELD_SCALE, COUPLING_SCALE / (edges[low] * edges[high]) ** 0.25)
        self.scales = (index.step_scale * scales if active else np.ones(len(free))).astype(np.float32)

    def restart(self, means: Array) -> None:
        self.means[:] = np.pad(means, (0, len(self.means) - len(means))) * self.active

    def observe(self, means: Array) -> None:
        self.means[:-1] += (1 - MEMORY) * self.active * (means - self.means[:-1])

    def slope(self, gradient: Array) -> Array:
        """The gradient in the centered coordinates."""
        return _centered(gradient, self.low, self.high, self.fields, self.means)

    def move(self, parameters: Array, direction: Array, rate: float) -> None:
        _move(parameters, direction, rate, self.scales, self.low, self.high, self.fields, self.means)


@kernel
def _centered(gradient: Array, low: Array, high: Array, fields: Array, means: Array) -> Array:
    slopes, centered = np.zeros(len(means)), np.empty(len(gradient))
    for field in fields:
        slopes[low[field]] = gradient[field]
    for term in range(len(gradient)):
        taken = means[low[term]] * slopes[high[term]] + means[high[term]] * slopes[low[term]]
        centered[term] = gradient[term] - taken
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
