"""ρ = M²/Tr M² with M = exp(−H/2) as a matrix product operator. Each figure is refined as far as it needs."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import Quantity, scalar
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Report
from qbm_engine.data.data import Patterns
from qbm_engine.methods.state import State
from qbm_engine.methods.tensor_network import outcomes
from qbm_engine.methods.tensor_network.evolution import OperatorEvolution
from qbm_engine.methods.tensor_network.refinement import Converged, Measure, Refinement
from qbm_engine.simulators.mps import correlations
from qbm_engine.simulators.mps.contraction import Operator, compressed

if TYPE_CHECKING:
    from qbm_engine.methods.tensor_network.method import Cooling


class Bounded(Quantity):
    """A quantity whose errors are bounds, which add up in a sum."""

    def weighted_sum(self, coefficients: Array, positions: Array | slice = slice(None)) -> Quantity:
        return Quantity(self.value[positions] @ coefficients, self.error[positions] @ np.abs(coefficients))


class Purification(State):
    """The coefficients are `share` times those that the refinement evolves under."""

    def __init__(self, method: "Cooling", coefficients: Array, refinement: Refinement, share: float) -> None:
        super().__init__(method, coefficients)
        self.line, self._refinement, self._share = method.line, refinement, share
        self._latest: Converged | None = None

    def expectations(self, terms: Terms) -> Quantity:
        found = self._own_expectations if terms is self.terms else self._expectations(terms)
        return Bounded(found.value, found.error, lambda cotangent: -cotangent @ self._kubo_mori(terms))

    def log_partition(self) -> Quantity:
        value, error, *_ = self._log_partition
        return scalar(value, lambda: -self._own_expectations.value, float(error))

    def heat_capacity(self) -> Quantity:
        units, square = self.terms.units, self._share**2
        value, error, *_ = self._converged(
            Measure(
                "the specific heat",
                lambda it: square * it.variance,
                unit=lambda value: 100 * value + units / 10,
            )
        )
        return Quantity(value, error)

    def responses(self, observed: Terms, directions: Array) -> Array:
        """−∂⟨observed⟩/∂p for the coefficients θ + directions · p."""
        return self._kubo_mori(observed) @ directions

    def log_probabilities(self, rows: Patterns) -> Quantity:
        value, error, *_ = self._log_probabilities(rows)

        def pull_back(cotangent: Array) -> Array:
            cells, letters = self._cells(rows), self._letters(self.terms)
            means = sum(
                weight * outcomes.conditional_means(self._valid(early, rows), late, cells, cotangent, letters)
                for weight, early, late in self._splits
            )
            return np.asarray(cotangent.sum() * self._own_expectations.value - means)

        return Bounded(value, error, pull_back)

    def product_log_probabilities(self, axes: Array) -> Array:
        """log Tr ρ ⊗(1 + n·σ)/2, for Bloch vectors n given as rows × visible units × (x, y, z)."""
        cells, effects = outcomes.cells_along(axes, self.line)
        return self._logarithms(lambda it: outcomes.log_traces(it.tensors, it.tensors, cells, effects)).value

    def log_valid_probability(self, rows: Patterns) -> float:
        return float(self._log_valid(rows).value)

    def score(self, rows: Patterns) -> tuple[dict[str, float | Quantity], Array]:
        found, valid = self.log_probabilities(rows), self._log_valid(rows)
        logs = np.minimum(found.value - valid.value, 0)
        mean = Quantity(rows.weights @ logs, rows.weights @ found.error + valid.error)
        share = {"valid_probability": math.exp(valid.value)} if rows.valid_codes else {}
        return {**rows.agreement(logs), "log_likelihood": mean, **share}, logs

    def samples(self, count: int, given: Patterns, random: Generator) -> Array:
        root = self._root_for(given)
        drawn = outcomes.samples(self._valid(root, given), self._cells(given)[0], count, random)
        return drawn[:, self.line.sites[: self.visible]]

    def completions(self, rows: Patterns, random: Generator) -> Array:
        root = self._root_for(rows)
        filled = outcomes.likeliest(
            self._valid(root, rows), root, self._cells(rows), self.line.order < self.visible
        )
        return filled[:, self.line.sites[: self.visible]]

    @property
    def root(self) -> Operator:
        """M, with the norm 1 and in right-canonical form."""
        return self._own_expectations.evolution.tensors

    def report(self, beta: float = 1.0, offset: float = 0.0) -> Report:
        finest = (self._latest or self._own_expectations).evolution
        return Report(
            settings={"tensor_network": finest.resolution._asdict() | {"bond_dimension": finest.bond}}
        )

    def _converged(self, measure: Measure) -> Converged:
        """A figure starts at the level that the last one reached, since those evolutions are at hand."""
        self._latest = self._refinement.converged(
            measure, self._share / 2, self._latest.level if self._latest else 0
        )
        return self._latest

    def _root_for(self, rows: Patterns) -> Operator:
        """M, at a level where both the energy and the probabilities of these rows are accurate."""
        figures = self._own_expectations, self._log_probabilities(rows)
        return max(figures, key=lambda figure: figure.level).evolution.tensors

    @cached_property
    def _log_partition(self) -> Converged:
        self._own_expectations  # noqa: B018  (so that log Z and its gradient come from one evolution)
        return self._converged(Measure("log Z", lambda it: it.log_partition, lambda _: self.terms.units))

    @cached_property
    def _own_expectations(self) -> Converged:
        return self._expectations(self.terms)

    def _expectations(self, terms: Terms) -> Converged:
        """The bonds make room for the Hamiltonian's own terms, which are thus more accurate than others."""
        letters, own = self._letters(terms), self.terms.find(terms) >= 0
        return self._converged(
            Measure(
                "an expectation",
                lambda it: correlations.expectations(it.tensors, letters),
                floors=np.where(own, 1, 3),
            )
        )

    def _log_probabilities(self, rows: Patterns) -> Converged:
        cells = self._cells(rows)
        return self._logarithms(
            lambda it: outcomes.log_traces(self._valid(it.tensors, rows), it.tensors, cells)
        )

    def _logarithms(self, of: Callable[[OperatorEvolution], Array]) -> Converged:
        return self._converged(
            Measure("a row's log-probability", of, lambda logs: 10 * (1 + np.abs(logs)), floors=0.5)
        )

    def _log_valid(self, rows: Patterns) -> Quantity:
        if not rows.valid_codes:
            return Quantity(0.0, 0.0)
        [value], [error], *_ = self._log_probabilities(outcomes.all_gaps(rows))
        return Quantity(min(value, 0.0), error)

    @cached_property
    def _splits(self) -> list[tuple[float, Operator, Operator]]:
        """Gauss's rule for d exp(−H) = −∫ exp(−sH) dH exp(−(1 − s)H) ds, as weights and the two factors.

        The real part of a trace is the same for s and 1 − s, so half of the nodes are enough.
        """
        half = math.ceil(0.5 + 1.2 * math.sqrt(self._share * self._refinement.scale))
        nodes, weights = np.polynomial.legendre.leggauss(2 * half)
        resolution = self._own_expectations.evolution.resolution
        factors = [
            compressed(it.tensors, resolution.truncation / 100)
            for it in self._refinement.along(resolution, self._share * (1 + nodes) / 2)
        ]
        return [(weights[k], factors[k], factors[-1 - k]) for k in range(half)]

    def _kubo_mori(self, observed: Terms) -> Array:
        """−∂⟨P⟩/∂θ, with a row for each observed string P. For the state's own it is the Hessian of log Z."""
        positions, own = self.terms.find(observed), len(self.terms)
        others = np.flatnonzero(positions < 0)
        positions[others] = own + np.arange(len(others))
        letters = self._letters(self.terms), self._letters(observed[others])
        matrix = sum(
            weight * correlations.covariances(early, late, np.concatenate(letters))
            for weight, early, late in self._splits
        )
        return np.asarray(matrix)[positions, :own]

    def _letters(self, terms: Terms) -> Array:
        return terms.grid()[:, self.line.order]

    def _cells(self, rows: Patterns) -> Array:
        return outcomes.cells_of(rows, self.line)

    def _valid(self, operator: Operator, rows: Patterns) -> Operator:
        return outcomes.valid_part(operator, rows.valid_codes, self.line)
