"""What the learners that an optimizer trains have in common."""

import time

from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Result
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
    result.document["seconds"]["total"] = preparation_seconds + time.perf_counter() - minimization.began
    return result
