"""Many Gibbs states from a method that prepares them singly or in groups."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.methods.method import Method
from qbm_engine.methods.state import Quality, State


class StateBatch(State):
    """Each of `states` stands for the rows of coefficients in its group, or else for one row."""

    def __init__(
        self, method: Method, coefficients: Array, states: Sequence[State], groups: Sequence[Array] = ()
    ) -> None:
        super().__init__(method, coefficients)
        self.states = states
        self.groups: Sequence[Array | int] = groups or range(len(states))

    @property
    def worst(self) -> State:
        return min(self.states, key=lambda state: state.quality.fidelity if state.quality else 1.0)

    @cached_property
    def quality(self) -> Quality | None:
        return self.worst.quality

    def expectations(self, terms: Terms) -> Quantity:
        return self._joined([state.expectations(terms) for state in self.states])

    def log_partition(self) -> Quantity:
        return self._joined([state.log_partition() for state in self.states])

    def probabilities(self) -> Quantity:
        return self._joined([state.probabilities() for state in self.states])

    def visible_matrix(self) -> Quantity:
        return self._joined([state.visible_matrix() for state in self.states])

    def density_matrix(self) -> Array:
        return self._in_order([state.density_matrix() for state in self.states])

    def _joined(self, parts: list[Quantity]) -> Quantity:
        def pull_back(cotangent: Array) -> Array:
            grouped = zip(parts, self.groups, strict=True)
            return self._in_order([part.pull_back(cotangent[rows]) for part, rows in grouped])

        errors = None if parts[0].error is None else self._in_order([part.error for part in parts])
        return Quantity(self._in_order([part.value for part in parts]), errors, pull_back)

    def _in_order(self, parts: list[Array]) -> Array:
        whole = np.empty((*self.batch, *parts[0].shape[np.ndim(self.groups[0]) :]), parts[0].dtype)
        for rows, part in zip(self.groups, parts, strict=True):
            whole[rows] = part
        return whole
