"""From the data that a caller passes to the datasets of a spec. Tables are uploaded on the way."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from qbm_client.connection import Connection, Json
from qbm_client.datasets import Dataset, Table, upload
from qbm_client.states import as_state
from qbm_client.tables import is_counts, with_labels

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Data: TypeAlias = "Table | Dataset"
"""A table, an uploaded table or its id, a density matrix, or a dataset as a spec gives it."""

DATASET_ID = re.compile(r"dataset_[0-9a-f]+")


def dataset_spec(
    connection: Connection,
    job: Mapping[str, Any],
    data: Data,
    labels: "ArrayLike | None" = None,
    reuse: bool = True,
) -> tuple[Json, Dataset | None]:
    """The dataset that stands for `data` in the spec `job`, and the uploaded table if one was needed."""
    if isinstance(data, Dataset):
        data = data.id
    target = {}
    if labels is not None:
        if isinstance(data, str | os.PathLike) or isinstance(labels, str):
            raise TypeError(
                "`labels` is an array of classes for features in memory. To name a column, use `target`."
            )
        data, target["target"] = with_labels(data, labels)
    elif inline := _without_upload(data, job):
        return inline, None
    dataset = upload(connection, data, None, {}, reuse)
    return {"type": "stored", "id": dataset.id, **target}, dataset


def with_uploads(connection: Connection, spec: Mapping[str, Any]) -> Json:
    """A copy of a spec in which each table has been uploaded and replaced by its id.

    Text is never taken for a path, so that a spec from someone else's JSON file cannot upload our files.
    """
    if not isinstance(spec, Mapping):
        raise TypeError(f"Expected a spec as a dict, got a {type(spec).__name__}.")
    return {
        name: dataset_spec(connection, spec, value)[0]
        if str(name).endswith("dataset") and not _is_written_out(value)
        else value
        for name, value in spec.items()
    }


def _is_written_out(dataset: object) -> bool:
    """Whether the value of a spec's dataset field goes to the service as it is."""
    if isinstance(dataset, str):
        return not DATASET_ID.fullmatch(dataset)
    return isinstance(dataset, Mapping | int | float | None) and not is_counts(dataset)


def _without_upload(data: Table, job: Mapping[str, Any]) -> Json | None:
    """The dataset for data that needs no upload, or None for a table."""
    match data:
        case str() if DATASET_ID.fullmatch(data):
            return {"type": "stored", "id": data}
        case str() if data.isidentifier() and not Path(data).is_file():
            return {"type": data}
        case Mapping() if isinstance(data.get("type", data.get("id")), str):
            return dict(data)
        case str() | os.PathLike() | Mapping():
            return None
    return as_state(data, job)
