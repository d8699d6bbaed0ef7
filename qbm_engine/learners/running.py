"""What the learners share as they run: threads, the clock, and a runner for their circuits."""

import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from typing import TypeAlias, TypeVar

from qbm_engine.backends import executor_for
from qbm_engine.backends.runners import Runner, ShotRunner, StatevectorRunner
from qbm_engine.backends.spec import Statevector
from qbm_engine.core.events import Event, Progress
from qbm_engine.core.protocol import Array, Bundle, Inputs, Remote, documents
from qbm_engine.core.result import Result
from qbm_engine.core.threads import take_over_threads
from qbm_engine.learners.spec import Learner
from qbm_engine.optimizers.problem import Point

Returned = TypeVar("Returned")
Steps: TypeAlias = Generator[Progress, None, Returned]
"""A computation that reports its progress on the way to its answer."""


def learner_job(learn: Callable[..., Steps[Result]]) -> Callable[..., Iterator[Event]]:
    """Make a job of a function that yields its progress and returns its result.

    BLAS is held to one thread, since most products are small and its threads would slow them severalfold.
    The result's total time is set here, so that it includes loading the data and fitting the baseline.
    """

    def job(spec: Learner, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Iterator[Event]:
        counters = saved.document.get("counters", {}) if saved else {}
        began = time.perf_counter() - counters.get("total_seconds", 0.0)
        with take_over_threads():
            result = yield from learn(spec, inputs, saved, remote)
        yield replace(result, summary=replace(result.summary, total_seconds=time.perf_counter() - began))

    return job


def runner_for(spec: Learner, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Runner:
    """The runner for the job's backend. `saved` holds what the runner's `save` returned at a checkpoint."""
    if isinstance(spec.backend, Statevector):
        return StatevectorRunner()
    executor = executor_for(spec.backend, spec.seed, remote, saved.document["usage"] if saved else None)
    executor.check_budget(spec.cost(documents(inputs)).demand)
    return ShotRunner(executor)


class LearnerProblem:
    """A problem for an optimizer that has no settings to refine and no metric for natural gradients."""

    def refine(self, point: Point, final: bool) -> bool:
        return False

    def information(self, point: Point) -> Array:
        raise TypeError("A learner has no natural gradient, and its spec should have refused one.")
