"""Uploaded tables, and the ways to name data in a spec."""

import hashlib
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from qbm_client.connection import Json, Repeat, route
from qbm_client.errors import ApiError
from qbm_client.records import Owned
from qbm_client.tables import GAP, as_file, labeled

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from pandas import DataFrame

    from qbm_client.client import Client

Table: TypeAlias = "str | os.PathLike[str] | DataFrame | ArrayLike | Mapping[str, Any] | list[Any]"
"""A file's path, a DataFrame, an array, rows, or columns by name."""
Data: TypeAlias = "Table | Dataset"
"""A table, an uploaded one or its id, or a dataset as a spec gives it."""

ID = re.compile(r"dataset_[0-9a-f]+")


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
    shown = ("id", "name", "rows")

    rows: int
    header: bool
    columns: list[Json]
    """Each one's `name`, `kind`, `encoding`, `units`, `missing` count and `values`."""
    notes: list[str]
    """How the file was read."""

    def describe(self) -> "DataFrame":
        """A row for each column, with how it becomes bits."""
        import pandas as pd

        return pd.DataFrame(self.columns).set_index("name")


def upload(client: "Client", table: Table, name: str | None, reading: Reading, reuse: bool) -> Dataset:
    fields = {field: value for field, value in {**reading, "name": name}.items() if value is not None}
    if isinstance(table, str | os.PathLike):
        path = Path(table).expanduser()
        with path.open("rb") as file:
            content = file if file.seekable() else io.BytesIO(file.read())  # a repeat starts over
            return _send(client, path.name, content, fields, reuse)
    array, options = as_file(table)
    if "missing" in fields:
        fields["missing"] = f"{fields['missing']},{GAP}"
    return _send(client, "table.npy", io.BytesIO(array), options | fields, reuse)


def _send(client: "Client", filename: str, file: io.BufferedIOBase, fields: Json, reuse: bool) -> Dataset:
    """A known idempotency key is answered with what was stored then, so a digest finds a table again."""
    key = None
    if reuse:
        key = hashlib.file_digest(file, lambda: hashlib.sha256(repr((filename, fields)).encode())).hexdigest()
    form = {"files": {"file": (filename, file)}, "data": fields}
    try:
        document = client.connection.call(
            "POST", route("datasets"), repeat=Repeat.WITH_KEY, idempotency_key=key, **form
        )
    except ApiError as error:
        if error.code != "idempotency_key_reused":
            raise
        return _send(client, filename, file, fields, reuse=False)  # an upgrade has changed the options
    return Dataset(client, document)


def _reference(data: Table) -> Json | None:
    """Data as a spec names it, or None for a table that must be uploaded first."""
    match data:
        case str() if ID.fullmatch(data):
            return {"type": "stored", "id": data}
        case str() if data.isidentifier() and not Path(data).is_file():
            return {"type": data}
        case Mapping() if isinstance(data.get("type", data.get("id")), str):
            return dict(data)
    return None


def described(
    client: "Client", data: Data, labels: "ArrayLike | None" = None, reuse: bool = True
) -> tuple[Json, Dataset | None]:
    """Data as a spec names it, and the upload if that took one."""
    if isinstance(data, Dataset):
        data = data.id
    selection = {}
    if labels is not None:
        if isinstance(data, str | os.PathLike) or isinstance(labels, str):
            raise TypeError(
                "Labels are an array that goes with features in memory. Name a column in `target`."
            )
        data, selection["target"] = labeled(data, labels)
    if named := _reference(data):
        return named, None
    dataset = upload(client, data, None, {}, reuse)
    return {"type": "stored", "id": dataset.id, **selection}, dataset


def with_uploads(client: "Client", spec: Mapping[str, Any]) -> Json:
    """A spec in which tables stand for datasets, as the service takes it.

    What could have come from a JSON file is never a path, so that someone else's spec reads no file of ours.
    """
    if not isinstance(spec, Mapping):
        raise TypeError(f"Expected a spec as a dict, got a {type(spec).__name__}.")

    def as_dataset(value: Any) -> object:
        if isinstance(value, Mapping | int | float | None) or (
            isinstance(value, str) and not ID.fullmatch(value)
        ):
            return value
        return described(client, value)[0]

    return {
        name: as_dataset(value) if str(name).endswith("dataset") else value for name, value in spec.items()
    }
