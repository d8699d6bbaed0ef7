"""Rows in batches, and batches on the job's cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from qbm_engine.core.threads import kernel_threads
from qbm_engine.simulators.statevector.lanes import LANES

Part = TypeVar("Part")
Returned = TypeVar("Returned")

BATCH_NUMBERS = 2**20
"""A larger batch would get fresh pages from the system each time, which takes as long as filling them."""
CACHED_NUMBERS = 2**16


def batches(rows: int, numbers_a_row: int, numbers: int = BATCH_NUMBERS) -> list[slice]:
    """Of about so many numbers each, in whole blocks of lanes."""
    size = LANES * max(1, numbers // numbers_a_row // LANES)
    return [slice(first, min(first + size, rows)) for first in range(0, rows, size)]


def on_cores(work: Callable[[Part], Returned], parts: Sequence[Part]) -> list[Returned]:
    """In the parts' order, so that no result depends on the number of cores."""
    if (threads := min(kernel_threads(), len(parts) // 4)) < 2:
        return [work(part) for part in parts]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))
