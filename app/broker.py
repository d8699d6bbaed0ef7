"""Wake-ups through Celery. A message says only "look at the queue", so losing one loses no job."""

import sqlite3
import threading
from contextlib import closing
from functools import cached_property
from queue import Empty
from typing import Any

from celery import Celery
from kombu.exceptions import KombuError
from kombu.transport import sqlalchemy as sql_transport
from sqlalchemy.exc import DBAPIError

from app.logs import logger
from app.settings import Settings

WAKE_TASK = "qbm.wake"
QUEUE = "qbm"

log = logger("broker")


class FileChannel(sql_transport.Channel):  # type: ignore[misc]
    """A channel that is cheap to poll: it skips the query while the file is unchanged and was empty."""

    _empty_version = None

    @cached_property
    def _observer(self) -> sqlite3.Connection:
        connection: sqlite3.Connection = self.connection.client.transport_options["creator"]()
        return connection

    def _get(self, queue: str) -> Any:
        version = self._observer.execute("PRAGMA data_version").fetchone()
        if version == self._empty_version:
            raise Empty
        try:
            return super()._get(queue)
        except Empty:
            self._empty_version = version
            raise


sql_transport.Transport.Channel = FileChannel
sql_transport.Transport.polling_interval = 0.005  # kombu reads it from the class alone


class Broker:
    """Redis if the settings name it; otherwise kombu's SQL transport in a disposable file."""

    def __init__(self, settings: Settings) -> None:
        self._file = None if settings.broker_url else settings.in_home("broker.db")
        self._wanted = threading.Event()
        self.celery = Celery("qbm", broker=settings.broker_url or f"sqla+sqlite:///{self._file}")
        self.celery.conf.update(
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            broker_transport_options=self._transport_options(),
        )

    def _transport_options(self) -> dict[str, Any]:
        if self._file:
            return {"creator": self._connect, "max_retries": 0}
        return {"socket_connect_timeout": 2, "socket_timeout": 5, "max_retries": 0}

    def _connect(self) -> sqlite3.Connection:
        assert self._file
        connection = sqlite3.connect(self._file, check_same_thread=False)
        connection.execute("PRAGMA synchronous = OFF")
        return connection

    def reachable(self) -> bool:
        """Declare the queue, which shows that the broker answers."""
        with self.celery.connection_for_write() as connection:
            try:
                self.celery.amqp.queues[QUEUE](connection.default_channel).declare()
            except (KombuError, DBAPIError, *connection.connection_errors, *connection.channel_errors):
                return False
        return True

    def publish(self, passes: int = 0) -> None:
        """Wake a worker. `passes` counts the busy workers that have passed this wake-up on."""
        try:
            self.celery.send_task(WAKE_TASK, args=(passes,))
        except (KombuError, DBAPIError, OSError) as error:
            log.warning("wake-up lost; workers will find the job by polling", reason=str(error))

    def wake(self) -> None:
        """Ask `relay` for a wake-up, without waiting for the broker."""
        self._wanted.set()

    def relay(self) -> None:
        """Wait for a call to `wake`, and publish one wake-up for all the calls so far."""
        self._wanted.wait()
        self._wanted.clear()
        self.publish()

    def prune(self) -> None:
        """Delete delivered messages, which the SQL transport would keep for ever."""
        if self._file:
            try:
                with closing(self._connect()) as connection, connection:
                    connection.execute("DELETE FROM kombu_message WHERE NOT visible")
            except sqlite3.Error as error:
                log.warning("could not prune the broker's file", reason=str(error))
