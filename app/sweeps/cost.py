"""What the jobs of a sweep cost together."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.store.lifecycle import CheckedEstimate
from app.store.views import View


@dataclass
class SweepEstimate(View):
    jobs: int
    methods: list[str]
    """The types of the preparations that will run."""
    qubits: int
    """The qubits of the widest job."""
    memory_bytes: int
    """The memory of the job that needs the most."""
    seconds: float
    """The time of all jobs, run one after another on one core. The fields below are totals too."""
    circuits: int
    shots: int
    qpu_seconds: float
    queue_waits: int
    warnings: list[str]
    """Why some of the jobs may not finish, though they are accepted."""


def total(estimates: Sequence[CheckedEstimate]) -> SweepEstimate:
    return SweepEstimate(
        jobs=len(estimates),
        methods=list(dict.fromkeys(each.method for each in estimates if each.method)),
        qubits=max(each.qubits for each in estimates),
        memory_bytes=max(each.memory_bytes for each in estimates),
        seconds=sum(each.seconds for each in estimates),
        circuits=sum(each.circuits for each in estimates),
        shots=sum(each.shots for each in estimates),
        qpu_seconds=sum(each.qpu_seconds for each in estimates),
        queue_waits=sum(each.queue_waits for each in estimates),
        warnings=warnings_of(estimates),
    )


def warnings_of(estimates: Sequence[CheckedEstimate]) -> list[str]:
    """The warnings of the longest job that has any, each with the number of such jobs."""
    if not (warned := [each for each in estimates if each.warnings]):
        return []
    longest = max(warned, key=lambda each: each.seconds)
    lead = f"{len(warned):,} of the {len(estimates):,} jobs may not finish. For the longest:"
    return [f"{lead} {warning}" for warning in longest.warnings]
