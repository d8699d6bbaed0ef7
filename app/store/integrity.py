"""Telling an intact backup from a damaged one.

A backup ends in `MARK` and the SHA-256 of all that comes before the mark. SQLite ignores those last bytes,
so any of its tools can open the file. Release 0.1.0 wrote no checksum.
"""

import hashlib
import io
import os
import zipfile
from pathlib import Path

import orjson
from sqlalchemy import Connection, text
from sqlalchemy.exc import DatabaseError

from app.store import files
from app.store.database import Database
from app.store.schema import revision_of

MARK = b"qbm backup sha256"
TRAILER_BYTES = len(MARK) + hashlib.sha256().digest_size

# What follows describes the schema of release 0.1.0, and so does not use `tables`.
REVISION_WITHOUT_CHECKSUM = "0001"
JSON_COLUMNS = {
    "users": ("limits",),
    "sweeps": ("grid",),
    "jobs": ("estimate", "progress", "summary", "error"),
    **dict.fromkeys(("datasets", "models", "specs", "metrics", "journal"), ("document",)),
}
FINDS_DAMAGE = (
    "SELECT 1 FROM pragma_integrity_check WHERE integrity_check != 'ok'",
    "SELECT 1 FROM pragma_foreign_key_check",
    """SELECT 1 FROM blobs WHERE expires_at IS NULL
       AND size != (SELECT total(length(data)) FROM chunks WHERE blob_id = blobs.id)""",
    *(
        f"SELECT 1 FROM {table} WHERE {column} IS NOT NULL AND NOT json_valid({column})"
        for table, columns in JSON_COLUMNS.items()
        for column in columns
    ),
)


def checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def append_checksum(path: Path) -> None:
    with path.open("ab") as file:
        file.write(MARK + checksum(path))
        file.flush()
        os.fsync(file)


def remove_checksum(path: Path) -> bytes | None:
    """Cut the checksum off a copy of a backup and return it, if there is one."""
    with path.open("r+b") as file:
        size = file.seek(max(path.stat().st_size - TRAILER_BYTES, 0))
        if not (trailer := file.read()).startswith(MARK):
            return None
        file.truncate(size)
    return trailer.removeprefix(MARK)


def is_intact_without_checksum(backup: Database) -> bool:
    """Check a backup of release 0.1.0 against all that it says twice. A changed number can pass."""
    try:
        with backup.read() as connection:
            if revision_of(connection) != REVISION_WITHOUT_CHECKSUM:
                return False
            if any(connection.execute(text(query)).first() for query in FINDS_DAMAGE):
                return False
            named = connection.execute(text("SELECT holder_id, name FROM files")).all()
            return all(_is_intact_file(connection, holder_id, name) for holder_id, name in named)
    except (DatabaseError, orjson.JSONDecodeError, zipfile.BadZipFile):
        return False


def _is_intact_file(connection: Connection, holder_id: str, name: str) -> bool:
    """JSON must parse, and the arrays in an .npz file have checksums of their own."""
    if name.endswith(".json"):
        orjson.loads(files.read(connection, holder_id, name) or b"")
    elif name.endswith(".npz") and (content := files.read(connection, holder_id, name)):
        return zipfile.ZipFile(io.BytesIO(content)).testzip() is None
    return True
