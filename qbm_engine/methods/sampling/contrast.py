"""The likelihood's gradient from samples: each term's mean over the data, less its mean over the model."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns
from qbm_engine.methods.sampling.annealing import resampled
from qbm_engine.methods.sampling.centering import Centering
from qbm_engine.methods.sampling.data_phase import DataPhase, Rows
from qbm_engine.methods.sampling.state import SampledState
from qbm_engine.methods.state import State
from qbm_engine.optimizers.problem import Correction

if TYPE_CHECKING:
    from qbm_engine.methods.sampling.sampler import Sampler

MONITORING, CHECKING = 10, 13
"""The random streams of the measurement that follows each epoch, and of the check that follows training."""
CENTERING_ROWS = 25
"""The running means that steps are centered on take this many rows of each minibatch."""
MOMENT_TOLERANCE, CHANCE = 0.04, 3.0
"""A term's mean may miss the data's by the first, which is 0.02 in a share of rows, and the second times its
standard error."""
LOST = 0.6
"""If a mean is off by this much, the model's weight lies far from the data, and training starts over."""
CORRECTIONS = ((16, Correction(0.1, 0.3)), (48, Correction(0.05, 0.2)))
"""Each with how many times the first chains it takes. Their shares of the modes must be right to 0.01."""
STARTING_OVER = 2, Correction(1.0, 0.4, start_over=True)


class ContrastiveDivergence:
    """The `MinibatchGradients` of a method that draws samples. `free` lists the terms that are trained."""

    def __init__(
        self, sampler: "Sampler", data: DataPhase, free: Array, penalty: Callable[[Array], Array]
    ) -> None:
        spec, saved = sampler.spec, sampler.task.saved.arrays if sampler.task.saved else {}
        self.sampler, self.index, self.data, self.penalty = sampler, sampler.index, data, penalty
        self.free = free if len(free) < len(sampler.terms) else slice(None)
        self.centering = Centering(self.index, free, saved.get("means", data.means), spec.centered)
        rows = len(data.spins) if isinstance(data, Rows) else 0
        self.decay, self.batches = spec.decay, spec.batches(rows)
        self.effort = spec.monitoring_effort(len(sampler.terms), rows)
        self.corrections, self.started_over = saved.get("corrections", np.zeros(2, int)).tolist()

    def start(self, random: Generator) -> Array:
        self.sampler.restart()
        self.data.restart(random)
        self.centering.restart(self.data.means)
        return self.index.independent_start(self.data.means)

    def epoch(self, random: Generator) -> Sequence[Array]:
        return self.data.epoch(self.batches, self.sampler.spec.batch_size, random)

    def slope(self, coefficients: Array, batch: Array, random: Generator) -> Array:
        network = self.index.network(coefficients, np.float32)
        rows = self.data.batch(batch, network, random)
        chains, weights = self.sampler.follow(coefficients, network, rows, random)
        if rows is None:
            gradient = self.data.known - self.index.term_sums(network, [chains], weights)
        else:
            weights = np.concatenate([np.full(len(rows), 1 / len(rows), np.float32), -weights])
            gradient = self.index.term_sums(network, [rows, chains], weights)
            self.centering.observe(self.index.operator_means(network, rows[:CENTERING_ROWS]))
        return self.centering.slope((gradient + self.penalty(coefficients))[self.free])

    def move(self, parameters: Array, direction: Array, rate: float) -> None:
        self.centering.move(parameters, direction, rate * self.sampler.pace)

    def gradient(self, state: State) -> Quantity:
        assert isinstance(state, SampledState)
        ensemble, random = state.precise_ensemble(), self.sampler.stream(CHECKING)
        data = self.data.term_means(state.partition.single, self.sampler.sample_count, random)
        model = ensemble.expectations(slice(len(state.terms)))
        return Quantity(data - model.value, model.error)

    def mismatch(self, state: State) -> float:
        """At the minimum of the loss, the model's moments are the data's, apart from the penalty's pull."""
        gradient = self.gradient(state)
        misses = np.abs(gradient.value + self.penalty(state.coefficients))[self.free]
        beyond_chance = misses > MOMENT_TOLERANCE + CHANCE * gradient.error[self.free]
        return float(misses.max(initial=0, where=beyond_chance))

    def correction(self, mismatch: float) -> Correction | None:
        if mismatch > LOST and not self.started_over:
            self.corrections, self.started_over = 0, 1
            growth, correction = STARTING_OVER
        elif self.corrections < len(CORRECTIONS):
            growth, correction = CORRECTIONS[self.corrections]
            self.corrections += 1
        else:
            return None
        self.sampler.reweigh(growth)
        return correction

    def monitored(self, coefficients: Array) -> SampledState:
        random = self.sampler.stream(MONITORING)
        return SampledState(self.sampler, coefficients, self.effort, random, random)

    def monitored_rows(self, data: Patterns) -> Patterns:
        if len(data.bits) <= (most := self.sampler.spec.monitored_rows):
            return data
        rows, counts = np.unique(
            resampled(data.weights, most, self.sampler.stream(MONITORING)), return_counts=True
        )
        return Patterns(data.bits[rows], data.observed[rows], counts / most, data.valid_codes)

    def save(self) -> Mapping[str, Array]:
        corrections = np.array([self.corrections, self.started_over])
        return {"rows": self.data.save(), "means": self.centering.means.copy(), "corrections": corrections}
