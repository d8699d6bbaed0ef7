"""The long-lived parts of an API process."""

import threading
import time
from collections.abc import Callable

from fastapi import Request

from app.api.callers import Callers
from app.api.devices import Devices
from app.api.job_watcher import JobWatcher
from app.api.prometheus import PrometheusMetrics
from app.broker import Broker
from app.errors import Refusal
from app.logs import logger
from app.settings import Settings
from app.store import files, leases
from app.store.database import Database
from app.store.forecast import Forecaster
from app.store.users import default_limits
from app.uploads.readers import Readers
from qbm_engine.core.parsing import adapter_for
from qbm_engine.jobs.registry import JobSpec

REAP_SECONDS = 0.2
"""Short, because a cancel must take effect even when the job's worker is gone."""
CLEAN_UP_SECONDS = 1
RETRY_SECONDS = 1

log = logger("api")


class Service:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings = settings
        self.database = database
        self.default_limits = default_limits(settings)
        self.broker = Broker(settings)
        self.callers = Callers(database, self.default_limits)
        self.forecaster = Forecaster(self.default_limits)
        self.job_watcher = JobWatcher(database, self.forecaster)
        self.prometheus = PrometheusMetrics(database)
        self.devices = Devices(settings)
        self.readers = Readers(settings)

    def start_background_tasks(self) -> None:
        adapter_for(JobSpec)  # built now, so that the first job does not wait for it
        _repeat(self.broker.relay, 0)
        _repeat(lambda: leases.reap(self.database), REAP_SECONDS)
        _repeat(self._clean_up, CLEAN_UP_SECONDS)

    def _clean_up(self) -> None:
        files.collect(self.database)
        self.database.shrink()
        self.callers.record_use()


def _repeat(task: Callable[[], None], seconds: float) -> None:
    def forever() -> None:
        while True:
            time.sleep(seconds)
            try:
                task()
            except Refusal as error:
                log.warning("background task postponed", code=error.code)
                time.sleep(RETRY_SECONDS)
            except Exception:  # nothing would start this thread again
                log.exception("background task failed")
                time.sleep(RETRY_SECONDS)

    threading.Thread(target=forever, daemon=True).start()


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service
