"""IBM Quantum as a backend: counts in the journal are reused, and nothing is submitted past the cap."""

import secrets
from collections.abc import Callable
from functools import cached_property, reduce

from qiskit.transpiler import Target
from qiskit_ibm_runtime import IBMBackend

from qbm_engine.backends.executor import Executor
from qbm_engine.backends.ibm.job_manager import JobManager
from qbm_engine.backends.ibm.submission_log import LoggedSubmission
from qbm_engine.backends.outcomes import Outcomes
from qbm_engine.backends.spec import Demand, Ibm, qpu_seconds
from qbm_engine.backends.submission import CircuitUsage, Submission, SubmissionCounts, counted
from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Json, Remote


class IbmExecutor(Executor):
    spec: Ibm

    def __init__(self, spec: Ibm, seed: int, remote: Remote) -> None:
        super().__init__(spec, seed)
        self.remote, self.manager = remote, JobManager(remote)
        self.log = self.manager.log

    @property
    def target(self) -> Target:
        return self._backend.target

    def check_budget(self, demand: Demand, shots: int | None = None) -> None:
        self.qubits = max(self.qubits, demand.qubits)

        def decide() -> Json:
            chosen = shots or self.spec.shots_for(demand)
            if not self.spec.fits(demand, chosen):
                advice = "Nothing was submitted for them. Resume the job with a higher max_qpu_seconds"
                if self.spec.runs == "evolution":
                    advice += ', or submit it with "runs": "readout"'
                raise JobError("qpu_limit", f"{self.spec.over_cap_message(demand, chosen)} {advice}.")
            return {"shots": chosen}

        self.shots = (decide() if shots else self.decide_once("shots", decide))["shots"]

    def decide_once(self, name: str, decide: Callable[[], Json]) -> Json:
        if (decision := self.remote.recall(f"decided {name}")) is None:
            self.remote.record(f"decided {name}", decision := decide())
        return decision

    def document(self) -> Json:
        """The usage over all attempts. Until IBM reports a submission's charge, the estimate is used."""
        log = self.log
        done = [entry for entry in log.entries if entry.state == "done"]
        self.usage = reduce(CircuitUsage.plus, (CircuitUsage(*entry.usage) for entry in done), CircuitUsage())
        return {
            "backend": "ibm",
            "device": log.device,
            **super().document(),
            "qpu_seconds": log.spent,
            "qpu_seconds_final": all(entry.seconds is not None for entry in done),
            "job_ids": [job_id for entry in log.entries for job_id in entry.job_ids],
        }

    @cached_property
    def _backend(self) -> IBMBackend:
        log, account = self.log, self.manager.account
        name = self.manager.call(lambda: account.choose(log.device or self.spec.device, self.qubits))
        log.device = name
        return self.manager.call(lambda: account.backend(name))

    def _counts(self, name: str, build: Callable[[], Submission]) -> SubmissionCounts:
        entry, key = self.log.find(name), f"counts {name}"
        if entry and entry.state == "done" and (stored := self.remote.recall(key)):
            return SubmissionCounts(
                [Outcomes.load(outcomes) for outcomes in stored["outcomes"]], entry.wiring
            )
        if not (entry and entry.job_ids):
            entry = self._submit_once(name, entry, build())
        outcomes = counted(self.manager.collect(entry))
        self.remote.record(key, {"outcomes": [part.save() for part in outcomes]})
        self.manager.fetch_charge(entry)
        entry.state = "done"
        self.manager.record()
        return SubmissionCounts(outcomes, entry.wiring)

    def _submit_once(
        self, name: str, entry: LoggedSubmission | None, submission: Submission
    ) -> LoggedSubmission:
        if entry is None:
            self.manager.withdraw()  # anything still open is no longer wanted
            expected = qpu_seconds(submission.usage.shots)
            self._check_cap(expected)
            tag = f"qbm-{secrets.token_hex(12)}"
            entry = LoggedSubmission(
                name=name,
                tag=tag,
                wiring=submission.measured_qubits,
                usage=list(submission.usage),
                expected_seconds=expected,
            )
            self.log.entries.append(entry)
        account, backend = self.manager.account, self._backend
        left = self.spec.max_qpu_seconds - self.log.spent
        self.manager.send(
            entry, submission.measured_qubits, lambda: account.submit(backend, submission, entry.tag, left)
        )
        return entry

    def _check_cap(self, expected: float) -> None:
        log, cap = self.log, self.spec.max_qpu_seconds
        for entry in log.entries:
            self.manager.fetch_charge(entry)
        if log.spent + (needed := expected * log.overrun) > cap * (1 + 1e-9):
            self.manager.record()
            raise JobError(
                "qpu_limit",
                f"The job has used {log.spent:.1f} of its {cap:g} QPU seconds, and its next submission "
                f"would take about {needed:.1f}. Resume it with a higher max_qpu_seconds to go on from here.",
            )
