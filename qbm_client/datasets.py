"""Uploaded tables."""

import hashlib
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from qbm_client.connection import Connection, Json, Retry, route
from qbm_client.errors import ApiError
from qbm_client.records import Owned
from qbm_client.tables import GAP, as_file

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from pandas import DataFrame

Table: TypeAlias = "str | os.PathLike[str] | DataFrame | ArrayLike | Mapping[str, Any] | list[Any]"
"""A file's path, a DataFrame, an array, rows, or columns by name."""


class Reading(TypedDict, total=False):
    """How to read a file, where the service cannot tell."""

    header: bool | None
    skip_rows: int | None
    sheet: str | int | None
    delimiter: str | None
    decimal: str | None
    charset: str | None
    missing: str | None


class Dataset(Owned):
    collection = "datasets"
    repr_fields = ("id", "name", "rows")

    rows: int
    header: bool
    columns: list[Json]
    """Each one's `name`, `kind`, `encoding`, `units`, `missing` count and `values`."""
    notes: list[str]
    """How the file was read."""

    @property
    def names(self) -> list[str]:
        return [column["name"] for column in self.columns]

    def describe(self) -> "DataFrame":
        """A row for each column, with how it becomes bits."""
        import pandas as pd

        return pd.DataFrame(self.columns).set_index("name")


def upload(connection: Connection, table: Table, name: str | None, reading: Reading, reuse: bool) -> Dataset:
    fields = {field: value for field, value in {**reading, "name": name}.items() if value is not None}
    if isinstance(table, str | os.PathLike):
        path = Path(table).expanduser()
        with path.open("rb") as file:
            content = file if file.seekable() else io.BytesIO(file.read())  # a repeat starts over
            return _send(connection, path.name, content, fields, reuse)
    array, options = as_file(table)
    if "missing" in fields:
        fields["missing"] = f"{fields['missing']},{GAP}"
    return _send(connection, "table.npy", io.BytesIO(array), options | fields, reuse)


def _send(
    connection: Connection, filename: str, file: io.BufferedIOBase, fields: Json, reuse: bool
) -> Dataset:
    """A known idempotency key is answered with what was stored then, so a digest finds a table again."""
    key = None
    if reuse:
        key = hashlib.file_digest(file, lambda: hashlib.sha256(repr((filename, fields)).encode())).hexdigest()
    form = {"files": {"file": (filename, file)}, "data": fields}
    try:
        document = connection.call(
            "POST", route("datasets"), retry=Retry.WITH_IDEMPOTENCY_KEY, idempotency_key=key, **form
        )
    except ApiError as error:
        if error.code != "idempotency_key_reused":
            raise
        return _send(connection, filename, file, fields, reuse=False)  # an upgrade has changed the options
    return Dataset(connection, document)
