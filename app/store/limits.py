"""Holding unfinished jobs to limits that were lowered after they were submitted."""

from sqlalchemy import Connection, select, update

from app.store import lifecycle, users
from app.store import tables as t
from app.store.tables import UNFINISHED, Status, jobs
from app.store.views import Limits
from app.units import bytes_text


def enforce(connection: Connection, defaults: Limits) -> None:
    """Lower each unfinished job's limits to its owner's. Workers apply this to running jobs too."""
    for user in connection.execute(select(*t.users.c["id", "limits"])).all():
        limits = users.limits_of(user, defaults)
        unfinished = jobs.c.status.in_(UNFINISHED) & (jobs.c.owner_id == user.id)
        for column, limit in (
            (jobs.c.max_seconds, limits.job_seconds),
            (jobs.c.max_memory_bytes, limits.job_memory_bytes),
        ):
            too_high = update(jobs).where(unfinished, column > limit)
            connection.execute(too_high.values({column: limit, jobs.c.version: jobs.c.version + 1}))
    _fail_too_large(connection)


def _fail_too_large(connection: Connection) -> None:
    """Fail the queued jobs that would now be refused at submission."""
    too_large = (jobs.c.status == Status.QUEUED) & (jobs.c.estimated_bytes > jobs.c.max_memory_bytes)
    for job in connection.execute(select(jobs).where(too_large)).all():
        message = (
            f"The job needs about {bytes_text(job.estimated_bytes)} of memory, and its limit was lowered to "
            f"{bytes_text(job.max_memory_bytes)}. Resume it once the limit is raised, or make it smaller."
        )
        lifecycle.end(connection, job, Status.FAILED, error=lifecycle.failure("memory_limit", message))
