"""The middleware that checks a request's key before anything else, and logs and times the response."""

import re
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import error_response
from app.api.service import Service
from app.errors import Refusal, Unsupported
from app.logs import logger

PATHS_WITH_KEY = ("/v1", "/metrics")
METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
KEY = re.compile(r"qbm_[\w-]+")
"""A key that was pasted into a URL in place of its id, and must be kept out of the log."""

log = logger("api")


class RequestMiddleware:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = int(message["status"])
                headers = MutableHeaders(scope=message)
                headers["X-Content-Type-Options"] = "nosniff"
                if caller := scope.get("user"):
                    headers.update(self._service.callers.rate_headers(caller))
            await send(message)

        try:
            await self._admit(scope)
            await self._app(scope, receive, answer)
        except Exception as error:
            if status:  # the answer has begun, so only breaking the connection can signal the error
                raise
            await error_response(error)(scope, receive, answer)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    async def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        if scope["path"].removeprefix(scope.get("root_path", "")).startswith(PATHS_WITH_KEY):
            scope["user"] = caller = await self._service.callers.identify(headers.get("authorization", ""))
            self._service.callers.admit(caller)
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            raise Refusal("invalid_url", "The URL holds a NUL character.")
        if headers.get("content-encoding", "identity") != "identity":
            raise Unsupported("compressed_body", "Send the body as it is, without a Content-Encoding.")

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in METHODS else "other"
        self._service.prometheus.observe(
            method, getattr(scope.get("route"), "path", "other"), status, seconds
        )
        if method not in ("GET", "HEAD", "OPTIONS") or status == 401:  # polling would flood the log
            user = getattr(scope.get("user"), "name", None)
            named = {**scope.get("path_params", {}), "path": scope["path"]}
            fields = {name: KEY.sub("qbm_…", str(value))[:200] for name, value in named.items()}
            log.info("request", method=method, **fields, status=status, user=user, seconds=round(seconds, 4))
