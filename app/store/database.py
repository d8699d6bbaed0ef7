"""Connections and transactions, alike on SQLite and PostgreSQL."""

import select
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from sqlalchemy import URL, Connection, Double, create_engine, event, exc, make_url, text
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from app.errors import Refusal, StorageFull, Unavailable
from app.settings import Settings

WRITER_LOCK = 0x71626D  # "qbm"
BUSY_TIMEOUT_SECONDS = 30
OLDEST_SQLITE = (3, 35)
"""The first version with RETURNING."""

LOCK_TIMED_OUT = "55P03"
# A client that froze halfway through sending a statement does not count as idle, so no time-out ends it.
EVICT_FROZEN_WRITER = text(f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND objid = {WRITER_LOCK} AND granted AND datname = current_database()
      AND state = 'active' AND wait_event = 'ClientRead'
      AND query_start < now() - make_interval(secs => :seconds)
""")

SQLITE_PRAGMAS = (
    # Not WAL, which fails on network file systems and, before SQLite 3.51.3, can corrupt a file with
    # several writers. A journal that persists also leaves room to delete things on a full disk.
    "journal_mode = PERSIST",
    f"journal_size_limit = {8 * 2**20}",
    "synchronous = FULL",
    "secure_delete = FAST",
    "foreign_keys = ON",
)


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the only one that all machines share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


NOW = Now()


class Database:
    """Write transactions run one at a time, on PostgreSQL too, so what one reads holds until it commits.

    That one rule keeps quotas, idempotency keys and the choice of the next job free of races.
    """

    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._write_lock: AbstractContextManager[object] = nullcontext()
        if self.is_sqlite:
            _check_sqlite_version()
            self._write_lock = threading.Lock()  # faster than SQLite's own waiting, which sleeps and retries
            arguments: dict[str, Any] = {"timeout": BUSY_TIMEOUT_SECONDS}
        else:
            url = url.set(drivername="postgresql+psycopg")
            arguments = {"connect_timeout": 5, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
        self.engine = create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            connect_args=arguments,
            pool_size=8,
            max_overflow=16,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            event.listen(self.engine, "checkout", _discard_if_closed)

    @classmethod
    def of(cls, settings: Settings) -> "Database":
        if settings.database_url:
            return cls(make_url(settings.database_url))
        return cls(URL.create("sqlite", database=str(settings.in_home("qbm.db"))))

    def read(self) -> AbstractContextManager[Connection]:
        """A connection in which each statement is its own transaction."""
        return self._transaction()

    def snapshot(self) -> AbstractContextManager[Connection]:
        """A read transaction, in which all statements see the same state."""
        return self._transaction("BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")

    @contextmanager
    def write(self, idle_seconds: int = 5) -> Iterator[Connection]:
        """A transaction that holds the write lock. PostgreSQL ends it after `idle_seconds` of silence."""
        begin = (
            "BEGIN IMMEDIATE"
            if self.is_sqlite
            else f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{idle_seconds}s';"
            f"SET LOCAL lock_timeout = '{2 * idle_seconds}s'; SELECT pg_advisory_xact_lock({WRITER_LOCK})"
        )
        try:
            with self._write_lock, self._transaction(begin) as connection:
                yield connection
        except Unavailable as error:
            if _code(error.__cause__) == LOCK_TIMED_OUT:
                with self.read() as connection:
                    connection.execute(EVICT_FROZEN_WRITER, {"seconds": idle_seconds})
            raise

    @contextmanager
    def bulk(self) -> Iterator[Connection]:
        """A connection for one of a series of large writes. Other writers get the lock between them."""
        started = time.monotonic()
        with self.write() if self.is_sqlite else self.read() as connection:
            yield connection
        if self.is_sqlite:
            time.sleep(min((time.monotonic() - started) / 3, 0.05))

    def shrink(self) -> None:
        """Give some of SQLite's unused pages back to the file system. PostgreSQL reuses its own."""
        if self.is_sqlite:
            with self.read() as connection:
                unused = connection.exec_driver_sql("PRAGMA freelist_count").scalar_one()
                if unused > 256:
                    driver: Any = connection.connection.driver_connection
                    driver.executescript("PRAGMA incremental_vacuum(4096)")  # `execute` frees one page

    @contextmanager
    def _transaction(self, begin: str | None = None) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                if begin:
                    connection.exec_driver_sql(begin)
                yield connection
                connection.commit()
        except (exc.DBAPIError, exc.TimeoutError, sqlite3.OperationalError) as error:
            if refusal := _outage(error):
                raise refusal from error
            raise


def _check_sqlite_version() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise Refusal(
            "old_sqlite",
            f"Expected SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, and this Python has "
            f"{sqlite3.sqlite_version}. Use a newer build of Python, or PostgreSQL with QBM_DATABASE_URL.",
        )


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    if not connection.execute("PRAGMA page_count").fetchone()[0]:
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")  # only an empty file can choose it
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _discard_if_closed(connection: Any, *_: object) -> None:
    """An idle connection has something to read only once the server has closed it. That saves a ping."""
    watcher = select.poll()
    watcher.register(connection, select.POLLIN)
    if watcher.poll(0):
        raise exc.DisconnectionError


def _code(error: BaseException | None) -> str | None:
    cause = getattr(error, "orig", error)
    return getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)


def _outage(error: Exception) -> Refusal | None:
    """The refusal for an unavailable or full database, or None if the statement itself is wrong."""
    code = _code(error)
    if code in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "53100"):  # over a disk quota, SQLite reports the second
        return StorageFull()
    transient = isinstance(error, exc.OperationalError | exc.TimeoutError | sqlite3.OperationalError)
    if (transient and code != "SQLITE_ERROR") or getattr(error, "connection_invalidated", False):
        return Unavailable("database_unavailable", "The database does not answer. Try again.", retry_after=1)
    return None
