"""IBM Quantum as a backend: counts in the journal are reused, and nothing is submitted past the cap."""

import secrets
from collections.abc import Callable
from functools import cached_property, reduce

from qiskit_ibm_runtime import IBMBackend

from qbm_engine.backends import prices
from qbm_engine.backends.demand import Demand
from qbm_engine.backends.executor import Executor
from qbm_engine.backends.ibm.device_choice import choose_device
from qbm_engine.backends.ibm.job_manager import JobManager
from qbm_engine.backends.ibm.submission_log import LoggedSubmission
from qbm_engine.backends.layout import Transpiler
from qbm_engine.backends.outcomes import Outcomes
from qbm_engine.backends.spec import Ibm
from qbm_engine.backends.submission import CircuitUsage, Submission, SubmissionCounts, counted
from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Json, Remote


class IbmExecutor(Executor):
    spec: Ibm

    def __init__(self, spec: Ibm, seed: int, remote: Remote) -> None:
        super().__init__(spec, seed)
        self.remote, self.manager = remote, JobManager(remote)
        self.log = self.manager.log
        for entry in self.log.open:  # a job that came back only to look at the queue computes nothing again
            if entry.job_ids:
                self.manager.await_end(entry)

    @cached_property
    def transpiler(self) -> Transpiler:
        return Transpiler(self._backend.target)

    def fits(self, demand: Demand, shots: int) -> bool:
        self.qubits = max(self.qubits, demand.qubits)
        return (
            self.log.overrun * self.spec.seconds(demand, shots, self._delay)
            <= self.spec.max_qpu_seconds - self.log.spent
        )

    def check_budget(self, demand: Demand, shots: int | None = None) -> None:
        self.qubits = max(self.qubits, demand.qubits)

        def decide() -> Json:
            choices = [shots] if shots else self.spec.shot_choices
            if chosen := next((each for each in choices if self.fits(demand, each)), None):
                return {"shots": chosen}
            price = self.spec.price_message(demand, choices[-1], self._delay)
            used = f" The job has used {self.log.spent:.1f} of those." if self.log.spent else ""
            advice = "Nothing was submitted for them. Resume the job with a higher max_qpu_seconds"
            if self.spec.runs == "evolution":
                advice += ', or submit it with "runs": "readout", or in training "feedback"'
            raise JobError("qpu_limit", f"On {self._device}, {price}{used} {advice}.")

        self.shots = (decide() if shots else self.decide_once("shots", decide))["shots"]

    def decide_once(self, name: str, decide: Callable[[], Json]) -> Json:
        if (decision := self.remote.recall(f"decided {name}")) is None:
            self.remote.record(f"decided {name}", decision := decide())
        return decision

    def document(self) -> Json:
        """The usage over all attempts."""
        log = self.log
        done = [entry for entry in log.entries if entry.state == "done"]
        self.usage = reduce(CircuitUsage.plus, (CircuitUsage(*entry.usage) for entry in done), CircuitUsage())
        return {
            "backend": "ibm",
            "device": log.device,
            **super().document(),
            **log.spend,
            "job_ids": [job_id for entry in log.entries for job_id in entry.job_ids],
        }

    @cached_property
    def _device(self) -> str:
        """The device stays the same once the log has it."""
        name = self.log.device or self.spec.device
        self.log.device = self.manager.call(choose_device, self.manager.account, name, self.qubits)
        return self.log.device

    @cached_property
    def _delay(self) -> float:
        return self.manager.call(self.manager.account.delay, self._device)

    @cached_property
    def _backend(self) -> IBMBackend:
        return self.manager.call(self.manager.account.backend, self._device)

    def _counts(self, name: str, build: Callable[[], Submission]) -> SubmissionCounts:
        entry, key = self.log.find(name), f"counts {name}"
        if entry and entry.state == "done" and (stored := self.remote.recall(key)):
            return SubmissionCounts(
                [Outcomes.load(outcomes) for outcomes in stored["outcomes"]], entry.wiring
            )
        if not (entry and entry.job_ids):
            submission = build()
            entry = entry or self._new_entry(name, submission)
            self.manager.send(entry, submission, self._backend, self.spec)
        outcomes = counted(self.manager.collect(entry))
        self.remote.record(key, {"outcomes": [part.save() for part in outcomes]})
        entry.state = "done"
        self.manager.record()
        self.manager.billing.refresh(entry)
        return SubmissionCounts(outcomes, entry.wiring)

    def _new_entry(self, name: str, submission: Submission) -> LoggedSubmission:
        self.manager.withdraw()  # anything still open is no longer wanted
        usage = submission.usage
        entry = LoggedSubmission(
            name=name,
            tag=f"qbm-{secrets.token_hex(12)}",
            wiring=submission.measured_qubits,
            usage=list(usage._replace(shots=usage.circuits * self.spec.executions(submission.shots))),
            expected_seconds=self._price(submission),
        )
        self.log.entries.append(entry)
        return entry

    def _price(self, submission: Submission) -> float:
        """By the device's own delay, and the duration of each circuit as it was transpiled."""
        target = self._backend.target
        resets = target["reset"].values() if "reset" in target else ()
        pause = self._delay + max((each.duration or 0.0 for each in resets if each), default=0.0)
        rows = sum(
            len(values) * (pause + circuit.estimate_duration(target)) for circuit, values in submission.pubs
        )
        return prices.price(1, self.spec.executions(submission.shots) * rows)
