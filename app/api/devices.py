"""What IBM offers each user, kept for a minute."""

import time

from anyio import CapacityLimiter, to_thread

from app.child import Child, ChildDied
from app.errors import Conflict
from app.settings import Settings
from app.store import credentials
from app.store.users import AnyRow
from qbm_engine.core.protocol import Json

KEPT_SECONDS = 60
ANSWER_SECONDS = 40
AT_ONCE = 2


class Devices:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turns = CapacityLimiter(AT_ONCE)
        self._kept: dict[str, tuple[bytes, float, list[Json]]] = {}

    async def of(self, account: AnyRow) -> list[Json] | str:
        """The devices for a row of credentials, or why they are unknown."""
        return self._recall(account) or await to_thread.run_sync(self._ask, account, limiter=self._turns)

    def _recall(self, account: AnyRow) -> list[Json]:
        sealed, expires, devices = self._kept.get(account.user_id, (b"", 0.0, []))
        return devices if sealed == account.sealed and time.monotonic() < expires else []

    def _ask(self, account: AnyRow) -> list[Json] | str:
        if devices := self._recall(account):  # from the request that this one waited behind
            return devices
        child = Child("app.devices")
        try:
            child.send(credentials.opened(self._settings, account))
            answer = child.receive(ANSWER_SECONDS)
        except (ChildDied, Conflict) as error:
            answer = error.message if isinstance(error, Conflict) else f"The process that asks IBM {error}"
        finally:
            child.kill()
        if not isinstance(answer, list):
            return str(answer or "IBM does not answer")
        self._kept[account.user_id] = account.sealed, time.monotonic() + KEPT_SECONDS, answer
        return answer
