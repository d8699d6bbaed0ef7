"""A Gibbs state that is too large to form, and is known by samples and by annealed sums."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Report, npy
from qbm_engine.data.data import Patterns
from qbm_engine.methods.sampling.annealing import Populations, anneal
from qbm_engine.methods.sampling.columns import Columns
from qbm_engine.methods.sampling.data_phase import SETTLING_TEMPERATURES
from qbm_engine.methods.sampling.effort import POPULATIONS, Effort
from qbm_engine.methods.sampling.ensemble import Ensemble
from qbm_engine.methods.sampling.fluctuations import heat_capacity
from qbm_engine.methods.sampling.partition import Partition
from qbm_engine.methods.sampling.spec import ChainSpec
from qbm_engine.methods.state import Quality, State, classical_fidelity

if TYPE_CHECKING:
    from qbm_engine.methods.sampling.sampler import Sampler

FIDELITY_SHORTFALL = 0.01
"""Samples whose fidelity is this far below that of perfect samples, beyond chance, get a warning."""
WORST_SHARE_ERROR = 0.04
"""A job fails if the share of ones in a column of its samples has a larger standard error than this."""
NEAR_ENOUGH = 1.3
"""An error is itself only known to about 20%, so one within this factor of its goal is not refined."""


@dataclass(frozen=True, kw_only=True)
class SampledQuality(Quality):
    """`fidelity` is that of the histogram of the visible units."""

    attainable_fidelity: float
    """The fidelity that as many perfect samples would reach."""
    samples: int


class SampledState(State):
    """log p(row) = log Σ weight − log Z, where the sum is over the row's gaps and all hidden units."""

    method: "Sampler"

    def __init__(
        self, method: "Sampler", coefficients: Array, effort: Effort, summing: Generator, sampling: Generator
    ) -> None:
        super().__init__(method, coefficients)
        self.index, self.effort, self.sampling = method.index, effort, sampling
        network = (method.checked_network if effort.refinements else self.index.network)(coefficients)
        self.partition = Partition(network, method.base, effort, summing, self.index.all_free)
        self.sharp = False
        """Whether the modes are so sharp that `refine_ensemble` found its first chains too few."""
        self._valid: Partition | None = None
        self._scored: list[tuple[Patterns, Quantity]] = []

    @cached_property
    def ensemble(self) -> Ensemble:
        """The samples that the result's averages are taken over."""
        return self.method.ensemble(self, self.method.observed)

    def refine_ensemble(self, final: bool) -> None:
        """Add chains until each column's share is known as well as the method asks.

        Unless the check is `final`, a correction follows it, so it neither fails nor spends more to avoid
        that.
        """
        if isinstance(self.method.spec, ChainSpec):
            self.sharp = self.ensemble.shares().error.max() > NEAR_ENOUGH * self.method.spec.share_error
            self.ensemble = self._refined(
                self.partition, self.ensemble, self.sampling, self.method.observed, final=final
            )

    def expectations(self, terms: Terms) -> Quantity:
        own = len(self.terms)
        if terms is self.terms:
            return self.ensemble.expectations(slice(own))
        if (found := self.method.observed.find(terms)).min() >= 0:
            return self.ensemble.expectations(own + found)
        return self.method.ensemble(self, terms).expectations(slice(own, None))

    def entropy_error(self) -> float:
        """A population that has too much weight in low states errs in ⟨H⟩ and log Z in opposite ways."""
        energy, log_partition = self.energy(self.coefficients).error, self.log_partition().error or 0.0
        covariance = energy * log_partition * self.ensemble.correlation_with_log_partition(self.coefficients)
        return float(np.sqrt(energy**2 + log_partition**2 + 2 * covariance))

    def heat_capacity(self) -> Quantity:
        return heat_capacity(
            self.index, self.coefficients, self.partition, self.ensemble.count, self.sampling
        )

    def probabilities(self) -> Quantity:
        return self.ensemble.histogram()

    def frequencies(self) -> Quantity:
        return Quantity(self.probabilities().value)

    def log_partition(self) -> Quantity:
        return self.partition.whole

    def log_probabilities(self, rows: Patterns) -> Quantity:
        """Annealing is random, so the answer is kept: a loss and its metrics then agree."""
        if known := next((found for scored, found in self._scored if scored is rows), None):
            return known
        valid = self._valid_strings(rows)
        total, sums = valid.whole, valid.rows(*self.index.rows(rows.bits, rows.observed), rows.weights)
        logs = np.minimum(sums.value - total.value, 0) + self.log_valid_probability(rows)
        self._scored.append(
            (rows, Quantity(logs, sums.error, shared_error=max(total.error, self.partition.whole.error)))
        )
        return self._scored[-1][1]

    def log_valid_probability(self, rows: Patterns) -> float:
        return min(0.0, float(self._valid_strings(rows).whole.value - self.partition.whole.value))

    def samples(self, count: int, given: Patterns, random: Generator) -> Array:
        [row], [free] = self.index.rows(given.bits, given.observed)
        effort = replace(self.effort, chains=self.method.chains_for(count), tolerance=np.inf)
        partition = replace(self._valid_strings(given), effort=effort, random=random, given=(row, free))
        if not given.observed.any() and (kept := self._kept_populations(partition, given)):
            partition.populations = kept
            return Ensemble.of_chains(self.index, partition, count, random, None).drawn(count, random)
        ensemble = Ensemble.of_chains(self.index, partition, count, random, None)
        return self._refined(partition, ensemble, random, None, count).drawn(count, random)

    def completions(self, rows: Patterns, random: Generator) -> Array:
        spins, free = self.index.rows(rows.bits, rows.observed)
        gapped = np.flatnonzero(~rows.observed.all(axis=1))
        partition = replace(self._valid_strings(rows), random=random)
        spins[gapped] = self.method.likeliest(partition, spins[gapped], free[gapped])
        return self.index.bits(spins)

    @cached_property
    def quality(self) -> SampledQuality | None:
        if not self.reference:
            return None
        exact, count = self.reference.probabilities().value, self.ensemble.count
        perfect = np.random.default_rng(0).multinomial(count, exact / exact.sum()) / count
        attainable, fidelity = (classical_fidelity(p, exact) for p in (perfect, self.frequencies().value))
        return SampledQuality(fidelity, attainable_fidelity=attainable, samples=count)

    @property
    def metrics(self) -> dict[str, Quantity]:
        return {"log_partition": self.log_partition()}

    @property
    def shortfalls(self) -> Sequence[str]:
        return self.partition.shortfalls

    def report(self, beta: float = 1.0, offset: float = 0.0) -> Report:
        effort = self.partition.effort
        report = Report(warnings=list(self._warnings()))
        if "populations" in vars(self.partition):
            report += Report(settings={"ais": {"runs": effort.chains, "temperatures": effort.temperatures}})
        if not self.method.task.work.described:
            return report
        count = self.method.sample_count
        artifacts = {"samples.npy": npy(self.ensemble.drawn(count, np.random.default_rng(0)))}
        warnings = [] if self.reference else self.method.sampling_warnings(self)
        return report + Report(warnings=warnings, settings={"samples": count}, artifacts=artifacts)

    def _refined(
        self,
        partition: Partition,
        ensemble: Ensemble,
        random: Generator,
        observed: Terms | None,
        count: int = 0,
        final: bool = True,
    ) -> Ensemble:
        """Where modes are sharp, each population has its own shares of them, and only more chains help.

        The largest of many estimated errors is up to 1.4 times the true one, so that is what as many
        independent samples would show.
        """
        chance = 0.7 / count**0.5 if count else 0.0
        good = max(self.method.spec.share_error, chance)
        worst = max(WORST_SHARE_ERROR, 2.5 * chance) if final else np.inf
        while (error := ensemble.shares().error.max()) > NEAR_ENOUGH * good and partition.effort.refinements:
            growth = min((error / good) ** 2, self.method.spec.most_chains / partition.effort.chains)
            if growth < NEAR_ENOUGH and error <= worst:
                break
            partition.enlarge(growth if growth >= NEAR_ENOUGH else 2)
            ensemble = Ensemble.of_chains(self.index, partition, ensemble.count, random, observed)
        if error > worst:
            partition.shortfalls.append(
                f"Independent populations of chains leave a column's share of ones uncertain by {error:.2g}, "
                f"and at most {WORST_SHARE_ERROR:g} is allowed."
            )
        return ensemble

    def _kept_populations(self, partition: Partition, given: Patterns) -> Populations | None:
        """A model with sharp modes keeps the chains that its training ended with. Their shares of the modes
        have been checked, and annealing would take long to find those again."""
        bits = kept = self.method.kept_bits
        if not len(kept):
            return None
        for units, codes in given.valid_codes:
            bits = bits[(bits[:, None, units] == codes).all(axis=2).any(axis=1)]
        if 2 * len(bits) < len(kept):
            return None
        spins = 1 - 2 * bits[: len(bits) // POPULATIONS * POPULATIONS].astype(np.int8)
        pinned = spins, np.zeros(spins.shape, bool), SETTLING_TEMPERATURES
        chains = anneal(partition.single, partition.base, *pinned, partition.random).chains
        return Populations(chains.reshape(POPULATIONS, -1, *chains.shape[1:]), np.zeros(POPULATIONS))

    def _valid_strings(self, rows: Patterns) -> Partition:
        """Sums over the valid strings alone. Its shortfalls go into the same list as the whole state's."""
        if rows.valid_codes and not self._valid:
            network = self.partition.network.within(Columns(rows.valid_codes))
            self._valid = replace(self.partition, network=network, effort=self.effort)
        return self._valid or self.partition

    def _warnings(self) -> Iterator[str]:
        if quality := self.quality:
            attainable, samples = quality.attainable_fidelity, quality.samples
            chance = 5 * ((1 - attainable + 4 / samples) / samples) ** 0.5
            if quality.fidelity < attainable - FIDELITY_SHORTFALL - chance:
                yield (
                    f"The samples' fidelity to the exact Gibbs state is {quality.fidelity:.3g}, where as "
                    f"many perfect samples would reach {attainable:.3g}. Give the sampler more sweeps."
                )
