"""How a command ends on an error: one message on stderr, and an exit status for the kind of error."""

import sys
import warnings
from collections.abc import Callable

from qbm_client import ApiError, JobFailed, QbmError, QbmWarning, Unreachable

FAILED = 1
"""The job failed or was cancelled, or the command could not do its work."""
REFUSED = 2
"""The command, its spec or its settings must be corrected."""


class Stop(Exception):
    """Ends a command with a message and an exit status."""

    def __init__(self, message: str, status: int = FAILED) -> None:
        super().__init__(message)
        self.status = status


def run_with_plain_errors(command: Callable[[], object]) -> None:
    """Run a command. Warnings are printed as plain lines, and an expected error ends it with one message."""
    try:
        with warnings.catch_warnings(action="always", category=QbmWarning):
            warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
            command()
    except Exception as error:
        if (stop := _as_stop(error)) is None:
            raise
        print(f"qbm: {stop}", file=sys.stderr)
        sys.exit(stop.status)


def _as_stop(error: Exception) -> Stop | None:
    match error:
        case Stop():
            return error
        case ApiError(status=status) if status < 500 and status != 429:
            return Stop(str(error), REFUSED)
        case ApiError() | JobFailed() | Unreachable():
            return Stop(str(error))
        case QbmError():
            return Stop(str(error), REFUSED)
        case OSError():
            return Stop(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    return _server_error_as_stop(error)


def _server_error_as_stop(error: Exception) -> Stop | None:
    """Errors of the server's own code, which `run` and the operator's commands call. It is slow to import."""
    from pydantic import ValidationError

    from app.encoding import as_text
    from app.errors import Refusal
    from qbm_engine.core.errors import SpecError

    match error:
        case SpecError():
            return Stop(
                f"{error}\nThis would fit: {as_text(error.suggestion)}" if error.suggestion else str(error),
                REFUSED,
            )
        case ValidationError(title="Settings"):
            faults = (f"QBM_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
            return Stop(" ".join(faults), REFUSED)
        case Refusal():
            return Stop(f"{error} {getattr(error.__cause__, 'orig', '')}".strip())
    return None
