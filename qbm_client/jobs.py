"""Jobs."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

from qbm_client.connection import Json, Repeat
from qbm_client.errors import JobFailed
from qbm_client.records import Collection
from qbm_client.results import Result
from qbm_client.waiting import Status, Work

if TYPE_CHECKING:
    from pandas import DataFrame


class Job(Work):
    """A job as it was when it was last read. `refresh` and `wait` read it again."""

    collection = "jobs"
    shown = ("id", "name", "type", "status")

    type: str
    spec: Json
    """With defaults and the seed filled in."""
    progress: Json | None
    queue_position: int | None
    estimated_start_at: str | None
    waiting_for: str | None
    error: Json | None
    summary: Json | None
    """The single figures of its best result so far."""
    model_id: str | None
    sweep_id: str | None
    attempts: int
    estimate: Json
    limits: Json
    started_at: str | None
    finished_at: str | None

    def result(self, timeout: float | None = None, *, progress: bool | None = None) -> Result:
        """Wait for the result. Raises `JobFailed` unless the job succeeds."""
        if self.wait(timeout, progress=progress).status != "succeeded":
            raise JobFailed(self, None if self.summary is None else self.best())
        return self.best()

    def best(self) -> Result:
        """The best result so far, at once, whether the job is running or has ended in any way."""
        return Result(self._client, self._client.connection.get(self._path("result"), partial=True), self)

    def history(self, after: int = 0, points: int | None = None) -> "DataFrame":
        """A row for each iteration past `after`; or at most `points` of them, evenly spaced."""
        import pandas as pd

        rows = self.iterations(after, points)
        return pd.DataFrame(rows, columns=None if rows else ["iteration", "loss"]).set_index("iteration")

    def iterations(self, after: int = 0, points: int | None = None) -> list[Json]:
        """`history` without pandas."""
        return list(self._client.connection.items(self._path("metrics"), after=after, points=points))

    def cancel(self) -> Self:
        """Stop it. Its best result stays, and it can be resumed."""
        self._client.connection.send("POST", self._path("cancel"), done="job_ended")
        return self.refresh()

    def resume(
        self,
        iterations: int | None = None,
        *,
        max_seconds: float | None = None,
        max_memory_bytes: int | None = None,
        max_qpu_seconds: float | None = None,
    ) -> Self:
        """Continue from its checkpoint, with room for so many more iterations, or under new limits."""
        body = {"iterations": iterations, "max_qpu_seconds": max_qpu_seconds}
        limits = {"max_seconds": max_seconds, "max_memory_bytes": max_memory_bytes}
        self.document = self._client.connection.call(
            "POST", self._path("resume"), body, query=limits, repeat=Repeat.WITH_KEY
        )
        return self

    def state(self) -> tuple[str, float | None]:
        if self.status == "queued":
            place = f"Number {self.queue_position} in the queue" if self.queue_position else "Queued"
            return place + (f", waiting for {self.waiting_for}" if self.waiting_for else ""), None
        if self.ended:
            return f"{self.id} {self.status}", 1
        return (self.progress["message"], self.progress["fraction"]) if self.progress else ("Starting", None)

    def _await(self, seconds: float) -> None:
        self.document = self._client.connection.get(self._path(), wait=round(seconds, 3))


class Jobs(Collection[Job]):
    def list(
        self,
        *,
        status: Status | Sequence[Status] = (),
        type: str | None = None,
        tag: str | Sequence[str] = (),
        name: str | None = None,
        sweep_id: str | None = None,
        mine: bool = False,
        limit: int | None = None,
    ) -> Iterator[Job]:
        """Newest first: those with any of these statuses, all of these tags, and `name` in their name."""
        return self._list(limit, status=status, type=type, tag=tag, name=name, sweep_id=sweep_id, mine=mine)
