"""The errors that the client raises. `JobFailed`, which holds a job, is defined with the jobs."""

import json
from typing import Any


class QbmError(Exception):
    """The base class of the client's own errors."""


class NotConfigured(QbmError):
    """The service's address or the key is missing or malformed."""


class Unreachable(QbmError):
    """The service did not answer, or what answered was not the service."""


class ApiError(QbmError):
    """The service refused a request. The message is the service's own; `code` is stable across releases."""

    def __init__(self, status: int, problem: dict[str, Any]) -> None:
        super().__init__(status, problem)
        self.status = status
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]
        self.errors: list[dict[str, str]] = problem.get("errors", [])
        """For each fault in the request, a JSON `pointer` to it and a `message`."""
        self.suggestion: dict[str, Any] | None = problem.get("suggestion")
        """If the code is `too_large`, the most similar spec that is within the limits."""

    def __str__(self) -> str:
        return self.detail + (f"\nThis would fit: {json.dumps(self.suggestion)}" if self.suggestion else "")
