"""Aer as a backend: ideal, or under the noise of a device's snapshot."""

from collections.abc import Callable

from qiskit.transpiler import Target

from qbm_engine.backends.executor import Executor
from qbm_engine.backends.simulation import simulate
from qbm_engine.backends.snapshots import snapshot
from qbm_engine.backends.spec import Aer
from qbm_engine.backends.submission import CircuitUsage, Submission, SubmissionCounts
from qbm_engine.core.protocol import Json


class AerExecutor(Executor):
    def __init__(self, spec: Aer, seed: int, saved: Json | None = None) -> None:
        super().__init__(spec, seed)
        self.device, self.usage = spec.device, CircuitUsage(**saved or {})

    @property
    def target(self) -> Target | None:
        return snapshot(self.device) if self.device else None

    def document(self) -> Json:
        return {"backend": "aer", "device": self.device, **super().document()}

    def _counts(self, name: str, build: Callable[[], Submission]) -> SubmissionCounts:
        submission = build()
        outcomes = simulate(submission.pubs, submission.shots, self.device, seed=int(name[:12], 16))
        self.usage = self.usage.plus(submission.usage)
        return SubmissionCounts(outcomes, submission.measured_qubits)
