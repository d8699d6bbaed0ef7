"""What a method provides if it trains on minibatches."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns
from qbm_engine.methods.state import State


class MinibatchGradients(Protocol):
    """Noisy gradients of the negative log-likelihood, and a cheap way to measure it between epochs."""

    batches: int
    """The number of minibatches in an epoch."""
    decay: bool
    """Whether the learning rate falls in a straight line, to reach 0 with the last iteration."""

    def restart(self, random: Generator) -> None:
        """Training begins again from other coefficients."""

    def epoch(self, random: Generator) -> Sequence[Array]:
        """The rows of each minibatch."""

    def slope(self, coefficients: Array, batch: Array, random: Generator) -> Array:
        """A minibatch's gradient in the free terms, with the penalty, in the coordinates of `move`."""

    def move(self, parameters: Array, direction: Array, rate: float) -> None:
        """Step the free terms' coefficients against a direction, in place."""

    def gradient(self, coefficients: Array, random: Generator) -> Array:
        """The gradient over all the data, in every term, without the penalty."""

    def monitored(self, coefficients: Array) -> State:
        """The state with larger errors than `prepare` allows, so that it costs less than an epoch."""

    def monitored_rows(self, data: Patterns) -> Patterns:
        """The rows that each epoch's likelihood is measured on: all of them, or a fixed random subset."""

    def save(self) -> Mapping[str, Array]: ...
