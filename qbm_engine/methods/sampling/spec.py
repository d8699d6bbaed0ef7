"""The fields and the estimate that the methods which draw samples share."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from pydantic import Field

from qbm_engine.core.capabilities import Capability
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import check_memory
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Spec
from qbm_engine.data.shapes import Shape
from qbm_engine.methods.sampling.cost import Size
from qbm_engine.methods.sampling.effort import MAX_CHAIN_NUMBERS, MONITORED_ROWS, POPULATIONS, Effort
from qbm_engine.methods.spec import MethodSpec, Workload
from qbm_engine.models.usage import Usage

Count = Annotated[int, Field(ge=1, le=100_000)]

SAMPLES, SAMPLING_TEMPERATURES, REFINEMENTS, MOST_CHAINS = 10_000, 500, 3, 8192


class Ais(Spec):
    """The annealing that gives the result's samples, and its log Z where that cannot be summed exactly."""

    runs: Annotated[int, Field(ge=2, le=100_000)] = 100
    """The fewest chains. A small model gets more, and so does one whose populations disagree."""
    temperatures: Annotated[int, Field(ge=1, le=10_000_000)] | None = None
    """The sweeps of each chain. Left open, they are raised until independent populations agree."""


class Sampled(MethodSpec):
    offers = (
        Capability.EXPECTATIONS
        | Capability.LOG_PARTITION
        | Capability.LOG_PROBABILITIES
        | Capability.SAMPLES
        | Capability.MINIBATCH_GRADIENTS
    )
    differentiates = Capability.MINIBATCH_GRADIENTS
    monitored_rows: ClassVar[int] = MONITORED_ROWS
    share_error: ClassVar[float] = 0.011
    """The goal for the standard error of a column's share of ones, in samples and in the check of
    training."""
    most_chains: ClassVar[int] = MOST_CHAINS
    """Corrections train with at most this many. Checks take more only where they would otherwise fail."""
    advice: ClassVar[str] = "Set ais.temperatures and ais.runs higher, or lower beta."

    batch_size: Count = 100
    """The rows of data in one step of the optimizer."""
    centered: bool = True
    """Step in centered coordinates, scaled by the model's size. If false, in the coefficients themselves."""
    decay: bool = True
    """Lower the learning rate in a straight line, to 0 at `max_iterations`."""
    samples: Annotated[int, Field(ge=2, le=1_000_000)] | None = None
    """How many samples the result's averages and fidelity rest on. Left open, 10,000, or more after long
    annealing."""
    ais: Ais = Ais()

    @abstractmethod
    def size(self, work: Workload) -> Size: ...

    @property
    def noisy(self) -> bool:
        return True

    @property
    def default_optimizer(self) -> Json:
        return {"type": "adam", "max_iterations": 100, "beta2": 0.99}

    @property
    def pinned(self) -> bool:
        """Whether the annealing is the user's own choice, so that it is not refined and a miss only warns."""
        return self.ais.temperatures is not None

    def sample_count(self, work: Workload) -> int:
        return self.samples or SAMPLES

    @property
    def first_temperatures(self) -> int:
        return self.ais.temperatures or SAMPLING_TEMPERATURES

    def batches(self, size: Size, rows: int) -> int:
        """An iteration is an epoch of the distinct rows, or a method's fewest minibatches if that is more."""
        return max(self._fewest_batches(size), -(-rows // self.batch_size))

    def final_effort(self, size: Size, samples: int) -> Effort:
        chains = max(min(size.population(samples), MAX_CHAIN_NUMBERS // size.chain_size), self.ais.runs)
        refinements, tolerance = 0 if self.pinned else REFINEMENTS, max(0.02, 5e-4 * size.visible)
        return Effort(2**34, chains, self.first_temperatures, size.row_sweeps, refinements, tolerance)

    def monitoring_effort(self, size: Size, rows: int) -> Effort:
        """The measurement after each epoch should cost less than the epoch does."""
        batches = self.batches(size, rows)
        operations = max(2**24, batches * (2**16 + self.batch_size * size.terms // 4))
        return Effort(operations, 2 * POPULATIONS, min(max(2 * batches, 200), 1000), 8 * self.monitored_rows)

    def estimate(self, work: Workload) -> Estimate:
        self._check(work)
        size, reference = self.size(work), self.reference(work.terms, work.visible)
        checking = reference and reference.estimate(Workload(work.terms, work.visible))
        samples = self.sample_count(work)
        final, evaluation = self.final_effort(size, samples), self._sampling_seconds(size, samples)
        seconds = evaluation + size.exact_partition_seconds(final) + (4 * checking.seconds if checking else 0)
        memory = size.memory(final.chains, samples) + 400 * size.terms
        memory += checking.memory_bytes if checking else 0
        if work.curve:  # each temperature is annealed anew, and sampled again for its heat capacity
            seconds = work.evaluations * (seconds + size.sampling_seconds(samples))
        if work.training:
            quick, steps = self.monitoring_effort(size, work.rows), self.batches(size, work.rows)
            monitoring = size.exact_partition_seconds(quick) or size.annealing_seconds(32, quick.temperatures)
            monitoring += size.rows_seconds(min(work.rows, self.monitored_rows), work.gaps, quick)
            seconds += size.annealing_seconds(SAMPLES, 50 if size.draws_for_rows(work.gaps) else 1)
            seconds += work.evaluations * monitoring + size.rows_seconds(work.rows, work.gaps, final)
            if work.evaluations > 1:
                evaluation = self._step_seconds(size, work)
                seconds += evaluation * (work.evaluations - 1) * steps
            memory += 250 * size.terms + 4 * work.rows * size.units
            memory += size.memory(self._training_chains(work), 0)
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

    @abstractmethod
    def _obstacle(self, work: Workload) -> str | None:
        """Why this method cannot sample the terms, and what to do about it."""

    def _step_seconds(self, size: Size, work: Workload) -> float:
        rows = size.data_seconds(self.batch_size) * size.draws_for_rows(work.gaps)
        return size.step_seconds(self.batch_size + self._drawn(size)) + rows + self._following_seconds(size)

    def _training_chains(self, work: Workload) -> int:
        return self.batch_size + self._drawn(self.size(work))

    def _fewest_batches(self, size: Size) -> int:
        return 100

    @abstractmethod
    def _drawn(self, size: Size) -> int:
        """The number of samples in one step."""

    @abstractmethod
    def _following_seconds(self, size: Size) -> float:
        """The time to draw those."""

    def _sampling_seconds(self, size: Size, count: int) -> float:
        effort = self.final_effort(size, count)
        return size.annealing_seconds(effort.chains, effort.temperatures) + size.sampling_seconds(count)


class ChainSpec(Sampled):
    """A method whose samples come from Markov chains of its own."""

    persistent: bool = True
    """Keep the chains from one minibatch to the next. If false, they start at the minibatch's rows."""
    weighted: bool | None = None
    """Let persistent chains carry importance weights through training, as they do if this is left open."""
    steps: Count = 1
    """The sweeps of the chains for each minibatch: the k of CD-k."""
    chains: Count | None = None
    """Left open, 1 to 3 for each row of a minibatch, and more if the model's moments miss the data's."""
    sampling_temperatures: Count = SAMPLING_TEMPERATURES
    """The sweeps in which chains are first annealed, unless `ais` gives its own."""

    def first_chains(self, size: Size) -> int:
        return self.chains or self.batch_size

    @property
    def first_temperatures(self) -> int:
        return self.ais.temperatures or self.sampling_temperatures

    @property
    def has_weights(self) -> bool:
        return self.persistent and self.weighted is not False

    @property
    def corrects_training(self) -> bool:
        return self.persistent and self.chains is None and not self.pinned

    @abstractmethod
    def stored_size(self, usage: Usage) -> Size: ...

    def usage(self, terms: Terms, visible: int, classifier: bool) -> Usage:
        size = self.size(Workload(terms, visible))
        return Usage(
            jobs=["sample", "score", "predict"],
            units=visible,
            qubits=terms.units,
            memory_bytes=size.memory(self.final_effort(size, SAMPLES).chains, 0) + 100 * size.terms + 2**24,
            seconds=1e-3 + 3e-7 * size.terms,
            network=vars(size),
        )

    def sampling_seconds(self, usage: Usage, count: int) -> float:
        return self._sampling_seconds(self.stored_size(usage), count)

    def gap_seconds(self, usage: Usage, shape: Shape, summed: bool) -> float:
        size = self.stored_size(usage)
        effort = self.final_effort(size, 0)
        whole = size.exact_partition_seconds(effort) or self._sampling_seconds(size, 0)
        return size.rows_seconds(shape.rows, shape.gaps, effort, summed) + summed * whole

    def _drawn(self, size: Size) -> int:
        return self.first_chains(size)

    def _following_seconds(self, size: Size) -> float:
        return self.steps * size.sweep_seconds(self._drawn(size))
