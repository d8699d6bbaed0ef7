"""What a worker may write about a job, and only while it holds that job's lease.

A lease is the number of an attempt. Once a job is taken from a worker that number no longer matches,
so a worker that was frozen or cut off can wake up and change nothing.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, cast

import orjson
from sqlalchemy import ColumnElement, Connection, bindparam, select, tuple_, update

from app.logs import logger
from app.store import files, lifecycle, metrics, users
from app.store import tables as t
from app.store.database import NOW, Database
from app.store.tables import LEASED, Status, jobs
from app.store.updates import STATE, STATE_ARRAYS, JobUpdate
from app.store.users import AnyRow

MAX_ENGINE_DEATHS = 3
MAX_LOST_LEASES = 10
SHORTEST_WAIT_SECONDS = 1

_HOLDS = (
    (jobs.c.id == bindparam("job_id"))
    & (jobs.c.attempts == bindparam("attempt"))
    & jobs.c.worker_id.is_not(None)
)
_HELD = select(jobs, NOW.label("now")).where(_HOLDS)
_EXPIRED = select(jobs, NOW.label("now")).where(jobs.c.status.in_(LEASED), jobs.c.lease_expires_at < NOW)
_UPDATE = update(jobs).where(jobs.c.id == bindparam("job_id"))

log = logger("leases")


class LeaseLost(Exception):
    """The job is no longer this worker's."""


@dataclass(frozen=True)
class Lease:
    job_id: str
    attempt: int


def held(connection: Connection, lease: Lease) -> AnyRow:
    if job := connection.execute(_HELD, vars(lease)).first():
        return job
    raise LeaseLost


def renew(connection: Connection, leases: Collection[Lease], seconds: float) -> None:
    if leases:
        ids = jobs.c.id.in_([lease.job_id for lease in leases])
        ours = tuple_(jobs.c.id, jobs.c.attempts).in_([(lease.job_id, lease.attempt) for lease in leases])
        running = update(jobs).where(ids, ours, jobs.c.status == Status.RUNNING)
        connection.execute(running.values(lease_expires_at=NOW + seconds))


def save(
    connection: Connection, lease: Lease, job_update: JobUpdate, ready: Mapping[str, files.Blob]
) -> None:
    """Store an update whose files are staged. Storing the same one twice is harmless."""
    job = held(connection, lease)
    columns: dict[str, Any] = {
        "version": job.version + 1,
        "progress": job_update.progress or job.progress,
        "run_seconds": max(job_update.run_seconds, job.run_seconds),
    }
    if rows := {iteration: row for iteration, row in job_update.rows if iteration > job.iterations}:
        metrics.append(connection, job.id, rows)
        size = sum(map(len, rows.values()))
        files.charge(connection, job.owner_id, size)
        columns.update(iterations=max(rows), metrics_bytes=job.metrics_bytes + size)
    if (covered := job_update.checkpoint_iteration) is not None and covered > job.checkpoint_iteration:
        columns.update(checkpoint_iteration=covered, engine_deaths=0, lost_leases=0)
    if ready:
        replaced: ColumnElement[bool] = t.files.c.name.in_(ready)
        if job_update.summary is not None:  # a result replaces all of the one before
            replaced |= t.files.c.name.not_in([STATE, STATE_ARRAYS])
            columns.update(summary=job_update.summary, model_id=None)
        files.detach(connection, job.owner_id, t.files.c.holder_id == job.id, replaced)
        files.attach(connection, job.owner_id, job.id, ready)
    connection.execute(_UPDATE, {"job_id": job.id, **columns})


def release(connection: Connection, job: AnyRow, outcome: Status, **columns: Any) -> Status:
    """End the attempt at a job from `held`, and return the job's status. A cancel overrides any outcome."""
    seconds = max(min(job.now, job.lease_expires_at) - job.claimed_at, 0)
    users.add_usage(connection, job.owner_id, seconds, job.now)
    columns.update(worker_id=None, lease_expires_at=None)
    if job.status == Status.CANCELLING:
        outcome, columns["error"] = Status.CANCELLED, None
    if job.ending and outcome != Status.QUEUED:
        outcome, columns["error"] = Status(job.ending), _after_withdrawal(job, columns.get("error"))
    if outcome == Status.QUEUED:
        lifecycle.move(connection, jobs.c.id == job.id, outcome, **columns)
    else:
        lifecycle.end(connection, job, outcome, **columns)
    return outcome


def set_aside(connection: Connection, job: AnyRow, reason: str, seconds: float) -> Status:
    """Free the slot of a job that waits for remote hardware, and queue the job for later."""
    wakes_at = job.now + max(seconds, SHORTEST_WAIT_SECONDS)
    return release(
        connection, job, Status.QUEUED, waiting_for=reason, wakes_at=wakes_at, engine_deaths=0, lost_leases=0
    )


def _after_withdrawal(job: AnyRow, withdrawal_error: str | None) -> str | None:
    """The error that a job ends with: its own, unless its remote work could not be withdrawn."""
    if withdrawal_error is None:
        return cast(str | None, job.error)
    messages = " ".join(
        dict.fromkeys(orjson.loads(error)["message"] for error in (job.error, withdrawal_error) if error)
    )
    advice = "Its submission may still be running at IBM: cancel it there, or resume this job to collect it."
    return lifecycle.failure("not_withdrawn", f"{messages} {advice}")


def engine_died(connection: Connection, job: AnyRow, how: str) -> Status:
    if job.engine_deaths + 1 < MAX_ENGINE_DEATHS:
        return release(connection, job, Status.QUEUED, engine_deaths=job.engine_deaths + 1)
    message = (
        f"The engine died {MAX_ENGINE_DEATHS} times on this job with no progress in between; the last time "
        f"it {how}. A system that runs out of memory does that. Try a smaller job, or resume this one."
    )
    return release(connection, job, Status.FAILED, error=lifecycle.failure("crashed", message))


def reap(database: Database) -> None:
    """Take jobs from the workers whose leases have run out."""
    with database.read() as connection:
        if not connection.execute(_EXPIRED).first():
            return
    with database.write() as connection:
        for job in connection.execute(_EXPIRED).all():
            if job.lost_leases + 1 < MAX_LOST_LEASES:
                outcome = release(connection, job, Status.QUEUED, lost_leases=job.lost_leases + 1)
            else:
                message = (
                    f"The job lost its worker {MAX_LOST_LEASES} times with no progress in between. "
                    "Resume it once the workers are stable."
                )
                outcome = release(connection, job, Status.FAILED, error=lifecycle.failure("crashed", message))
            log.warning("lease ran out", job_id=job.id, worker_id=job.worker_id, status=outcome)
