"""The slot as the engine's process sees it: something to report to, and the host of remote work."""

import time
from collections.abc import Mapping
from typing import cast

import orjson

from app.child import Parent
from app.encoding import as_text
from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Json
from worker.protocol import Answer, AskCredentials, Cores, Failure, Pause, Recall, Record, Stop

PATIENCE_SECONDS = 2.0
"""How long a job may wait in its slot for what it has just asked of a remote machine."""
LOOK_SECONDS = 0.05


class SetAside(BaseException):
    """Unwinds a job that is to wait outside its slot, or has been told to stop."""

    def __init__(self, pause: Pause | None) -> None:
        self.pause = pause


class Host:
    def __init__(self, parent: Parent, cores: int) -> None:
        self._parent = parent
        self._cores = cores
        self._stopping = False
        self._patience = 0.0

    @property
    def stopping(self) -> bool:
        self._catch_up()
        return self._stopping

    def free_cores(self) -> int:
        self._catch_up()
        return self._cores

    def ask(self, question: object) -> object:
        self._parent.send(question)
        while not isinstance(answer := self._parent.receive(), Answer):
            self._hear(answer)
        return answer.value

    def credentials(self, provider: str) -> Mapping[str, str] | None:
        if isinstance(answer := self.ask(AskCredentials(provider)), Failure):
            raise JobError(answer.code, answer.message)
        return cast(Mapping[str, str] | None, answer)

    def recall(self, key: str) -> Json | None:
        entry = self.ask(Recall(key))
        return orjson.loads(entry) if isinstance(entry, str) else None

    def record(self, key: str, entry: Json) -> None:
        self.ask(Record(key, as_text(entry), bool(entry.get("open"))))
        self._patience = PATIENCE_SECONDS

    def wait(self, reason: str, seconds: float) -> None:
        if seconds > self._patience:
            raise SetAside(Pause(reason, seconds))
        self._patience -= seconds
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            if self.stopping:
                raise SetAside(None)
            time.sleep(LOOK_SECONDS)

    def _catch_up(self) -> None:
        while self._parent.has_spoken:
            self._hear(self._parent.receive())

    def _hear(self, message: object) -> None:
        match message:
            case Stop():
                self._stopping = True
            case Cores(count):
                self._cores = count
