"""`qbm serve`: the API in this process, and a worker that it keeps running."""

import signal
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

from app.child import python
from app.cli import welcome
from app.cli.exits import Stop
from app.logs import configure_logs, logger
from app.settings import Settings
from app.store import keys
from app.store.database import Database
from app.store.schema import migrate

RESTART_SECONDS = 1

log = logger("serve")


class AttachedWorker(threading.Thread):
    """Restarts the worker when it dies. It stops when its standard input closes, as happens if we die."""

    def __init__(self, slots: int | None) -> None:
        super().__init__(daemon=True)
        self._command = python("worker", "--attached", *([f"--slots={slots}"] if slots else []))
        self._stopping = threading.Event()

    def run(self) -> None:
        # Ctrl-C is for us. The worker's processes, which inherit this, would print tracebacks as they load.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        while not self._stopping.is_set():
            with subprocess.Popen(self._command, stdin=subprocess.PIPE) as process:
                while process.poll() is None and not self._stopping.wait(0.2):
                    pass
            if not self._stopping.wait(RESTART_SECONDS):
                log.warning("the worker exited, and is started again", status=process.returncode)

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.join()


def serve(host: str, port: int, slots: int | None, example: str | None) -> None:
    settings = Settings()
    spec = welcome.example(example) if example else None
    listener, url = _listen(host, port)
    configure_logs()
    database = Database.of(settings)
    migrate(database)
    with database.write() as connection:
        keys.configure_admin(connection, settings.resolve_admin_key())
    with AttachedWorker(slots) if slots != 0 else nullcontext(), _announced(settings, url):
        from app.api.service import Service  # the API loads while the worker starts
        from app.cli.server import Server

        greet = partial(welcome.greet, settings, url, example, spec)
        Server(Service(settings, database), greet).run([listener])


@contextmanager
def _announced(settings: Settings, url: str) -> Iterator[None]:
    """Clients send the admin's key to this address, so it is withdrawn before another program can have it."""
    file = settings.in_home(settings.url_file.name)
    file.write_text(url + "\n")
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            if file.read_text().strip() == url:  # and not that of a server that started later
                file.unlink()


def _listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A listening socket, and the address at which this machine reaches it."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise Stop(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port.") from None
    near = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return listener, f"http://{f'[{near}]' if ':' in near else near}:{listener.getsockname()[1]}"
