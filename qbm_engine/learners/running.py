"""What the learners share as they run: threads, a runner for circuits, minimization and stored models."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from qbm_engine.backends import executor_for
from qbm_engine.backends.runners import Runner, ShotRunner, StatevectorRunner
from qbm_engine.backends.spec import Statevector
from qbm_engine.core.events import Event
from qbm_engine.core.protocol import Array, Bundle, Inputs, Remote, documents
from qbm_engine.core.result import Result
from qbm_engine.core.threads import take_over_threads
from qbm_engine.learners.spec import Learner
from qbm_engine.optimizers.minimization import Minimization
from qbm_engine.optimizers.problem import Point


def with_one_blas_thread(job: Callable[..., Iterator[Event]]) -> Callable[..., Iterator[Event]]:
    """Most of a learner's matrix products are small, and the threads of BLAS would slow them severalfold."""

    def events(*arguments: object) -> Iterator[Event]:
        with take_over_threads():
            yield from job(*arguments)

    return events


def runner_for(spec: Learner, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Runner:
    """The document of `saved` holds what the runner's `save` returned at a checkpoint."""
    if isinstance(spec.backend, Statevector):
        return StatevectorRunner()
    executor = executor_for(spec.backend, spec.seed, remote, saved.document["usage"] if saved else None)
    executor.afford(spec.cost(documents(inputs)).demand)
    return ShotRunner(executor)


class LearnerProblem:
    """A problem for an optimizer that has no settings to refine and no metric for natural gradients."""

    def refine(self, point: Point, final: bool) -> bool:
        return False

    def information(self, point: Point) -> Array:
        raise TypeError("A learner has no natural gradient, and its spec should have refused one.")


def with_total_time(result: Result, minimization: Minimization, setup_seconds: float) -> Result:
    """Count the time before the minimization, and the baseline's time after it, in the result's total."""
    total = setup_seconds + time.perf_counter() - minimization.began
    return replace(result, summary=replace(result.summary, total_seconds=total))
