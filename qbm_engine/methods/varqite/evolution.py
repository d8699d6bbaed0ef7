"""One evolution through imaginary time, and the gradient of anything computed from its final angles."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Array, Json
from qbm_engine.methods.varqite.equations import EquationSource
from qbm_engine.methods.varqite.settings import VarqiteSettings
from qbm_engine.methods.varqite.settings_spec import Euler
from qbm_engine.methods.varqite.stepping import OUT_OF_STEPS, UNDER_WAY, Tape

SHOWN_STEPS = 200


class Moment(NamedTuple):
    """The start of a step, under one Hamiltonian."""

    size: float
    angles: Array
    rates: Array
    energy: float
    residual: float


class Evolution:
    def __init__(
        self,
        source: EquationSource,
        angles: Array,
        settings: VarqiteSettings,
        differentiable: bool,
        sizes: Array | None = None,
        frugal: bool = False,
    ) -> None:
        """A `frugal` one keeps no factors for its gradient, which then takes longer."""
        self.settings, self.differentiable = settings, differentiable
        self._flow = settings.flow(source, angles, differentiable, frugal)
        # Stopping early would hide the small terms of a Hamiltonian from its gradient.
        self._control, first_sizes = settings.steps(until_still=not differentiable, sizes=sizes)
        tape = Tape.starting(angles.reshape(-1, angles.shape[-1]), self._control, first_sizes)
        self._flow.fill(tape, self._control)
        while tape.outcome == UNDER_WAY:
            self._flow.fill(tape := tape.doubled(), self._control)
        self._tape, self._stages = tape, len(settings.tableau.weights)
        self.sizes = tape.sizes[: tape.row // self._stages]
        self.angles = tape.angles[tape.row].reshape(angles.shape)
        self.unfinished = tape.outcome == OUT_OF_STEPS
        """It ran out of steps, and is judged where it stands."""
        if not (tape.row and np.isfinite(self.angles).all()):
            raise JobError("diverged", "VarQITE could not take a step. Scale the Hamiltonian down.")

    @property
    def residual(self) -> Array:
        """∫ r dτ for each case, by the integrator's own weights."""
        weights = np.outer(self.sizes, self.settings.tableau.weights[-1]).ravel()
        return np.asarray(weights @ np.sqrt(np.maximum(self._tape.squared_residuals[: len(weights)], 0)))

    @cached_property
    def moments(self) -> list[Moment]:
        return [self._moment(step, size) for step, size in enumerate(self.sizes.tolist())]

    def pull_back(self, cotangent: Array) -> Array:
        """The gradient of cotangent · angles in the coefficients. It can be asked for once."""
        cotangents = np.zeros(self._tape.angles[: self._tape.row + 1].shape)
        cotangents[-1] = cotangent
        gradient = self._flow.pull_back(self._tape, self.settings.tableau, cotangents)
        return gradient.reshape(*self.angles.shape[:-1], -1)

    def details(self, statevector: EquationSource) -> Json:
        steps, times = len(self.sizes), np.cumsum([0, *self.sizes]).tolist()
        shown = range(0, steps, -(-steps // SHOWN_STEPS))
        if self._control.tolerance:
            end = self._moment(steps)
        else:  # fixed steps never solve the stage at their end, and no circuit should run just to show it
            one_stage = self.settings.model_copy(update={"integrator": Euler(steps=1)})
            end = Evolution(statevector, self.angles, one_stage, False)._moment(0)
        moments = [*map(self._moment, shown), end]
        return {
            "angles": len(self.angles),
            "steps": steps,
            "unfinished": self.unfinished,
            "tau": [times[step] for step in (*shown, steps)],
            "energy": [moment.energy for moment in moments],
            "residual": [moment.residual for moment in moments],
        }

    def _moment(self, step: int, size: float = 0.0) -> Moment:
        tape, at = self._tape, (step * self._stages, 0)
        residual = max(tape.squared_residuals.item(at), 0.0) ** 0.5
        return Moment(size, tape.angles[at], tape.rates[at], tape.energies.item(at), residual)
