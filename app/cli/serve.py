"""`qbm serve`: the API in this process, and a worker that it keeps running."""

import fcntl
import signal
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import TextIO

from app.child import python
from app.cli import welcome
from app.cli.exits import Stop
from app.logs import configure_logs, logger
from app.settings import Settings
from app.store import keys, limits
from app.store.database import Database
from app.store.schema import migrate
from app.store.users import default_limits

RESTART_SECONDS = 1
POLL_SECONDS = 0.2

log = logger("serve")


def serve(host: str, port: int, slots: int | None, example: str | None) -> None:
    settings = Settings()
    spec = welcome.example(example) if example else None
    listener, url = _listen(host, port)
    configure_logs()
    database = Database.of(settings)
    migrate(database)
    with database.write() as connection:
        keys.configure_admin(connection, settings.resolve_admin_key())
        limits.enforce(connection, default_limits(settings))
    worker = _in_background(partial(_keep_worker_running, slots)) if slots != 0 else nullcontext()
    with worker, _in_background(partial(_keep_url_file, settings, url)):
        from app.api.service import Service  # the API loads while the worker starts
        from app.cli.server import Server

        greet = partial(welcome.greet, settings, url, example, spec)
        Server(Service(settings, database), greet).run([listener])


@contextmanager
def _in_background(task: Callable[[threading.Event], None]) -> Iterator[None]:
    """Run a task in a thread. On leaving, set the event that it was given, and wait for it to return."""
    stopping = threading.Event()
    thread = threading.Thread(target=task, args=(stopping,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _keep_worker_running(slots: int | None, stopping: threading.Event) -> None:
    """Restart the worker when it dies. It stops when its standard input closes, as happens if we die."""
    command = python("worker", "--attached", *([f"--slots={slots}"] if slots else []))
    # The worker's processes inherit this mask. Without it, Ctrl-C during their start prints tracebacks.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    while not stopping.is_set():
        with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
            while process.poll() is None and not stopping.wait(POLL_SECONDS):
                pass
        if not stopping.wait(RESTART_SECONDS):
            log.warning("the worker exited, and is started again", status=process.returncode)


def _keep_url_file(settings: Settings, url: str, stopping: threading.Event) -> None:
    """Keep our address in the `url` file. With several servers, the one that holds the lock writes it.

    Clients send the admin's key to that address, so it is removed before another program can have the port.
    """
    with settings.in_home("url.lock").open("w") as lock:
        while not _try_lock(lock):
            if stopping.wait(POLL_SECONDS):
                return
        settings.url_file.write_text(url + "\n")
        stopping.wait()
        settings.url_file.unlink(missing_ok=True)


def _try_lock(file: TextIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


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
