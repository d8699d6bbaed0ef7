"""From an uploaded file to a dataset."""

import hashlib
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import anyio
from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from app.api.requests import IdempotencyKey, StrictRoute, limited, receipt_for
from app.api.responses import created
from app.api.routes.assets import DatasetView
from app.api.service import service_of
from app.errors import Refusal, Unsupported
from app.store import assets, files, users
from app.store import tables as t
from app.store.advance import ARRAYS
from app.uploads.protocol import ReadTable
from app.uploads.readers import READERS
from qbm_engine.core.errors import Fault, SpecError, printable
from qbm_engine.core.parsing import parse
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Text
from qbm_engine.data.table_spec import TableOptions

router = APIRouter(tags=["datasets"], route_class=StrictRoute)

HOW = "Send the table as the multipart field `file`, as in `curl -F file=@table.csv`."

_reading = anyio.CapacityLimiter(READERS)  # uploads wait here, and not in the threads that others need


class Fields(TableOptions):
    name: Text | None = None
    """A name for people. The file's by default."""


_FIELDS = TypeAdapter(Fields)


def _openapi() -> Json:
    fields = {
        name: {"type": "string", "description": field.description}
        for name, field in Fields.model_fields.items()
    }
    file = {"type": "string", "format": "binary", "description": "The table."}
    schema = {"type": "object", "properties": {"file": file, **fields}, "required": ["file"]}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


@router.post("/v1/datasets", status_code=201, response_model=DatasetView, openapi_extra=_openapi())
async def upload_dataset(request: Request, idempotency_key: IdempotencyKey = None) -> Response:
    """Store a table. The answer tells how each column was read."""
    form = await _form(request)
    try:
        if not isinstance(file := form.get("file"), UploadFile):
            raise SpecError(Fault("/file", f"Expected a file. {HOW}"))
        fields = parse(
            _FIELDS, {name: value for name, value in form.items() if name != "file" and value != ""}
        )
        filename = printable((file.filename or "table").replace("\0", "")[-200:], 200)
        arguments = request, idempotency_key, file.file, filename, fields
        return await anyio.to_thread.run_sync(_store, *arguments, limiter=_reading)
    finally:
        await form.close()


async def _form(request: Request) -> FormData:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise Unsupported("not_multipart", HOW)
    body = limited(request, service_of(request).settings.max_upload_bytes, "Upload fewer rows or columns.")
    try:
        return await MultiPartParser(request.headers, body, max_files=1, max_fields=20).parse()
    except (MultiPartException, ValueError, LookupError) as error:
        raise Refusal("invalid_form", f"The form cannot be read: {printable(str(error))} {HOW}") from None


def _store(request: Request, key: str | None, file: BinaryIO, filename: str, fields: Fields) -> Response:
    service, caller = service_of(request), request.user
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="qbm-upload-")))
        options = TableOptions.model_construct(**fields.model_dump(exclude={"name"}))
        order = ReadTable(folder / "upload", filename, options, folder / ARRAYS)

        def read() -> tuple[Json, dict[str, files.Blob]]:
            file.seek(0)
            with order.path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
            document = service.readers.read(order)
            with service.database.read() as connection:
                users.check_storage(connection, caller, order.arrays_path.stat().st_size)
            arrays = stack.enter_context(order.arrays_path.open("rb"))
            return document, stack.enter_context(files.staged(service.database, {ARRAYS: arrays}))

        content = hashlib.file_digest(file, "sha256").hexdigest() if key else None  # type: ignore[call-overload]
        dataset_id, replayed = receipt_for(request, key, content, filename, fields).once(
            service.database,
            read,
            lambda connection, table: assets.add_dataset(connection, caller, fields.name or filename, *table),
        )
    with service.database.read() as connection:
        return created(
            request, assets.describe(connection, t.datasets, caller, dataset_id), dataset_id, replayed
        )
