"""A Boltzmann machine and a source of its samples, joined into a problem for an optimizer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from qbm_engine.boltzmann.scoring import Scoring
from qbm_engine.core.protocol import Array, Bundle, Json, Remote, Result
from qbm_engine.data.data import Patterns
from qbm_engine.data.loading import Splits
from qbm_engine.jobs.description import Report, describe, observed
from qbm_engine.jobs.train.spec import Train
from qbm_engine.methods.exact.method import exact
from qbm_engine.methods.markov_chain.annealing import resampled
from qbm_engine.methods.markov_chain.centering import Centering
from qbm_engine.methods.markov_chain.contrast import Rows, contrast
from qbm_engine.methods.markov_chain.cost import WATCHED_ROWS, Effort, Size, judging_cost
from qbm_engine.methods.markov_chain.network import Wiring
from qbm_engine.methods.markov_chain.partition import Partition
from qbm_engine.methods.markov_chain.sampler import sampler_for
from qbm_engine.methods.markov_chain.spec import Sampled
from qbm_engine.methods.markov_chain.state import Ensemble, annealing_warnings, sampling_warnings
from qbm_engine.methods.tabulated import Listing
from qbm_engine.models.machine import Machine
from qbm_engine.models.parameters import Parameters
from qbm_engine.optimizers.problem import Observation, Point, Stop, Summary

WATCHING, SCORING, SAMPLING = range(10, 13)
"""Measurements draw from streams of their own, so that making one changes no later step."""


class SampledFitting:
    noisy = True
    """Unless iterations find log Z exactly. Then the best of them is kept, not the last: late in training, a
    mode can open far from the data, where no chain is."""

    def __init__(
        self,
        spec: Train,
        method: Sampled,
        splits: Splits,
        parameters: Parameters,
        saved: Bundle | None,
        remote: Remote | None,
    ) -> None:
        self.spec, self.method, self.splits, self.parameters = spec, method, splits, parameters
        self.terms, self.visible, self.decay = parameters.terms, parameters.visible, method.decay
        parts = {"": splits.train, "validation_": splits.validation, "test_": splits.test}
        self.data = {prefix: data for prefix, data in parts.items() if isinstance(data, Patterns)}
        self.watched = {
            prefix: _thinned(data, self._random(WATCHING))
            for prefix, data in self.data.items()
            if prefix != "test_"
        }
        self.wiring = Wiring(self.terms, self.visible)
        self.rows = Rows(self.wiring, self.data[""], saved.arrays["rows"] if saved else None)
        self.sampler = sampler_for(method, self.wiring, spec.seed, saved, remote)
        means = saved.arrays["means"] if saved else self.rows.means
        self.centering = Centering(self.wiring, parameters.free, means, method.centered)
        self.watching = method.watching_effort(Size.of(self.terms, self.visible), len(self.rows.spins))
        self.frozen = len(parameters.free) < len(self.terms)

    def start(self, attempt: int, random: Generator) -> Array:
        self.sampler.restart()
        self.rows.restart(random)
        self.centering.restart(self.rows.means)
        return self.parameters.start(attempt, random)

    def epoch(self, random: Generator) -> Sequence[Array]:
        size, batches = self.method.batch_size, self.method.batches(len(self.rows.spins))
        return list(resampled(self.rows.weights, batches * size, random).reshape(batches, size))

    def slope(self, parameters: Array, batch: Array, random: Generator) -> Array:
        coefficients = self._coefficients(parameters)
        network = self.wiring.network(coefficients, np.float32)
        data = self.rows.batch(batch, network, random)
        samples = self.sampler.follow(coefficients, network, data, random)
        gradient, means = contrast(self.wiring, network, data, samples)
        self.centering.observe(data, means)
        free = gradient[self.parameters.free] if self.frozen else gradient
        return self.centering.slope(free, parameters, self.spec.objective.l2)

    def move(self, parameters: Array, direction: Array, rate: float) -> None:
        self.centering.move(parameters, direction, rate)

    def evaluate(self, parameters: Array, random: Generator, gradient: bool) -> Point:
        coefficients = self._coefficients(parameters)
        metrics = self._metrics(coefficients, self.watched, self.watching, WATCHING)
        self.noisy = metrics["log_partition_error"] > 0
        point = Point(parameters, metrics.pop("loss"), np.empty(0), metrics)
        if not gradient:
            return point
        count = self.method.sample_count(True)
        samples = self.sampler.sample(coefficients, self.rows.base, count, random)
        slopes = self.rows.gradient(self.wiring.network(coefficients, np.float32), samples, random)
        return replace(point, gradient=slopes[self.parameters.free] + 2 * self.spec.objective.l2 * parameters)

    def information(self, point: Point) -> Array:
        raise TypeError("The spec's checks let natural gradients through to a sampled preparation.")

    def observe(self, point: Point) -> Observation:
        row = self._watched(point) | self.sampler.metrics
        if not self.splits.validation:
            return Observation(row)
        loss = -row["validation_log_likelihood"]
        return Observation(row | {"validation_loss": loss}, loss)

    def refine(self, point: Point, final: bool) -> bool:
        return False

    def result(self, point: Point, summary: Summary) -> Result:
        """A checkpoint's result has only what its iteration measured."""
        weights, final = self.parameters.weights(point.parameters), summary.stop != Stop.INTERRUPTED
        machine = Machine(self.terms, self.visible, weights, self.splits.codec, self.rows.base)
        warnings = [*self.splits.notes, *self.parameters.warnings]
        if final:
            effort = self.method.final_effort(self.visible)
            metrics = self._metrics(weights[0], self.data, effort, SCORING)
            report = self._report(weights[0], metrics)
            warnings += sampling_warnings(report.document["quality"])
            warnings += annealing_warnings(metrics["log_partition_error"], effort.tolerance)
        else:
            metrics = {"loss": point.loss} | self._watched(point)
            report = Report({"probabilities": None, "quality": None}, {}, {})
        document = {
            **machine.document(),
            "metrics": {"kl_divergence": None} | metrics | report.metrics | self.sampler.metrics,
            "settings": self.sampler.settings | {"batches": self.method.batches(len(self.rows.spins))},
            "warnings": warnings + self.sampler.warnings,
            **summary.document(),
            **report.document,
        }
        if not self.spec.optimizer.max_iterations:
            document |= self.parameters.gradient_document(machine, point.gradient)
        return Result(document, report.artifacts | machine.exports(), machine.bundle())

    def save(self) -> Bundle:
        sampler = self.sampler.save()
        arrays = {"rows": self.rows.save(), "means": self.centering.means.copy()}
        return Bundle(sampler.document, {**sampler.arrays, **arrays})

    def _coefficients(self, parameters: Array) -> Array:
        return np.asarray(self.parameters.weights(parameters)[0]) if self.frozen else parameters

    def _random(self, stream: int) -> Generator:
        return np.random.default_rng([self.spec.seed, stream])

    def _watched(self, point: Point) -> dict[str, float]:
        metrics: dict[str, float] | None = point.state
        return metrics or self.evaluate(point.parameters, self._random(WATCHING), gradient=False).state

    def _metrics(
        self, coefficients: Array, parts: dict[str, Patterns], effort: Effort, stream: int
    ) -> dict[str, float]:
        partition = Partition(self.wiring.network(coefficients), self.rows.base, effort, self._random(stream))
        scoring = Scoring(self.wiring, partition, self.rows.columns)
        metrics = scoring.metrics
        for prefix, data in parts.items():
            scores = scoring.score(data, compared=data is self.data[prefix])[0]
            metrics |= {prefix + name: value for name, value in scores.items()}
        penalty = self.spec.objective.l2 * float(np.square(coefficients).sum())
        return {"loss": penalty + scoring.waste - metrics["log_likelihood"]} | metrics

    def _report(self, coefficients: Array, metrics: dict[str, float]) -> Report:
        """From the exact state if it is within reach, which then judges the samples; else from those."""
        observables, within_reach = (
            self.spec.named_observables(self.terms.units),
            judging_cost(self.terms, self.visible),
        )
        count = self.method.sample_count(bool(within_reach or observables))
        spins = self.sampler.sample(coefficients, self.rows.base, count, self._random(SAMPLING))
        ensemble = Ensemble(self.wiring, coefficients, spins)
        if not within_reach:
            entropy = max(0.0, metrics["log_partition"] + ensemble.energy["energy"])
            document = {
                "probabilities": None,
                "quality": None,
                **observed(observables, ensemble.expectations),
            }
            return Report(document, ensemble.energy | {"entropy": entropy}, {})
        state = exact(self.terms, self.visible).prepare(coefficients)
        report = describe(state, self.terms, self.visible, coefficients, observables, final=True)
        truth = Listing(state.probabilities, self.data[""].spellings).score(self.data[""])[0]
        quality: Json = ensemble.quality(state.probabilities)
        report.document["quality"] = quality | {f"exact_{name}": value for name, value in truth.items()}
        return report


def _thinned(data: Patterns, random: Generator) -> Patterns:
    if len(data.bits) <= WATCHED_ROWS:
        return data
    rows, counts = np.unique(resampled(data.weights, WATCHED_ROWS, random), return_counts=True)
    return Patterns(data.bits[rows], data.observed[rows], counts / WATCHED_ROWS, data.spellings)
