"""The base of every backend's executor, which turns circuits and rows of parameter values into counts.

A submission is named by a hash of its contents. On Aer that name seeds the shots, and on IBM it is the
key in the job's journal. So a job that is replayed gets the same counts, and never pays for them twice.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qbm_engine.backends.demand import Demand
from qbm_engine.backends.extrapolation import folded
from qbm_engine.backends.layout import Transpiler
from qbm_engine.backends.outcomes import Outcomes, corrections
from qbm_engine.backends.sampling_spec import CALIBRATION_CIRCUITS, MAX_EXECUTIONS, Sampling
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
    layouts: int = 1
    """How many layouts to try on a device. More are worth their time for a circuit that decides a result."""
    extrapolated: bool = False
    """Whether to run it with amplified noise too, so that its parities are extrapolated to zero noise."""


class Executor(ABC):
    def __init__(self, spec: Sampling, seed: int) -> None:
        self.spec, self.seed, self.shots = spec, seed, spec.shot_choices[0]
        self.usage = CircuitUsage()
        self.qubits = 0
        """The width of the widest circuit that is known so far."""
        self._templates: dict[tuple[int, bool], Template] = {}

    @property
    @abstractmethod
    def transpiler(self) -> Transpiler | None:
        """The transpiler for the device, or None if any gate can run on any qubits, without error."""

    @abstractmethod
    def _counts(self, name: str, build: Callable[[], Submission]) -> SubmissionCounts:
        """Run the submission that `build` gives, unless its counts are already known by this name."""

    def fits(self, demand: Demand, shots: int) -> bool:
        """Whether the demand is within what is left of the QPU cap, at the device's own prices."""
        return True

    def gate_error(self, request: Request) -> float:
        """The probability that at least one gate of the circuit fails, by the device's error rates."""
        self.qubits = max(self.qubits, request.circuit.num_qubits)
        if self.transpiler is None:
            return 0.0
        return self.transpiler.error(self._template(request).transpiled.circuit, with_readout=False)

    def check_budget(self, demand: Demand, shots: int | None = None) -> None:
        """Choose the shots for the whole job's demand, and fail if it exceeds the QPU cap. Call it first."""
        self.shots = shots or self.spec.shot_choices[0]

    def decide_once(self, name: str, decide: Callable[[], Json]) -> Json:
        """Return `decide()`. On IBM the answer is journaled, so it cannot change once money is spent."""
        return decide()

    def run(self, requests: Sequence[Request], repeat: int = 0) -> list[Outcomes]:
        """Run all the requests in one submission, or in as few as IBM's limit allows.

        The same requests give the same counts. For fresh shots, ask with another `repeat`.
        """
        self.qubits = max([self.qubits, *(request.circuit.num_qubits for request in requests)])
        runs = [(self._template(request), request.values) for request in requests]
        runs += [
            (self._template(each, amplified=True), each.values) for each in requests if each.extrapolated
        ]
        parts: list[list[Outcomes]] = [[] for _ in runs]
        for part, batch in enumerate(self._batches(runs)):
            for (position, _, _), outcomes in zip(batch, self._submit(batch, repeat, part), strict=True):
                parts[position].append(outcomes)
        found = [Outcomes.joined(pieces) for pieces in parts]
        amplified = iter(found[len(requests) :])
        return [
            replace(outcomes, amplified=next(amplified)) if request.extrapolated else outcomes
            for request, outcomes in zip(requests, found, strict=False)
        ]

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

    def _template(self, request: Request, amplified: bool = False) -> Template:
        circuit = request.circuit

        def transpile() -> QuantumCircuit:
            if amplified:
                return folded(self._template(request).transpiled.circuit)
            return self.transpiler.run(circuit, request.layouts) if self.transpiler else circuit

        if (key := (id(circuit), amplified)) not in self._templates:
            self._templates[key] = Template(circuit, transpile, "amplified" * amplified)
        return self._templates[key]

    def _batches(self, runs: Sequence[tuple[Template, Array]]) -> Iterator[list[tuple[int, Template, Array]]]:
        limit = (
            MAX_EXECUTIONS // self.spec.executions(self.shots) - CALIBRATION_CIRCUITS * self.spec.calibrates
        )
        batch, free = [], limit
        for position, (template, values) in enumerate(runs):
            values = np.round(np.asarray(values, float), DIGITS) + 0.0
            while len(values):
                batch.append((position, template, values[:free]))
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
            runs = [(template.transpiled, values) for _, template, values in batch]
            calibration = self.transpiler.translation if self.transpiler and self.spec.calibrates else None
            return Submission.of(runs, self.shots, calibration)

        outcomes, measured_qubits = self._counts(digest.hexdigest()[:32], build)
        if not self.spec.calibrates:
            return outcomes
        by_qubit = dict(zip(measured_qubits[-1], corrections(*outcomes[len(batch) :]), strict=True))
        return [
            replace(counted, corrections=np.array([by_qubit[qubit] for qubit in qubits]))
            for counted, qubits in zip(outcomes[: len(batch)], measured_qubits, strict=False)
        ]
