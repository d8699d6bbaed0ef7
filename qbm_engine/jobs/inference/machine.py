"""A stored Boltzmann machine at work, on the Gibbs state that a method gives for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import cast

import numpy as np

from qbm_engine.accuracy.check import AccuracyCheck
from qbm_engine.core.capabilities import Capability
from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Array, Bundle, Remote
from qbm_engine.core.result import Report, Result, Values
from qbm_engine.data.codec import Codec
from qbm_engine.data.data import Patterns, QuantumState
from qbm_engine.data.shots import Shots
from qbm_engine.jobs.inference.models import RowModel
from qbm_engine.jobs.inference.spec import ModelJob, Sample
from qbm_engine.jobs.train.fit import Fit, objective_for
from qbm_engine.methods.method import Method, Task, opened
from qbm_engine.methods.registry import reader_of
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.state import State
from qbm_engine.models.machine import Machine
from qbm_engine.objectives.conditional import class_probabilities
from qbm_engine.objectives.moment_matching import shot_scores
from qbm_engine.objectives.spec import RelativeEntropy

BATCH_NUMBERS = 2**20
"""A classifier's states are prepared in batches of about this many numbers."""


@contextmanager
def opened_machine(spec: ModelJob, stored: Bundle, remote: Remote | None) -> Iterator["MachineInUse"]:
    """Open the method that the model names, or else the one that samples it on the job's backend."""
    machine, method = Machine.load(stored), reader_of(stored.document)
    coefficients, count, given = machine.weights[0], 0, None
    if isinstance(spec, Sample) and spec.preparation(stored.document).on_circuits:
        method, count = spec.preparation(stored.document), spec.count
        given = Codec.of_model(stored.document).condition(spec.given or {})
    work = Workload(machine.terms, machine.visible, float(np.linalg.norm(coefficients)), draws=count)
    task = Task(work, spec.seed, remote, None, lambda: coefficients[None], given, stored.arrays)
    with opened(method, task) as reader:
        yield MachineInUse(machine, reader)


class MachineInUse(RowModel):
    def __init__(self, machine: Machine, method: Method) -> None:
        self.machine, self.method = machine, method

    @cached_property
    def distribution(self) -> State:
        return self.method.prepare(self.machine.weights[0])

    def score_state(self, data: QuantumState) -> Values:
        hidden = self.machine.terms.units > self.machine.visible
        if hidden and Capability.DENSITY_MATRIX not in self.method.offers:
            raise JobError("too_large", "This model is too large to compare with a state. Score it on rows.")
        return Fit(
            objective_for(RelativeEntropy(), data, self.method), self.machine, self.distribution
        ).metrics

    def score_shots(self, shots: Shots) -> Values:
        if self.machine.terms.units > self.machine.visible:
            scores: Values = shot_scores(self.distribution, shots)
        else:
            fit = Fit(objective_for(RelativeEntropy(), shots, self.method), self.machine, self.distribution)
            scores = {**fit.metrics, **fit.objective.final_metrics(fit.state, held_out=True)}
        if not scores:
            message = "So large a model is scored only by its terms' means, which these shots do not give."
            raise JobError("too_large", message)
        return scores

    def score_rows(self, rows: Patterns) -> tuple[Values, Array]:
        metrics, logs = super().score_rows(rows)
        return {**metrics, **self.distribution.metrics}, logs

    def class_probabilities(self, features: Array) -> Array:
        weights, classes = self.machine.weights, len(cast(Codec, self.machine.codec).classes)
        size = max(1, BATCH_NUMBERS // self.method.state_size)
        batches = (
            weights[0] + features[row : row + size] @ weights[1:] for row in range(0, len(features), size)
        )
        return np.concatenate([class_probabilities(self.method.prepare(batch), classes) for batch in batches])

    def accepted(self, result: Result) -> Result:
        if "distribution" not in vars(self) or self.method.target:
            return result
        return AccuracyCheck(self.distribution).accepted(result)

    def report(self) -> Report:
        """Only a method with a target or a backend has something to report: how good its state is."""
        if not (self.method.target or self.method.stand_in):
            return Report()
        state = self.distribution
        return AccuracyCheck(state).report() + state.report() + self.method.report()
