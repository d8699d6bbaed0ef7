"""Who sent a request, and whether they are within their limit on requests."""

import math
import time

from starlette.concurrency import run_in_threadpool

from app.errors import OverLimit, Unauthorized
from app.store import keys
from app.store.database import Database
from app.store.users import Caller
from app.store.views import Limits

CACHE_SECONDS = 1
"""How long a checked key is cached, and so how long another API process may accept a revoked one."""
LAST_USE_SECONDS = 60
"""The least time between two writes of a key's last use."""


class Callers:
    def __init__(self, database: Database, defaults: Limits) -> None:
        self._database = database
        self._defaults = defaults
        self._known: dict[str, tuple[Caller, float]] = {}
        self._allowances: dict[str, tuple[float, float]] = {}
        self._used_keys: set[str] = set()
        self._next_record: dict[str, float] = {}

    async def identify(self, authorization: str) -> Caller:
        scheme, _, key = authorization.partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise Unauthorized("missing_key", "Send your key in the header `Authorization: Bearer KEY`.")
        digest, now, known = keys.digest(key.strip()), time.monotonic(), self._known
        if (entry := known.get(digest)) and now < entry[1]:
            return entry[0]
        caller = await run_in_threadpool(self._look_up, digest)
        known[digest] = caller, now + CACHE_SECONDS  # into the discarded cache, if `forget` came in between
        if caller.key_id and now >= self._next_record.get(caller.key_id, 0):
            self._next_record[caller.key_id] = now + LAST_USE_SECONDS
            self._used_keys.add(caller.key_id)
        return caller

    def _look_up(self, digest: str) -> Caller:
        with self._database.read() as connection:
            return keys.identify(connection, digest, self._defaults)

    def forget(self) -> None:
        """Call after committing any change to users or keys."""
        self._known = {}

    def record_use(self) -> None:
        """Store which keys were used. This runs in the background, so that no read waits for a write."""
        if used := self._used_keys.copy():
            with self._database.write() as connection:
                keys.record_use(connection, used)
            self._used_keys.difference_update(used)

    def admit(self, caller: Caller) -> None:
        """Count a request against the user's token bucket, which holds one minute's worth of requests."""
        left, most = self._allowance(caller), caller.limits.requests_per_minute
        if left < 1:
            raise OverLimit(
                "rate_limit",
                f"You have reached your limit on requests, which is {most:,} a minute.",
                retry_after=math.ceil((1 - left) * 60 / most),
                hint="Poll less often, or wait with `?wait=60`.",
            )
        self._allowances[caller.id] = left - 1, time.monotonic()

    def rate_headers(self, caller: Caller) -> dict[str, str]:
        """The headers that let a client slow down before it is refused."""
        return {
            "X-RateLimit-Limit": str(caller.limits.requests_per_minute),
            "X-RateLimit-Remaining": str(math.floor(self._allowance(caller))),
        }

    def _allowance(self, caller: Caller) -> float:
        now, most = time.monotonic(), caller.limits.requests_per_minute
        left, then = self._allowances.get(caller.id, (most, now))
        return min(left + (now - then) * most / 60, most)
