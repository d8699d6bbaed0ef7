"""`Location` headers that keep the path prefix of a proxy.

A proxy that serves the API under /qbm strips that prefix, and does not say so. A location that is relative
to the request's URL is right whatever the prefix was.
"""

from urllib.parse import urlsplit, urlunsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PROXY_HEADERS = ("forwarded", "x-forwarded-")


class RelativeLocations:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def answer(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if "location" in headers and _proxied(scope):
                    headers["location"] = _relative(headers["location"], scope["raw_path"])
            await send(message)

        await self._app(scope, receive, answer)


def _proxied(scope: Scope) -> bool:
    return any(name.startswith(PROXY_HEADERS) for name in Headers(scope=scope))


def _relative(location: str, requested_path: bytes) -> str:
    """The way from the requested path up to the service's root, and from there to the location."""
    target = urlsplit(location)
    to_root = "/".join([".."] * (requested_path.count(b"/") - 1)) or "."
    return urlunsplit(("", "", to_root + target.path, target.query, ""))
