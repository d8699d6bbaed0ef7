"""The base of every backend's executor, which turns circuits and rows of parameter values into counts.

A submission is named by a hash of its contents. On Aer that name seeds the shots, and on IBM it is the
key in the job's journal. So a job that is replayed gets the same counts, and never pays for them twice.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.transpiler import StagedPassManager, Target, generate_preset_pass_manager

from qbm_engine.backends.outcomes import Outcomes, corrections
from qbm_engine.backends.spec import CALIBRATION_CIRCUITS, MAX_EXECUTIONS, Demand, Sampling
from qbm_engine.backends.submission import CircuitUsage, Submission, SubmissionCounts, Template
from qbm_engine.core.protocol import Array, Json

DIGITS = 7
"""Angles are rounded to these digits, so that a replay on another processor asks for the same circuits."""


class Request(NamedTuple):
    """A circuit of standard gates that ends in its measurements, and a row of values for each run of it.

    Columns follow `circuit.parameters`. Keep the circuit and pass it again: it is transpiled once.
    """

    circuit: QuantumCircuit
    values: Array


class Executor(ABC):
    def __init__(self, spec: Sampling, seed: int) -> None:
        self.spec, self.seed, self.shots = spec, seed, spec.shot_choices[0]
        self.usage = CircuitUsage()
        self.qubits = 0
        """The width of the widest circuit that is known so far."""
        self._templates: dict[int, Template] = {}

    @property
    @abstractmethod
    def target(self) -> Target | None:
        """The device's gates and connectivity, or None if any gate can run on any qubits."""

    @abstractmethod
    def _counts(self, name: str, build: Callable[[], Submission]) -> SubmissionCounts:
        """Run the submission that `build` gives, unless its counts are already known by this name."""

    def check_budget(self, demand: Demand, shots: int | None = None) -> None:
        """Choose the shots for the whole job's demand, and fail if it exceeds the QPU cap. Call it first."""
        self.shots = shots or self.spec.shots_for(demand)

    def decide_once(self, name: str, decide: Callable[[], Json]) -> Json:
        """Return `decide()`. On IBM the answer is journaled, so it cannot change once money is spent."""
        return decide()

    def run(self, requests: Sequence[Request], repeat: int = 0) -> list[Outcomes]:
        """Run all the requests in one submission, or in as few as IBM's limit allows.

        The same requests give the same counts. For fresh shots, ask with another `repeat`.
        """
        self.qubits = max([self.qubits, *(circuit.num_qubits for circuit, _ in requests)])
        parts: list[list[Outcomes]] = [[] for _ in requests]
        for part, batch in enumerate(self._batches(requests)):
            for (position, _, _), outcomes in zip(batch, self._submit(batch, repeat, part), strict=True):
                parts[position].append(outcomes)
        return [Outcomes.joined(pieces) for pieces in parts]

    @contextmanager
    def replaying(self) -> Iterator[None]:
        """A context for circuits that ran before a checkpoint, and so are already counted in the usage."""
        usage = self.usage
        yield
        self.usage = usage

    def save(self) -> Json:
        return self.usage._asdict()

    def document(self) -> Json:
        """The `usage` field of the job's result."""
        return {"shots_per_circuit": self.shots, **self.usage._asdict()}

    @cached_property
    def _passes(self) -> StagedPassManager | None:
        """The transpiler's passes. Level 2 is the lowest that chooses qubits by their error rates."""
        if self.target is None:
            return None
        return generate_preset_pass_manager(optimization_level=2, target=self.target, seed_transpiler=0)

    def _batches(self, requests: Sequence[Request]) -> Iterator[list[tuple[int, Template, Array]]]:
        limit = MAX_EXECUTIONS // self.shots - CALIBRATION_CIRCUITS * self.spec.calibrates
        batch, free = [], limit
        for position, (circuit, values) in enumerate(requests):
            if id(circuit) not in self._templates:
                self._templates[id(circuit)] = Template(circuit)
            values = np.round(np.asarray(values, float), DIGITS) + 0.0
            while len(values):
                batch.append((position, self._templates[id(circuit)], values[:free]))
                values, free = values[free:], free - len(values)
                if free <= 0:
                    yield batch
                    batch, free = [], limit
        if batch:
            yield batch

    def _submit(self, batch: list[tuple[int, Template, Array]], repeat: int, part: int) -> list[Outcomes]:
        digest = hashlib.sha256(f"{self.seed} {self.shots} {repeat} {part}".encode())
        for _, template, values in batch:
            digest.update(f"{template.digest} {len(values)}".encode() + values.tobytes())

        def build() -> Submission:
            runs = [(template.transpiled(self._passes), values) for _, template, values in batch]
            calibration = self._passes.translation if self._passes and self.spec.calibrates else None
            return Submission.of(runs, self.shots, calibration)

        outcomes, measured_qubits = self._counts(digest.hexdigest()[:32], build)
        if not self.spec.calibrates:
            return outcomes
        by_qubit = dict(zip(measured_qubits[-1], corrections(*outcomes[len(batch) :]), strict=True))
        return [
            replace(counted, corrections=np.array([by_qubit[qubit] for qubit in qubits]))
            for counted, qubits in zip(outcomes[: len(batch)], measured_qubits, strict=False)
        ]
