"""Many Gibbs states from a method that prepares them singly or in groups."""

from collections.abc import Callable, Sequence

import numpy as np

from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array, Json
from qbm_engine.methods.state import Quality, State


class Batch:
    """A state for each row of a matrix of coefficients. Its quality is that of the worst.

    Each of `states` stands for the rows of its group, or else for one row.
    """

    def __init__(self, states: Sequence[State], groups: Sequence[Array] | None = None) -> None:
        self.states = states
        self.groups: Sequence[Array | int] = groups or range(len(states))
        self.count = sum(map(np.size, self.groups))
        self.probabilities = self._gather(lambda state, _: state.probabilities)

    @property
    def worst(self) -> State:
        return min(self.states, key=lambda state: state.quality.fidelity)

    @property
    def quality(self) -> Quality:
        return self.worst.quality

    @property
    def log_partition(self) -> Array:
        return self._gather(lambda state, _: state.log_partition)

    @property
    def entropy(self) -> Array:
        return self._gather(lambda state, _: state.entropy)

    def pull_back(self, weights: Array) -> Array:
        return self._gather(lambda state, rows: state.pull_back(weights[rows]))

    def log_partition_gradient(self) -> Array:
        return self._gather(lambda state, _: state.log_partition_gradient())

    def visible_matrix(self) -> Array:
        return self._gather(lambda state, _: state.visible_matrix())

    def pull_back_matrix(self, observable: Array) -> Array:
        return self._gather(lambda state, rows: state.pull_back_matrix(observable[rows]))

    def density_matrix(self) -> Array:
        return self._gather(lambda state, _: state.density_matrix())

    def expectations(self, terms: Terms) -> Array:
        return self._gather(lambda state, _: state.expectations(terms))

    def details(self) -> Json:
        return {}

    def _gather(self, ask: Callable[[State, Array | int], Array]) -> Array:
        answers = [ask(state, rows) for state, rows in zip(self.states, self.groups, strict=True)]
        whole = np.empty((self.count, *answers[0].shape[np.ndim(self.groups[0]) :]), answers[0].dtype)
        for rows, answer in zip(self.groups, answers, strict=True):
            whole[rows] = answer
        return whole
