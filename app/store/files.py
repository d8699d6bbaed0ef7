"""Named files of jobs, datasets and models, kept in SQL as chunks.

A file names a blob, which several files may share and which counts once against its owner's storage.
A large blob is staged ahead of the transaction that names it, so that the write lock is held briefly.
A blob without a name expires, and `collect` deletes it.
"""

import io
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, insert, literal, select, update

from app.errors import Refusal, Unavailable
from app.store.database import NOW, Database
from app.store.tables import blobs, chunks, files, new_id, users
from app.store.updates import ARTIFACTS

CHUNK_BYTES = 2 * 2**20
STAGING_SECONDS = 3600
DELETED_AT_ONCE_BYTES = 16 * 2**20

_NAMED = (files.c.holder_id == bindparam("holder_id")) & (files.c.name == bindparam("name"))
_FIND = select(blobs.c.id, blobs.c.size).join(files).where(_NAMED)
_READ = (
    select(chunks.c.data)
    .join(files, files.c.blob_id == chunks.c.blob_id)
    .where(_NAMED)
    .order_by(chunks.c.start)
)
_CHUNK = select(chunks.c.data).filter_by(blob_id=bindparam("blob_id"), start=bindparam("start"))
_CHARGE = (
    update(users)
    .where(users.c.id == bindparam("owner_id"))
    .values(stored_bytes=users.c.stored_bytes + bindparam("size"))
)
_NAMES = select(files.c.holder_id, files.c.name).where(
    files.c.holder_id.in_(bindparam("ids", expanding=True))
)
_FREE_IF_UNNAMED = (
    update(blobs)
    .where(blobs.c.id.in_(bindparam("ids", expanding=True)), ~exists().where(files.c.blob_id == blobs.c.id))
    .values(expires_at=0)
    .returning(blobs.c.size)
)
_EXPIRED = select(blobs.c.id, blobs.c.size).where(blobs.c.expires_at < NOW).limit(100)


@dataclass(frozen=True)
class Blob:
    """`data` is the whole of a small blob, and None for one whose chunks are stored already."""

    id: str
    size: int
    data: bytes | None


@contextmanager
def staged(database: Database, contents: Mapping[str, bytes | BinaryIO]) -> Iterator[dict[str, Blob]]:
    """Prepare blobs for `attach`. Those that are not attached when the block ends are deleted."""
    ready: dict[str, Blob] = {}
    try:
        for name, content in contents.items():
            source = io.BytesIO(content) if isinstance(content, bytes) else content
            size = source.seek(0, io.SEEK_END)
            source.seek(0)
            blob = ready[name] = Blob(new_id("blob"), size, source.read() if size <= CHUNK_BYTES else None)
            if blob.data is None:
                _store_chunks(database, blob, source)
        yield ready
    finally:
        if large := [blob.id for blob in ready.values() if blob.data is None]:
            with suppress(Refusal), database.write() as connection:  # else they expire by themselves
                unnamed = blobs.c.id.in_(large) & blobs.c.expires_at.is_not(None)
                connection.execute(update(blobs).where(unnamed).values(expires_at=0))


def _store_chunks(database: Database, blob: Blob, source: BinaryIO) -> None:
    with database.write() as connection:
        connection.execute(insert(blobs).values(id=blob.id, size=blob.size, expires_at=NOW + STAGING_SECONDS))
    for start in range(0, blob.size, CHUNK_BYTES):
        chunk = {"blob_id": blob.id, "start": start, "data": source.read(CHUNK_BYTES)}
        with database.bulk() as connection:
            connection.execute(insert(chunks), chunk)


def attach(connection: Connection, owner_id: str, holder_id: str, ready: Mapping[str, Blob]) -> None:
    if small := [blob for blob in ready.values() if blob.data is not None]:
        connection.execute(insert(blobs), [{"id": blob.id, "size": blob.size} for blob in small])
        connection.execute(insert(chunks), [{"blob_id": b.id, "start": 0, "data": b.data} for b in small])
    if large := [blob.id for blob in ready.values() if blob.data is None]:
        whole = blobs.c.id.in_(large) & (blobs.c.expires_at > NOW)
        if connection.execute(update(blobs).where(whole).values(expires_at=None)).rowcount < len(large):
            raise Unavailable(
                "database_unavailable", "Storing a file took too long. Try again.", retry_after=1
            )
    if ready:
        rows = [{"holder_id": holder_id, "name": name, "blob_id": blob.id} for name, blob in ready.items()]
        connection.execute(insert(files), rows)
        charge(connection, owner_id, sum(blob.size for blob in ready.values()))


def share(connection: Connection, holder_id: str, with_id: str, which: ColumnElement[bool]) -> None:
    """Give some of a holder's files to another holder of the same owner, without copying their data."""
    chosen = select(literal(with_id), files.c.name, files.c.blob_id).where(
        files.c.holder_id == holder_id, which
    )
    connection.execute(insert(files).from_select(["holder_id", "name", "blob_id"], chosen))


def detach(connection: Connection, owner_id: str, *which: ColumnElement[bool]) -> None:
    """Remove files, and free the blobs that no other file names."""
    if named := connection.scalars(delete(files).where(*which).returning(files.c.blob_id)).all():
        charge(connection, owner_id, -sum(connection.scalars(_FREE_IF_UNNAMED, {"ids": named})))


def charge(connection: Connection, owner_id: str, size: int) -> None:
    if size:
        connection.execute(_CHARGE, {"owner_id": owner_id, "size": size})


def find(connection: Connection, holder_id: str, name: str) -> Blob | None:
    row = connection.execute(_FIND, {"holder_id": holder_id, "name": name}).first()
    return Blob(row.id, row.size, None) if row else None


def read(connection: Connection, holder_id: str, name: str) -> bytes | None:
    """A whole file, in one statement. For documents; `stream` is for files of any size."""
    parts = connection.scalars(_READ, {"holder_id": holder_id, "name": name}).all()
    return b"".join(parts) if parts else None


def stream(connect: Callable[[], AbstractContextManager[Connection]], blob: Blob) -> Iterator[bytes]:
    """A blob's chunks, each read through a connection from `connect`."""
    start = 0
    while start < blob.size:
        with connect() as connection:
            data = connection.scalar(_CHUNK, {"blob_id": blob.id, "start": start})
        if data is None:
            raise Unavailable("file_replaced", "The file was replaced or deleted while it was being read.")
        start += len(data)
        yield data


def artifact_names(connection: Connection, holder_ids: Collection[str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {holder_id: [] for holder_id in holder_ids}
    for holder_id, name in sorted(connection.execute(_NAMES, {"ids": list(names)}).all()):
        if name.startswith(ARTIFACTS):
            names[holder_id].append(name.removeprefix(ARTIFACTS))
    return names


def collect(database: Database) -> None:
    """Delete every expired blob, in short transactions."""
    while True:
        with database.read() as connection:
            if not (expired := connection.execute(_EXPIRED).all()):
                return
        for blob in expired:
            for start in range(CHUNK_BYTES, blob.size, DELETED_AT_ONCE_BYTES):
                some = chunks.c.start.between(start, start + DELETED_AT_ONCE_BYTES)
                with database.bulk() as connection:
                    connection.execute(delete(chunks).where(chunks.c.blob_id == blob.id, some))
        with database.bulk() as connection:  # each blob's first chunk is deleted with it
            connection.execute(delete(blobs).where(blobs.c.id.in_([blob.id for blob in expired])))
