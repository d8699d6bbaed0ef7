"""Prometheus metrics. Those of jobs and workers come from the store, and so cover the whole lab."""

from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from app.store import jobs, workers
from app.store import tables as t
from app.store.database import NOW, Database

BUCKETS = (0.002, 0.01, 0.05, 0.25, 1, 5, 20, 60)


class PrometheusMetrics:
    def __init__(self, database: Database) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_StoreCollector(database))
        labels = ("method", "route", "status")
        requests = Histogram(
            "qbm_http_request_seconds", "Time to answer.", labels, registry=registry, buckets=BUCKETS
        )
        self._series = cache(requests.labels)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._series(method, route, status).observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self._registry)


class _StoreCollector(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        with self._database.read() as connection:
            count_unfinished = jobs.count_unfinished(connection)
            entered = connection.execute(select(t.transitions)).all()
            alive = workers.alive(connection)
            waited = connection.scalar(
                select(NOW - func.min(t.jobs.c.queued_at)).where(t.jobs.c.status == t.Status.QUEUED)
            )
            stored = connection.scalar(select(func.sum(t.users.c.stored_bytes)))
        unfinished = GaugeMetricFamily("qbm_jobs", "Unfinished jobs.", labels=["status"])
        for status, count in count_unfinished.items():
            unfinished.add_metric([status], count)
        transitions = CounterMetricFamily(
            "qbm_job_transitions", "Times that a job entered a status.", labels=["status"]
        )
        for status, total in entered:
            transitions.add_metric([status], total)
        yield from (unfinished, transitions)
        yield GaugeMetricFamily(
            "qbm_oldest_queued_job_seconds", "The longest wait in the queue.", waited or 0
        )
        yield GaugeMetricFamily("qbm_workers", "Workers that are alive.", len(alive))
        yield GaugeMetricFamily(
            "qbm_slots",
            "Slots of live workers, without those for short jobs.",
            sum(worker.slots for worker in alive),
        )
        yield GaugeMetricFamily("qbm_stored_bytes", "The bytes that all users store.", float(stored or 0))
