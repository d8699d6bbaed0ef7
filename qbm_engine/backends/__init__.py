"""Running circuits for shots, on Aer or IBM Quantum. Qiskit is imported only once a job asks for it."""

import importlib
import sys
import threading
from typing import TYPE_CHECKING

from qbm_engine.backends.spec import Aer, Ibm
from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Json, Remote

if TYPE_CHECKING:
    from qbm_engine.backends.executor import Executor


def load_qiskit() -> None:
    """Import Qiskit on a thread that never ends, since Qiskit 2.6 crashes once that thread has ended."""
    if "qiskit" in sys.modules or threading.current_thread() is threading.main_thread():
        return
    loaded = threading.Event()

    def load_and_stay() -> None:
        try:
            importlib.import_module("qiskit")
        finally:
            loaded.set()
        threading.Event().wait()

    threading.Thread(target=load_and_stay, daemon=True).start()
    loaded.wait()


def executor_for(spec: Aer | Ibm, seed: int, remote: Remote | None, saved: Json | None = None) -> "Executor":
    """The executor for a backend's spec. `saved` is what `Executor.save` returned at a checkpoint."""
    if isinstance(spec, Aer):
        from qbm_engine.backends.aer import AerExecutor

        return AerExecutor(spec, seed, saved)
    if remote is None:
        raise JobError(
            "no_credentials",
            "A job on IBM Quantum needs an account. Submit it to a service that stores yours, "
            "or give `solve` a `LocalRemote`.",
        )
    from qbm_engine.backends.ibm.executor import IbmExecutor

    return IbmExecutor(spec, seed, remote)
