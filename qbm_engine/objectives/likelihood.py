"""L = −Σ w log Tr(Λρ), where Λ projects on the valid strings that agree with a row's observed cells."""

from qbm_engine.core.result import Values
from qbm_engine.data.data import Patterns
from qbm_engine.methods.state import State
from qbm_engine.objectives.base import Loss, Objective


class Likelihood(Objective):
    data: Patterns

    def loss(self, state: State) -> Loss:
        return negative_log_likelihood(state, self.data)

    def metrics(self, state: State, loss: float) -> Values:
        return state.score(self.data)[0]


def negative_log_likelihood(state: State, rows: Patterns) -> Loss:
    logs = state.log_probabilities(rows)
    return Loss(float(-rows.weights @ logs.value), lambda: logs.pull_back(-rows.weights))
