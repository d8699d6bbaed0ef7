"""One evolution through imaginary time, and the gradient of anything computed from its final angles."""

from typing import NamedTuple, cast

import numpy as np

from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Array, Json
from qbm_engine.methods.varqite.equations import ForwardSource
from qbm_engine.methods.varqite.flows import flow_for
from qbm_engine.methods.varqite.settings import VarqiteSettings
from qbm_engine.methods.varqite.settings_spec import AdaptiveSteps, Euler
from qbm_engine.methods.varqite.stepping import OUT_OF_STEPS, UNDER_WAY, StepControl, Tape

DURATION = 0.5
"""Coefficients include β, so every evolution ends at τ = 1/2."""
SHOWN_STEPS = 200


class Stage(NamedTuple):
    """The solution of the equations at one point of an evolution."""

    angles: Array
    rates: Array
    energy: float
    residual: float


class Evolution:
    def __init__(
        self,
        source: ForwardSource,
        angles: Array,
        settings: VarqiteSettings,
        differentiable: bool,
        sizes: Array | None = None,
        low_memory: bool = False,
    ) -> None:
        """Evolve, with steps of any given `sizes`. With `low_memory`, the adjoint solves stages again."""
        self.settings, self.differentiable = settings, differentiable
        self._flow = flow_for(source, angles, settings.regularization, differentiable, low_memory)
        self._control, integrator = StepControl(settings.tableau), settings.integrator
        if sizes is None and isinstance(integrator, AdaptiveSteps):
            # Stopping early would hide the small terms of a Hamiltonian from its gradient.
            self._control = StepControl(
                settings.tableau, cast(float, integrator.tolerance), not differentiable
            )
        if sizes is None:
            count = getattr(integrator, "steps", 1)
            sizes = np.full(count, DURATION / count)
        tape = Tape.starting(np.atleast_2d(angles), self._control, sizes)
        self._flow.fill(tape, self._control)
        while tape.outcome == UNDER_WAY:
            self._flow.fill(tape := tape.doubled(), self._control)
        self._tape, self._stages = tape, len(settings.tableau.weights)
        self.sizes = tape.sizes[: tape.row // self._stages]
        self.angles = tape.angles[tape.row].reshape(angles.shape)
        self.unfinished = tape.outcome == OUT_OF_STEPS
        """Whether it ran out of steps. Its state is then checked for accuracy like any other."""
        if not (tape.row and np.isfinite(self.angles).all()):
            raise JobError("diverged", "VarQITE could not take a step. Scale the Hamiltonian down.")

    @property
    def residual(self) -> Array:
        """∫ r dτ for each case, by the integrator's own weights."""
        return self._integral(np.sqrt(np.maximum(self._tape.squared_residuals[: self._tape.row], 0)))

    @property
    def integrated_energy(self) -> float:
        """∫⟨H⟩ dτ for the first case. An evolution that stopped early stays at its last energy."""
        energies, rest = self._tape.energies[:, 0], DURATION - self.sizes.sum()
        return float(
            self._integral(energies) + (rest * energies[self._tape.row] if self._control.tolerance else 0)
        )

    def _integral(self, by_stage: Array) -> Array:
        weights = np.outer(self.sizes, self.settings.tableau.weights[-1]).ravel()
        return np.asarray(weights @ by_stage[: len(weights)])

    def pull_back(self, cotangent: Array) -> Array:
        """The gradient of cotangent · angles in the coefficients. It can be asked for once."""
        cotangents = np.zeros(self._tape.angles[: self._tape.row + 1].shape)
        cotangents[-1] = cotangent
        gradient = self._flow.pull_back(self._tape, self.settings.tableau, cotangents)
        return gradient.reshape(*self.angles.shape[:-1], -1)

    def details(self, simulated: ForwardSource) -> Json:
        """What a result shows under `evolution`."""
        count, times = len(self.sizes), np.cumsum([0, *self.sizes]).tolist()
        shown = range(0, count, -(-count // SHOWN_STEPS))
        if self._control.tolerance:
            end = self.first_stage(count)
        else:  # fixed steps never solve the stage at their end, and no circuit should run just to show it
            one_stage = self.settings.model_copy(update={"integrator": Euler(steps=1)})
            end = Evolution(simulated, self.angles, one_stage, False).first_stage(0)
        stages = [*map(self.first_stage, shown), end]
        return {
            "angles": len(self.angles),
            "steps": count,
            "unfinished": self.unfinished,
            "tau": [times[step] for step in (*shown, count)],
            "energy": [stage.energy for stage in stages],
            "residual": [stage.residual for stage in stages],
        }

    def first_stage(self, step: int) -> Stage:
        """The stage at the start of a step, for the first case."""
        tape, at = self._tape, (step * self._stages, 0)
        residual = max(tape.squared_residuals.item(at), 0.0) ** 0.5
        return Stage(tape.angles[at], tape.rates[at], tape.energies.item(at), residual)
