"""What a job has asked of IBM, as its journal keeps it."""

from typing import Literal, Self

from pydantic import BaseModel

from qbm_engine.core.protocol import Remote

PROVIDER = "ibm"


class LoggedSubmission(BaseModel):
    """One submission. It is recorded before it is made, and its tag finds it again whatever happens then."""

    name: str
    tag: str
    wiring: list[list[int]]
    usage: list[int]
    expected_seconds: float
    state: Literal["open", "done", "void"] = "open"
    """Void: cancelled, failed or never accepted. Asking again then makes a new entry."""
    posts: list[float] = []
    """When it was sent. Once is the rule; again only if IBM turned out not to have it."""
    job_ids: list[str] = []
    """The first is the one that counts."""
    seconds: float | None = None
    """What IBM charged, once it has said."""

    @property
    def charge(self) -> float:
        if self.seconds is not None:
            return self.seconds
        return self.expected_seconds if self.state == "done" else 0.0


class SubmissionLog(BaseModel):
    device: str | None = None
    entries: list[LoggedSubmission] = []
    not_before: float = 0.0
    """When IBM may be called again, after it asked for patience or did not answer."""
    troubles: int = 0
    """Calls in a row that it did not answer."""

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
        """The most that a charge has exceeded what was expected, as a factor."""
        return max([1.0, *(entry.charge / entry.expected_seconds for entry in self.entries)])

    def find(self, name: str) -> LoggedSubmission | None:
        return next((entry for entry in self.entries if entry.name == name and entry.state != "void"), None)
