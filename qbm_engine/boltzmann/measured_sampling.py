"""Samples of a stored machine that are shots of a circuit."""

import math
from dataclasses import asdict
from itertools import count as counting

import numpy as np
from numpy.random import Generator

from qbm_engine.accuracy import check as judge
from qbm_engine.boltzmann.measured_report import with_usage
from qbm_engine.core.paulis import bit_rows
from qbm_engine.core.protocol import Array, JobError, Json, Remote
from qbm_engine.methods.exact.method import exact
from qbm_engine.methods.registry import Varqite
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.varqite.measured.method import MeasuredVarqite, executor_of
from qbm_engine.methods.varqite.measured.state import MeasuredState
from qbm_engine.models.machine import Machine

MAX_SHOTS = 10**8


class MeasuredMachine:
    """Shots that disagree with what is given, or spell no row of the table, are thrown away."""

    def __init__(self, machine: Machine, method: Varqite, seed: int, remote: Remote | None) -> None:
        self.machine, self.method, self.executor = machine, method, executor_of(method, seed, remote)

    def sample(self, count: int, bits: Array, observed: Array, random: Generator) -> tuple[Array, Json]:
        """The rows, and what a result says of their circuits."""
        terms, visible, coefficients = self.machine.terms, self.machine.visible, self.machine.weights[0]
        rows = bit_rows(np.arange(2**visible), visible)
        wanted = (rows == bits)[:, observed].all(axis=1)
        if (codec := self.machine.codec) and codec.origin != "strings":
            wanted &= codec.valid(rows)
        share = 1.0
        if not wanted.all():
            share = float(exact(terms, visible).prepare(coefficients).probabilities @ wanted)
        work = Workload(terms, visible, float(np.linalg.norm(coefficients)), draws=_shots_for(count, share))
        preparation = MeasuredVarqite.planned(self.method, self.executor, work, lambda: coefficients[None])
        state = preparation.prepare(coefficients)
        assert isinstance(state, MeasuredState)

        shots, kept, taken = [state.strings.samples(random)], [], 0
        for repeat in counting():
            kept += [strings[wanted[strings]] for strings in shots]
            found, taken = sum(map(len, kept)), taken + sum(map(len, shots))
            if found >= count:
                break
            more = _shots_for(count - found, (found + share) / (taken + 1), taken)
            angles = np.tile(state.angles, (math.ceil(more / self.executor.shots), 1))
            (outcomes,) = preparation.instrument.measure([("Z" * visible, angles)], repeat + 1)
            shots = [outcomes.samples(random, row) for row in range(len(outcomes))]
        document = {
            "quality": asdict(state.quality),
            "settings": preparation.settings,
            "expectations": state.details()["expectations"],
            "warnings": judge.warnings(judge.Verdict(preparation.target, state.quality)),
        }
        return rows[np.concatenate(kept)[:count]], with_usage(document, self.executor)


def _shots_for(count: int, share: float, taken: int = 0) -> int:
    """Enough, but for three standard deviations, if that share of them is kept."""
    needed = count + 3 * math.sqrt(count * max(1 - share, 0))
    if needed > share * (MAX_SHOTS - taken):
        raise JobError(
            "impossible_condition",
            f"Only {share:.2g} of the shots have these values. Give fewer, or leave the backend out.",
        )
    return math.ceil(needed / share)
