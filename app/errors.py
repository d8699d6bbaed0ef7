"""The errors with which the service refuses a request. They need no web framework."""

from http import HTTPStatus

from qbm_engine.core.errors import Fault, SpecError, pointer, shown


class Refusal(Exception):
    """`code` is stable, for programs. `retry_after` is in seconds.

    The message is for people, on any screen, so it names no route. `hint` tells an HTTP caller what to send.
    """

    status = HTTPStatus.BAD_REQUEST

    def __init__(
        self, code: str, message: str, retry_after: int | None = None, hint: str | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.retry_after = retry_after
        self.hint = hint


class Unauthorized(Refusal):
    status = HTTPStatus.UNAUTHORIZED


class Forbidden(Refusal):
    status = HTTPStatus.FORBIDDEN


class NotFound(Refusal):
    """Also the answer for what belongs to someone else, so that nobody can find out whether an id exists."""

    status = HTTPStatus.NOT_FOUND

    def __init__(self, kind: str, name: str, advice: str = "", hint: str | None = None) -> None:
        super().__init__("not_found", f"There is no {kind} {shown(name)}. {advice}".rstrip(), hint=hint)


class Conflict(Refusal):
    status = HTTPStatus.CONFLICT


class TooLarge(Refusal):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class Unsupported(Refusal):
    status = HTTPStatus.UNSUPPORTED_MEDIA_TYPE


class OverLimit(Refusal):
    status = HTTPStatus.TOO_MANY_REQUESTS


class Unavailable(Refusal):
    status = HTTPStatus.SERVICE_UNAVAILABLE


class StorageFull(Refusal):
    status = HTTPStatus.INSUFFICIENT_STORAGE

    def __init__(self) -> None:
        super().__init__(
            "storage_full",
            "The server's disk is full. What was stored before is intact. "
            "Delete jobs or datasets, or ask the admin for more space, then try again.",
            retry_after=60,
        )


def invalid_parameter(name: str, message: str) -> SpecError:
    return SpecError(Fault(pointer("query", name), message), code="invalid_parameter")
