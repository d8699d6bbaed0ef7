"""What the specs of the five other learners share: a backend, an optimizer, and how costs add up."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, ModelWrapValidatorHandler, model_validator

from qbm_engine.backends.spec import Backend, Demand, Sampling, Statevector
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import invalid
from qbm_engine.data.spec import Dataset
from qbm_engine.jobs.suggestion import SizedJob
from qbm_engine.methods.spec import check_memory, too_large
from qbm_engine.optimizers.spec import Optimizer

MAX_QUBITS = 20


def sweep_seconds(qubits: int, gates: int) -> float:
    """One state through so many gates, on the statevector."""
    return (gates + 10) * (2e-8 + 2e-10 * 2.0**qubits)


def sweep_bytes(qubits: int, gates: int) -> int:
    """The blocks, tables and batches of any number of such states."""
    return 2**26 + (256 << qubits) + gates * (2_000 + 3 * qubits + (1 << qubits) // 32)


def check_count(count: int, most: int, what: str, pointer: str, advice: str) -> None:
    if count > most:
        raise too_large(f"Expected at most {most:,} {what}, got {count:,}. {advice}", pointer)


@dataclass(frozen=True)
class Work:
    """Seconds and bytes on this machine, and what a backend that takes shots is asked for besides."""

    seconds: float
    memory_bytes: float
    evaluations: int
    demand: Demand


class Learner(SizedJob):
    backend: Backend = Statevector()
    """Where the circuits run."""

    @property
    def sampled(self) -> bool:
        """Whether the learning itself is from shots."""
        return isinstance(self.backend, Sampling) and self.backend.runs != "readout"

    @abstractmethod
    def work(self, documents: Documents) -> Work:
        """Raises a `SpecError` if the job has no meaning or is past a limit."""

    def _estimate(self, documents: Documents) -> Estimate:
        work = self.work(documents)
        estimate = Estimate(qubits=work.demand.qubits, memory_bytes=0, seconds=0, evaluation_seconds=0)
        if isinstance(self.backend, Sampling):
            if not (self.sampled or isinstance(self, Optimized)):
                message = "This job trains no circuit that could be only read out. Leave this out."
                raise SpecError(Fault("/backend/runs", message))
            estimate = self.backend.estimate(work.demand, "/backend")
        seconds = estimate.seconds + work.seconds
        memory = check_memory(estimate.memory_bytes + work.memory_bytes)
        own = {"memory_bytes": memory, "seconds": seconds, "evaluation_seconds": seconds / work.evaluations}
        return estimate.model_copy(update=own)

    def _smaller(self, documents: Documents) -> Iterator[Json]:
        """First fewer circuits, then a simulator."""
        if isinstance(self.backend, Sampling):
            yield {"backend": self.backend.model_dump(mode="json") | {"runs": "readout"}, "optimizer": None}
            yield {"backend": "aer"}
            yield {"backend": None}


class Tested(Learner):
    test_dataset: Dataset | None = None
    """Data that the learned model and the baseline are scored on."""
    test_fraction: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Or the share of the rows to hold out for that."""

    @model_validator(mode="after")
    def _check_one_test(self) -> Self:
        if self.test_dataset and self.test_fraction:
            raise invalid("Expected test_dataset or test_fraction, got both.", "test_fraction")
        return self


class Optimized(Learner):
    optimizer: Optimizer

    @abstractmethod
    def optimizer_defaults(self, chosen: object) -> Json:
        """Those that suit the rest of the spec, given the optimizer's `type` if the user wrote one."""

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
