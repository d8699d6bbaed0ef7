"""Reading and watching jobs for many clients at once.

Requests that arrive together share one query, and all clients that wait for a job share one polling loop.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeAlias

from starlette.concurrency import run_in_threadpool

from app.errors import NotFound, Unavailable
from app.store import jobs
from app.store.access import may_see
from app.store.database import Database
from app.store.forecast import Forecaster
from app.store.jobs import JobSnapshot
from app.store.tables import UNFINISHED
from app.store.users import Caller

WATCH_SECONDS = 0.02
EAGER_WATCH_SECONDS = 0.004
EAGER_SECONDS = 0.1
"""After a client starts to wait for a short job, the faster polling interval is used for this long."""

Answer: TypeAlias = asyncio.Future[JobSnapshot | None]


class JobWatcher:
    """Nothing is cached: a request is answered by a query that began after it arrived."""

    def __init__(self, database: Database, forecaster: Forecaster) -> None:
        self._database = database
        self._forecaster = forecaster
        self._asked: dict[Answer, str] = {}
        self._querying = False
        self._watched: dict[asyncio.Event, tuple[str, Callable[[int], bool]]] = {}
        self._eager_until = 0.0
        self._watcher: asyncio.Task[None] | None = None
        self.closed = False

    async def read(self, caller: Caller, job_id: str) -> JobSnapshot:
        answer: Answer = asyncio.get_running_loop().create_future()
        self._asked[answer] = job_id
        self._query()
        snapshot = await answer
        if snapshot is None or not may_see(caller, snapshot.row):
            raise NotFound("job", job_id)
        return snapshot

    async def wait(self, caller: Caller, job_id: str, seconds: float) -> JobSnapshot:
        """The job once it has ended, or as it is after `seconds`."""
        deadline = time.monotonic() + seconds
        snapshot = await self.read(caller, job_id)
        while (
            (left := deadline - time.monotonic()) > 0
            and snapshot.row.status in UNFINISHED
            and not self.closed
        ):
            if snapshot.row.short:
                self._eager_until = time.monotonic() + EAGER_SECONDS
            await self._watch(job_id, lambda _: False, left)
            with suppress(Unavailable):  # a 503 would make a client doubt that its job was accepted
                snapshot = await self.read(caller, job_id)
        return snapshot

    async def change(self, snapshot: JobSnapshot, seconds: float) -> None:
        """Return once an unfinished job has changed since `snapshot`, or after `seconds`."""
        await self._watch(snapshot.row.id, lambda version: version != snapshot.row.version, seconds)

    async def _watch(self, job_id: str, wanted: Callable[[int], bool], seconds: float) -> None:
        """Return once the job has a wanted version, has ended or is gone, or after `seconds`."""
        changed = asyncio.Event()
        self._watched[changed] = job_id, wanted
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch_while_asked())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), seconds)
        finally:
            del self._watched[changed]

    def close(self) -> None:
        """Answer every waiting request now, because the server is about to stop."""
        self.closed = True
        for changed in self._watched:
            changed.set()

    def _query(self) -> None:
        """Read every requested job. If a query is under way, this is done as soon as that one ends."""
        if self._asked and not self._querying:
            ids = list({*self._asked.values()})
            query = asyncio.get_running_loop().run_in_executor(None, self._snapshots, ids)
            query.add_done_callback(partial(self._answer, self._asked))
            self._asked, self._querying = {}, True

    def _answer(self, asked: dict[Answer, str], query: asyncio.Future[dict[str, JobSnapshot]]) -> None:
        self._querying = False
        for answer, job_id in asked.items():
            if answer.cancelled():
                continue
            if error := query.exception():
                answer.set_exception(error)
            else:
                answer.set_result(query.result().get(job_id))
        self._query()

    async def _watch_while_asked(self) -> None:
        while self._watched:
            await asyncio.sleep(
                EAGER_WATCH_SECONDS if time.monotonic() < self._eager_until else WATCH_SECONDS
            )
            watched = dict(self._watched)
            with suppress(Unavailable):  # during an outage of the database, clients keep waiting
                versions = await run_in_threadpool(self._versions, {job_id for job_id, _ in watched.values()})
                for changed, (job_id, wanted) in watched.items():
                    if job_id not in versions or wanted(versions[job_id]):
                        changed.set()

    def _snapshots(self, ids: list[str]) -> dict[str, JobSnapshot]:
        with self._database.read() as connection:
            return jobs.read(connection, ids, self._forecaster)

    def _versions(self, ids: set[str]) -> dict[str, int]:
        with self._database.read() as connection:
            return jobs.versions(connection, ids)
