"""What the learners that an optimizer trains have in common."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from qbm_engine.core.events import Event
from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Result
from qbm_engine.core.threads import take_over_threads
from qbm_engine.optimizers.minimization import Minimization
from qbm_engine.optimizers.problem import Point


class Plain:
    """A problem with no settings to refine, and no metric."""

    def refine(self, point: Point, final: bool) -> bool:
        return False

    def information(self, point: Point) -> Array:
        raise TypeError("The spec refuses natural gradients.")


def timed(result: Result, minimization: Minimization, preparation_seconds: float) -> Result:
    """With all of the job's time in its total: that before the minimization, and the baseline's after it."""
    total = preparation_seconds + time.perf_counter() - minimization.began
    return replace(result, summary=replace(result.summary, total_seconds=total))


def with_one_blas_thread(job: Callable[..., Iterator[Event]]) -> Callable[..., Iterator[Event]]:
    """Most of a learner's matrix products are small, and the threads of BLAS would slow them severalfold."""

    def events(*arguments: object) -> Iterator[Event]:
        with take_over_threads():
            yield from job(*arguments)

    return events
