"""ρ ≈ Σ exp(−H/2)|r⟩⟨r|exp(−H/2) / Z over a fixed set of vectors r, none of which is kept."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import Quantity, scalar
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns
from qbm_engine.methods.lanczos.krylov import Hamiltonian
from qbm_engine.methods.lanczos.rows import RowProbabilities
from qbm_engine.methods.lanczos.run import Run
from qbm_engine.methods.lanczos.traces import VectorMixture, estimated, thermal_vector
from qbm_engine.methods.state import State

if TYPE_CHECKING:
    from qbm_engine.methods.lanczos.method import FiniteTemperatureLanczos

ROUNDING, CONCENTRATED_ROUNDING = 2e-8, 2e-7
"""The error that single precision leaves in an exponent, relative to its size. The roundings of many
amplitudes average out, so the second part is in proportion to how concentrated the deflated vectors are."""
TRUNCATION = 3e-7
"""The error that the last Lanczos step leaves in an expectation."""
WORST_ERROR = 0.1
"""With no target_error given, a job fails if log Z or an expectation has a larger error than this."""
HEAT_CAPACITY_ERRORS, SMALL_HEAT_CAPACITY = 2.5, 0.05
"""A curve aims at a relative error in the heat capacity of HEAT_CAPACITY_ERRORS times the target error. A
heat capacity below SMALL_HEAT_CAPACITY counts as that large."""
RESPONSE_ERROR = 0.01
"""Responses serve for error bars, and take only as many vectors as give expectations to this."""
DIFFERENCE = 4e-3
"""The step of the finite difference that gives the response of expectations. Its error is of that order."""


class LanczosState(State):
    method: "FiniteTemperatureLanczos"

    def __init__(self, run: Run, position: int) -> None:
        self.run, self.position, self.beta = run, position, float(run.betas[position])
        super().__init__(run.method, self.beta * run.hamiltonian.coefficients)
        self.mixture = VectorMixture.of(run.logs[:, position], self.method.vectors.plan.random)
        self._powers = self.mixture.means(run.powers[:, position]).T
        self._log_partitions = self.mixture.log_trace - np.log(run.hamiltonian.space.copies)
        self._precision = ROUNDING + CONCENTRATED_ROUNDING * self.method.vectors.concentration
        size = float(np.abs(self.coefficients).sum())
        self.rounding = TRUNCATION + ROUNDING * size
        """The error of a ratio of traces. Most of that of the exponents cancels in it."""
        self._exponent_rounding = TRUNCATION + self._precision * size

    def log_partition(self) -> Quantity:
        value, error, *_ = estimated(self._log_partitions, self._exponent_rounding)
        return scalar(value, lambda: -self.expectations(self.terms).value, error)

    def energy(self, coefficients: Array) -> Quantity:
        """A multiple of H has its expectation from the Ritz values, with no pass over the vectors."""
        own = self.run.hamiltonian.coefficients
        scale = coefficients @ own / (own @ own) if own.any() else 0.0
        if not np.allclose(coefficients, scale * own, rtol=1e-12, atol=0):
            return super().energy(coefficients)
        return estimated(scale * self._powers[0], self._precision * np.abs(coefficients).sum())

    def entropy(self) -> Array:
        return np.asarray(np.clip(self._entropy.value, 0, self.terms.units * np.log(2)))

    def entropy_error(self) -> float:
        return float(self._entropy.error)

    def heat_capacity(self) -> Quantity:
        first, second = self._powers
        return estimated(self.beta**2 * (second - first**2).clip(0), self.rounding)

    def expectations(self, terms: Terms) -> Quantity:
        run = self.run
        if terms is run.measured:
            values = run.values[:, self.position]
        elif len(run.measured) and (found := run.measured.find(terms)).min() >= 0:
            values = run.values[:, self.position, found]
        else:
            values = self._rerun(self.method, self.coefficients, terms).run.values[:, 0]
        return estimated(self.mixture.means(values), self.rounding)

    def responses(self, observed: Terms, directions: Array) -> Array:
        """By finite differences on the same vectors, so that their sampling error cancels."""
        steps = DIFFERENCE / np.linalg.norm(directions, axis=0)
        method = self.method.with_fewer_vectors((self.largest_error / RESPONSE_ERROR) ** 2)
        moves = np.vstack([np.zeros(len(directions)), (directions * steps).T])
        states = (self._rerun(method, self.coefficients + move, observed) for move in moves)
        before, *after = (state.expectations(observed).value for state in states)
        return np.asarray((before - np.array(after)).T / steps)

    def measured(self, measure: Callable[[Array], Array]) -> Iterator[Array]:
        """Make the thermal vectors again, and measure each."""
        return self.run.each(lambda krylov: measure(thermal_vector(krylov, self.beta)))

    def log_probabilities(self, rows: Patterns) -> Quantity:
        return self._rows.log_probabilities(rows)

    def log_valid_probability(self, rows: Patterns) -> float:
        return self._rows.log_valid_probability(rows)

    def score(self, rows: Patterns) -> tuple[dict[str, float | Quantity], Array]:
        """Rows that have no errors of their own give distances too, as uncertain as log Z is."""
        metrics, logs = super().score(rows)
        distances = rows.agreement(logs) if self._rows.summed_exactly(rows).all() else {}
        return {**distances, **metrics}, logs

    def samples(self, count: int, given: Patterns, random: Generator) -> Array:
        return self._rows.samples(count, given, random)

    def completions(self, rows: Patterns, random: Generator) -> Array:
        return self._rows.completions(rows)

    @cached_property
    def purity(self) -> float:
        """Tr ρ², roughly: the Krylov spaces were not grown for twice the β."""
        squared = VectorMixture.of(self.run.doubled_logs[:, self.position], self.mixture.random)
        return float(np.exp(squared.log_trace[0] - 2 * self.mixture.log_trace[0]))

    @cached_property
    def largest_error(self) -> float:
        """Of log Z and of the expectations that were measured with the state."""
        means = self.mixture.means(self.run.values[:, self.position])
        return float(estimated(np.column_stack([self._log_partitions, means]), 0.0).error.max())

    @property
    def miss(self) -> float:
        """The sampling error as a multiple of the target error."""
        error = self.largest_error
        if self.method.work.curve:
            capacity = self.heat_capacity()
            error = max(
                error, capacity.error / max(capacity.value, SMALL_HEAT_CAPACITY) / HEAT_CAPACITY_ERRORS
            )
        return error / self.method.spec.aim

    @property
    def excess(self) -> float:
        """Few vectors lead training as well as many, so it is never urgent to refine before the end."""
        spec = self.method.spec
        return 2.0 if spec.vectors and not spec.target_error else min(self.miss, 2.0)

    @property
    def shortfalls(self) -> Sequence[str]:
        spec = self.method.spec
        allowed = spec.target_error or (np.inf if spec.vectors else WORST_ERROR)
        if (error := self.largest_error) <= allowed:
            return ()
        return [
            f"log Z or an expectation has a standard error of {error:.2g}, above the limit of {allowed:g}."
        ]

    @cached_property
    def quality(self) -> None:
        """A fidelity would need the matrix. The state has its own errors."""

    @property
    def metrics(self) -> dict[str, Quantity]:
        return {"log_partition": self.log_partition()}

    def _rerun(
        self, method: "FiniteTemperatureLanczos", coefficients: Array, measured: Terms
    ) -> "LanczosState":
        hamiltonian = Hamiltonian(method.family, coefficients)
        return LanczosState(Run(method, hamiltonian, np.ones(1), measured, self.run.differentiable), 0)

    @cached_property
    def _entropy(self) -> Quantity:
        return estimated(self._log_partitions + self.beta * self._powers[0], self.rounding)

    @cached_property
    def _rows(self) -> RowProbabilities:
        return RowProbabilities(self)
