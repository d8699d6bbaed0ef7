"""The cores and memory of the machine, or of the container on it."""

import socket
from pathlib import Path

import psutil
from celery.utils.sysinfo import cpu_budget

MEMORY_SHARE = 0.8
"""The share of memory for jobs. The rest is left to idle engines and the system."""


def identity() -> str:
    """Containers on one Linux machine share its boot id, though each has a host name of its own."""
    return _kernel_value("/proc/sys/kernel/random/boot_id") or socket.gethostname()


def cores() -> int:
    return int(cpu_budget().count)


def memory_bytes() -> int:
    return int(psutil.virtual_memory().total * MEMORY_SHARE)


def container_memory_bytes() -> int:
    limit = _kernel_value("/sys/fs/cgroup/memory.max")
    return min(int(int(limit) * MEMORY_SHARE), memory_bytes()) if limit.isdecimal() else memory_bytes()


def _kernel_value(name: str) -> str:
    path = Path(name)
    return path.read_text().strip() if path.exists() else ""
