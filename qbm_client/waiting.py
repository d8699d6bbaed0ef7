"""Waiting for a job or a sweep to end."""

import math
import time
from abc import ABC, abstractmethod
from typing import Literal, Self, TypeAlias

from qbm_client.progress import progress_bar
from qbm_client.records import Owned

Status: TypeAlias = Literal["queued", "running", "cancelling", "succeeded", "failed", "cancelled"]

ENDED = ("succeeded", "failed", "cancelled")
REFRESH_SECONDS = 0.5


class Work(Owned, ABC):
    """A job or a sweep."""

    status: Status

    @property
    def ended(self) -> bool:
        return self.status in ENDED

    def wait(self, timeout: float | None = None, *, progress: bool | None = None) -> Self:
        """Return once it has ended, in whatever way. After a `TimeoutError` or Ctrl-C it keeps running.

        `progress` is shown by default in a terminal or a notebook.
        """
        if self.ended:
            return self
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        try:
            with progress_bar(progress) as show:
                while True:
                    self._poll(max(0, min(REFRESH_SECONDS, deadline - time.monotonic())))
                    show(*self.state())
                    if self.ended:
                        return self
                    if time.monotonic() >= deadline:
                        raise TimeoutError(f"{self.id} is still {self.status} after {timeout:g} s.")
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"{self.id} keeps running in the service until it ends or is cancelled.")
            raise

    @abstractmethod
    def state(self) -> tuple[str, float | None]:
        """A message on its progress, and the fraction that is done if that is known."""

    @abstractmethod
    def _poll(self, seconds: float) -> None:
        """Read it again as soon as it ends, or after `seconds` at the latest."""
