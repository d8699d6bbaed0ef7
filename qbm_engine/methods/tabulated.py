"""Drawing, scoring and completing rows, for any model that can list the probability of every string."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.random import Generator

from qbm_engine.core.paulis import basis_indices, bit_rows
from qbm_engine.core.protocol import Array, JobError
from qbm_engine.data.codec import Codec
from qbm_engine.data.data import TINY, Patterns, Spelling, valid_strings

CHUNK_STRINGS = 2**16


class Listing:
    """A distribution over strings, given that they spell a value in every column."""

    def __init__(self, probabilities: Array, spellings: Sequence[Spelling]) -> None:
        self.units, self.odds, self.metrics = len(probabilities).bit_length() - 1, probabilities, {}
        if spellings:
            self.odds = np.where(valid_strings(spellings, self.units), probabilities, 0)
            self.metrics["valid_probability"] = min(1.0, valid := float(self.odds.sum()))
            self.odds /= max(valid, TINY)

    def sample(self, count: int, bits: Array, observed: Array, random: Generator) -> Array:
        index = [int(bit) if seen else slice(None) for bit, seen in zip(bits, observed, strict=True)]
        odds = np.ravel(self.odds.reshape((2,) * self.units)[tuple(index)])
        if not (total := odds.sum()) > 0:
            raise JobError("impossible_condition", "The model gives these values no probability. Give fewer.")
        counts = random.multinomial(count, odds / total)
        drawn = np.flatnonzero(counts)
        rows = np.tile(bits, (len(drawn), 1))
        rows[:, ~observed] = bit_rows(drawn, int(np.count_nonzero(~observed)))
        return rows.take(random.permutation(np.repeat(np.arange(len(drawn)), counts[drawn])), axis=0)

    def score(self, data: Patterns) -> tuple[dict[str, float], Array]:
        """Metrics, and each row's log-likelihood."""
        sums = np.empty(len(data.bits))
        for rows, strings in _completions(data):
            sums[rows] = self.odds.take(strings).sum(axis=0)
        logs = np.log(sums.clip(TINY, 1))
        return data.agreement(logs) | self.metrics, logs

    def complete(self, data: Patterns) -> Array:
        odds = (
            np.where(valid_strings(data.spellings, self.units), self.odds, -1)
            if data.spellings
            else self.odds
        )
        likeliest = np.empty(len(data.bits), np.intp)
        for rows, strings in _completions(data):
            likeliest[rows] = strings[odds.take(strings).argmax(axis=0), np.arange(len(rows))]
        return bit_rows(likeliest, self.units)


def _completions(data: Patterns) -> Iterator[tuple[Array, Array]]:
    """Some rows with equally many gaps, and a column for each of them with every string that fills those."""
    known, gaps = basis_indices(data.bits), basis_indices(~data.observed)
    counts = np.bitwise_count(gaps)
    for count in np.unique(counts).tolist():
        alike, length = np.flatnonzero(counts == count), max(1, CHUNK_STRINGS >> count)
        for start in range(0, len(alike), length):
            rows = alike[start : start + length]
            strings, left = np.empty((2**count, len(rows)), np.intp), gaps[rows]
            strings[0] = known[rows]
            for done in range(count):
                lowest = left & -left
                np.bitwise_or(strings[: 2**done], lowest, out=strings[2**done : 2 << done])
                left ^= lowest
            yield rows, strings


class ListedModel(ABC):
    def __init__(self, visible: int, codec: Codec | None) -> None:
        self.visible, self.codec = visible, codec

    @abstractmethod
    def string_probabilities(self) -> Array: ...

    @cached_property
    def listing(self) -> Listing:
        return Listing(self.string_probabilities(), self.codec.spellings if self.codec else ())

    def sample(self, count: int, bits: Array, observed: Array, random: Generator) -> Array:
        return self.listing.sample(count, bits, observed, random)

    def complete(self, data: Patterns, random: Generator) -> Array:
        return self.listing.complete(data)
