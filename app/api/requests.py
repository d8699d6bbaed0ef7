"""The parameters and bodies that route handlers take from a request.

Bodies are read here and not by FastAPI: a spec is JSON whatever its Content-Type says (`curl -d` sends
another), and every refusal then has the wording of the engine's own.
"""

import hashlib
from collections.abc import AsyncGenerator, Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Header, Query, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from pydantic_core import to_json

from app.admission import Admission
from app.api.service import service_of
from app.encoding import decode
from app.errors import TooLarge, invalid_parameter
from app.store.access import PageRequest
from app.store.receipts import Receipt
from app.store.views import Item, Page
from app.units import Bytes, Seconds, bytes_text
from qbm_engine.core.errors import nearest, shown
from qbm_engine.core.parsing import adapter_for, parse
from qbm_engine.core.spec import Spec

MAX_BODY_BYTES = 16 * 2**20

Parsed = TypeVar("Parsed")

Wait = Annotated[
    float, Query(ge=0, le=60, description="Answer as soon as the job ends, or after so many seconds.")
]
Cursor = Annotated[str | None, Query(max_length=64, description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1, max_length=255, description="Makes a repeat of this request return the first answer."
    ),
]


class Sharing(Spec):
    shared: bool
    """Whether the whole lab can read and use it."""


async def limited(request: Request, most_bytes: int, advice: str) -> AsyncGenerator[bytes, None]:
    """The body, refused as soon as it is known to be too long."""
    refusal = TooLarge("body_too_large", f"The body is larger than {bytes_text(most_bytes)}. {advice}")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise refusal
    size = 0
    async for part in request.stream():
        if (size := size + len(part)) > most_bytes:
            raise refusal
        yield part


async def _body(request: Request) -> bytes:
    return b"".join(
        [part async for part in limited(request, MAX_BODY_BYTES, "Upload large data as a dataset.")]
    )


Body = Annotated[bytes, Depends(_body)]


@dataclass(frozen=True)
class BodyType(Generic[Parsed]):
    """The type of a JSON body. An `optional` one may be left out."""

    type: Any
    optional: bool = False
    example: object = None

    @property
    def adapter(self) -> TypeAdapter[Parsed]:
        return adapter_for(self.type)

    def parse(self, body: bytes) -> Parsed:
        return parse(self.adapter, {} if self.optional and not body else decode(body))

    @property
    def openapi(self) -> dict[str, Any]:
        """For a route's `openapi_extra`; `app.api.openapi` replaces the number with the schema."""
        BODY_TYPES.append(self)
        content = {"schema": {"x-body-type": len(BODY_TYPES) - 1}} | (
            {"example": self.example} if self.example else {}
        )
        return {"requestBody": {"required": not self.optional, "content": {"application/json": content}}}


BODY_TYPES: list[BodyType[Any]] = []
SHARING = BodyType[Sharing](Sharing)


async def _window(
    limit: Limit = 100,
    cursor: Cursor = None,
    mine: Annotated[bool, Query(description="Leave out what others share.")] = False,
) -> PageRequest:
    return PageRequest(limit, cursor, mine)


@dataclass(frozen=True)
class ListPage:
    """A page of a short list, which is built in full for each request."""

    limit: Limit = 1000
    cursor: Annotated[int, Query(ge=0, lt=2**53, description="The `next_cursor` of the page before.")] = 0

    def of(self, items: Sequence[Item]) -> Page[Item]:
        end = self.cursor + self.limit
        return Page(list(items[self.cursor : end]), str(end) if end < len(items) else None)


async def _admission(
    request: Request,
    max_seconds: Annotated[
        Seconds | None,
        Query(description="A time limit for each job, below your own: seconds, or such as `2h`."),
    ] = None,
    max_memory_bytes: Annotated[
        Bytes | None,
        Query(description="A memory limit for each job, below your own: bytes, or such as `4GiB`."),
    ] = None,
) -> Admission:
    return Admission(service_of(request).database, request.user, max_seconds, max_memory_bytes)


Paging = Annotated[PageRequest, Depends(_window)]
ListPaging = Annotated[ListPage, Depends()]
Admitting = Annotated[Admission, Depends(_admission)]


def receipt_for(request: Request, key: str | None, *content: object) -> Receipt:
    """The request's idempotency receipt. Its fingerprint covers the path, body and query, except `wait`."""
    options = sorted(item for item in request.query_params.multi_items() if item[0] != "wait")
    described = to_json((request.scope["path"], options, content)) if key else b""
    return Receipt(request.user.id, key, hashlib.sha256(described).hexdigest())


class StrictRoute(APIRoute):
    """Refuses a query parameter that it does not know, where a mistyped filter or limit would be ignored."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, known = super().get_route_handler(), _query_names(self.dependant)

        async def strictly(request: Request) -> Response:
            for name in request.query_params:
                if name not in known:
                    advice = nearest(name, known) if known else "This route takes none."
                    raise invalid_parameter(name, f"Unknown parameter {shown(name)}. {advice}")
            return await handle(request)

        return strictly


def _query_names(dependant: Dependant) -> list[str]:
    inner = (name for dependency in dependant.dependencies for name in _query_names(dependency))
    return [*(parameter.alias for parameter in dependant.query_params), *inner]
