"""Counted shots, and the means that they give once readout errors are undone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from qbm_engine.core.protocol import Array, Json

LEAST_CONTRAST = 0.2
"""A bit with a smaller P(1|1) − P(1|0) is left as it was read: correcting it would give only noise."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The counts of one circuit's outcomes, for each row of parameter values.

    A string is an integer whose bit k is classical bit k. So unit i of n, measured into bit n − 1 − i,
    reads as everywhere else in the engine.
    """

    bits: int
    strings: Array
    """The strings that occurred in some row, ascending."""
    tallies: Array
    """The raw counts, with a column for each of those strings."""
    corrections: Array | None = None
    """For each bit, the inverse of its matrix P(read | true)."""

    @classmethod
    def of(cls, bits: int, shots: Array) -> Self:
        """Count the outcomes in a matrix of rows × shots, which holds the string that each shot gave."""
        strings, places = np.unique(shots, return_inverse=True)
        tallies = np.array([np.bincount(row, minlength=len(strings)) for row in places.reshape(shots.shape)])
        return cls(bits, strings.astype(np.int64), tallies)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Join the rows from several submissions of one circuit, averaging their readout corrections."""
        if len(parts) == 1:
            return parts[0]
        strings = np.unique(np.concatenate([part.strings for part in parts]))
        tallies = [np.zeros((len(part), len(strings)), np.int64) for part in parts]
        for wide, part in zip(tallies, parts, strict=True):
            wide[:, np.searchsorted(strings, part.strings)] = part.tallies
        corrections = [part.corrections for part in parts if part.corrections is not None]
        mean = np.mean(corrections, axis=0) if corrections else None
        return cls(parts[0].bits, strings, np.concatenate(tallies), mean)

    @classmethod
    def load(cls, document: Json) -> Self:
        return cls(document["bits"], np.array(document["strings"]), np.array(document["tallies"]))

    def save(self) -> Json:
        return {"bits": self.bits, "strings": self.strings.tolist(), "tallies": self.tallies.tolist()}

    def __len__(self) -> int:
        return len(self.tallies)

    def row(self, row: int) -> Self:
        return replace(self, tallies=self.tallies[row : row + 1])

    @property
    def shots(self) -> int:
        return int(self.tallies[0].sum())

    def leading(self, bits: int) -> "Outcomes":
        """The same shots, as if only that many of the highest bits had been read."""
        strings, firsts = np.unique(self.strings >> self.bits - bits, return_index=True)
        corrections = None if self.corrections is None else self.corrections[self.bits - bits :]
        return Outcomes(bits, strings, np.add.reduceat(self.tallies, firsts, axis=1), corrections)

    def counts(self, row: int = 0) -> dict[str, int]:
        """One row's raw counts, by bit string."""
        pairs = zip(self.strings.tolist(), self.tallies[row].tolist(), strict=True)
        return {f"{string:0{self.bits}b}": count for string, count in pairs if count}

    def samples(self, random: np.random.Generator, row: int = 0) -> Array:
        """The raw string of each shot, in random order."""
        return random.permutation(np.repeat(self.strings, self.tallies[row]))

    def parities(self, masks: Array) -> Array:
        """The expectation ⟨Z…Z⟩ on the bits of each mask, as a matrix of rows × masks."""
        return self._means(self._scores(_parity_factors(masks, self.bits)))

    def parity_errors(self, masks: Array) -> Array:
        scores = self._scores(_parity_factors(masks, self.bits))
        return self._errors(self._means(scores), self._means(scores**2))

    def zeros(self) -> Array:
        """The probability that every bit is 0, in each row. Unbiased, so it may leave [0, 1]."""
        return self._means(self._scores(np.broadcast_to([1.0, 0.0], (1, self.bits, 2))))[:, 0]

    def probabilities(self) -> Array:
        """For each row, the probability distribution that is nearest to the corrected frequencies."""
        return self._moments(1) if self.corrections is None else _on_simplex(self._moments(1))

    def probability_errors(self) -> Array:
        return self._errors(self._moments(1), self._moments(2))

    def _scores(self, factors: Array) -> Array:
        """For observables that are products of a factor for each bit, each string's corrected value."""
        if self.corrections is not None:
            factors = np.einsum("kbt,btr->kbr", factors, self.corrections)
        scores = np.ones((len(factors), len(self.strings)))
        for bit in range(self.bits):
            scores *= factors[:, bit, self.strings >> bit & 1]
        return scores.T

    def _means(self, scores: Array) -> Array:
        return np.asarray(self.tallies @ scores / self.shots)

    def _errors(self, means: Array, squares: Array) -> Array:
        """The means' standard errors, which are at least 1/shots even if all the shots agree."""
        return np.asarray(np.sqrt(np.maximum(squares - means**2, 1 / self.shots) / self.shots))

    def _moments(self, power: int) -> Array:
        """For every string, the mean over shots of this power of its corrected indicator."""
        values = np.zeros((len(self), 2**self.bits))
        values[:, self.strings] = self.tallies / self.shots
        for bit, correction in enumerate(() if self.corrections is None else self.corrections):
            values = (correction**power @ values.reshape(-1, 2, 2**bit)).reshape(values.shape)
        return values


def corrections(all_zero: Outcomes, all_one: Outcomes) -> Array:
    """Each bit's inverse readout matrix, from the two calibration circuits. Bits are taken as independent."""
    masks = 1 << np.arange(all_zero.bits)
    ones = (1 - np.concatenate([all_zero.parities(masks), all_one.parities(masks)]).T) / 2
    ones[ones[:, 1] - ones[:, 0] < LEAST_CONTRAST] = 0, 1
    return np.linalg.inv(np.stack([1 - ones, ones], axis=1))


def semidefinite(measured: Array) -> Array:
    """Raise to 0 the negative eigenvalues that shot noise gives a measured metric or kernel."""
    values, vectors = np.linalg.eigh(measured)
    root = vectors * np.sqrt(values.clip(0))
    return np.asarray(root @ root.T)


def _parity_factors(masks: Array, bits: int) -> Array:
    signs = 1.0 - 2.0 * (masks[:, None] >> np.arange(bits) & 1)
    return np.stack([np.ones_like(signs), signs], axis=2)


def _on_simplex(values: Array) -> Array:
    """The distribution nearest to each row: a constant is subtracted, and the result clipped at 0."""
    sums = np.cumsum(-np.sort(-values, axis=1), axis=1)
    level = ((sums - 1) / np.arange(1, values.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.asarray(np.maximum(values - level, 0))
