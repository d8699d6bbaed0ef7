"""Remote work without the service, and what any host must do when a job ends early."""

import time
from collections.abc import Mapping, MutableMapping

from qbm_engine.backends import load_qiskit
from qbm_engine.core.protocol import Json, Remote


class LocalRemote:
    """For scripts: `LocalRemote({"ibm": {"key": …, "instance": …}})`. It waits in this process.

    With a `journal` that outlives the process, such as a `shelve`, the same job picks up where it was.
    """

    def __init__(
        self, accounts: Mapping[str, Mapping[str, str]], journal: MutableMapping[str, Json] | None = None
    ) -> None:
        self.accounts, self.journal = accounts, {} if journal is None else journal

    def credentials(self, provider: str) -> Mapping[str, str] | None:
        return self.accounts.get(provider)

    def recall(self, key: str) -> Json | None:
        return self.journal.get(key)

    def record(self, key: str, entry: Json) -> None:
        self.journal[key] = entry

    def wait(self, reason: str, seconds: float) -> None:
        time.sleep(seconds)


def withdraw(remote: Remote) -> None:
    """Cancel the work that a job has left open elsewhere, once it has failed or been cancelled."""
    if (remote.recall("ibm") or {}).get("open"):
        load_qiskit()
        from qbm_engine.backends.ibm.job_manager import JobManager

        JobManager(remote).withdraw()
