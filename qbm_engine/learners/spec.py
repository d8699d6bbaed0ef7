"""What the learners' specs share: a backend, test data, an optimizer, and how their costs add up."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, ModelWrapValidatorHandler, model_validator

from qbm_engine.backends.demand import Demand
from qbm_engine.backends.sampling_spec import Sampling
from qbm_engine.backends.spec import Backend, Statevector
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import check_memory, too_large
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import invalid
from qbm_engine.data.spec import Dataset
from qbm_engine.jobs.suggestion import SizedJob
from qbm_engine.optimizers.spec import Optimizer

MAX_QUBITS = 20


def sweep_seconds(qubits: int, gates: int) -> float:
    """The seconds that it takes to simulate one state through that many gates."""
    return (gates + 10) * (2e-8 + 2e-10 * 2.0**qubits)


def sweep_bytes(qubits: int, gates: int) -> int:
    """The simulator's working memory in bytes, which does not depend on the number of states."""
    return 2**26 + (256 << qubits) + gates * (2_000 + 3 * qubits + (1 << qubits) // 32)


def check_count(count: int, most: int, what: str, pointer: str, advice: str) -> None:
    if count > most:
        raise too_large(f"Expected at most {most:,} {what}, got {count:,}. {advice}", pointer)


@dataclass(frozen=True)
class LearnerCost:
    """The time and memory on this machine, and the circuits that a backend with shots would run."""

    seconds: float
    memory_bytes: float
    evaluations: int
    demand: Demand
    least_seconds: float | None = None
    """The time on the easiest data, where the data decides how large the model becomes."""


class Learner(SizedJob):
    backend: Backend = Statevector()
    """Where the circuits run."""

    @property
    def sampled(self) -> bool:
        """Whether training itself uses shots, and not only the readout of the trained circuit."""
        return isinstance(self.backend, Sampling) and self.backend.runs != "readout"

    @abstractmethod
    def cost(self, documents: Documents) -> LearnerCost:
        """The job's cost. Raises a `SpecError` if the spec does not suit its data or exceeds a limit."""

    def _estimate(self, documents: Documents) -> Estimate:
        cost = self.cost(documents)
        estimate = Estimate(qubits=cost.demand.qubits, memory_bytes=0, seconds=0, evaluation_seconds=0)
        if isinstance(self.backend, Sampling):
            if not (self.sampled or isinstance(self, OptimizedLearner)):
                message = "This job has no trained circuit to read out. Leave `runs` out."
                raise SpecError(Fault("/backend/runs", message))
            if self.backend.runs == "feedback" or self.backend.zero_noise_extrapolation:
                field = "runs" if self.backend.runs == "feedback" else "zero_noise_extrapolation"
                raise SpecError(Fault(f"/backend/{field}", "Only VarQITE has this. Leave it out."))
            estimate = self.backend.estimate(cost.demand, "/backend")
        seconds = estimate.seconds + cost.seconds
        memory = check_memory(estimate.memory_bytes + cost.memory_bytes)
        own = {"memory_bytes": memory, "seconds": seconds, "evaluation_seconds": seconds / cost.evaluations}
        spread = cost.least_seconds and (cost.least_seconds + estimate.seconds / 3, 3 * seconds)
        return estimate.model_copy(update=own | {"seconds_range": spread})

    def _smaller(self, documents: Documents) -> Iterator[Json]:
        """Cheaper specs to suggest: measuring only the trained circuit, then Aer, then the statevector."""
        if isinstance(self.backend, Sampling):
            yield {"backend": self.backend.model_dump(mode="json") | {"runs": "readout"}, "optimizer": None}
            yield {"backend": "aer"}
            yield {"backend": None}


class TestedLearner(Learner):
    test_dataset: Dataset | None = None
    """Data that the learned model and the baseline are scored on."""
    test_fraction: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The share of the rows to hold out for testing, in place of `test_dataset`."""

    @model_validator(mode="after")
    def _check_one_test(self) -> Self:
        if self.test_dataset and self.test_fraction:
            raise invalid("Expected test_dataset or test_fraction, got both.", "test_fraction")
        return self


class OptimizedLearner(Learner):
    optimizer: Optimizer

    @abstractmethod
    def optimizer_defaults(self, chosen: object) -> Json:
        """The defaults that suit the rest of the spec. `chosen` is the optimizer's `type`, if given."""

    @model_validator(mode="wrap")
    @classmethod
    def _suit_optimizer(cls, given: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        written = given.get("optimizer", {}) if isinstance(given, dict) else None
        written = {"type": written} if isinstance(written, str) else written
        if not isinstance(written, dict):
            return handler(given)
        job = handler({name: value for name, value in given.items() if name != "optimizer"})
        checked = {name: getattr(job, name) for name in job.model_fields_set}
        job = handler(checked | {"optimizer": job.optimizer_defaults(written.get("type")) | written})
        job.model_fields_set.intersection_update(given)  # a suggestion repeats only what the user wrote
        return job

    def extended(self, iterations: int) -> Self:
        return self.model_copy(update={"optimizer": self.optimizer.extended(iterations)})
