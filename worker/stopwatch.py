"""The clock that measures a job's running time against its limit."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

ORDINARY_WAIT_SECONDS = 0.25


class Stopwatch:
    """Runs from its creation, and counts at most ORDINARY_WAIT_SECONDS of each wait for the database."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._stops_at = float("inf")

    @property
    def seconds(self) -> float:
        return min(time.monotonic(), self._stops_at) - self._started

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._stops_at = time.monotonic() + ORDINARY_WAIT_SECONDS
        try:
            yield
        finally:
            self._started += max(time.monotonic() - self._stops_at, 0)
            self._stops_at = float("inf")
