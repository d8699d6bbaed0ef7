"""Tr(A exp(−βH)), vector by vector, and the ratios of those traces with their errors."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.protocol import Array
from qbm_engine.methods.lanczos.krylov import Krylov
from qbm_engine.methods.lanczos.strings import Strings

THREE_SIGMA = 0.99865
"""The normal distribution's probability of lying below three standard deviations."""


def boltzmann(krylov: Krylov, betas: Array) -> tuple[Array, Array]:
    """For each β: log ⟨r|exp(−βH)|r⟩, and the shares that the Ritz values have in it."""
    weights = krylov.weights * np.exp(-betas[:, None] * (krylov.energies - krylov.energies[0])) + 1e-300
    totals = weights.sum(axis=1)
    return np.log(totals) - betas * krylov.energies[0], weights / totals[:, None]


def thermal_vector(krylov: Krylov, beta: float) -> Array:
    """exp(−βH/2)r, normalized, as a matrix of one row."""
    return krylov.evolved(np.array([beta / 2]), _normalizer(krylov, beta))


def slopes(krylov: Krylov, strings: Strings, nodes: int) -> Array:
    """−∂ log ⟨r|exp(−H)|r⟩/∂θ, which is ∫₀¹ ⟨r|exp(−sH) P exp(−(1 − s)H)|r⟩ ds over ⟨r|exp(−H)|r⟩.

    The integrand is symmetric about 1/2, so Gauss's rule needs only half of its 2·`nodes` points.
    """
    times, weights = _gauss_legendre(nodes)
    evolved = krylov.evolved(np.concatenate([times, 1 - times]), _normalizer(krylov, 1.0))
    evolved[:nodes] *= weights[:, None]
    return strings.overlaps(evolved[:nodes], evolved[nodes:])


def _normalizer(krylov: Krylov, beta: float) -> float:
    weight = krylov.weights @ np.exp(-beta * (krylov.energies - krylov.energies[0]))
    return float(max(weight, 1e-40) ** -0.5)


@cache
def _gauss_legendre(nodes: int) -> tuple[Array, Array]:
    points, weights = np.polynomial.legendre.leggauss(2 * nodes)
    return (1 + points[:nodes]) / 2, weights[:nodes].astype(np.float32)


class VectorMixture(NamedTuple):
    """The state as a mixture of the vectors' thermal vectors, and again without each random vector."""

    log_trace: Array
    """The estimate, followed by each of the jackknife's."""
    shares: Array
    """Each vector's share of the trace."""
    random: int
    """How many vectors are random. They come first."""

    @classmethod
    def of(cls, logs: Array, random: int) -> Self:
        """From each vector's log ⟨r|exp(−βH)|r⟩."""
        weights = np.exp(logs - logs.max())
        weights[:random] /= max(random, 1)
        shares = weights / weights.sum()
        sums = _jackknife_sums(shares, random)
        return cls(logs.max() + np.log(weights.sum() * sums.clip(1e-300)), shares, random)

    def means(self, values: Array) -> Array:
        """The mean of each column of the vectors' values, and below it the jackknife's means."""
        totals = _jackknife_sums(self.shares, self.random).clip(1e-300)
        return np.asarray(_jackknife_sums(self.shares[:, None] * values, self.random) / totals[:, None])

    def mean(self, values: Iterable[Array]) -> Array:
        """The mean alone, of values that are too large to keep."""
        return np.asarray(sum(share * value for share, value in zip(self.shares, values, strict=True)))


def _jackknife_sums(terms: Array, random: int) -> Array:
    """The sum of the terms, and then that sum without each random one, for which the other ones make up."""
    sampled, summed = terms[:random].sum(axis=0), terms[random:].sum(axis=0)
    without = summed + (sampled - terms[:random]) * (random / (random - 1))
    return np.concatenate([[summed + sampled], without])


def estimated(estimates: Array, rounding: float) -> Quantity:
    """A quantity from its estimate and the jackknife's.

    An error that was found from few vectors is itself uncertain. It is widened by Student's distribution,
    so that three errors cover the truth as often as three standard deviations would.
    """
    value, others = estimates[0], estimates[1:]
    deviations = others
    if count := len(others):
        widening = stdtrit(count - 1, THREE_SIGMA) / 3
        deviations = (others - others.mean(axis=0)) * (widening * (1 - 1 / count) ** 0.5)
    error = np.hypot(np.linalg.norm(deviations, axis=0), rounding)
    return Quantity(value, error, deviations=deviations, resolution=rounding)
