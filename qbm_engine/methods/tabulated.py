"""Scoring, sampling and completing rows, for any model that can tabulate the probability of every string."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import Capability, Quantity
from qbm_engine.core.compiled import kernel
from qbm_engine.core.events import JobError
from qbm_engine.core.paulis import bit_rows
from qbm_engine.core.protocol import Array
from qbm_engine.data.data import TINY, Patterns
from qbm_engine.methods.state import StringDistribution

TABULATED = Capability.PROBABILITIES | Capability.LOG_PROBABILITIES | Capability.SAMPLES
"""What a method offers if its states are `Tabulated`."""


class Tabulated(StringDistribution, ABC):
    @abstractmethod
    def probabilities(self) -> Quantity: ...

    def log_probabilities(self, rows: Patterns) -> Quantity:
        table = self.probabilities()
        sums = sum_over_gaps(_valid_part(table.value, rows), rows.indices, rows.gap_masks).clip(TINY)

        def pull_back(cotangent: Array) -> Array:
            by_string = _spread_over_gaps(cotangent / sums, rows.indices, rows.gap_masks, len(table.value))
            return table.pull_back(_valid_part(by_string, rows))

        return Quantity(np.log(sums), pull_back=pull_back)

    def log_valid_probability(self, rows: Patterns) -> float:
        if not rows.valid_codes:
            return 0.0
        return math.log(self.probabilities().value.sum(where=rows.valid).clip(TINY, 1))

    def samples(self, count: int, given: Patterns, random: Generator) -> Array:
        [bits], [observed] = given.bits, given.observed
        table = _valid_part(self.probabilities().value, given).reshape((2,) * len(bits))
        odds = np.ravel(
            table[*(int(b) if seen else slice(None) for b, seen in zip(bits, observed, strict=True))]
        )
        if not (total := odds.sum()) > 0:
            message = "The model gives these values a probability of 0. Give values for fewer columns."
            raise JobError("impossible_condition", message)
        counts = random.multinomial(count, odds / total)
        drawn = np.flatnonzero(counts)
        rows = np.tile(bits, (len(drawn), 1))
        rows[:, ~observed] = bit_rows(drawn, int(np.count_nonzero(~observed)))
        return rows.take(random.permutation(np.repeat(np.arange(len(drawn)), counts[drawn])), axis=0)

    def completions(self, rows: Patterns, random: Generator) -> Array:
        table = self.probabilities().value
        odds = np.where(rows.valid, table, -1) if rows.valid_codes else table
        return bit_rows(_likeliest_fillings(odds, rows.indices, rows.gap_masks), rows.bits.shape[1])


def _valid_part(by_string: Array, rows: Patterns) -> Array:
    return by_string * rows.valid if rows.valid_codes else by_string


# In these kernels, `filling` counts down through every subset of the bits of a row's gap mask.


@kernel
def sum_over_gaps(probabilities: Array, strings: Array, gaps: Array) -> Array:
    sums = np.empty(len(strings))
    for row in range(len(strings)):
        total, filling = probabilities[strings[row]], gaps[row]
        while filling:
            total += probabilities[strings[row] | filling]
            filling = (filling - 1) & gaps[row]
        sums[row] = total
    return sums


@kernel
def _spread_over_gaps(values: Array, strings: Array, gaps: Array, size: int) -> Array:
    """The transpose of `sum_over_gaps`."""
    sums = np.zeros(size)
    for row in range(len(strings)):
        sums[strings[row]] += values[row]
        filling = gaps[row]
        while filling:
            sums[strings[row] | filling] += values[row]
            filling = (filling - 1) & gaps[row]
    return sums


@kernel
def _likeliest_fillings(probabilities: Array, strings: Array, gaps: Array) -> Array:
    """Among equally likely strings, the lowest is taken."""
    likeliest = strings | gaps
    for row in range(len(strings)):
        filling = gaps[row]
        while filling:
            filling = (filling - 1) & gaps[row]
            if probabilities[strings[row] | filling] >= probabilities[likeliest[row]]:
                likeliest[row] = strings[row] | filling
    return likeliest
