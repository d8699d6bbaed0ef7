"""The preparations that draw samples in place of forming a state: Markov chains and annealers."""

from abc import abstractmethod
from importlib.util import find_spec
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.paulis import X
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Spec
from qbm_engine.core.structure import obstacle_to_sampling
from qbm_engine.methods.annealer.spec import Device, Dwave, SimulatedAnnealing
from qbm_engine.methods.markov_chain.cost import (
    FOLLOWING_JUMPS,
    REBALANCING_ROUNDS,
    SAMPLING_TEMPERATURES,
    WATCHED_ROWS,
    Effort,
    Size,
    judging_cost,
    population,
)
from qbm_engine.methods.spec import Method, Workload, check_memory, too_large

Count = Annotated[int, Field(ge=1, le=100_000)]

SAMPLES, FEW_SAMPLES = 10_000, 250
MAX_QPU_TERMS = 45_000


class Ais(Spec):
    """Annealed importance sampling, which gives the result's log Z where no layer can be enumerated."""

    runs: Annotated[int, Field(ge=2, le=100_000)] = 100
    """Independent chains."""
    temperatures: Annotated[int, Field(ge=1, le=10_000_000)] | None = None
    """Sweeps of each. Left open: 1,000, and then 5,000 if the error is large."""


class Sampled(Method):
    type: str
    batch_size: Count = 100
    """Rows of data for one step of the optimizer."""
    centered: bool = True
    """Step in centered coordinates, scaled by the model's size. If false, in the coefficients themselves."""
    decay: bool = True
    """Lower the learning rate in a straight line, to 0 at `max_iterations`."""
    samples: Annotated[int, Field(ge=2, le=1_000_000)] | None = None
    """How many samples the result's averages and fidelity rest on. Left open, at most 10,000."""
    ais: Ais = Ais()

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

    def watching_effort(self, size: Size, rows: int) -> Effort:
        batches = self.batches(rows)
        return Effort.watching(batches, batches * self._step_seconds(size, unknown=False))

    def estimate(self, work: Workload) -> Estimate:
        self._check(work)
        size, judging = Size.of(work.terms, work.visible), judging_cost(work.terms, work.visible)
        count, final = self.sample_count(bool(judging) or not work.objective), self.final_effort(work.visible)
        evaluation = self._sampling_seconds(size, count)
        seconds = evaluation + size.partition_seconds(final) + (4 * judging.seconds if judging else 0)
        chains = max(population(count, size.couplings), self.ais.runs)
        memory = size.memory(chains, count) + (judging.memory_bytes if judging else 0) + 100 * size.terms
        if work.objective:
            unknown = work.gaps > 0 or size.front > work.visible
            watching = self.watching_effort(size, work.rows)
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
        if work.objective not in (None, "likelihood", "likelihood_bound"):
            message = (
                f'{self.type} trains by "likelihood" on rows without a target, not by {work.objective}. '
                'Use the preparation "exact" or "varqite".'
            )
            raise SpecError(Fault("/preparation", message))
        if obstacle := self._obstacle(work):
            where = "/model" if work.objective else "/hamiltonian"
            raise SpecError(Fault(where, f"{self.type} cannot sample these terms. {obstacle}"))

    def _obstacle(self, work: Workload) -> str | None:
        if not work.objective and not work.terms.diagonal:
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


class Annealer(Sampled):
    """Samples of an Ising model from an annealer, whose effective temperature is estimated from them."""

    type: Literal["annealer"] = "annealer"
    sampler: Device = SimulatedAnnealing()
    reads: Annotated[int, Field(ge=1, le=10_000)] = 100
    """Samples for one step of the optimizer."""
    batch_size: Count = 500
    """Rows of data for one step of the optimizer."""
    jumps: bool = True
    """Correct the modes' shares among the reads, by Metropolis–Hastings jumps. If false, reads stay raw."""

    @property
    def default_optimizer(self) -> Json:
        """Steps are dear and few. They can be long, since each has fresh samples."""
        return super().default_optimizer | {"learning_rate": 0.4}

    @property
    def least_batches(self) -> int:
        return 5

    @property
    def _drawn(self) -> int:
        return self.reads

    def estimate(self, work: Workload) -> Estimate:
        estimate = super().estimate(work)
        if isinstance(self.sampler, Dwave):
            calls = (work.evaluations - 1) * self.batches(work.rows)
            estimate.qpu_seconds = self.sampler.qpu_seconds(
                calls + 1, calls * self.reads + self.sample_count(True)
            )
        return estimate

    def _check(self, work: Workload) -> None:
        super()._check(work)
        if not isinstance(self.sampler, Dwave):
            return
        if not find_spec("minorminer"):
            message = "D-Wave's client is not installed. Install qbm-service[dwave], or use another sampler."
            raise SpecError(Fault("/preparation/sampler", message))
        if len(work.terms) > MAX_QPU_TERMS:
            raise too_large(f"Expected at most {MAX_QPU_TERMS:,} terms for a QPU, got {len(work.terms):,}.")

    def _obstacle(self, work: Workload) -> str | None:
        if work.objective and np.any(work.terms.letters & X):
            return 'An annealer reads out only Z. Use the model "ising".'
        return super()._obstacle(work)

    def _following_seconds(self, size: Size) -> float:
        return self._reading_seconds(size, self.reads) + self.jumps * FOLLOWING_JUMPS * size.jump_seconds(
            self.reads
        )

    def _sampling_seconds(self, size: Size, count: int) -> float:
        return self._reading_seconds(size, count) + self.jumps * REBALANCING_ROUNDS * size.jump_seconds(count)

    def _reading_seconds(self, size: Size, reads: int) -> float:
        return 1e-3 + 3e-7 * size.terms + self.sampler.seconds(size, reads)
