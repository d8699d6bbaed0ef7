"""The likelihood's gradient from samples: each term's mean over the data, less its mean over the model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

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
LOST, ROUGH_CHAINS = 1.2, 256
"""If a mean is off by the first, the model's weight lies far from the data, and training starts over."""
CORRECTIONS = Correction(0.03, 0.3), Correction(0.06, 0.3)
"""Training goes on with the check's own chains. The weights of modes settle within a few hundred steps."""
STARTING_OVER = Correction(1.0, 0.4, start_over=True)


class ContrastiveDivergence:
    """The `MinibatchGradients` of a method that draws samples. `free` lists the terms that are trained."""

    def __init__(
        self,
        sampler: "Sampler",
        data: DataPhase,
        free: Array,
        penalty: Callable[[Array], Array],
        tied: Callable[[Array], Array],
    ) -> None:
        spec, saved = sampler.spec, sampler.task.saved.arrays if sampler.task.saved else {}
        self.sampler, self.index, self.data, self.penalty = sampler, sampler.index, data, penalty
        self.tied = tied
        self.free = free if len(free) < len(sampler.terms) else slice(None)
        self.centering = Centering(self.index, free, saved.get("means", data.means), spec.centered)
        rows = len(data.spins) if isinstance(data, Rows) else 0
        self.decay, self.batches = spec.decay, spec.batches(sampler.size, rows)
        self.effort = spec.monitoring_effort(sampler.size, rows)
        self.corrections, self.started_over = saved.get("corrections", np.zeros(2, int)).tolist()

    def start(self, random: Generator) -> Array:
        self.sampler.restart()
        self.data.restart(random)
        self.centering.restart(self.data.means)
        return self.index.independent_start(self.data.means)

    def take_over(self, arrays: Mapping[str, Array], theirs: Array, own: Array, random: Generator) -> None:
        self.sampler.take_over(arrays, theirs, own, random)
        self.corrections = self.started_over = 1  # starting over would lose the modes that it has been given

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
        return self.centering.slope(self.tied((gradient + self.penalty(coefficients))[self.free]))

    def move(self, parameters: Array, direction: Array, rate: float) -> None:
        self.centering.move(parameters, direction, rate * self.sampler.pace)

    def gradient(self, state: State) -> Array:
        assert isinstance(state, SampledState)
        return np.asarray(self._data_means(state) - state.expectations(state.terms).value)

    def mismatch(self, state: State, slack: Array) -> float:
        """At the minimum of the loss, the model's moments are the data's, apart from the penalty's pull.

        A few chains are enough to show a model that is far off, whose precise samples would be the slowest.
        """
        assert isinstance(state, SampledState)
        expected = self._data_means(state) + self.penalty(state.coefficients)
        weights = self.index.check_weights(state.coefficients)

        def largest_miss(sampled: State) -> float:
            found = sampled.expectations(state.terms)
            differences = np.abs(self.tied((expected - found.value)[self.free]))
            misses = weights[self.free] * (differences - slack[self.free])
            errors = self.tied((weights * found.error)[self.free])
            return float(misses.max(initial=0, where=misses > MOMENT_TOLERANCE + CHANCE * errors))

        effort, random = (
            replace(state.effort, chains=ROUGH_CHAINS, refinements=0),
            self.sampler.stream(CHECKING),
        )
        rough = SampledState(self.sampler, state.coefficients, effort, random, random)
        if self.sampler.spec.corrects_training and (miss := largest_miss(rough)) > LOST:
            return miss
        state.refine_ensemble(final=bool(self.corrections) or not self.sampler.spec.corrects_training)
        return largest_miss(state)

    def correction(self, state: State, mismatch: float) -> Correction | None:
        """Where even the check needed more chains to weigh the modes, the few that training had cannot have
        weighed them rightly. That calls for one correction, whatever the check has found."""
        assert isinstance(state, SampledState)
        exhausted = self.corrections == len(CORRECTIONS)
        if (mismatch > LOST or (mismatch and exhausted)) and not self.started_over:
            self.corrections, self.started_over = 0, 1
            self.sampler.reweigh(None)
            return STARTING_OVER
        if not (mismatch or (state.sharp and not self.corrections)) or exhausted:
            return None
        self.sampler.reweigh(state)
        self.corrections += 1
        return CORRECTIONS[self.corrections - 1]

    def _data_means(self, state: SampledState) -> Array:
        random = self.sampler.stream(CHECKING)
        return self.data.term_means(state.partition.single, self.sampler.sample_count, random)

    def monitored(self, coefficients: Array) -> SampledState:
        random = self.sampler.stream(MONITORING)
        return SampledState(self.sampler, coefficients, self.effort, random, random)

    def monitored_rows(self, data: Patterns) -> Patterns:
        if len(data.bits) <= (most := self.sampler.spec.monitored_rows):
            return data
        rows, counts = np.unique(
            resampled(data.weights, most, np.random.default_rng([self.sampler.task.seed, MONITORING])),
            return_counts=True,
        )
        return Patterns(data.bits[rows], data.observed[rows], counts / most, data.valid_codes)

    def save(self) -> Mapping[str, Array]:
        corrections = np.array([self.corrections, self.started_over])
        return {"rows": self.data.save(), "means": self.centering.means.copy(), "corrections": corrections}
