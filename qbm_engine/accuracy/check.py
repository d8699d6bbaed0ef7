"""Checking a prepared state against its reference, and failing a job that misses its target."""

from collections.abc import Sequence
from dataclasses import dataclass

from qbm_engine.accuracy.observables import Observed
from qbm_engine.core.events import JobError
from qbm_engine.core.result import Figures, Report, Result, Source
from qbm_engine.methods.state import State

MAX_GAP = 1e-3
"""How far a loss or KL divergence may be from the reference's. The fidelity target alone would allow 0.01."""


@dataclass(frozen=True)
class AccuracyCheck:
    """A state is held to its method's target against its reference, and to the method's own checks."""

    state: State
    gap: float = 0.0
    """The largest difference between a loss of this state and the same loss of its reference."""
    shortfalls: Sequence[str] = ()
    """A sentence for each further check that the job has made, and that the state has missed."""
    cautions: Sequence[str] = ()
    """The same for checks that never fail a job."""
    observed: Observed | None = None
    """The figures that the job will report of the state, where they are to be checked too."""

    @property
    def excess(self) -> float:
        """The error as a multiple of the allowed error."""
        worst = self.observed and self.observed.worst
        return max(self._state_excess, worst.excess if worst else 0.0)

    @property
    def _state_excess(self) -> float:
        target = self.state.method.target
        if not (target and (quality := self.state.quality)):
            return self.state.excess
        gap = self.gap / MAX_GAP if target.on_losses else 0.0
        return max((1 - quality.fidelity) / (1 - target.fidelity), gap)

    @property
    def missed(self) -> bool:
        return bool(self.warnings)

    @property
    def improvable(self) -> bool:
        """Whether the method should refine its settings, if it has any left."""
        return self.excess > 1 or self.missed

    @property
    def warnings(self) -> list[str]:
        observed = self.observed.warnings if self.observed else ()
        return [*self._against_reference(), *self.state.shortfalls, *observed, *self.shortfalls]

    def _against_reference(self) -> list[str]:
        target = self.state.method.target
        if not (target and self._state_excess > 1 and (quality := self.state.quality)):
            return []
        if quality.fidelity < target.fidelity:
            digits = _telling_digits(quality.fidelity, target.fidelity)
            return [
                f"The prepared state's fidelity to the exact Gibbs state is {quality.fidelity:.{digits}g}, "
                f"below the target of {target.fidelity:.{digits}g}."
            ]
        return [
            f"The prepared and exact Gibbs states differ by {self.gap:.3g} in KL divergence or loss, "
            f"and at most {MAX_GAP} is allowed."
        ]

    def report(self) -> Report:
        quality = self.state.quality
        return Report(
            [Figures(quality.figures() if quality else {}, Source.ACCURACY_CHECK)],
            [*self.warnings, *self.cautions],
            checked={"reference": name}
            if (name := (self.observed or Observed(self.state, {})).reference_name)
            else {},
        )

    def accepted(self, result: Result, place: str = "") -> Result:
        """The result, unless the state misses a binding check. Then the job fails, with `place` first."""
        method = self.state.method
        if method.binding and self.missed:
            message = f"{place}{self.warnings[0]} {method.why_not_refined(self.state)}"
            raise JobError("accuracy_not_reached", message, result)
        return result


def _telling_digits(fidelity: float, target: float) -> int:
    """Four significant digits, or as many as tell a fidelity, its target and 1 apart."""
    apart = (n for n in range(4, 17) if len({f"{value:.{n}g}" for value in (fidelity, target, 1)}) == 3)
    return next(apart, 17)
