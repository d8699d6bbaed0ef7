"""The store without any process around it, for what depends on the exact order of events."""

from sqlalchemy import select, update

from app.settings import Settings
from app.store import jobs, leases, lifecycle, scheduling, users, workers
from app.store import tables as t
from app.store.forecast import Forecaster
from app.store.schema import migrate
from app.store.views import JobLimits

DEFAULTS = users.default_limits(Settings())


class Store:
    def __init__(self, database):
        migrate(database)
        self.database = database
        self.forecaster = Forecaster(DEFAULTS)

    def user(self, name, **limits):
        with self.database.write() as connection:
            user_id = users.create(connection, name, False, limits)
            return users.Caller(user_id, name, False, users.describe(connection, user_id, DEFAULTS).limits)

    def submit(self, caller, count=1, seconds=10, memory_bytes=1, tags=()):
        estimate = lifecycle.CheckedEstimate(
            qubits=2, memory_bytes=memory_bytes, seconds=seconds, evaluation_seconds=seconds
        )
        checked = lifecycle.CheckedJob(
            '{"type":"gibbs"}', "gibbs", None, tags, [], estimate, JobLimits(60, 2**30)
        )
        with self.database.write() as connection:
            return lifecycle.submit(connection, caller, [checked] * count)

    def worker(self, slots=1, memory_bytes=100, error=None):
        with self.database.write() as connection:
            profile = workers.WorkerProfile("w", "host", "machine", slots, 1, memory_bytes)
            workers.record_heartbeat(connection, profile, not error, 600, error)

    def claim(self, short_only=False, memory_bytes=100, worker_id="w", machine_memory_bytes=10**6):
        offer = scheduling.FreeSlot(worker_id, "machine", memory_bytes, machine_memory_bytes, short_only)
        with self.database.write() as connection:
            return scheduling.claim(connection, offer, DEFAULTS, 600)

    def finish(self, lease, seconds=0):
        """End a job as if it had run for so long."""
        self.set(lease.job_id, claimed_at=t.jobs.c.claimed_at - seconds)
        with self.database.write() as connection:
            return leases.release(connection, leases.held(connection, lease), t.Status.SUCCEEDED)

    def set(self, job_id, **columns):
        with self.database.write() as connection:
            connection.execute(update(t.jobs).where(t.jobs.c.id == job_id).values(columns))

    def row(self, job_id):
        with self.database.read() as connection:
            return connection.execute(select(t.jobs).where(t.jobs.c.id == job_id)).one()

    def view(self, job_id):
        with self.database.read() as connection:
            return jobs.read(connection, [job_id], self.forecaster)[job_id].view
