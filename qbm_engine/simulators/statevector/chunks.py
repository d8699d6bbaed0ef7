"""Many rows are simulated a chunk at a time, and the chunks are shared among the job's cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from qbm_engine.core.lanes import LANES
from qbm_engine.core.threads import kernel_threads

Chunk = TypeVar("Chunk")
Returned = TypeVar("Returned")

CHUNK_NUMBERS = 2**20
"""The numbers in a chunk. A larger one would need fresh memory pages, which take as long as filling them."""
CACHED_NUMBERS = 2**16
"""A chunk of this many numbers stays in the processor's cache between operations."""


def chunks(rows: int, numbers_per_row: int, numbers: int = CHUNK_NUMBERS) -> list[slice]:
    """Slices of the rows that hold about `numbers` numbers each, in whole blocks of lanes."""
    size = LANES * max(1, numbers // numbers_per_row // LANES)
    return [slice(first, min(first + size, rows)) for first in range(0, rows, size)]


def on_cores(work: Callable[[Chunk], Returned], parts: Sequence[Chunk]) -> list[Returned]:
    """Apply `work` to the parts in threads. The results keep their order, whatever the number of cores."""
    if (threads := min(kernel_threads(), len(parts) // 4)) < 2:
        return [work(part) for part in parts]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))
