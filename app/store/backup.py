"""Backups. A backup is a SQLite database with the same schema, whichever database it was taken from."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, delete, func, insert, select, text, tuple_, update

from app.errors import Conflict, Refusal
from app.store import integrity
from app.store import tables as t
from app.store.database import Database
from app.store.schema import known_revisions, migrate, revision_of


def back_up(database: Database, path: Path, replace: bool = False) -> None:
    """Copy a consistent snapshot of a running installation. The file appears only once it is complete."""
    with database.read() as connection:
        if revision_of(connection) != known_revisions()[0]:
            message = "The database is empty, or of another version. Check QBM_HOME and QBM_DATABASE_URL."
            raise Conflict("other_schema", message)
    if database.is_sqlite and path.resolve() == Path(database.engine.url.database or "").resolve():
        raise Conflict("in_use", "That file is the database itself. Choose another.")
    if path.exists() and not replace:
        raise Conflict("file_exists", f"{path} exists. Choose another name, or replace it with --force.")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        unfinished = Path(folder, "backup")
        unfinished.touch(mode=0o600)
        (_copy_sqlite if database.is_sqlite else _copy_postgresql)(database, unfinished)
        integrity.append_checksum(unfinished)
        unfinished.replace(path)


def _copy_sqlite(database: Database, path: Path) -> None:
    """Hold the write lock while copying, since a writer that waited to commit would block every reader."""
    with database.write() as turn, database.read() as source:
        started = time.monotonic()
        source.execute(text("VACUUM INTO :path"), {"path": str(path)})
        # No worker could renew its leases in that time.
        extended = t.jobs.c.lease_expires_at + (time.monotonic() - started)
        turn.execute(update(t.jobs).where(t.jobs.c.status.in_(t.LEASED)).values(lease_expires_at=extended))


def _copy_postgresql(database: Database, path: Path) -> None:
    with _opened(path) as copy:
        migrate(copy)
        with copy.write() as target, database.snapshot() as source:
            _copy(source, target)


def restore(path: Path, database: Database) -> bool:
    """Fill a database that holds no work yet, and say whether the backup had a checksum.

    The backup may come from an earlier release.
    """
    with tempfile.TemporaryDirectory() as folder, _opened(file := Path(folder, "backup")) as copy:
        shutil.copyfile(path, file)
        if checksum := integrity.remove_checksum(file):
            intact = checksum == integrity.checksum(file)
        else:
            intact = integrity.is_intact_without_checksum(copy)
        if not intact:
            raise Refusal("not_a_backup", f"{path} is damaged, or was not made by `qbm backup`.")
        migrate(copy)
        migrate(database)
        with copy.snapshot() as source, database.write(idle_seconds=600) as target:
            if _holds_work(target):
                raise Conflict("not_empty", "The database is in use already. Restore into a new one.")
            _copy(source, target)
            target.execute(update(t.jobs).where(t.jobs.c.status.in_(t.LEASED)).values(lease_expires_at=0))
    return bool(checksum)


@contextmanager
def _opened(path: Path) -> Iterator[Database]:
    database = Database(URL.create("sqlite", database=str(path)))
    try:
        yield database
    finally:
        database.engine.dispose()


def _holds_work(connection: Connection) -> bool:
    """A service that has merely started has its admin and nothing else."""
    allowed = {t.users: 1, t.jobs: 0, t.datasets: 0, t.models: 0}
    return any(
        connection.execute(select(func.count()).select_from(table)).scalar_one() > rows
        for table, rows in allowed.items()
    )


def _copy(source: Connection, target: Connection) -> None:
    tables = [table for table in t.metadata.sorted_tables if table is not t.workers]
    for table in reversed(tables):
        target.execute(delete(table))
    for table in tables:
        # Pages by primary key keep memory flat: a chunk or a spec may take megabytes.
        key, size = tuple_(*table.primary_key), 16 if table in (t.chunks, t.specs) else 2000
        page = first = select(table).order_by(*table.primary_key).limit(size)
        while rows := source.execute(page).mappings().all():
            target.execute(insert(table), [dict(row) for row in rows])
            page = first.where(key > tuple_(*(rows[-1][column] for column in table.primary_key)))
