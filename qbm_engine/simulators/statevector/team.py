"""A thread team: several threads inside one kernel.

Every thread runs the same kernel, which is a series of phases, each a number of independent tasks:

    while next_task(member, count):
        task = task_of(member)

A task goes to the first thread that asks, and a phase ends when all of its tasks have, so a thread that
starts late or never delays no other. Results do not depend on which thread does a task. A phase can last
mere microseconds, so threads synchronize on two atomic counters and not on the interpreter's locks.
"""

import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qbm_engine.core.compiled import inner_kernel, kernel
from qbm_engine.core.intrinsics import fetch_and_add, sleep_microseconds
from qbm_engine.core.protocol import Array
from qbm_engine.core.threads import thread_pool
from qbm_engine.simulators.statevector.chunks import Returned

CLAIMED, DONE = 0, 16
"""Where a team counts the tasks claimed and done, over all phases. The two lie on separate cache lines."""
TICKET, PHASE_START, BUSY = range(3)
"""What a member keeps: the numbers of its task and of the phase's first, and whether its task has begun."""
SPINS = 100_000
"""After this many polls a waiting thread sleeps between polls, since the working one may need its core."""


class Member(NamedTuple):
    team: Array
    own: Array


@kernel
def new_team() -> Array:
    return np.zeros(2 * DONE, np.int64)


@kernel
def join(team: Array) -> Member:
    own = np.zeros(3, np.int64)
    own[TICKET] = fetch_and_add(team, CLAIMED, 1)
    return Member(team, own)


@inner_kernel
def task_of(member: Member) -> int:
    return int(member.own[TICKET] - member.own[PHASE_START])


@inner_kernel
def next_task(member: Member, count: int) -> bool:
    """Report the last task done, and take another of this phase or else wait for the phase to end."""
    team, own = member
    if own[BUSY]:
        fetch_and_add(team, DONE, 1)
        own[TICKET] = fetch_and_add(team, CLAIMED, 1)
    own[BUSY] = task_of(member) < count
    if own[BUSY]:
        return True
    own[PHASE_START] += count
    polls = 0
    while fetch_and_add(team, DONE, 0) < own[PHASE_START]:
        polls += 1
        if polls > SPINS:
            sleep_microseconds(20)
    return False


def run_in_team(threads: int, work: Callable[..., Returned], *arguments: object) -> list[Returned]:
    """Call `work(team, *arguments)` in that many threads. This thread's result is the first."""
    team = new_team()
    others = [thread_pool(os.getpid()).submit(work, team, *arguments) for _ in range(threads - 1)]
    return [work(team, *arguments), *(other.result() for other in others if not other.cancel())]
