"""How expectations respond to the coefficients: −∂⟨A⟩/∂θ, the Kubo–Mori covariance of A with each term."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator

from qbm_engine.core.matrices import dagger, logarithmic_means
from qbm_engine.core.paulis import Terms, X, parity_signs, walsh
from qbm_engine.core.protocol import Array
from qbm_engine.core.threads import in_parallel
from qbm_engine.data.data import TINY, Patterns
from qbm_engine.jobs.train.path_responses import path_responses
from qbm_engine.methods.exact.dense import Diagonalization
from qbm_engine.methods.exact.enumerated import EnumeratedState
from qbm_engine.methods.sampling.state import SampledState
from qbm_engine.methods.state import State

STEP = 1e-3
"""The step of a difference quotient. It is long enough to stand out from single precision and truncation."""
BLOCK_NUMBERS, BLOCKS_AT_ONCE = 2**20, 8
SAMPLES_PER_DIRECTION, FEWEST_SAMPLES = 20, 5_000
PATHS_PER_DIRECTION, FEWEST_PATHS = 300, 100_000
"""The response of an X is a small difference of two large moments, and so takes many more samples."""


@runtime_checkable
class Responsive(Protocol):
    """A state whose method has a quicker way to its responses than preparing it again for each direction."""

    def responses(self, observed: Terms, directions: Array) -> Array: ...


def responses(state: State, observed: Terms, directions: Array, random: Generator) -> Array:
    """−∂⟨observed⟩/∂p for the coefficients θ + directions·p. The observed terms begin with the state's own.

    Differences of a sampler's expectations would be noise, so its responses are covariances of its samples.
    """
    if isinstance(state, Responsive):
        return state.responses(observed, directions)
    if isinstance(state, EnumeratedState) and state.terms.diagonal:
        return np.asarray(_by_enumeration(state, observed) @ directions)
    if isinstance(state, SampledState) and not state.terms.diagonal:
        return np.asarray(
            path_responses(state, observed, paths_for(directions.shape[1]), random) @ directions
        )
    if state.method.spec.noisy:
        return np.asarray(_by_samples(state, observed, directions.shape[1], random) @ directions)
    if isinstance(state.method, Diagonalization) and 2 * directions.shape[1] > len(state.terms):
        return np.asarray(_in_eigenbasis(state, observed) @ directions)
    before = state.expectations(observed).value
    moved = (state.method.prepare(state.coefficients + STEP * direction) for direction in directions.T)
    return np.column_stack([(before - each.expectations(observed).value) / STEP for each in moved])


def paths_for(directions: int) -> int:
    return max(FEWEST_PATHS, PATHS_PER_DIRECTION * directions)


def _by_enumeration(state: EnumeratedState, observed: Terms) -> Array:
    """The covariance of classical terms, whose product is again such a term. The others do not respond."""
    means, own = walsh(state.joint), state.terms.signs
    covariance = means[observed.signs[:, None] ^ own] - np.outer(means[observed.signs], means[own])
    return np.asarray(covariance * ~(observed.letters & X).any(axis=1, keepdims=True))


def _by_samples(state: State, observed: Terms, directions: int, random: Generator) -> Array:
    count = max(FEWEST_SAMPLES, SAMPLES_PER_DIRECTION * directions)
    free = np.zeros((1, state.visible), np.uint8)
    bits = state.samples(count, Patterns(free, free.astype(bool), np.ones(1)), random)
    values = np.concatenate([observed.values(part).astype(np.float32) for part in np.array_split(bits, 16)])
    values -= values.mean(axis=0)
    return np.asarray(values.T @ values[:, : len(state.terms)] / count, float)


def _in_eigenbasis(state: State, observed: Terms) -> Array:
    """Σ L_ab ⟨a|A|b⟩⟨b|P|a⟩ − ⟨A⟩⟨P⟩, with L the logarithmic means of the Boltzmann weights.

    The sum goes over blocks of levels a, and over b from that block on, since its terms are symmetric.
    """
    energies, basis = np.linalg.eigh(state.terms.matrix(state.coefficients))
    weights = np.exp(energies[0] - energies).clip(TINY)
    roots = np.sqrt(logarithmic_means(weights / weights.sum()))
    size, own = len(basis), len(state.terms)
    sources = observed.flips[:, None] ^ np.arange(size)
    factors = observed.phases[:, None] * parity_signs(observed.signs[:, None] & sources)
    step, inverse = max(1, BLOCK_NUMBERS // (size * len(observed))), np.ascontiguousarray(dagger(basis))

    def block(start: int) -> Array:
        levels = slice(start, start + step)
        applied = inverse[levels].take(sources, axis=1) * factors.conj()
        entries = (applied.reshape(-1, size) @ basis[:, start:]).reshape(*applied.shape[:2], -1)
        entries *= (roots[levels, start:] * np.where(np.arange(size - start) < step, 1, np.sqrt(2)))[:, None]
        rows = entries.view(float)
        return np.asarray((rows @ rows[:, :own].mT).sum(axis=0))

    total, starts = np.zeros((len(observed), own)), range(0, size, step)
    for first in range(0, len(starts), BLOCKS_AT_ONCE):
        total += sum(in_parallel(block, starts[first : first + BLOCKS_AT_ONCE]))
    means = state.expectations(observed).value
    return np.asarray(total - np.outer(means, means[:own]))
