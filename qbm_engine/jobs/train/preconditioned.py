"""Training on classical data in few evaluations, where a state costs far more than its Fisher information."""

from typing import cast

from numpy.random import Generator

from qbm_engine.accuracy.check import MAX_GAP
from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Examples, Patterns
from qbm_engine.jobs.train.fit import Fit
from qbm_engine.jobs.train.information import fisher_information, visible_information
from qbm_engine.jobs.train.training import Training
from qbm_engine.models.machine import Machine
from qbm_engine.objectives.spec import Conditional, Likelihood
from qbm_engine.optimizers.problem import Point

QUANTUM_SHARE = 0.5
"""Beside the twin's coefficients, the other terms start at this share of their usual size. At 0 they would
be on a saddle point, and at their full size they would spoil the twin's fit."""
NEGLIGIBLE_SHARE = 0.5
"""A gain is negligible below this share of the sampling error, or of the gap that the check allows."""
NEGLIGIBLE_FOR_DISTRIBUTION = MAX_GAP / 20
"""The negligible gain for a distribution. It has no sampling error, and a good model's whole KL divergence is
below MAX_GAP."""
EARLY_EXCESS_NEAR_TWIN = 2.0
"""Replaces EARLY_EXCESS after a start from the twin. Little is left to gain there, so a smaller error of the
method is enough to mislead training."""


class PreconditionedTraining(Training):
    """It starts from the classical twin, steps in the Fisher metric, and stops once its gains are noise."""

    def start(self, attempt: int, random: Generator) -> Array:
        if attempt or not (self._from_twin and self.twin and self.twin.model):
            return super().start(attempt, random)
        twin, weights = Machine.load(self.twin.model), QUANTUM_SHARE * self.parameters.first
        positions = self.parameters.terms.find(twin.terms)
        weights[:, positions[positions >= 0]] = twin.weights[:, positions >= 0]
        return self.parameters.start(0, random, weights if twin.features else weights[0])

    def curvature(self, point: Point) -> Array:
        """The Fisher information of what the loss reads: the visible strings, or else the whole state."""
        fit, classical = self._fit(point), self.method.terms.on(0, self.method.visible).diagonal
        by_strings = classical or isinstance(self.spec.objective, Likelihood | Conditional)
        information = visible_information if by_strings else fisher_information
        return self._in_parameters(information(fit.state), fit)

    def true_loss(self, point: Point) -> float:
        fit = self._fit(point)
        return self._penalized(fit.reference or fit)

    @property
    def negligible_gain(self) -> float:
        """By fitting the sampling noise of N rows, k parameters gain k/2N nats that new rows do not share."""
        if self.spec.optimizer.tolerance is not None:
            return 0.0
        if not self._rows:
            return NEGLIGIBLE_FOR_DISTRIBUTION
        return NEGLIGIBLE_SHARE * min(self.parameters.count / (2 * self._rows), MAX_GAP)

    def _tolerated_excess(self, final: bool) -> float:
        return EARLY_EXCESS_NEAR_TWIN if self._from_twin and not final else super()._tolerated_excess(final)

    def _weighed_gap(self, fit: Fit, final: bool) -> float:
        """The final gap needs no margin on a sample, whose KL divergence cannot be told from 0 so finely."""
        return fit.check.gap if final and self._rows else super()._weighed_gap(fit, final)

    @property
    def _rows(self) -> float:
        """The number of observations, or 0 for a distribution."""
        return cast(Patterns | Examples, self.splits.train).count

    @property
    def _from_twin(self) -> bool:
        model = self.spec.model
        return bool(self.twin and not (model.initial or model.initial_model_id))
