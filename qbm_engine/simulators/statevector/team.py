"""Several threads inside one kernel.

Every thread runs the same kernel, which is a series of phases, each a number of independent tasks:

    while next_task(member, count):
        task = task_of(member)

Tasks go to whoever asks first, and a phase ends when all of its tasks have, so a thread that is late or
absent holds nobody up. Who does a task never changes a result. A phase can last mere microseconds, which
is why threads meet on two counters and not on the interpreter's locks.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np
from numba import types
from numba.extending import intrinsic

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

CLAIMED, DONE = 0, 16
"""The crew's counters, which run on through all phases. They lie on separate cache lines."""
TICKET, PHASE_START, BUSY = range(3)
SPINS = 100_000
"""After so many looks at the counter a waiting thread sleeps between them: its partner may need the core."""

_sleep = types.ExternalFunction("usleep", types.int32(types.int32))


class Member(NamedTuple):
    crew: Array
    own: Array


@intrinsic  # type: ignore[untyped-decorator]
def _fetch_and_add(_: Any, counters: Any, position: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(counters)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [arguments[1]]), arguments[2], "acq_rel")

    return types.int64(counters, types.intp, types.int64), emit


@kernel
def new_crew() -> Array:
    return np.zeros(2 * DONE, np.int64)


@kernel
def join(crew: Array) -> Member:
    own = np.zeros(3, np.int64)
    own[TICKET] = _fetch_and_add(crew, CLAIMED, 1)
    return Member(crew, own)


@kernel
def task_of(member: Member) -> int:
    return int(member.own[TICKET] - member.own[PHASE_START])


@kernel
def next_task(member: Member, count: int) -> bool:
    """Report the last task done, and take another of this phase or else wait for the phase to end."""
    crew, own = member
    if own[BUSY]:
        _fetch_and_add(crew, DONE, 1)
        own[TICKET] = _fetch_and_add(crew, CLAIMED, 1)
    own[BUSY] = task_of(member) < count
    if own[BUSY]:
        return True
    own[PHASE_START] += count
    measurements = 0
    while _fetch_and_add(crew, DONE, 0) < own[PHASE_START]:
        measurements += 1
        if measurements > SPINS:
            _sleep(20)
    return False


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="kernel")


def together(
    threads: int,
    work: Callable[Concatenate[Array, Arguments], Returned],
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> list[Returned]:
    """What the kernel returns in each of that many threads, this one first."""
    crew = new_crew()
    if threads == 1:
        return [work(crew, *arguments, **keywords)]
    others = [_pool(os.getpid()).submit(work, crew, *arguments, **keywords) for _ in range(threads - 1)]
    return [work(crew, *arguments, **keywords), *(other.result() for other in others if not other.cancel())]
