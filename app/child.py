"""A child process for work that its parent may have to kill. It is reused, and never outlives the parent.

The two exchange messages over a private socket. Both ends are this program, so pickle is safe here.
"""

import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from multiprocessing.connection import Connection, Pipe

import psutil

from app.logs import configure_logs


class ChildDied(Exception):
    """The message says how: "was killed by SIGKILL" or "exited with status 1"."""


class Child:
    """The parent's end. The child runs `module` and sees none of the service's settings or secrets."""

    def __init__(self, module: str, environment: Mapping[str, str] | None = None) -> None:
        self._connection, theirs = Pipe()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("QBM_")}
        with theirs:
            self._process = subprocess.Popen(
                python(module, str(theirs.fileno())),
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**inherited, **(environment or {})},
            )
        self._watched = psutil.Process(self._process.pid)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def memory_bytes(self) -> int:
        try:
            return self._watched.memory_info().rss
        except psutil.NoSuchProcess:
            return 0

    def send(self, message: object) -> None:
        try:
            self._connection.send(message)
        except OSError:
            raise self._death() from None

    def receive(self, seconds: float) -> object | None:
        """The next message, or None if there is none within `seconds`."""
        try:
            return self._connection.recv() if self._connection.poll(seconds) else None
        except (EOFError, OSError):
            raise self._death() from None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()

    def _death(self) -> ChildDied:
        self.kill()
        status = self._process.returncode
        if status < 0:
            return ChildDied(f"was killed by {signal.Signals(-status).name}")
        return ChildDied(f"exited with status {status}")


class Parent:
    """The child's end. A thread listens even while the child computes, and exits once the parent is gone."""

    def __init__(self) -> None:
        # Ignore signals to the whole process group, since the parent decides when its child stops.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        configure_logs()
        self._connection: Connection[object, object] = Connection(int(sys.argv[1]))
        self._inbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def has_message(self) -> bool:
        return not self._inbox.empty()

    def receive(self, seconds: float | None = None) -> object:
        """The next message, or None if there is none within `seconds`."""
        try:
            return self._inbox.get(timeout=seconds)
        except queue.Empty:
            return None

    def send(self, message: object) -> None:
        try:
            self._connection.send(message)
        except OSError:
            os._exit(0)

    def _listen(self) -> None:
        try:
            while True:
                self._inbox.put(self._connection.recv())
        except (EOFError, OSError):
            os._exit(0)


def python(module: str, *arguments: str) -> list[str]:
    """The command that runs one of our modules. `-P` keeps a user's own `app.py` from shadowing ours."""
    return [sys.executable, "-P", "-m", "app.startup", module, *arguments]
