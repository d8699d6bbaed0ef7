"""Logs on stderr: one JSON object on each line, or plain lines on a terminal."""

import logging
import sys

import structlog
from structlog.typing import Processor


def configure_logs() -> None:
    """Send our own events and the libraries' warnings through one formatter."""
    common: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    terminal = sys.stderr.isatty()
    renderer: Processor = structlog.dev.ConsoleRenderer() if terminal else structlog.processors.JSONRenderer()
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(
        formatter(foreign_pre_chain=common, processors=[formatter.remove_processors_meta, renderer])
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    # On a terminal the routine events would bury what the person came to see.
    logging.getLogger("qbm").setLevel(logging.WARNING if terminal else logging.INFO)
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *common, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
        cache_logger_on_first_use=True,
    )


def logger(name: str) -> structlog.stdlib.BoundLogger:
    return structlog.stdlib.get_logger(f"qbm.{name}")
