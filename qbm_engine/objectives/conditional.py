"""The discriminative machine of Zoufal et al.: L = −Σ w log p(class | x), with coefficients θ₀ + Σ xᶠθᶠ.

The visible units spell the class's number in binary. Strings that spell no class are conditioned away.
"""

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import TINY, Examples
from qbm_engine.methods.state import Preparation, State
from qbm_engine.objectives.base import Loss, Objective


class Conditional(Objective):
    def __init__(self, data: Examples) -> None:
        self.data, self.features = data, data.features.shape[1]
        self.design = np.column_stack([np.ones(len(data.features)), data.features])
        self.own = np.arange(len(data.labels)), data.labels

    def coefficients(self, weights: Array) -> Array:
        return np.asarray(self.design @ weights)

    def loss(self, weights: Array, state: State, preparation: Preparation) -> Loss:
        spelled, shares = _spelled(state, self.data.classes), self.data.weights

        def gradient() -> Array:
            slopes = np.zeros(state.probabilities.shape)
            slopes[:, : self.data.classes] = (shares / spelled.sum(axis=1))[:, None]
            slopes[self.own] -= shares / spelled[self.own]
            return np.asarray(self.design.T @ state.pull_back(slopes))

        return Loss(float(-shares @ np.log(spelled[self.own] / spelled.sum(axis=1))), gradient)

    def metrics(self, weights: Array, state: State, loss: float) -> dict[str, float]:
        right = _spelled(state, self.data.classes).argmax(axis=1) == self.data.labels
        return {"log_likelihood": -loss, "accuracy": float(np.average(right, weights=self.data.weights))}


def class_probabilities(state: State, classes: int) -> Array:
    spelled = _spelled(state, classes)
    return np.asarray(spelled / spelled.sum(axis=1, keepdims=True))


def _spelled(state: State, classes: int) -> Array:
    return state.probabilities[:, :classes].clip(TINY)
