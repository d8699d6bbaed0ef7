"""What can be computed of a Gibbs state. A method offers some of it, and an objective needs some of it."""

from collections.abc import Callable
from enum import Flag, auto
from typing import Any, NamedTuple

import numpy as np

from qbm_engine.core.protocol import Array


class Capability(Flag):
    EXPECTATIONS = auto()
    LOG_PARTITION = auto()
    LOG_PROBABILITIES = auto()
    """The log-probabilities of given rows, summed over their gaps."""
    PROBABILITIES = auto()
    """The probability of every string of the visible units."""
    SAMPLES = auto()
    DENSITY_MATRIX = auto()
    BATCHES = auto()
    """A state for each row of a matrix of coefficients, all from one call."""
    MINIBATCH_GRADIENTS = auto()
    """Random estimates of the likelihood's gradient, each from a few rows of the data."""


NOTHING = Capability(0)


def in_words(capabilities: Capability) -> str:
    return " and ".join(str(each.name).lower().replace("_", " ") for each in capabilities)


def _no_pull_back(cotangent: Any) -> Array:
    raise TypeError("This quantity has no pull-back, though the method's spec says that it does.")


class Quantity(NamedTuple):
    """A number or an array that was computed of a state, with its error and its pull-back."""

    value: Any
    error: Any = None
    """The standard error of each entry, or None if the value does not come from random draws."""
    pull_back: Callable[[Any], Array] = _no_pull_back
    """Maps a cotangent c, shaped like the value, to the gradient of c · value in the state's coefficients."""
    shared_error: float = 0.0
    """A further standard error that all entries have in common, as that of log Z in log-probabilities."""
    deviations: Array | None = None
    """Where the entries' errors are correlated, a matrix D whose DᵀD is their covariance."""
    resolution: float = 0.0
    """What one more sample could change in an entry. It is the error where all samples agree."""

    def weighted_sum(self, coefficients: Array, positions: Array | slice = slice(None)) -> "Quantity":
        """Σ coefficient · entry over the entries at these positions, with the error of that sum."""
        value = np.vecdot(coefficients, self.value[..., positions])
        if self.deviations is None:
            return Quantity(value)
        correlated = np.linalg.norm(self.deviations[:, positions] @ coefficients)
        return Quantity(value, np.hypot(correlated, self.resolution * np.abs(coefficients).max()))


def scalar(value: Array, gradient: Callable[[], Array], error: float | None = None) -> Quantity:
    """A quantity that is one number for each state, given a function that computes its gradient."""
    return Quantity(value, error, lambda cotangent: np.asarray(cotangent)[..., None] * gradient())
