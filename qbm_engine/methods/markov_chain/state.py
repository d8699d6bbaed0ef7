"""A Gibbs state that is too large to form, and is known by samples and by annealed sums."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.paulis import Terms, basis_indices
from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Report, npy
from qbm_engine.data.data import Patterns
from qbm_engine.methods.markov_chain.annealing import equilibrium
from qbm_engine.methods.markov_chain.columns import Columns
from qbm_engine.methods.markov_chain.completion import fill_likeliest
from qbm_engine.methods.markov_chain.cost import SAMPLING_TEMPERATURES, Effort
from qbm_engine.methods.markov_chain.ensemble import Ensemble
from qbm_engine.methods.markov_chain.partition import Partition
from qbm_engine.methods.state import Quality, State, classical_fidelity

if TYPE_CHECKING:
    from qbm_engine.methods.markov_chain.sampler import Sampler

FIDELITY_SHORTFALL = 0.01
"""Samples whose fidelity is this far below that of perfect samples, beyond chance, get a warning."""


@dataclass(frozen=True, kw_only=True)
class SampledQuality(Quality):
    """`fidelity` is that of the histogram of the visible units."""

    attainable_fidelity: float
    """What as many perfect samples would reach."""
    samples: int


class SampledState(State):
    """log p(row) = log Σ weight − log Z, where the sum is over the row's gaps and all hidden units."""

    method: "Sampler"

    def __init__(
        self, method: "Sampler", coefficients: Array, effort: Effort, summing: Generator, sampling: Generator
    ) -> None:
        super().__init__(method, coefficients)
        self.wiring, self.effort, self.sampling = method.wiring, effort, sampling
        self.partition = Partition(self.wiring.network(coefficients), method.base, effort, summing)
        self._ensemble: Ensemble | None = None
        self._valid: tuple[Partition, float, float] | None = None
        self._scored: list[tuple[Patterns, Quantity]] = []

    def draw(self) -> Ensemble:
        """The samples that all averages are taken over. They are drawn once."""
        if not self._ensemble:
            method, work = self.method, self.method.task.work
            count = method.spec.sample_count(work.described or bool(method.reference or work.observables))
            self._ensemble = Ensemble(self.wiring, method.sample(self.coefficients, count, self.sampling))
        return self._ensemble

    def energy(self, coefficients: Array) -> Quantity:
        return self.draw().energy(self.wiring.network(coefficients))

    def expectations(self, terms: Terms) -> Quantity:
        return self.draw().expectations(self.partition.network, terms)

    def probabilities(self) -> Quantity:
        strings = basis_indices(self.wiring.bits(self.draw().spins))
        shares = np.bincount(strings, minlength=2**self.visible) / len(strings)
        return Quantity(shares, np.sqrt(shares * (1 - shares) / len(strings)))

    def frequencies(self) -> Quantity:
        return Quantity(self.probabilities().value)

    def log_partition(self) -> Quantity:
        return Quantity(*self._log_partition)

    def log_probabilities(self, rows: Patterns) -> Quantity:
        """Annealing is random, so the answer is kept: a loss and its metrics then agree."""
        if known := next((found for scored, found in self._scored if scored is rows), None):
            return known
        partition, log_total, shared_error = self._valid_sum(rows)
        sums, errors = partition.rows(*self.wiring.rows(rows.bits, rows.observed))
        logs = np.minimum(sums - log_total, 0) + self.log_valid_probability(rows)
        self._scored.append((rows, Quantity(logs, errors, shared_error=shared_error)))
        return self._scored[-1][1]

    def log_valid_probability(self, rows: Patterns) -> float:
        return min(0.0, self._valid_sum(rows)[1] - self._log_partition[0])

    def samples(self, count: int, given: Patterns, random: Generator) -> Array:
        [row], [free] = self.wiring.rows(given.bits, given.observed)
        network = self.partition.network.single().within(Columns(given.valid_codes))
        spins = equilibrium(network, self.method.base, count, SAMPLING_TEMPERATURES, random, (row, free))
        return self.wiring.bits(spins)

    def completions(self, rows: Patterns, random: Generator) -> Array:
        network = self.partition.network.within(Columns(rows.valid_codes))
        spins, free = self.wiring.rows(rows.bits, rows.observed)
        gapped = np.asarray(~rows.observed.all(axis=1))
        fill_likeliest(replace(self.partition, network=network, random=random), spins, free, gapped)
        return self.wiring.bits(spins)

    @cached_property
    def quality(self) -> SampledQuality | None:
        if not self.reference:
            return None
        exact, count = self.reference.probabilities().value, len(self.draw().spins)
        perfect = np.random.default_rng(0).multinomial(count, exact / exact.sum()) / count
        attainable, fidelity = (classical_fidelity(p, exact) for p in (perfect, self.frequencies().value))
        return SampledQuality(fidelity, attainable_fidelity=attainable, samples=count)

    @property
    def metrics(self) -> dict[str, Quantity]:
        return {"log_partition": self.log_partition()}

    def report(self, beta: float = 1.0, offset: float = 0.0) -> Report:
        report, spins = Report(warnings=list(self._warnings())), self.draw().spins
        if not self.method.task.work.described:
            return report
        artifacts = {"samples.npy": npy(self.wiring.bits(spins))}
        warnings = [] if self.reference else self.method.sampling_warnings(self)
        return report + Report(warnings=warnings, settings={"samples": len(spins)}, artifacts=artifacts)

    @cached_property
    def _log_partition(self) -> tuple[float, float]:
        return self.partition.whole()

    def _valid_sum(self, rows: Patterns) -> tuple[Partition, float, float]:
        """Sums over the valid strings alone, with the logarithm of the whole sum and its error."""
        if not self._valid:
            self._valid = self.partition, *self._log_partition
            if rows.valid_codes:
                valid = replace(
                    self.partition, network=self.partition.network.within(Columns(rows.valid_codes))
                )
                self._valid = valid, *valid.whole()
        return self._valid

    def _warnings(self) -> Iterator[str]:
        if (error := self._log_partition[1]) > max(1.0, 2 * self.effort.tolerance):
            yield f"log Z is uncertain by {error:.2g} or more, and is likely too low. Raise ais.temperatures."
        if quality := self.quality:
            attainable, samples = quality.attainable_fidelity, quality.samples
            chance = 5 * ((1 - attainable + 4 / samples) / samples) ** 0.5
            if quality.fidelity < attainable - FIDELITY_SHORTFALL - chance:
                yield (
                    f"The samples' fidelity to the exact Gibbs state is {quality.fidelity:.3g}, where as "
                    f"many perfect samples would reach {attainable:.3g}. Give the sampler more sweeps."
                )
