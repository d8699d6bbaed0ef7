"""Training with circuits: in every evaluation, or only to read the learned state."""

from collections import deque
from copy import copy
from dataclasses import replace

import numpy as np

from qbm_engine.boltzmann.measured_report import with_usage
from qbm_engine.core.protocol import Array, Bundle, Json, Remote, Result
from qbm_engine.data.loading import Splits
from qbm_engine.jobs.train.spec import Train
from qbm_engine.jobs.train.training import Fitting
from qbm_engine.methods.registry import Exact, Varqite
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.state import Preparation
from qbm_engine.methods.varqite.measured.cost import final_readout
from qbm_engine.methods.varqite.measured.method import MeasuredVarqite, executor_of
from qbm_engine.models.parameters import Parameters
from qbm_engine.objectives.fit import Fit
from qbm_engine.optimizers.minimization import Minimization
from qbm_engine.optimizers.problem import Point, Stop, Summary

REHEARSED_ITERATIONS = 300
JUDGED_STATES = 4
"""Settings are chosen for this many of a batch's Hamiltonians: the strongest."""


class OnCircuits(Fitting):
    def __init__(
        self,
        spec: Train,
        work: Workload,
        splits: Splits,
        parameters: Parameters,
        saved: Bundle | None,
        remote: Remote | None,
    ) -> None:
        assert isinstance(spec.preparation, Varqite)
        self.method, self.work = spec.preparation, work
        usage = saved.document.get("usage") if saved else None
        self.executor = executor_of(spec.preparation, spec.seed, remote, usage)
        super().__init__(spec, splits, parameters, saved)

    def _strongest(self, weights: Array) -> Array:
        rows = np.atleast_2d(self.objective.coefficients(weights))
        return rows[np.argsort(-np.vecdot(rows, rows))[:JUDGED_STATES]]

    def _with_usage(self, result: Result) -> Result:
        return replace(result, document=with_usage(result.document, self.executor))


class MeasuredFitting(OnCircuits):
    """A checkpoint's result is made only of what has been measured already."""

    preparation: MeasuredVarqite
    _replayed: Point | None = None

    def result(self, point: Point, summary: Summary) -> Result:
        if summary.stop != Stop.INTERRUPTED:
            return self._with_usage(super().result(point, summary))
        quiet = copy(self)
        quiet.validation = quiet.test = None
        fitting: Fitting = quiet
        fitting.preparation = self.preparation.twin  # for the average row, where there are features
        result = Fitting.result(quiet, replace(point, state=self._fit(point)), summary)
        return self._with_usage(result)

    def save(self) -> Bundle:
        return Bundle({"plan": self.preparation.save(), "usage": self.executor.save()})

    def _preparation(self, saved: Json | None) -> Preparation:
        return MeasuredVarqite.planned(
            self.method, self.executor, self.work, self._rehearsal, saved and saved["plan"]
        )

    def _fit(self, point: Point) -> Fit:
        """A point from a checkpoint has lost its state. The same circuits give the same counts, for free."""
        if point.state:
            return super()._fit(point)
        if self._replayed is None or self._replayed.parameters is not point.parameters:
            with self.executor.replaying():
                self._replayed = replace(point, state=super()._fit(point))
        return super()._fit(self._replayed)

    def _rehearsal(self) -> Array:
        """The Hamiltonians that training will meet, as found without circuits: at its start and its end."""
        spec = self.spec
        iterations = min(spec.optimizer.max_iterations, REHEARSED_ITERATIONS)
        optimizer = spec.optimizer.model_copy(update={"max_iterations": iterations, "restarts": 0})
        problem = Fitting(
            spec.model_copy(update={"preparation": Exact()}), self.splits, self.parameters, None
        )
        loop = Minimization(
            problem, optimizer, tolerance=spec.tolerance, patience=spec.patience, seed=spec.seed, saved=None
        )
        deque(loop.run(), maxlen=0)
        last = self.parameters.weights(loop.points["best"].parameters)
        # Long steps can land on one Hamiltonian's state by luck, but hardly on those of two.
        return np.concatenate([self._strongest(w) for w in (self.parameters.first, 0.75 * last, last)])


class ReadoutFitting(OnCircuits):
    """Training is that of the statevector, and the learned Hamiltonian's state is measured at the end."""

    def result(self, point: Point, summary: Summary) -> Result:
        if summary.stop == Stop.INTERRUPTED:
            return super().result(point, summary)
        # Training again after a wait may end a rounding error away, which must not buy a second readout.
        name = f"after {self.spec.optimizer.max_iterations}"
        learned = self.executor.decided(f"parameters {name}", lambda: {"values": point.parameters.tolist()})
        parameters, reader = np.array(learned["values"]), copy(self)
        reader.preparation = MeasuredVarqite.planned(
            self.method,
            self.executor,
            final_readout(self.work),
            lambda: self._strongest(self.parameters.weights(parameters)),
            name=f"plan {name}",
        )
        measured = reader.evaluate(parameters, np.random.default_rng(0), gradient=False)
        return self._with_usage(Fitting.result(reader, replace(measured, gradient=point.gradient), summary))
