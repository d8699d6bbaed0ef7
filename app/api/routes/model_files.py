"""Models as files: out of this service, and into it."""

import hashlib
import shutil
import tempfile
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

import anyio
import orjson
from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from app.api.forms import reader_limiter, uploaded
from app.api.requests import IdempotencyKey, StrictRoute, receipt_for
from app.api.responses import FILE, attachment, created, read_and_close, streamed
from app.api.routes.assets import ModelView
from app.api.service import service_of
from app.errors import NotFound
from app.store import access, assets, files, users
from app.store import tables as t
from app.store.updates import ARRAYS, ARTIFACTS
from app.uploads.protocol import ReadModel
from qbm_engine.core.parsing import adapter_for
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Spec, Text
from qbm_engine.models.files import archive

router = APIRouter(prefix="/v1/models", tags=["models"], route_class=StrictRoute)

HOW = "Send an exported model as the multipart field `file`, as in `curl -F file=@model.qbm`."
MEMBERS = {archive.ARRAYS: ARRAYS, archive.CIRCUIT: ARTIFACTS + archive.CIRCUIT}
"""For each member of a model's file besides its document, the name under which it is stored."""
FORM = {
    "type": "object",
    "properties": {
        "file": {"type": "string", "format": "binary", "description": "What a model's `export` gave."},
        "name": {"type": "string", "description": "A name for people. By default, the one in the file."},
    },
    "required": ["file"],
}


class ImportFields(Spec):
    name: Text | None = None


@router.get("/{id}/export", response_class=Response, responses=FILE)
def export_model(request: Request, id: str) -> Response:
    """The model, its encodings and how it was made, as one file that another service or the library reads."""
    file = tempfile.SpooledTemporaryFile(files.CHUNK_BYTES)  # noqa: SIM115  (`read_and_close` closes it)
    with service_of(request).database.snapshot() as connection:
        model = access.readable(connection, t.models, request.user, id)
        if "origin" not in (document := orjson.loads(model.document)):  # as in the models of release 0.1.0
            with suppress(NotFound):
                if access.readable(connection, t.jobs, request.user, model.job_id).model_id == id:
                    document["origin"] = assets.origin_of(connection, model.job_id)
        blobs = {member: files.find(connection, id, name) for member, name in MEMBERS.items()}
        parts = {name: files.stream(lambda: nullcontext(connection), it) for name, it in blobs.items() if it}
        archive.write(file, model.name, document, parts)
    headers = attachment(model.id + archive.SUFFIX) | {"Cache-Control": "no-store"}
    return streamed(read_and_close(file), file.tell(), headers, "application/octet-stream")


@router.post(
    "",
    status_code=201,
    response_model=ModelView,
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": FORM}}}},
)
async def import_model(request: Request, idempotency_key: IdempotencyKey = None) -> Response:
    """Store an exported model. Every array is checked, and what using it costs is worked out anew."""
    advice = "Ask the admin to raise QBM_MAX_UPLOAD_BYTES."
    async with uploaded(request, adapter_for(ImportFields), HOW, advice) as (file, fields):
        arguments = request, idempotency_key, file.file, fields
        return await anyio.to_thread.run_sync(_store, *arguments, limiter=reader_limiter)


def _store(request: Request, key: str | None, file: BinaryIO, fields: ImportFields) -> Response:
    service, caller = service_of(request), request.user
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="qbm-upload-")))
        task = ReadModel(folder / "upload", service.settings.max_upload_bytes, folder)

        def read() -> tuple[Json, dict[str, files.Blob]]:
            file.seek(0)
            with task.path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
            found = service.readers.read(task)
            paths = {name: folder / name for name in found["files"]}
            with service.database.read() as connection:
                users.check_storage(connection, caller, sum(path.stat().st_size for path in paths.values()))
            opened = {name: stack.enter_context(path.open("rb")) for name, path in paths.items()}
            return found, stack.enter_context(files.staged(service.database, opened))

        def add(connection: Connection, prepared: tuple[Json, dict[str, files.Blob]]) -> str:
            found, ready = prepared
            name = fields.name or found["name"] or "imported model"
            return assets.add_imported_model(connection, caller, name, found["document"], ready)

        content = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        model_id, replayed = receipt_for(request, key, content, fields).once(service.database, read, add)
    with service.database.read() as connection:
        return created(request, assets.describe(connection, t.models, caller, model_id), model_id, replayed)
