"""The API under uvicorn."""

import signal
import socket
from collections.abc import Callable

import uvicorn

from app.api.application import create_app
from app.api.service import Service
from app.startup import end_loading

KEEP_ALIVE_SECONDS = 150
"""Caddy keeps an idle connection for 120 s. A proxy answers 502 if we close one just as it reuses it."""


class Server(uvicorn.Server):
    def __init__(self, service: Service, on_start: Callable[[], None]) -> None:
        config = uvicorn.Config(
            create_app(service),
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)
        self._service = service
        self._on_start = on_start
        for number in signal.SIGINT, signal.SIGTERM:  # uvicorn raises the signal again once it has stopped
            signal.signal(number, self.handle_exit)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        end_loading()
        self._service.start_background_tasks()
        self._on_start()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.job_watcher.close()
        await super().shutdown(sockets)
