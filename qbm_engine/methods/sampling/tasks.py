"""Sharing the batches of one sweep among the threads."""

from collections.abc import Callable
from itertools import pairwise

from numpy.random import Generator

from qbm_engine.core.lane_math import seeded
from qbm_engine.core.lanes import SINGLE_LANES
from qbm_engine.core.protocol import Array
from qbm_engine.core.threads import Returned, in_parallel

MAX_TASKS = 4


def in_tasks(
    chains: int, least: float, random: Generator, work: Callable[[slice, Array], Returned]
) -> list[Returned]:
    """`work(rows, noise)` on ranges of at least `least` chains, which should take 0.1 ms or more.

    Each task has whole batches and its own generator, so results do not depend on the threads.
    """
    batches = -(-chains // SINGLE_LANES)
    count = min(MAX_TASKS, int(chains / least) // 2 * 2, batches)
    if count <= 1:
        return [work(slice(None), seeded(random))]
    bounds = [batches * task // count * SINGLE_LANES for task in range(count + 1)]
    return in_parallel(
        lambda task: work(*task), [(slice(*rows), seeded(random)) for rows in pairwise(bounds)]
    )
