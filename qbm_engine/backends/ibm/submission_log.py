"""The log of a job's submissions to IBM. It is kept in the job's journal, under the names of these fields."""

from typing import Literal, Self

from pydantic import BaseModel

from qbm_engine.core.protocol import Remote

PROVIDER = "ibm"


class LoggedSubmission(BaseModel):
    """One submission. It is logged before it is sent, so that after a crash its tag can find it at IBM."""

    name: str
    tag: str
    wiring: list[list[int]]
    """For each circuit, the qubit that each classical bit reads."""
    usage: list[int]
    expected_seconds: float
    state: Literal["open", "done", "void"] = "open"
    """A void submission was canceled, failed or was never accepted. Asking again makes a new entry."""
    posts: list[float] = []
    """The times at which it was sent. It is sent again only if IBM turned out not to have it."""
    job_ids: list[str] = []
    """IBM's jobs with this tag. The first is used, and any others are duplicates."""
    seconds: float | None = None
    """The QPU seconds that IBM charged, or None until it has reported them."""

    @property
    def charge(self) -> float:
        if self.seconds is not None:
            return self.seconds
        return self.expected_seconds if self.state == "done" else 0.0


class SubmissionLog(BaseModel):
    device: str | None = None
    entries: list[LoggedSubmission] = []
    not_before: float = 0.0
    """The Unix time before which IBM is not called, after it asked for a wait or did not answer."""
    troubles: int = 0
    """The number of calls in a row that IBM did not answer."""

    @classmethod
    def of(cls, remote: Remote) -> Self:
        return cls.model_validate(remote.recall(PROVIDER) or {})

    def record(self, remote: Remote) -> None:
        remote.record(PROVIDER, self.model_dump() | {"open": bool(self.open)})

    @property
    def open(self) -> list[LoggedSubmission]:
        return [entry for entry in self.entries if entry.state == "open"]

    @property
    def spent(self) -> float:
        return sum(entry.charge for entry in self.entries)

    @property
    def overrun(self) -> float:
        """The largest ratio so far of IBM's charge to the expected one, and at least 1."""
        return max([1.0, *(entry.charge / entry.expected_seconds for entry in self.entries)])

    def find(self, name: str) -> LoggedSubmission | None:
        return next((entry for entry in self.entries if entry.name == name and entry.state != "void"), None)
