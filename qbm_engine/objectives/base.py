"""What every objective is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.methods.state import Preparation, State


class Loss(NamedTuple):
    value: float
    gradient: Callable[[], Array]


class Objective(ABC):
    """Weights have a column for each term. The first row holds the coefficients; each feature adds one."""

    features = 0

    def coefficients(self, weights: Array) -> Array:
        """The Hamiltonian, or batch of them, whose state the loss needs."""
        return np.asarray(weights[0])

    @abstractmethod
    def loss(self, weights: Array, state: State, preparation: Preparation) -> Loss:
        """Without the penalty. The gradient holds as many numbers as the weights, in their order."""

    @abstractmethod
    def metrics(self, weights: Array, state: State, loss: float) -> dict[str, float]: ...
