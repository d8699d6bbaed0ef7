"""Uploaded tables."""

import io
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self, TypeAlias, TypedDict

from qbm_client.connection import Connection, Json, Retry, route
from qbm_client.errors import QbmError
from qbm_client.records import Asset
from qbm_client.serialization import serialize
from qbm_client.tables import as_file, column_name

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from pandas import DataFrame

Table: TypeAlias = "str | os.PathLike[str] | DataFrame | ArrayLike | Mapping[str, Any] | list[Any]"
"""A file's path, a DataFrame, an array, rows, columns by name, or counts by bit string."""


class Reading(TypedDict, total=False):
    """How to read a file. What is left out, the service infers from the file."""

    header: bool | None
    header_rows: int | None
    skip_rows: int | None
    footer_rows: int | None
    sheet: str | int | None
    delimiter: str | None
    decimal: str | None
    day_first: bool | None
    charset: str | None
    missing: str | Mapping[Any, str] | None
    """The marks of a missing cell, separated by commas: for all columns, or by column."""


class Dataset(Asset):
    collection = "datasets"
    repr_fields = ("id", "name", "rows")

    rows: int
    header: bool
    columns: list[Json]
    """Each one's `name`, `kind`, `encoding`, `units`, `missing` count and `values`."""
    weights: str | None
    """The column that counts each row by default."""
    id_column: str | None
    notes: list[str]
    """How the file was read."""
    warnings: list[str]
    """The notes that report an assumption or a changed value."""

    @property
    def names(self) -> list[str]:
        return [column["name"] for column in self.columns]

    @contextmanager
    def temporary(self) -> Iterator[Self]:
        """Delete the table when the `with` block ends."""
        try:
            yield self
        finally:
            with suppress(QbmError):  # after Ctrl-C a job may still run, and need it
                self.delete()

    def describe(self) -> "DataFrame":
        """A row for each column, with how it becomes bits."""
        import pandas as pd

        frame = pd.DataFrame(self.columns, columns=["name", "encoding", "units", "kind", "missing", "values"])
        return frame.set_index("name")


def upload(connection: Connection, table: Table, name: str | None, reading: Reading, reuse: bool) -> Dataset:
    """Store a table. The service answers a repeated upload with the table that it stored the first time."""
    fields: Json = {field: value for field, value in {**reading, "name": name}.items() if value is not None}
    if isinstance(marks := fields.get("missing"), Mapping):
        fields["missing"] = {column_name(label): marks[label] for label in marks}
    if isinstance(table, str | os.PathLike):
        path = Path(table).expanduser()
        with path.open("rb") as file:
            content = file if file.seekable() else io.BytesIO(file.read())  # a retry reads it again
            return _send(connection, path.name, content, fields, reuse)
    written = as_file(table, fields.pop("missing", None))
    return _send(connection, written.filename, io.BytesIO(written.content), written.fields | fields, reuse)


def _send(connection: Connection, filename: str, file: IO[bytes], fields: Json, reuse: bool) -> Dataset:
    if isinstance(fields.get("missing"), Mapping):
        fields["missing"] = serialize(fields["missing"]).decode()
    if not reuse:  # the service takes an upload with another name for another table
        fields["name"] = f"{fields.get('name', filename)[:180]} (copy {secrets.token_hex(4)})"
    form = {"files": {"file": (filename, file)}, "data": fields}
    document = connection.call("POST", route("datasets"), retry=Retry.WITH_IDEMPOTENCY_KEY, **form)
    return Dataset(connection, document)
