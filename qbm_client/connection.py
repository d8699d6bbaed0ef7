"""Requests that are repeated through an outage, where repeating them is safe."""

import json
import random
import time
import uuid
from collections.abc import Iterator, Mapping, Set, ValuesView
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import quote

import orjson

from qbm_client.errors import ApiError, NotConfigured, Unreachable

if TYPE_CHECKING:
    import httpx  # which takes longer to import than all the rest

Json: TypeAlias = dict[str, Any]

ANSWER_SECONDS, CONNECT_SECONDS = 120, 10
"""The service holds a request for a minute at most."""
FIRST_CONTACT_SECONDS = 0.5
"""An address that has never answered is more likely wrong than restarting."""
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 4.0
AWAY = (502, 503, 504)


class Repeat(Enum):
    """Whether a request that may have arrived can be sent again."""

    FREELY = auto()
    WITH_KEY = auto()
    NEVER = auto()


def route(*steps: str) -> str:
    """A path under /v1, in which each step stays one step whatever it holds."""
    if not all(isinstance(step, str) and step.strip(".") for step in steps):
        raise ValueError(f"Expected an id or a name, got {steps[-1]!r}.")
    return "/".join(["/v1", *(quote(step, safe="") for step in steps)])


class Connection:
    def __init__(self, url: str, key: str, patience: float) -> None:
        import ssl

        import httpx

        self.url, self._patience, self._has_answered = url, patience, False
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise NotConfigured(f"{url!r} is no address: {error}") from None
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx.Timeout(ANSWER_SECONDS, connect=CONNECT_SECONDS),
            # Loading the authorities' certificates takes longer than a small job. This context trusts none.
            verify=address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),  # no proxy sees a local key
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: object) -> Json:
        return self.call("GET", path, query=query)

    def call(self, method: str, path: str, body: object = None, **options: Any) -> Json:
        """`send`, with JSON both ways."""
        if body is not None:
            options["content"] = json.dumps(body, default=_plain).encode()
        response = self.send(method, path, **options)
        return self._document(response) if response.content and method != "DELETE" else {}

    def items(self, path: str, **query: object) -> Iterator[Json]:
        """Every item of a list. A page is fetched when it is reached."""
        cursor = None
        while True:
            page = self.get(path, **query, cursor=cursor)
            yield from page["data"]
            if not (cursor := page["next_cursor"]):
                return

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        repeat: Repeat = Repeat.FREELY,
        idempotency_key: str | None = None,
        done: str | None = None,
        **content: Any,
    ) -> "httpx.Response":
        """`done` is the refusal which, in answer to a repeat, means that an earlier try took effect."""
        import httpx

        headers = (
            {"Idempotency-Key": idempotency_key or str(uuid.uuid4())} if repeat is Repeat.WITH_KEY else {}
        )
        given = {name: value for name, value in (query or {}).items() if value is not None}
        since, pause, may_have_arrived = None, FIRST_PAUSE, False
        while True:
            trouble: Exception
            asked_pause, patience = 0.0, self._patience
            try:
                response = self._http.request(method, path, params=given, headers=headers, **content)
            except httpx.TransportError as error:
                trouble = Unreachable(f"No answer from {self.url}: {str(error) or type(error).__name__}")
                if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                    may_have_arrived = True
                elif not self._has_answered:
                    trouble = Unreachable(f"{trouble}. Is the service running, and is this its address?")
                    patience = min(patience, FIRST_CONTACT_SECONDS)
            else:
                self._has_answered = True
                if response.is_success:
                    return response
                trouble = self._refusal(response)
                code = trouble.code if isinstance(trouble, ApiError) else None
                if may_have_arrived and done and code == done:
                    return response
                if response.status_code in AWAY:
                    may_have_arrived = True
                elif code != "rate_limit":
                    raise trouble
                seconds = response.headers.get("retry-after", "")
                asked_pause = float(seconds) if seconds.isdecimal() else 0.0
            since = since or time.monotonic()
            wait = max(asked_pause, pause * random.uniform(0.5, 1))
            if (may_have_arrived and repeat is Repeat.NEVER) or time.monotonic() + wait > since + patience:
                raise trouble
            time.sleep(wait)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _refusal(self, response: "httpx.Response") -> ApiError | Unreachable:
        if response.headers.get("content-type") == "application/problem+json":
            return ApiError(response.status_code, response.json())
        return self._stranger(response)

    def _document(self, response: "httpx.Response") -> Json:
        if not response.headers.get("content-type", "").endswith("json"):
            raise self._stranger(response)
        document: Json = orjson.loads(response.content)
        return document

    def _stranger(self, response: "httpx.Response") -> Unreachable:
        answer = f"{self.url} answered {response.status_code} {response.reason_phrase}"
        if response.has_redirect_location:
            return Unreachable(f"{answer}, and points to {response.headers['location']}. Use that address.")
        return Unreachable(f"{answer}, but not as the service does. Is it running, and is this its address?")


def _plain(value: Any) -> object:
    """NumPy's arrays and numbers, ranges and the like, as JSON has them."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, range | Iterator | Set | ValuesView):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"Expected what JSON can hold, got a {type(value).__name__}.")
