"""One evolution through imaginary time, and the gradient of anything computed from its final angles."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from qbm_engine.exchange import Array, JobError, Json
from qbm_engine.preparation.varqite import runge_kutta
from qbm_engine.preparation.varqite.equations import Source
from qbm_engine.preparation.varqite.settings import Settings
from qbm_engine.preparation.varqite.stepping import OutOfSteps

SHOWN_STEPS = 200


class Moment(NamedTuple):
    """A stage without its matrices, and the size of the step that it starts."""

    size: float
    angles: Array
    rates: Array
    energy: Array
    squared_residual: Array

    @classmethod
    def of(cls, stage: runge_kutta.Stage, size: float = 0.0) -> Self:
        return cls(size, stage.angles, stage.velocity.rates, stage.equations.energy, stage.squared_residual)

    @property
    def residual(self) -> float:
        return math.sqrt(max(float(self.squared_residual), 0.0))


class Evolution:
    def __init__(
        self,
        source: Source,
        angles: Array,
        settings: Settings,
        differentiable: bool,
        sizes: Sequence[float] | None = None,
    ) -> None:
        self.source, self.settings, self.differentiable = source, settings, differentiable
        self.moments: list[Moment] = []
        self.records: list[runge_kutta.Record] = []
        self.unfinished = False
        """It ran out of steps, and is judged where it stands."""
        self._squared_residuals: list[Array] = []
        arrival = None
        try:
            # Stopping early would hide the small terms of a Hamiltonian from its gradient.
            for step in settings.steps(source, angles, until_still=not differentiable, sizes=sizes):
                moment, angles, arrival = Moment.of(step.stages[0], step.size), step.end, step.arrival
                self.moments.append(moment)
                self._squared_residuals.append(moment.squared_residual)
                self._squared_residuals += (stage.squared_residual for stage in step.stages[1:])
                if differentiable:
                    self.records.append(step.record())
        except OutOfSteps:
            self.unfinished = True
        if not (self.moments and np.isfinite(angles).all()):
            raise JobError("diverged", "VarQITE could not take a step. Scale the Hamiltonian down.")
        self.angles, self._end = angles, arrival and Moment.of(arrival)

    @property
    def sizes(self) -> list[float]:
        return [moment.size for moment in self.moments]

    @property
    def residual(self) -> Array:
        """∫ r dτ, by the integrator's own weights."""
        weights = np.outer(self.sizes, self.settings.tableau.weights[-1]).ravel()
        return np.asarray(weights @ np.sqrt(np.maximum(self._squared_residuals, 0)))

    def pull_back(self, cotangent: Array) -> Array:
        """The gradient of cotangent · angles in the coefficients. It can be asked for once."""
        records, self.records = self.records, []
        return runge_kutta.pull_back(self.source, records, cotangent)

    def details(self, statevector: Source) -> Json:
        """Fixed steps never solve the equations at their end, so that is left to the statevector."""
        self._end = self._end or Moment.of(self.settings.flow(statevector).at(self.angles))
        moments, times = [*self.moments, self._end], np.cumsum([0, *self.sizes]).tolist()
        shown = [*range(0, len(self.moments), -(-len(self.moments) // SHOWN_STEPS)), -1]
        return {
            "angles": len(self.angles),
            "steps": len(self.moments),
            "unfinished": self.unfinished,
            "tau": [times[position] for position in shown],
            "energy": [float(moments[position].energy) for position in shown],
            "residual": [moments[position].residual for position in shown],
        }
