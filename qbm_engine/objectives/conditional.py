"""The discriminative machine of Zoufal et al.: L = −Σ w log p(class | x), with a Gibbs state for each row x.

The visible units hold the class's number in binary, and p is conditioned on their holding a class at all.
"""

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Values
from qbm_engine.data.data import TINY, Examples
from qbm_engine.methods.state import State
from qbm_engine.objectives.base import Loss, Objective


class Conditional(Objective):
    data: Examples

    def loss(self, state: State) -> Loss:
        data, table = self.data, state.probabilities()
        odds, own = table.value[:, : data.classes].clip(TINY), (np.arange(len(data.labels)), data.labels)

        def gradient() -> Array:
            cotangent = np.zeros(table.value.shape)
            cotangent[:, : data.classes] = (data.weights / odds.sum(axis=1))[:, None]
            cotangent[own] -= data.weights / odds[own]
            return table.pull_back(cotangent)

        return Loss(float(-data.weights @ np.log(odds[own] / odds.sum(axis=1))), gradient)

    def metrics(self, state: State, loss: float) -> Values:
        right = class_probabilities(state, self.data.classes).argmax(axis=1) == self.data.labels
        return {"log_likelihood": -loss, "accuracy": float(np.average(right, weights=self.data.weights))}

    def row_scores(self, state: State) -> Array:
        labels = self.data.labels
        return np.asarray(
            np.log(class_probabilities(state, self.data.classes)[np.arange(len(labels)), labels])
        )


def class_probabilities(state: State, classes: int) -> Array:
    odds = state.probabilities().value[:, :classes].clip(TINY)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
