"""The probabilities of bit strings in a Lanczos state.

The random vectors give every string's probability at once, but each only to about √(2/vectors). The Krylov
space of the string itself gives ⟨b|exp(−H)|b⟩ with no sampling error. So the strings that matter most get a
space of their own, and the random vectors serve for sums over many, where their errors average out.
"""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.events import JobError
from qbm_engine.core.paulis import bit_rows
from qbm_engine.core.protocol import Array
from qbm_engine.data.data import TINY, Patterns
from qbm_engine.methods.lanczos.cost import ROW_STRINGS, SAMPLED_STRINGS
from qbm_engine.methods.lanczos.krylov import Krylov
from qbm_engine.methods.lanczos.traces import boltzmann, estimated
from qbm_engine.methods.tabulated import sum_over_gaps

if TYPE_CHECKING:
    from qbm_engine.methods.lanczos.state import LanczosState


class RowProbabilities:
    """A string here has the bits of the hidden units too, which are its lowest."""

    def __init__(self, state: "LanczosState") -> None:
        self.state, self.run, self.hidden = state, state.run, state.terms.units - state.visible
        self._known: dict[int, tuple[float, Array]] = {}

    def summed_exactly(self, rows: Patterns) -> Array:
        """Which rows have a Krylov space for each of their strings. A gradient needs that of all."""
        counts = 2.0 ** (self.hidden + (~rows.observed).sum(axis=1))
        return np.asarray((counts <= ROW_STRINGS) | self.run.differentiable)

    def log_probabilities(self, rows: Patterns) -> Quantity:
        state, log_partition = self.state, self.state.log_partition()
        exact = self.summed_exactly(rows)
        logs, errors = np.empty(len(exact)), np.full(len(exact), state.rounding)
        if not exact.all():
            logs[~exact], errors[~exact], *_ = self._summed(rows, ~exact)
        groups = [self._agreeing(rows, row) for row in np.flatnonzero(exact).tolist()]
        strings = np.concatenate([np.empty(0, int), *groups])
        owners = np.flatnonzero(exact).repeat([len(group) for group in groups])
        probabilities = self._exact(strings)
        sums = np.bincount(owners, probabilities, len(exact)).clip(TINY)
        logs[exact] = np.log(sums[exact])

        def pull_back(cotangent: Array) -> Array:
            slopes = np.array([self._known[string][1] for string in strings.tolist()])
            own = (cotangent / sums)[owners] * probabilities @ slopes
            return np.asarray(-own - log_partition.pull_back(cotangent.sum()))

        return Quantity(logs, errors, pull_back, shared_error=log_partition.error)

    def log_valid_probability(self, rows: Patterns) -> float:
        return (
            math.log(np.clip(self._table @ rows.valid.repeat(2**self.hidden), TINY, 1))
            if rows.valid_codes
            else 0.0
        )

    def samples(self, count: int, given: Patterns, random: Generator) -> Array:
        strings = self._agreeing(given, 0)
        odds = self._sharpened(strings, SAMPLED_STRINGS)
        if not odds.sum() > 0:
            message = "The model gives these values a probability of 0. Give values for fewer columns."
            raise JobError("impossible_condition", message)
        return bit_rows(random.choice(strings, count, p=odds / odds.sum()) >> self.hidden, self.state.visible)

    def completions(self, rows: Patterns) -> Array:
        likeliest, step = rows.indices.copy(), 2**self.hidden
        for row in np.flatnonzero(rows.gap_masks).tolist():
            strings = self._agreeing(rows, row)
            odds = self._sharpened(strings, ROW_STRINGS).reshape(-1, step).sum(axis=1)
            likeliest[row] = strings[step * odds.argmax()] >> self.hidden
        return bit_rows(likeliest, self.state.visible)

    def _agreeing(self, rows: Patterns, row: int) -> Array:
        """The valid strings that agree with a row, ascending."""
        strings = rows.indices[row : row + 1]
        for unit in np.flatnonzero(~rows.observed[row])[::-1]:
            strings = np.concatenate([strings, strings | 1 << (self.state.visible - 1 - unit)])
        if rows.valid_codes:
            strings = strings[rows.valid[strings]]
        return np.asarray((strings[:, None] << self.hidden | np.arange(2**self.hidden)).ravel())

    def _sharpened(self, strings: Array, most: int) -> Array:
        """The strings' probabilities, of which the `most` largest have no sampling error."""
        if len(strings) <= most:
            return self._exact(strings)
        odds = self._table[strings]
        largest = np.argpartition(odds, -most)[-most:]
        odds[largest] = self._exact(strings[largest])
        return odds

    def _exact(self, strings: Array) -> Array:
        """Each string's probability, from a Krylov space that is made once. Only Z has a sampling error."""
        run, beta = self.run, np.array([self.state.beta])
        new = np.array(sorted(set(strings.tolist()) - self._known.keys()), int)

        def measure(krylov: Krylov) -> tuple[float, Array]:
            slopes = run.means(krylov, run.method.own)[0] if run.differentiable else np.empty(0)
            return boltzmann(krylov, beta)[0][0], slopes

        found = run.hamiltonian.each(
            measure, lambda chosen: run.method.vectors.basis_states(new[list(chosen)]), len(new), run.time
        )
        self._known.update(zip(new.tolist(), found, strict=True))
        logs = np.array([self._known[string][0] for string in strings.tolist()])
        return np.asarray(np.exp(logs - self.state.log_partition().value))

    def _summed(self, rows: Patterns, chosen: Array) -> Quantity:
        """The chosen rows' log-probabilities from the random vectors, less the bias of a logarithm."""
        strings, gaps = rows.indices[chosen], rows.gap_masks[chosen]

        def measure(vector: Array) -> Array:
            table = self._squares(vector).reshape(-1, 2**self.hidden).sum(axis=1)
            return sum_over_gaps(table * rows.valid if rows.valid_codes else table, strings, gaps)

        logs = np.log(self.state.mixture.means(np.array(list(self.state.measured(measure)))).clip(TINY))
        found = estimated(logs, self.state.rounding)
        return found._replace(value=found.value + found.error**2 / 2)

    @cached_property
    def _table(self) -> Array:
        return self.state.mixture.mean(self.state.measured(self._squares))

    def _squares(self, vector: Array) -> Array:
        space = self.run.hamiltonian.space
        return np.asarray(
            np.square(vector[0, : space.dimension], dtype=float).reshape(space.copies, -1).sum(axis=0)
        )
