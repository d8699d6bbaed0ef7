"""Fair share: whose job runs next. One user's jobs run in the order in which they were submitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import Connection, Select, bindparam, func, select, true

from app.store import lifecycle, users
from app.store import tables as t
from app.store.database import NOW
from app.store.leases import Lease
from app.store.tables import LEASED, Status, jobs
from app.store.users import AnyRow
from app.store.views import Limits


@dataclass(frozen=True)
class FreeSlot:
    """A worker's slot that asks for a job."""

    worker_id: str
    machine: str
    memory_bytes: int
    """The memory that the worker's jobs may use together."""
    machine_memory_bytes: int
    """The memory that the jobs of all workers on its machine may use together."""
    short_only: bool


@dataclass(frozen=True)
class WaitingUser:
    """A user with a queued job. `first_job` has that job's columns and the user's."""

    first_job: AnyRow
    usage: float
    had_turn: bool
    """Whether any job of theirs has run since the oldest of the waiting users' first jobs was queued."""
    held_by: str | None
    """The limit that keeps their jobs from starting."""

    @property
    def rank(self) -> tuple[bool, float, str]:
        """Users who have had no turn yet go first, and then those with the least usage."""
        return self.had_turn, self.usage, self.first_job.id


RUNNING = (
    select(
        *jobs.c["owner_id", "worker_id", "claimed_at", "estimated_bytes", "estimated_seconds", "run_seconds"]
    )
    .add_columns(t.workers.c.machine)
    .outerjoin(t.workers, t.workers.c.id == jobs.c.worker_id)
    .where(jobs.c.status.in_(LEASED))
)


_DUE_FOR_WITHDRAWAL = (
    select(*jobs.c["id", "attempts"])
    .where(jobs.c.ending.is_not(None), jobs.c.worker_id.is_(None))
    .where(jobs.c.wakes_at.is_(None) | (jobs.c.wakes_at <= NOW))
    .order_by(jobs.c.id)
    .limit(1)
)
_WITHDRAWAL = {False: _DUE_FOR_WITHDRAWAL, True: _DUE_FOR_WITHDRAWAL.where(jobs.c.short == true())}
"""The first job whose remote work is to be cancelled, by whether the slot is the one for short jobs."""


@cache
def _first_jobs(short_only: bool) -> Select[*tuple[Any, ...]]:
    """Each user's first queued job within `memory_bytes`: one step in an index for each user."""
    queue = jobs.alias()
    first_job = (
        select(queue.c.id)
        .where(queue.c.status == Status.QUEUED, queue.c.owner_id == t.users.c.id)
        .where(queue.c.wakes_at.is_(None) | (queue.c.wakes_at <= NOW))
        .where(queue.c.estimated_bytes <= bindparam("memory_bytes"))
        .where(queue.c.short == true() if short_only else true())
        .order_by(queue.c.id)
        .limit(1)
        .correlate(t.users)
        .scalar_subquery()
    )
    return (
        select(*jobs.c["id", "owner_id", "attempts", "queued_at", "estimated_bytes"], NOW.label("now"))
        .add_columns(*t.users.c["usage", "usage_at", "limits", "stored_bytes"])
        .select_from(t.users.join(jobs, jobs.c.id == first_job))
    )


def waiting_users(
    connection: Connection,
    running: Sequence[AnyRow],
    defaults: Limits,
    memory_bytes: int,
    short_only: bool = False,
) -> list[WaitingUser]:
    """The users who wait for a slot of this kind, in the order of their turns."""
    first_jobs = connection.execute(_first_jobs(short_only), {"memory_bytes": memory_bytes}).all()
    oldest = min((first_job.queued_at for first_job in first_jobs), default=0)
    found = []
    for first_job in first_jobs:
        limits = users.limits_of(first_job, defaults)
        # A running job counts for at least a second, so that slots freed together go to different users.
        busy = [
            max(first_job.now - job.claimed_at, 1) for job in running if job.owner_id == first_job.owner_id
        ]
        held_by = None
        if len(busy) >= limits.running_jobs:
            held_by = f"one of its owner's jobs to end: the limit is {limits.running_jobs} running at once"
        if first_job.stored_bytes > limits.storage_bytes:
            held_by = "storage: its owner is over the limit, and must delete something"
        usage = users.recent_usage(first_job, first_job.now) + sum(busy)
        found.append(WaitingUser(first_job, usage, bool(busy) or first_job.usage_at >= oldest, held_by))
    return sorted(found, key=lambda user: user.rank)


def choose(connection: Connection, slot: FreeSlot, defaults: Limits) -> AnyRow | None:
    """The job whose turn it is, if there is enough free memory for it.

    Otherwise the slot stays empty: were it to take smaller jobs, a large one might wait for ever.
    Cancelling work at IBM goes before all else, whatever its owner's usage and limits.
    """
    if withdrawal := connection.execute(_WITHDRAWAL[slot.short_only]).first():
        return withdrawal
    running = connection.execute(RUNNING).all()
    free = min(
        slot.memory_bytes - sum(job.estimated_bytes for job in running if job.worker_id == slot.worker_id),
        slot.machine_memory_bytes
        - sum(job.estimated_bytes for job in running if job.machine == slot.machine),
    )
    waiting = waiting_users(
        connection, running, defaults, free if slot.short_only else slot.memory_bytes, slot.short_only
    )
    first_job = next((user.first_job for user in waiting if not user.held_by), None)
    return first_job if first_job and first_job.estimated_bytes <= free else None


def claim(connection: Connection, slot: FreeSlot, defaults: Limits, lease_seconds: float) -> Lease | None:
    if not (job := choose(connection, slot, defaults)):
        return None
    lifecycle.move(
        connection,
        jobs.c.id == job.id,
        Status.RUNNING,
        attempts=job.attempts + 1,
        worker_id=slot.worker_id,
        lease_expires_at=NOW + lease_seconds,
        claimed_at=NOW,
        wakes_at=None,
        waiting_for=None,
        started_at=func.coalesce(jobs.c.started_at, NOW),
    )
    return Lease(job.id, job.attempts + 1)
