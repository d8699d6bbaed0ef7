"""The Gibbs state of a sparse Hamiltonian, by a Chebyshev series that is exact to rounding.

Ψ = exp(−H/2) is applied to every basis state, eight at a time. The squared length of Ψ|b⟩ is Z·p(b), so
small probabilities keep their relative accuracy, and only a few blocks are held at once.
"""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.special import ive

from qbm_engine.core.capabilities import Quantity, scalar
from qbm_engine.core.lanes import LANES, blocks
from qbm_engine.core.matrices import density_from, visible_rows
from qbm_engine.core.paulis import Terms, Y
from qbm_engine.core.protocol import Array
from qbm_engine.core.threads import in_parallel
from qbm_engine.methods.exact.dense import DenseState, Diagonalization
from qbm_engine.methods.exact.products import TILE, Pattern, add_overlaps, recur
from qbm_engine.methods.exact.series import Costs, Series
from qbm_engine.methods.exact.state import ExactState
from qbm_engine.methods.spec import MethodSpec, Workload

Found = TypeVar("Found")

TRUNCATION = 1e-18
"""A bound on the sum of the terms of the series that are left out."""
TASK_ROWS = 2**13
"""A thread takes blocks with about this many rows in all at a time, and at least four blocks."""
TASKS_AT_ONCE = 32
"""After this many tasks, the number of free cores is looked up again."""


class RealTerms:
    """Terms as real symmetric matrices, laid out for the kernels.

    With `imaginary`, a vector x + iy is held as (x, −y) on one more unit, where an imaginary term has a Y.
    """

    def __init__(self, terms: Terms, imaginary: bool) -> None:
        if imaginary:
            terms = Terms.from_grid(np.column_stack([Y * (terms.phases.imag != 0), terms.grid()]))
        self.terms, self.size = terms, 2**terms.units
        flips, bands = np.unique(terms.flips, return_inverse=True)
        signed = np.full(len(flips), TILE - 1)
        np.bitwise_or.at(signed, bands, terms.signs)
        tiles = (np.arange(0, self.size, TILE)[:, None] & signed) + self.size * np.arange(len(flips))
        distinct, positions = np.unique(tiles, return_inverse=True)
        self.stored = (distinct[:, None] + np.arange(TILE)).ravel()
        """Where each stored entry lies among the entries of all bands."""
        self.pattern = Pattern(flips, (TILE * positions).astype(np.int32))

    def zeros(self) -> Array:
        [sums] = blocks(1, len(self.stored))
        sums.fill(0)
        return np.asarray(sums)

    def traces(self, sums: Array) -> Array:
        """A gradient in the stored entries, as a gradient in the terms' coefficients."""
        entries = np.zeros((len(self.pattern.flips), self.size))
        entries.ravel()[self.stored] = sums
        return self.terms.band_traces(entries)


class Expansion(Diagonalization):
    """Each state is made by a series if that takes fewer operations than an eigendecomposition."""

    def __init__(self, spec: MethodSpec, work: Workload) -> None:
        super().__init__(spec, work.terms, work.visible)
        self.costs = Costs.of(work)

    @cached_property
    def real(self) -> RealTerms:
        """The identity and then the terms, so that the first band is the diagonal."""
        grid = np.pad(self.terms.grid(), [(1, 0), (0, 0)])
        return RealTerms(Terms.from_grid(grid), self.costs.imaginary)

    def prepare(self, coefficients: Array, differentiable: bool = False) -> ExactState:
        if coefficients.ndim == 1 and np.isfinite(coefficients).all():
            series = self.series(coefficients)
            if self.costs.by_series(series, differentiable) < self.costs.by_eigenvectors(differentiable):
                return ExpandedState(self, coefficients, series)
        return super().prepare(coefficients)

    def series(self, coefficients: Array) -> Series:
        """Gershgorin's circles hold the spectrum, and the ground state lies below every diagonal entry."""
        entries, flipping = self.terms.band_entries(coefficients), self.terms.partners[:, 0] != 0
        diagonal, radii = entries[~flipping].real.sum(axis=0), np.abs(entries[flipping]).sum(axis=0)
        lowest, highest = (diagonal - radii).min(), (diagonal + radii).max()
        return Series(lowest, max((highest - lowest) / 2, 1e-3), diagonal.min() - lowest)


class ExpandedState(ExactState):
    method: Expansion

    def __init__(self, method: Expansion, coefficients: Array, series: Series) -> None:
        super().__init__(method, coefficients)
        self._real, self._series, self._strings = method.real, series, np.arange(2**self.terms.units)
        self._weights = series_weights(series)[::-1].copy()
        entries = self._real.terms.band_entries(np.append(0, coefficients))
        entries[0] -= series.lowest + series.radius
        self._doubled = -2 / series.radius * entries.ravel()[self._real.stored]
        squares, traces = self._measured(self._real)
        self._total = squares.sum()
        self._means = traces[1:] / self._total
        self._probabilities = squares.reshape(2**self.visible, -1).sum(axis=1) / self._total

    @property
    def root(self) -> Array:
        columns = np.empty((len(self._strings), self._real.size))

        def fill(groups: Array) -> None:
            work = blocks(3, self._real.size)
            for strings in groups:
                columns[strings] = self._evolved(strings, work).T / np.sqrt(self._total)

        self._each(fill, self._strings)
        if self._real.size == len(columns):
            return columns.T
        return np.asarray(columns[:, : len(columns)] - 1j * columns[:, len(columns) :]).T

    def log_partition(self) -> Quantity:
        return scalar(np.log(self._total) - self._series.lowest, lambda: -self._means)

    def expectations(self, terms: Terms) -> Quantity:
        if ((found := self.terms.find(terms)) >= 0).all():
            return Quantity(self._means[found])
        return Quantity(self._measured(RealTerms(terms, self.method.costs.imaginary))[1] / self._total)

    def probabilities(self) -> Quantity:
        return Quantity(self._probabilities, pull_back=self._pull_back)

    def visible_matrix(self) -> Quantity:
        def pull_back(observable: Array) -> Array:
            return DenseState(self.method, self.coefficients).visible_matrix().pull_back(observable)

        return Quantity(density_from(visible_rows(self.root, self.visible)), pull_back=pull_back)

    def _each(self, work: Callable[[Array], Found], strings: Array) -> list[Found]:
        """Share groups of eight strings among the cores, in tasks that do not depend on their number."""
        groups, count = strings.reshape(-1, LANES), max(4, TASK_ROWS // self._real.size)
        tasks = [groups[first : first + count] for first in range(0, len(groups), count)]
        rounds = (tasks[first : first + TASKS_AT_ONCE] for first in range(0, len(tasks), TASKS_AT_ONCE))
        return [found for some in rounds for found in in_parallel(work, some)]

    def _evolved(self, strings: Array, work: Array) -> Array:
        """Ψ|b⟩ for eight strings b, but for a constant factor. `work` is three blocks."""
        source, tape = work[0], work[1:]
        _set_basis_states(source, strings)
        evolved = tape[(len(self._weights) - 1) % 2]
        for step in range(self._series.steps):
            if step:
                source[:] = evolved
            recur(self._real.pattern, self._doubled, self._weights, source, tape)
        return np.asarray(evolved)

    def _measured(self, observed: RealTerms) -> tuple[Array, Array]:
        """‖Ψ|b⟩‖² for each string, and Tr(ΨPΨ) for each observed term."""
        squares = np.empty(len(self._strings))

        def measure(groups: Array) -> Array:
            work, sums = blocks(3, self._real.size), observed.zeros()
            for strings in groups:
                evolved = self._evolved(strings, work)
                squares[strings] = np.einsum("rl,rl->l", evolved, evolved)
                add_overlaps(observed.pattern, evolved[None], evolved[None], sums)
            return observed.traces(sums @ np.ones(LANES))

        return squares, np.sum(self._each(measure, self._strings), axis=0)

    def _pull_back(self, weights: Array) -> Array:
        """The gradient of Σ weights · p, by the adjoint of the series on the strings that have a weight.

        The adjoint of Clenshaw's recurrence is the recurrence of the polynomials Uₖ themselves.
        """
        real, steps, length = self._real, self._series.steps, len(self._weights)
        by_string = weights.repeat(len(self._strings) // len(weights)) / self._total
        used, first_only = np.flatnonzero(by_string), np.eye(1, length)[0]

        def differentiate(groups: Array) -> Array:
            sums, work = real.zeros(), blocks(steps + 2 * length, real.size)
            sources, tape, polynomials = work[:steps], work[steps:-length], work[-length:]
            for strings in groups:
                _set_basis_states(sources[0], strings)
                for step in range(steps):
                    if step:
                        sources[step] = tape[-1]
                    recur(real.pattern, self._doubled, self._weights, sources[step], tape)
                cotangent = tape[-1] * np.where(strings >= 0, 2 * by_string[strings], 0)
                for step in reversed(range(steps)):
                    recur(real.pattern, self._doubled, first_only, cotangent, polynomials)
                    add_overlaps(real.pattern, polynomials[:-1], tape[:-1], sums)
                    if step:
                        cotangent = np.tensordot(self._weights[::-1], polynomials, 1)
                        recur(real.pattern, self._doubled, self._weights, sources[step - 1], tape)
            return real.traces(sums @ np.ones(LANES))[1:]

        padded = np.pad(used, (0, -len(used) % LANES), constant_values=-1)
        slopes = np.sum(self._each(differentiate, padded), axis=0)
        return np.asarray(weights @ self._probabilities * self._means - 2 / self._series.radius * slopes)


def series_weights(series: Series) -> Array:
    """The coefficients of the Uₖ in f. Since |Uₖ| ≤ k + 1, the rest of the series is below TRUNCATION."""
    orders = np.arange(1, 2 * series.degree + 20)
    weights = 2 * orders / series.argument * ive(orders, series.argument)
    tails = np.cumsum((orders * weights)[::-1])[::-1]
    return np.asarray(weights[: np.count_nonzero(tails > TRUNCATION)])


def _set_basis_states(block: Array, strings: Array) -> None:
    block.fill(0)
    block[strings, np.arange(LANES)] = 1
