"""Converting every error into an RFC 9457 problem document."""

import errno
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.encoding import encode
from app.errors import Refusal, StorageFull, Unauthorized
from app.logs import logger
from app.store.views import Object, View
from qbm_engine.core.errors import Fault, SpecError, pointer, shown

MEDIA_TYPE = "application/problem+json"

log = logger("api")


@dataclass
class Problem(View):
    type: str
    title: str
    status: int
    code: str
    """A name for the error that programs can rely on."""
    detail: str
    hint: str | None = None
    """The end of `detail`, where that names a route or a parameter. A user interface can leave it out."""
    errors: list[Fault] | None = None
    """With 422: each fault, with a JSON pointer into the body, or under /query or /header."""
    suggestion: Object | None = None
    """With `too_large`: the nearest spec that fits, where one is known."""


def problem(status: int, code: str, detail: str, headers: Any = None, **extra: Any) -> Response:
    document = vars(Problem("about:blank", HTTPStatus(status).phrase, int(status), code, detail, **extra))
    body = encode({name: value for name, value in document.items() if value is not None})
    return Response(body, status, headers, MEDIA_TYPE)


def error_response(error: Exception) -> Response:
    match error:
        case Refusal():
            headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
            if isinstance(error, Unauthorized):
                headers["WWW-Authenticate"] = "Bearer"
            if error.status >= HTTPStatus.INTERNAL_SERVER_ERROR and error.__cause__:
                log.error("request refused", code=error.code, reason=str(error.__cause__))
            detail = f"{error.message} {error.hint}" if error.hint else error.message
            return problem(error.status, error.code, detail, headers, hint=error.hint)
        case SpecError():
            return problem(422, error.code, str(error), errors=error.faults, suggestion=error.suggestion)
        case RequestValidationError():
            return error_response(SpecError(*map(_fault, error.errors()[:20]), code="invalid_parameter"))
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return problem(error.status_code, code, str(error.detail), error.headers)
        case ClientDisconnect():
            return problem(400, "incomplete_request", "The connection closed before the whole request came.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return error_response(StorageFull())
    log.error("request failed", exc_info=error)
    return problem(500, "internal_error", "The service failed. Its log says why.")


def _fault(error: dict[str, Any]) -> Fault:
    expected = error["msg"].replace("Input should be", "Expected")
    message = expected if error["type"] == "refused" else f"{expected}, got {shown(error['input'])}."
    return Fault(pointer(*error["loc"]), message)


def install(app: FastAPI) -> None:
    """Replace FastAPI's own answers to these two errors. `RequestMiddleware` handles all others."""

    async def handle(_: Request, error: Exception) -> Response:
        return error_response(error)

    app.add_exception_handler(HTTPException, handle)
    app.add_exception_handler(RequestValidationError, handle)
