"""Markov chains as a choice of preparation, and what they share with annealers."""

from abc import abstractmethod
from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import Field

from qbm_engine.core.capabilities import Capability
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import check_memory
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Spec
from qbm_engine.core.structure import obstacle_to_sampling
from qbm_engine.data.shapes import Shape
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.markov_chain.cost import (
    SAMPLING_TEMPERATURES,
    WATCHED_ROWS,
    Effort,
    Size,
    population,
    within_exact_reach,
)
from qbm_engine.methods.spec import MethodSpec, Workload
from qbm_engine.models.usage import Usage

Count = Annotated[int, Field(ge=1, le=100_000)]

SAMPLES, FEW_SAMPLES = 10_000, 250


class Ais(Spec):
    """Annealed importance sampling, which gives the result's log Z where no layer can be enumerated."""

    runs: Annotated[int, Field(ge=2, le=100_000)] = 100
    """Independent chains."""
    temperatures: Annotated[int, Field(ge=1, le=10_000_000)] | None = None
    """Sweeps of each. Left open: 1,000, and then 5,000 if the error is large."""


class Sampled(MethodSpec):
    offers = (
        Capability.EXPECTATIONS
        | Capability.LOG_PARTITION
        | Capability.LOG_PROBABILITIES
        | Capability.SAMPLES
        | Capability.MINIBATCH_GRADIENTS
    )
    differentiates = Capability.MINIBATCH_GRADIENTS

    batch_size: Count = 100
    """Rows of data for one step of the optimizer."""
    centered: bool = True
    """Step in centered coordinates, scaled by the model's size. If false, in the coefficients themselves."""
    decay: bool = True
    """Lower the learning rate in a straight line, to 0 at `max_iterations`."""
    samples: Annotated[int, Field(ge=2, le=1_000_000)] | None = None
    """How many samples the result's averages and fidelity rest on. Left open, at most 10,000."""
    ais: Ais = Ais()

    def reference(self, terms: Terms, visible: int) -> MethodSpec | None:
        return Exact() if within_exact_reach(terms, visible) else None

    def reader(self, terms: Terms, visible: int) -> MethodSpec:
        return self.reference(terms, visible) or MarkovChain()

    @property
    def noisy(self) -> bool:
        return True

    @property
    def default_optimizer(self) -> Json:
        return {"type": "adam", "max_iterations": 100, "beta2": 0.99}

    @property
    @abstractmethod
    def least_batches(self) -> int:
        """An iteration is an epoch of the distinct rows, or so many minibatches if that is more."""

    def batches(self, rows: int) -> int:
        return max(self.least_batches, -(-rows // self.batch_size))

    def sample_count(self, shown: bool) -> int:
        """`shown`: whether the result makes more of them than an energy."""
        return self.samples or (SAMPLES if shown else FEW_SAMPLES)

    def final_effort(self, visible: int) -> Effort:
        return Effort.final(visible, self.ais.runs, self.ais.temperatures)

    def monitoring_effort(self, terms: int, rows: int) -> Effort:
        return Effort.monitoring(self.batches(rows), self.batch_size, terms)

    def estimate(self, work: Workload) -> Estimate:
        self._check(work)
        size, reference = Size.of(work.terms, work.visible), self.reference(work.terms, work.visible)
        judging = reference and reference.estimate(Workload(work.terms, work.visible))
        count, final = self.sample_count(bool(judging) or not work.training), self.final_effort(work.visible)
        evaluation = self._sampling_seconds(size, count)
        seconds = evaluation + size.partition_seconds(final) + (4 * judging.seconds if judging else 0)
        chains = max(population(count, size.couplings), self.ais.runs)
        memory = size.memory(chains, count) + (judging.memory_bytes if judging else 0) + 100 * size.terms
        if work.training:
            unknown = work.gaps > 0 or size.front > work.visible
            watching = self.monitoring_effort(size.terms, work.rows)
            watch = size.partition_seconds(watching)
            watch += size.rows_seconds(min(work.rows, WATCHED_ROWS), work.gaps, watching)
            if work.evaluations > 1:
                evaluation = self._step_seconds(size, unknown)
            else:
                evaluation = self._sampling_seconds(size, self.sample_count(True)) + watch
                evaluation += size.annealing_seconds(max(work.rows, SAMPLES), 100 if unknown else 1)
            seconds += work.evaluations * watch + size.rows_seconds(work.rows, work.gaps, final)
            seconds += (
                evaluation * max(1, (work.evaluations - 1) * self.batches(work.rows)) + 1e-6 * size.terms
            )
            memory += 250 * size.terms + 4 * work.rows * size.front
            memory += size.memory(self.batch_size + self._drawn, 0)
        return Estimate(
            qubits=work.terms.units,
            memory_bytes=check_memory(memory),
            seconds=seconds,
            evaluation_seconds=evaluation,
        )

    def _check(self, work: Workload) -> None:
        if obstacle := self._obstacle(work):
            where = "/model" if work.training else "/hamiltonian"
            raise SpecError(Fault(where, f"{self.type} cannot sample these terms. {obstacle}"))

    def _obstacle(self, work: Workload) -> str | None:
        if not work.training and not work.terms.diagonal:
            return 'It takes only I and Z. Use the preparation "exact" or "varqite".'
        return obstacle_to_sampling(work.terms, work.visible)

    def _step_seconds(self, size: Size, unknown: bool) -> float:
        filling = size.sweep_seconds(self.batch_size) * unknown
        return size.step_seconds(self.batch_size + self._drawn) + filling + self._following_seconds(size)

    @property
    @abstractmethod
    def _drawn(self) -> int:
        """Samples for one step."""

    @abstractmethod
    def _following_seconds(self, size: Size) -> float: ...

    @abstractmethod
    def _sampling_seconds(self, size: Size, count: int) -> float: ...


class MarkovChain(Sampled):
    """Gibbs sampling, for pairwise terms with classical visible units. Training is contrastive."""

    type: Literal["markov_chain"] = "markov_chain"
    persistent: bool = True
    """Keep the chains from one minibatch to the next. If false, they start at the minibatch's rows."""
    jumps: bool = True
    """Let persistent chains also jump between modes, by Metropolis–Hastings proposals near the data."""
    steps: Count = 1
    """Sweeps of the chains for each minibatch: the k of CD-k."""
    chains: Count | None = None
    """As many as a minibatch has rows, if left out."""
    sampling_temperatures: Count = SAMPLING_TEMPERATURES
    """Sweeps in which the chains behind the result's samples are cooled."""

    implementation = "qbm_engine.methods.markov_chain.chains:Chains"

    def usage(self, terms: Terms, visible: int, classifier: bool) -> Usage:
        size = Size.of(terms, visible)
        return Usage(
            jobs=["sample", "score", "predict"],
            units=visible,
            qubits=terms.units,
            memory_bytes=size.memory(population(SAMPLES, size.couplings), 0) + 100 * size.terms + 2**24,
            seconds=1e-3 + 3e-7 * size.terms,
            network=asdict(size),
        )

    def sampling_seconds(self, usage: Usage, count: int) -> float:
        return self._sampling_seconds(Size(**usage.network or {}), count)

    def gap_seconds(self, usage: Usage, shape: Shape, summed: bool) -> float:
        size, effort = Size(**usage.network or {}), self.final_effort(usage.units)
        return size.rows_seconds(shape.rows, shape.gaps, effort, summed) + summed * size.partition_seconds(
            effort
        )

    @property
    def least_batches(self) -> int:
        return 100

    @property
    def _drawn(self) -> int:
        return self.chains or self.batch_size

    def _following_seconds(self, size: Size) -> float:
        jumps = size.jump_seconds(self._drawn) / 2 if self.persistent and self.jumps else 0
        return self.steps * size.sweep_seconds(self._drawn) + jumps

    def _sampling_seconds(self, size: Size, count: int) -> float:
        return size.sampling_seconds(count, self.sampling_temperatures)
