"""The likelihood's gradient from samples: each term's mean over the data, less its mean over the model."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns
from qbm_engine.methods.markov_chain.annealing import anneal, base_for, resampled
from qbm_engine.methods.markov_chain.centering import Centering
from qbm_engine.methods.markov_chain.columns import Columns
from qbm_engine.methods.markov_chain.cost import WATCHED_ROWS
from qbm_engine.methods.markov_chain.network import Network, Wiring
from qbm_engine.methods.markov_chain.state import SampledState

if TYPE_CHECKING:
    from qbm_engine.methods.markov_chain.sampler import Sampler

MONITORING = 10
"""The random stream of the measurement that follows each epoch."""
CHUNK_ROWS = 1_000
FILLING_TEMPERATURES = 100


class Rows:
    """The data as spins of the front.

    Missing cells and hidden units with edges among them are unknown. Each row keeps a chain of its own for
    those, which takes one sweep whenever the row is in a minibatch.
    """

    def __init__(self, wiring: Wiring, data: Patterns, saved: Array | None) -> None:
        self.wiring, self.weights, self.columns = wiring, data.weights, Columns(data.valid_codes)
        self.spins, self.free = wiring.rows(data.bits, data.observed)
        self.unknown = bool(self.free.any())
        seen = np.einsum("r,ru->u", self.weights, ~self.free)
        self.means = np.einsum("r,ru->u", self.weights, self.spins * ~self.free) / seen.clip(1e-300)
        self.base = base_for(self.means)
        if saved is not None:
            self.spins[self.free] = 1 - 2 * np.unpackbits(saved, count=self.free.sum()).astype(np.int8)

    def restart(self, random: Generator) -> None:
        for row in range(0, len(self.spins) * self.unknown, CHUNK_ROWS):
            spins, free = self.spins[row : row + CHUNK_ROWS], self.free[row : row + CHUNK_ROWS]
            np.copyto(spins, np.where(random.uniform(-1, 1, spins.shape) < self.means, 1, -1), "unsafe", free)

    def batch(self, rows: Array, network: Network, random: Generator) -> Array:
        spins = self.spins[rows].astype(np.float32)
        if self.unknown:
            network.within(self.columns).sweep(spins, random, self.free[rows])
            self.spins[rows] = spins
        return spins

    def gradient(self, network: Network, samples: Array, random: Generator) -> Array:
        """Over all the data at once, with unknown spins drawn afresh."""
        rows, weights = np.arange(len(self.spins)), self.weights
        if self.unknown:
            rows = resampled(weights, max(len(rows), len(samples)), random)
            weights = np.full(len(rows), 1 / len(rows))
        total, network = np.zeros(len(self.wiring.terms)), network.within(self.columns)
        for start in range(0, len(rows), CHUNK_ROWS):
            chosen = rows[start : start + CHUNK_ROWS]
            spins = self.spins[chosen].astype(np.float32)
            if self.unknown:
                anneal(network, self.base, spins, self.free[chosen], FILLING_TEMPERATURES, random)
            total += self._sums(network, spins, weights[start : start + CHUNK_ROWS])
        for start in range(0, len(samples), CHUNK_ROWS):
            spins = samples[start : start + CHUNK_ROWS].astype(np.float32)
            total -= self._sums(network, spins, np.full(len(spins), 1 / len(samples)))
        return total

    def save(self) -> Array:
        return np.packbits(self.spins[self.free] < 0) if self.unknown else np.empty(0, np.uint8)

    def _sums(self, network: Network, spins: Array, weights: Array) -> Array:
        return self.wiring.sums(spins, network.means(network.fields(spins)), weights.astype(np.float32))


class ContrastiveDivergence:
    """The `MinibatchGradients` of a method that draws samples. `free` lists the terms that are trained."""

    def __init__(self, sampler: "Sampler", data: Patterns, free: Array, l2: float) -> None:
        spec, saved = sampler.spec, sampler.task.saved
        self.sampler, self.wiring, self.l2, self.decay = sampler, sampler.wiring, l2, spec.decay
        self.free = free if len(free) < len(sampler.terms) else slice(None)
        self.rows = Rows(self.wiring, data, saved.arrays["rows"] if saved else None)
        means = saved.arrays["means"] if saved else self.rows.means
        self.centering = Centering(self.wiring, free, means, spec.centered)
        self.batches = spec.batches(len(data.bits))
        self.effort = spec.monitoring_effort(len(sampler.terms), len(data.bits))

    def restart(self, random: Generator) -> None:
        self.sampler.restart()
        self.rows.restart(random)
        self.centering.restart(self.rows.means)

    def epoch(self, random: Generator) -> Sequence[Array]:
        rows = resampled(self.rows.weights, self.batches * self.sampler.spec.batch_size, random)
        return list(rows.reshape(self.batches, -1))

    def slope(self, coefficients: Array, batch: Array, random: Generator) -> Array:
        """One matrix product serves the minibatch's rows and the samples."""
        network = self.wiring.network(coefficients, np.float32)
        data = self.rows.batch(batch, network, random)
        samples = self.sampler.follow(coefficients, network, data, random)
        spins, weights = np.concatenate([data, samples]), np.empty(len(data) + len(samples), np.float32)
        weights[: len(data)], weights[len(data) :] = 1 / len(data), -1 / len(samples)
        means = network.means(network.fields(spins))
        gradient = self.wiring.sums(spins, means, weights)
        self.centering.observe(data, means[: len(data)])
        return self.centering.slope(gradient[self.free], coefficients[self.free], self.l2)

    def move(self, parameters: Array, direction: Array, rate: float) -> None:
        self.centering.move(parameters, direction, rate)

    def gradient(self, coefficients: Array, random: Generator) -> Array:
        samples = self.sampler.sample(coefficients, self.sampler.spec.sample_count(True), random)
        return self.rows.gradient(self.wiring.network(coefficients, np.float32), samples, random)

    def monitored(self, coefficients: Array) -> SampledState:
        random = self.sampler.stream(MONITORING)
        return SampledState(self.sampler, coefficients, self.effort, random, random)

    def monitored_rows(self, data: Patterns) -> Patterns:
        if len(data.bits) <= WATCHED_ROWS:
            return data
        drawn = resampled(data.weights, WATCHED_ROWS, self.sampler.stream(MONITORING))
        rows, counts = np.unique(drawn, return_counts=True)
        return Patterns(data.bits[rows], data.observed[rows], counts / WATCHED_ROWS, data.valid_codes)

    def save(self) -> Mapping[str, Array]:
        return {"rows": self.rows.save(), "means": self.centering.means.copy()}
