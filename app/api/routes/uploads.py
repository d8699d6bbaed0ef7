"""From an uploaded file to a dataset."""

import hashlib
import shutil
import tempfile
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

import anyio
from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from app.api.forms import reader_limiter, uploaded
from app.api.requests import IdempotencyKey, StrictRoute, receipt_for
from app.api.responses import created
from app.api.routes.assets import DatasetView
from app.api.service import service_of
from app.errors import Conflict
from app.store import assets, files, users
from app.store import tables as t
from app.store.updates import ARRAYS
from app.uploads.protocol import ReadTable
from qbm_engine.core.errors import printable
from qbm_engine.core.parsing import adapter_for
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Text
from qbm_engine.data.table_spec import READING, TableOptions

router = APIRouter(tags=["datasets"], route_class=StrictRoute)

HOW = "Send the table as the multipart field `file`, as in `curl -F file=@table.csv`."

_READER_VERSION = f"{version('qbm-service')} {READING}"


class UploadFields(TableOptions):
    name: Text | None = None
    """A name for people. The file's by default."""


def _openapi() -> Json:
    fields = {
        name: {"type": "string", "description": field.description}
        | ({"enum": ["true", "false"]} if field.annotation == bool | None else {})
        for name, field in UploadFields.model_fields.items()
    }
    file = {"type": "string", "format": "binary", "description": "The table."}
    schema = {"type": "object", "properties": {"file": file, **fields}, "required": ["file"]}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


@router.post("/v1/datasets", status_code=201, response_model=DatasetView, openapi_extra=_openapi())
async def upload_dataset(request: Request, idempotency_key: IdempotencyKey = None) -> Response:
    """Store a table, or a file of measurements. The answer tells how each column was read.

    The same file with the same fields gives the table that it gave before, if you still have that.
    """
    async with uploaded(request, adapter_for(UploadFields), HOW, "Upload fewer rows or columns.") as (
        file,
        fields,
    ):
        filename = printable((file.filename or "table").replace("\0", "")[-200:], 200)
        arguments = request, idempotency_key, file.file, filename, fields
        return await anyio.to_thread.run_sync(_store, *arguments, limiter=reader_limiter)


def _store(
    request: Request, key: str | None, file: BinaryIO, filename: str, fields: UploadFields
) -> Response:
    service, caller = service_of(request), request.user
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="qbm-upload-")))
        options = TableOptions.model_construct(**fields.model_dump(exclude={"name"}))
        task = ReadTable(folder / "upload", filename, options, folder / ARRAYS)

        content = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        is_json = filename.lower().removesuffix(".gz").endswith(".json")
        upload = f"{_READER_VERSION} {content} {is_json} {fields.model_dump_json()}"
        digest = hashlib.sha256(upload.encode()).hexdigest()

        def read() -> tuple[Json, dict[str, files.Blob]] | None:
            with service.database.read() as connection:
                if assets.find_dataset(connection, caller, digest):
                    return None
            file.seek(0)
            with task.path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
            document = service.readers.read(task)
            with service.database.read() as connection:
                users.check_storage(connection, caller, task.arrays_path.stat().st_size)
            arrays = stack.enter_context(task.arrays_path.open("rb"))
            return document, stack.enter_context(files.staged(service.database, {ARRAYS: arrays}))

        def add(connection: Connection, table: tuple[Json, dict[str, files.Blob]] | None) -> str:
            if earlier := assets.find_dataset(connection, caller, digest):
                return earlier
            if table is None:
                raise Conflict("deleted_meanwhile", "The same table was just deleted. Upload it again.")
            name = fields.name or assets.unused_dataset_name(connection, caller, filename)
            return assets.add_dataset(connection, caller, name, *table, digest)

        receipt = receipt_for(request, key, content, filename, fields)
        dataset_id, replayed = receipt.once(service.database, read, add)
    with service.database.read() as connection:
        return created(
            request, assets.describe(connection, t.datasets, caller, dataset_id), dataset_id, replayed
        )
