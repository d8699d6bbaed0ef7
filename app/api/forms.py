"""Reading the multipart form in which a table or a model is uploaded."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

import anyio
from fastapi import Request
from pydantic import TypeAdapter
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from app.api.requests import Parsed, limited
from app.api.service import service_of
from app.errors import Refusal, Unsupported
from app.uploads.readers import READERS
from qbm_engine.core.errors import Fault, SpecError, printable
from qbm_engine.core.parsing import parse

reader_limiter = anyio.CapacityLimiter(READERS)  # uploads wait here, and not in the threads that others need


class Stalled(Refusal):
    status = HTTPStatus.REQUEST_TIMEOUT


@asynccontextmanager
async def uploaded(
    request: Request, fields: TypeAdapter[Parsed], how: str, advice: str
) -> AsyncIterator[tuple[UploadFile, Parsed]]:
    """The form's file, which is deleted afterward, and its other fields.

    `how` says how to send the file, and `advice` what to do if it is too large.
    """
    form = await _read_form(request, how, advice)
    try:
        if not isinstance(file := form.get("file"), UploadFile):
            raise SpecError(Fault("/file", f"Expected a file. {how}"))
        given = {name: value for name, value in form.items() if name != "file" and value != ""}
        yield file, parse(fields, given)
    finally:
        await form.close()


async def _read_form(request: Request, how: str, advice: str) -> FormData:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise Unsupported("not_multipart", how)
    settings = service_of(request).settings
    body = limited(request, settings.max_upload_bytes, advice)
    body = unless_stalled(body, settings.upload_seconds)
    try:
        return await MultiPartParser(request.headers, body, max_files=1, max_fields=20).parse()
    except (MultiPartException, ValueError, LookupError) as error:
        raise Refusal("invalid_form", f"The form cannot be read: {printable(str(error))} {how}") from None


async def unless_stalled(body: AsyncGenerator[bytes, None], seconds: float) -> AsyncGenerator[bytes, None]:
    """The body, refused once it pauses for too long. The form's parser then deletes its temporary file."""
    while True:
        with anyio.move_on_after(seconds) as wait:
            part = await anext(body, None)
        if wait.cancelled_caught:
            raise Stalled("upload_stalled", f"No part of the file came for {seconds:g} s. Upload it again.")
        if part is None:
            return
        yield part
