"""The preparation `annealer`: the samplers that it can draw from, and what their reads cost."""

import math
from importlib.util import find_spec
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import too_large
from qbm_engine.core.paulis import X
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Choice, Spec, Text
from qbm_engine.methods.markov_chain.cost import FOLLOWING_JUMPS, REBALANCING_ROUNDS, SpinSize
from qbm_engine.methods.markov_chain.spec import SpinSampled
from qbm_engine.methods.sampling.cost import Size
from qbm_engine.methods.sampling.spec import SAMPLES, Count
from qbm_engine.methods.spec import Workload

MAX_QPU_TERMS = 45_000
PROGRAMMING_SECONDS = 0.035
"""The longest that D-Wave's annealers take to be programmed with a problem."""
READS_PER_REVERSAL = 250
FEW_READS = 256


class LocalSampler(Spec):
    sweeps: Annotated[int, Field(ge=1, le=100_000)] = 50
    """The number of Monte Carlo sweeps in one anneal."""
    beta: Annotated[float, Field(ge=0.01, le=100)] = 1.0
    """The inverse temperature at which an anneal ends. Training has to estimate it, as on a real device."""


class SimulatedAnnealing(LocalSampler):
    """Thermal annealing, on this machine."""

    type: Literal["simulated"] = "simulated"

    def seconds(self, size: Size, reads: int) -> float:
        return reads * self.sweeps * (2e-8 * size.chain_size + 4e-10 * size.terms)


class PathIntegralAnnealing(LocalSampler):
    """Quantum annealing by path-integral Monte Carlo, on this machine: a transverse field falls to 0."""

    type: Literal["path_integral"] = "path_integral"
    transverse_field: Annotated[float, Field(gt=0, le=100)] = 1.0
    """The transverse field at the start of an anneal."""

    def seconds(self, size: Size, reads: int) -> float:
        paths = 1 + self.beta * self.transverse_field
        return reads * self.sweeps * paths * (1e-7 * size.chain_size + 1e-8 * size.terms)


class Dwave(Spec):
    """A D-Wave quantum annealer, on the job owner's account. It needs the extra `dwave`."""

    type: Literal["dwave"] = "dwave"
    solver: Annotated[Text, Field(pattern=r"^[\w.;=\- ]+$")] | None = None
    """The solver's name. If left out, the solver with the most qubits."""
    region: Annotated[str, Field(pattern=r"^[a-z0-9-]{1,40}$")] | None = None
    """The region that the solver is in, such as `eu-central-1`. If left out, D-Wave's default."""
    spin_reversals: bool = True
    """Flip a random half of the units in each call, and flip the reads back, so the qubits' biases cancel."""
    annealing_time: Annotated[float, Field(gt=0, le=2000)] | None = None
    """The duration of one anneal, in microseconds."""
    max_qpu_seconds: Annotated[float, Field(gt=0)] = 30.0
    """The job fails, keeping its best result, rather than use more QPU time than this."""

    def seconds(self, size: Size, reads: int) -> float:
        """A guess: most of it is the round trip."""
        return 0.3 * self.fewest_calls(reads) + self.qpu_seconds(reads)

    def fewest_calls(self, reads: int) -> int:
        """Biases cancel only over several spin reversals, so many reads are split among calls."""
        return math.ceil(reads / READS_PER_REVERSAL) if self.spin_reversals else 1

    def qpu_seconds(self, reads: int) -> float:
        """Programming for each call; annealing, readout and a pause for each read."""
        return PROGRAMMING_SECONDS * self.fewest_calls(reads) + reads * (
            1e-4 + 1e-6 * (self.annealing_time or 20)
        )


Device: TypeAlias = Annotated[SimulatedAnnealing | PathIntegralAnnealing | Dwave, Choice()]


class Annealer(SpinSampled):
    """Samples of an Ising model from an annealer, whose effective temperature is estimated from them."""

    type: Literal["annealer"] = "annealer"
    sampler: Device = SimulatedAnnealing()
    reads: Annotated[int, Field(ge=1, le=10_000)] = 100
    """The number of samples that are drawn for each step of the optimizer."""
    batch_size: Count = 500
    """The rows of data in one step of the optimizer."""
    jumps: bool = True
    """Correct the samples by Metropolis–Hastings jumps between modes, so that each mode has its right share.
    If false, they are used as the annealer gave them."""

    implementation = "qbm_engine.methods.annealer.annealer:AnnealerSampler"

    @property
    def default_optimizer(self) -> Json:
        """Steps are expensive and few. They can be long, since each has fresh samples."""
        return super().default_optimizer | {"learning_rate": 0.4}

    def sample_count(self, work: Workload) -> int:
        """Reads are expensive, so a trained model whose samples give only its energy gets few."""
        wanted = work.described or work.observables or self.reference(work.terms, work.visible)
        return self.samples or (SAMPLES if wanted else FEW_READS)

    def _fewest_batches(self, size: Size) -> int:
        return 5

    def _drawn(self, size: Size) -> int:
        return self.reads

    def estimate(self, work: Workload) -> Estimate:
        estimate = super().estimate(work)
        if isinstance(self.sampler, Dwave):
            calls = (work.evaluations - 1) * self.batches(self.size(work), work.rows)
            estimate.qpu_seconds = calls * self.sampler.qpu_seconds(self.reads) + self.sampler.qpu_seconds(
                self.sample_count(work)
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
        if work.training and np.any(work.terms.letters & X):
            return 'An annealer reads out only Z. Use the model "ising".'
        return super()._obstacle(work)

    def _following_seconds(self, size: Size) -> float:
        assert isinstance(size, SpinSize)
        return self._reading_seconds(size, self.reads) + self.jumps * FOLLOWING_JUMPS * size.jump_seconds(
            self.reads
        )

    def _sampling_seconds(self, size: Size, count: int) -> float:
        assert isinstance(size, SpinSize)
        jumps = self.jumps * REBALANCING_ROUNDS * size.jump_seconds(count)
        return super()._sampling_seconds(size, 0) + self._reading_seconds(size, count) + jumps

    def _reading_seconds(self, size: Size, reads: int) -> float:
        return 1e-3 + 3e-7 * size.terms + self.sampler.seconds(size, reads)
