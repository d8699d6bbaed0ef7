"""L = −Σ w log Tr(Λρ), where Λ projects on the valid strings that agree with a row's observed cells."""

from typing import Protocol

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.paulis import basis_indices
from qbm_engine.core.protocol import Array
from qbm_engine.data.data import TINY, Patterns, valid_strings
from qbm_engine.methods.state import Preparation, State
from qbm_engine.objectives.base import Loss, Objective


class Distribution(Protocol):
    @property
    def probabilities(self) -> Array: ...


class Likelihood(Objective):
    def __init__(self, data: Patterns) -> None:
        self.data, self.weights = data, data.weights
        self.strings, self.gaps = basis_indices(data.bits), basis_indices(~data.observed)
        self.valid = valid_strings(data.spellings, data.bits.shape[1]) if data.spellings else None

    def row_probabilities(self, state: Distribution) -> Array:
        """Given that a string is valid, which the loss does not grant."""
        return self._traces(state) / self._valid_probability(state)

    def loss(self, weights: Array, state: State, preparation: Preparation) -> Loss:
        traces, size = self._traces(state), len(state.probabilities)
        return Loss(
            float(-self.weights @ np.log(traces)),
            lambda: state.pull_back(
                self._kept(_spread(-self.weights / traces, self.strings, self.gaps, size))
            ),
        )

    def completed(self, state: Distribution) -> Array:
        """The data's distribution over whole strings, each gap filled as the model would fill it."""
        ratios, odds = self.weights / self._traces(state), self._kept(state.probabilities)
        return np.asarray(odds * _spread(ratios, self.strings, self.gaps, len(odds)))

    def metrics(self, weights: Array, state: State, loss: float) -> dict[str, float]:
        return self.agreement(state)

    def agreement(self, state: Distribution) -> dict[str, float]:
        valid = {} if self.valid is None else {"valid_probability": self._valid_probability(state)}
        return self.data.agreement(np.log(self.row_probabilities(state))) | valid

    def _traces(self, state: Distribution) -> Array:
        return _sum_completions(self._kept(state.probabilities), self.strings, self.gaps).clip(TINY)

    def _kept(self, by_string: Array) -> Array:
        return by_string if self.valid is None else by_string * self.valid

    def _valid_probability(self, state: Distribution) -> float:
        return 1.0 if self.valid is None else float(state.probabilities.sum(where=self.valid).clip(TINY, 1))


@kernel
def _sum_completions(probabilities: Array, strings: Array, gaps: Array) -> Array:
    """For each string, the sum over every way to fill its gaps."""
    sums = np.empty(len(strings))
    for row in range(len(strings)):
        total, filling = probabilities[strings[row]], gaps[row]
        while filling:
            total += probabilities[strings[row] | filling]
            filling = (filling - 1) & gaps[row]
        sums[row] = total
    return sums


@kernel
def _spread(values: Array, strings: Array, gaps: Array, size: int) -> Array:
    """The transpose of `_sum_completions`."""
    sums = np.zeros(size)
    for row in range(len(strings)):
        sums[strings[row]] += values[row]
        filling = gaps[row]
        while filling:
            sums[strings[row] | filling] += values[row]
            filling = (filling - 1) & gaps[row]
    return sums
