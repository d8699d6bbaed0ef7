"""Datasets and models: each a JSON document with files, which a spec can name as an input."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, func, insert, select, update

from app.encoding import as_text
from app.errors import NotFound
from app.store import access, files, receipts
from app.store.advance import ARRAYS, ARTIFACTS, MODEL
from app.store.database import NOW
from app.store.tables import UNFINISHED, datasets, inputs, jobs, models, new_id
from app.store.tables import files as file_table
from app.store.users import AnyRow, Caller, check_storage
from app.store.views import Page
from qbm_engine.exchange import Json
from qbm_engine.specs.base import Reference
from qbm_engine.specs.errors import Fault, SpecError

TABLES = {"dataset": datasets, "model": models}

_INPUTS = (
    select(inputs.c.input_id, func.coalesce(datasets.c.document, models.c.document))
    .outerjoin(datasets, datasets.c.id == inputs.c.input_id)
    .outerjoin(models, models.c.id == inputs.c.input_id)
    .where(inputs.c.job_id == bindparam("job_id"))
)


def add_dataset(
    connection: Connection, caller: Caller, name: str, document: Json, ready: Mapping[str, files.Blob]
) -> str:
    text = as_text(document)
    check_storage(connection, caller, len(text) + sum(blob.size for blob in ready.values()))
    dataset_id = _add(connection, datasets, caller.id, text, name=name)
    files.attach(connection, caller.id, dataset_id, ready)
    return dataset_id


def add_model(connection: Connection, job: AnyRow) -> str | None:
    """Make a model of what a job has learned, if anything. It shares the job's files and outlives it."""
    document = files.read(connection, job.id, MODEL)
    if document is None:
        return None
    model_id = _add(connection, models, job.owner_id, document.decode(), name=job.name, job_id=job.id)
    name = file_table.c.name
    files.share(connection, job.id, model_id, (name == ARRAYS) | name.startswith(ARTIFACTS))
    return model_id


def _add(connection: Connection, table: Table, owner_id: str, document: str, **columns: Any) -> str:
    asset_id = new_id(table.info["kind"])
    row = {"id": asset_id, "owner_id": owner_id, "document": document, **columns}
    connection.execute(insert(table).values(created_at=NOW), row)
    files.charge(connection, owner_id, len(document))
    return asset_id


def describe(connection: Connection, table: Table, caller: Caller, asset_id: str) -> Json:
    return _views(connection, table, [access.readable(connection, table, caller, asset_id)])[0]


def page(connection: Connection, table: Table, caller: Caller, window: access.Window) -> Page[Json]:
    ids = window.ids(connection, table, caller)
    chosen = access.with_owner(table).where(table.c.id.in_(ids[: window.limit])).order_by(table.c.id.desc())
    return Page(_views(connection, table, list(connection.execute(chosen))), window.next_cursor(ids))


def _views(connection: Connection, table: Table, rows: list[AnyRow]) -> list[Json]:
    views = [{"id": row.id, **orjson.loads(row.document), **access.header(row)} for row in rows]
    if table is models:
        names = files.artifact_names(connection, [row.id for row in rows])
        for view, row in zip(views, rows, strict=True):
            view.update(job_id=row.job_id, artifacts=names[row.id])
    return views


def needed_by(asset_id: str) -> ColumnElement[bool]:
    """The unfinished jobs that have it as an input, whoever owns them."""
    naming = select(inputs.c.job_id).where(inputs.c.input_id == asset_id)
    return jobs.c.id.in_(naming) & jobs.c.status.in_(UNFINISHED)


def remove(connection: Connection, table: Table, asset: AnyRow) -> None:
    files.detach(connection, asset.owner_id, file_table.c.holder_id == asset.id)
    files.charge(connection, asset.owner_id, -len(asset.document))
    connection.execute(delete(table).where(table.c.id == asset.id))
    receipts.forget(connection, [asset.id])
    connection.execute(
        update(jobs).where(jobs.c.model_id == asset.id).values(model_id=None, version=jobs.c.version + 1)
    )


def documents(connection: Connection, caller: Caller, references: Iterable[Reference]) -> dict[str, Json]:
    """The documents of what a spec names. Someone else's id is refused just like one that never existed."""
    found = {}
    for reference in references:
        try:
            row = access.readable(connection, TABLES[reference.kind], caller, reference.id)
        except NotFound as error:
            advice = f"GET /v1/{reference.kind}s lists those that you can use."
            raise SpecError(Fault(reference.pointer, f"{error.message} {advice}")) from None
        found[reference.id] = orjson.loads(row.document)
    return found


def array_bytes(connection: Connection, asset_id: str) -> int:
    blob = files.find(connection, asset_id, ARRAYS)
    return blob.size if blob else 0


def datasets_of(connection: Connection, job_id: str) -> Sequence[str]:
    """The ids of the datasets that a job names, which may have been deleted since it ended."""
    return connection.scalars(select(inputs.c.input_id).filter_by(job_id=job_id, kind="dataset")).all()


def inputs_of(connection: Connection, job_id: str) -> dict[str, str]:
    """The documents of a job's inputs by id. Only a job that is cancelled or has ended can lack any."""
    found = connection.execute(_INPUTS, {"job_id": job_id})
    return {input_id: document for input_id, document in found if document}
