"""Sweeps: a grid, and the ordinary jobs that were made from it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection, delete, insert, select, update

from app.errors import NotFound
from app.store import access, files, lifecycle, receipts
from app.store.database import NOW
from app.store.tables import SHOWN_STATUS, UNFINISHED, Status, jobs, new_id, sweeps
from app.store.users import AnyRow, Caller
from app.store.views import Page, SweepView, verbatim


def create(
    connection: Connection,
    caller: Caller,
    name: str | None,
    grid: str,
    checked_jobs: Sequence[lifecycle.CheckedJob],
) -> str:
    sweep_id = new_id("sweep")
    connection.execute(
        insert(sweeps).values(id=sweep_id, owner_id=caller.id, name=name, grid=grid, created_at=NOW)
    )
    files.charge(connection, caller.id, len(grid))
    lifecycle.submit(connection, caller, checked_jobs, sweep_id)
    return sweep_id


def members(connection: Connection, caller: Caller, sweep_id: str, *columns: str) -> list[AnyRow]:
    """A sweep's jobs in the grid's order, less any that its owner has since deleted or made private."""
    chosen = select(SHOWN_STATUS, *jobs.c["id", "owner_id", "shared", *columns]).where(
        jobs.c.sweep_id == sweep_id
    )
    return [job for job in connection.execute(chosen.order_by(jobs.c.id)) if access.may_see(caller, job)]


def describe(connection: Connection, caller: Caller, sweep_id: str) -> SweepView:
    sweep = access.readable(connection, sweeps, caller, sweep_id)
    its_jobs = members(connection, caller, sweep_id)
    counts = Counter(job.status for job in its_jobs)
    return SweepView(
        **access.owned_fields(sweep),
        status=_status(counts),
        counts={status: counts[status] for status in Status},
        grid=verbatim(sweep.grid),
        jobs=[job.id for job in its_jobs],
    )


def _status(counts: Counter[str]) -> Status:
    if counts[Status.QUEUED] == counts.total() > 0:
        return Status.QUEUED
    if any(counts[status] for status in UNFINISHED):
        return Status.RUNNING
    return next((status for status in (Status.CANCELLED, Status.FAILED) if counts[status]), Status.SUCCEEDED)


def page(connection: Connection, caller: Caller, paging: access.PageRequest) -> Page[SweepView]:
    ids = paging.ids(connection, sweeps, caller)
    views = []
    for sweep_id in ids[: paging.limit]:
        with suppress(NotFound):  # deleted or made private just now
            views.append(describe(connection, caller, sweep_id))
    return Page(views, paging.next_cursor(ids))


def share(connection: Connection, caller: Caller, sweep_id: str, shared: bool) -> None:
    access.share(connection, sweeps, caller, sweep_id, shared)
    connection.execute(
        update(jobs).where(jobs.c.sweep_id == sweep_id).values(shared=shared, version=jobs.c.version + 1)
    )


def remove(connection: Connection, caller: Caller, sweep_id: str) -> None:
    sweep = access.owned(connection, sweeps, caller, sweep_id)
    lifecycle.remove(connection, caller.id, jobs.c.sweep_id == sweep_id)
    files.charge(connection, caller.id, -len(sweep.grid))
    connection.execute(delete(sweeps).where(sweeps.c.id == sweep_id))
    receipts.forget(connection, [sweep_id])
