"""What jobs and objectives may ask of a Gibbs state. `Method.offers` says which of it a state answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Report
from qbm_engine.data.data import Patterns
from qbm_engine.methods.method import Method


class StringDistribution:
    """A distribution over the strings of the visible units.

    A string is valid if its bits are the code of a value in every column of the rows that are passed in.
    """

    def log_probabilities(self, rows: Patterns) -> Quantity:
        """For each row, the logarithm of the total probability of the valid strings that agree with it."""
        raise NotImplementedError

    def log_valid_probability(self, rows: Patterns) -> float:
        raise NotImplementedError

    def samples(self, count: int, given: Patterns, random: Generator) -> Array:
        """Rows of bits, drawn from among the valid strings that agree with the one row that is given."""
        raise NotImplementedError

    def completions(self, rows: Patterns, random: Generator) -> Array:
        """Each row's bits, with its gaps filled by the likeliest valid values."""
        raise NotImplementedError

    def score(self, rows: Patterns) -> tuple[dict[str, float | Quantity], Array]:
        """Metrics, and each row's log-likelihood, of the distribution given that the string is valid."""
        found, log_valid = self.log_probabilities(rows), self.log_valid_probability(rows)
        logs, weights, error = np.minimum(found.value - log_valid, 0), rows.weights, None
        if found.error is not None:
            # A mean over rows keeps what bias their logarithms have left, which is of the second order.
            bias = weights @ np.minimum(found.error, 1) ** 4 / 4
            error = np.hypot(found.shared_error, np.linalg.norm(weights * found.error)) + bias
        distances = {} if error else rows.agreement(logs)  # they would mostly measure the error
        valid = {"valid_probability": math.exp(log_valid)} if rows.valid_codes else {}
        return {**distances, "log_likelihood": Quantity(weights @ logs, error), **valid}, logs


@dataclass(frozen=True)
class Quality:
    """How close a state is to its reference."""

    fidelity: float
    residual: float | None = None
    """The part of an evolution that the ansatz could not follow."""

    def figures(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if value is not None}


class State(StringDistribution):
    """ρ ≈ exp(−H)/Z, or a batch with one such state for each row of a matrix of coefficients.

    A pull-back differentiates this very state, with the method's errors, in the coefficients of H.
    """

    def __init__(self, method: Method, coefficients: Array) -> None:
        self.method, self.terms, self.visible = method, method.terms, method.visible
        self.coefficients, self.batch = coefficients, coefficients.shape[:-1]

    def expectations(self, terms: Terms) -> Quantity:
        raise NotImplementedError

    def log_partition(self) -> Quantity:
        raise NotImplementedError

    def probabilities(self) -> Quantity:
        """The probability of each string of the visible units."""
        raise NotImplementedError

    def visible_matrix(self) -> Quantity:
        """ρ with the hidden units traced out. Its pull-back takes a Hermitian matrix."""
        raise NotImplementedError

    def density_matrix(self) -> Array:
        raise NotImplementedError

    def energy(self, coefficients: Array) -> Quantity:
        """The expectation of the state's own terms, summed with these coefficients."""
        return self.expectations(self.terms).weighted_sum(coefficients)

    def entropy(self) -> Array:
        """S = log Z + ⟨H⟩, kept within the range that an entropy can have."""
        entropy = self.log_partition().value + self.energy(self.coefficients).value
        return np.asarray(np.clip(entropy, 0, self.terms.units * np.log(2)))

    def entropy_error(self) -> float | None:
        """Unless a method knows how they go together, the errors of ⟨H⟩ and log Z count as independent."""
        energy, log_partition = self.energy(self.coefficients), self.log_partition()
        return None if energy.error is None else float(np.hypot(energy.error, log_partition.error or 0))

    def heat_capacity(self) -> Quantity:
        """⟨H²⟩ − ⟨H⟩² for the state's own coefficients. Since those include β, it is dE/dT."""
        square, coefficients = self.terms.squared(self.coefficients)
        variance = self.expectations(square).value @ coefficients - self.energy(self.coefficients).value ** 2
        return Quantity(max(variance, 0.0))

    def frequencies(self) -> Quantity:
        """The probabilities as a result shows them, without any smoothing that losses need."""
        return self.probabilities()

    @cached_property
    def reference(self) -> "State | None":
        """The same Gibbs state by the method's reference."""
        return self.method.reference.prepare(self.coefficients) if self.method.reference else None

    @cached_property
    def chain_reference(self) -> "State | None":
        """The same Gibbs state as a tensor network, if that is cheap. It checks figures, not a fidelity."""
        method = self.method.chain_reference(self.coefficients)
        return method.prepare(self.coefficients) if method else None

    @cached_property
    def quality(self) -> Quality | None:
        """Unless a method knows better, the fidelity is that between the distributions of visible strings."""
        if not self.reference:
            return None
        return Quality(classical_fidelity(self.frequencies().value, self.reference.probabilities().value))

    @property
    def metrics(self) -> dict[str, Quantity]:
        """The estimates that this state's other figures depend on, which are reported beside them."""
        return {}

    @property
    def excess(self) -> float:
        """The error that the method finds in this state by itself, as a multiple of the error it aims for.

        Above 1, a job asks for `Method.refined`. Only `shortfalls` can fail the job.
        """
        return 0.0

    @property
    def shortfalls(self) -> Sequence[str]:
        """A sentence for each quantity so far that the method's own checks could not vouch for."""
        return ()

    def report(self, beta: float = 1.0, offset: float = 0.0) -> Report:
        """What a result shows of how the state was made, for coefficients that are β times those of H.

        `offset` is the coefficient of the identity in H.
        """
        return Report()


def classical_fidelity(first: Array, second: Array) -> float:
    """(Σ√(pq))² between two distributions. Between two batches, it is the lowest."""
    return min(1.0, float(np.sqrt(first * second).sum(axis=-1).min() ** 2))
