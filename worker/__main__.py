"""The worker's entry point, which `qbm worker` and `qbm serve` start."""

import argparse
import os
import signal
import sys
import threading

import structlog

from app.logs import configure_logs, logger
from app.settings import Settings
from app.startup import end_loading
from worker.service import Worker


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--slots", type=int, help="one for each core by default")
    parser.add_argument("--attached", action="store_true", help="stop when standard input closes")
    arguments = parser.parse_args()
    configure_logs()
    worker = Worker(Settings(), arguments.slots)
    structlog.contextvars.bind_contextvars(worker_id=worker.context.profile.id)

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        worker.stop()

    def give_up(failure: threading.ExceptHookArgs) -> None:
        """Exit, so that the worker is restarted. A slot whose thread died would hold its lease forever."""
        logger("worker").critical("a thread failed", exc_info=failure.exc_value)
        os._exit(1)

    threading.excepthook = give_up
    for number in (signal.SIGINT, signal.SIGTERM):
        # A handler runs between two steps of the main thread, which may hold a lock that `stop` needs.
        signal.signal(number, lambda *_: threading.Thread(target=worker.stop).start())
    if arguments.attached:
        threading.Thread(target=stop_with_parent, daemon=True).start()
    end_loading()
    worker.run()


if __name__ == "__main__":
    main()
