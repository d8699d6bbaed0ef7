"""Workers' heartbeats, and the list of workers that are alive."""

from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select, update

from app.store.access import may_see
from app.store.database import NOW
from app.store.tables import LEASED, jobs, workers
from app.store.users import AnyRow, Caller
from app.store.views import WorkerView, moment


@dataclass(frozen=True)
class WorkerProfile:
    id: str
    host: str
    machine: str
    """Identifies the physical machine. Containers on one machine share it, though their hosts differ."""
    slots: int
    cores: int
    memory_bytes: int


def record_heartbeat(
    connection: Connection,
    profile: WorkerProfile,
    ready: bool,
    lease_seconds: float,
    error: str | None = None,
) -> None:
    """Record that a worker is alive. `error` says why its engine cannot start."""
    signs = {"ready": ready, "error": error, "seen_at": NOW, "expires_at": NOW + lease_seconds}
    if not connection.execute(update(workers).where(workers.c.id == profile.id).values(signs)).rowcount:
        connection.execute(delete(workers).where(workers.c.expires_at < NOW))
        connection.execute(insert(workers).values(**vars(profile), **signs, started_at=NOW))


def leave(connection: Connection, worker_id: str) -> None:
    connection.execute(delete(workers).where(workers.c.id == worker_id))


def alive(connection: Connection) -> list[AnyRow]:
    return list(connection.execute(select(workers).where(workers.c.expires_at > NOW).order_by(workers.c.id)))


def describe(connection: Connection, caller: Caller) -> list[WorkerView]:
    leased = select(*jobs.c["id", "worker_id", "owner_id", "shared"]).where(jobs.c.status.in_(LEASED))
    running = connection.execute(leased).all()
    return [
        WorkerView(
            id=worker.id,
            host=worker.host,
            ready=worker.ready,
            slots=worker.slots,
            busy_slots=sum(job.worker_id == worker.id for job in running),
            cores=worker.cores,
            memory_bytes=worker.memory_bytes,
            jobs=[job.id for job in running if job.worker_id == worker.id and may_see(caller, job)],
            started_at=moment(worker.started_at),
            seen_at=moment(worker.seen_at),
            error=worker.error,
        )
        for worker in alive(connection)
    ]
