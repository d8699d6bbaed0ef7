"""The list of each user's IBM devices, cached for a minute."""

import time

from anyio import CapacityLimiter, to_thread

from app.child import Child, ChildDied
from app.errors import Conflict
from app.settings import Settings
from app.store import credentials
from app.store.users import AnyRow
from qbm_engine.core.protocol import Json

CACHE_SECONDS = 60
TIMEOUT_SECONDS = 40
MAX_PROCESSES = 2


class Devices:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._limiter = CapacityLimiter(MAX_PROCESSES)
        self._cache: dict[str, tuple[bytes, float, list[Json]]] = {}

    async def of(self, account: AnyRow) -> list[Json] | str:
        """The devices that a stored key gives access to, or a message that says why none were found."""
        return self._cached(account) or await to_thread.run_sync(self._ask, account, limiter=self._limiter)

    def _cached(self, account: AnyRow) -> list[Json]:
        sealed, expires, devices = self._cache.get(account.user_id, (b"", 0.0, []))
        return devices if sealed == account.sealed and time.monotonic() < expires else []

    def _ask(self, account: AnyRow) -> list[Json] | str:
        if devices := self._cached(account):  # another request may have fetched them meanwhile
            return devices
        child = Child("app.devices")
        try:
            child.send(credentials.opened(self._settings, account))
            answer = child.receive(TIMEOUT_SECONDS)
        except (ChildDied, Conflict) as error:
            answer = error.message if isinstance(error, Conflict) else f"The process that asks IBM {error}"
        finally:
            child.kill()
        if not isinstance(answer, list):
            return str(answer or "IBM does not answer")
        self._cache[account.user_id] = account.sealed, time.monotonic() + CACHE_SECONDS, answer
        return answer
