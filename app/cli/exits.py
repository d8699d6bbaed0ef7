"""How a command ends when something is wrong: one message on stderr, and a status that tells what kind."""

import sys
from collections.abc import Callable

from qbm_client import ApiError, JobFailed, QbmError, Unreachable

FAILED = 1
"""The job failed or was cancelled, or the command could not do its work."""
REFUSED = 2
"""The command, its spec or its settings must be corrected."""


class Stop(Exception):
    def __init__(self, message: str, status: int = FAILED) -> None:
        super().__init__(message)
        self.status = status


def explained(command: Callable[[], object]) -> None:
    try:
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
    return _from_the_server_side(error)


def _from_the_server_side(error: Exception) -> Stop | None:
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
