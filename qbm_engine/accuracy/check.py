"""The exact state's verdict on a prepared one. It judges, and never stands in."""

from dataclasses import dataclass

from qbm_engine.core.protocol import JobError, Result
from qbm_engine.methods.state import Quality, Target

MAX_GAP = 1e-3
"""How far a loss or KL divergence may lie from that of the exact state. Fidelity alone would allow 0.01."""


@dataclass(frozen=True)
class Verdict:
    target: Target
    quality: Quality
    gap: float = 0.0

    @property
    def miss(self) -> float:
        """The error as a multiple of what is allowed."""
        gap = self.gap / MAX_GAP if self.target.on_losses else 0.0
        return max((1 - self.quality.fidelity) / (1 - self.target.fidelity), gap)

    @property
    def complaint(self) -> str:
        if self.quality.fidelity < self.target.fidelity:
            return (
                f"The prepared state's fidelity to the exact Gibbs state is {self.quality.fidelity:.10g}, "
                f"below the target of {self.target.fidelity}."
            )
        return (
            f"The prepared and exact Gibbs states differ by {self.gap:.3g} in KL divergence or loss, "
            f"more than {MAX_GAP}."
        )


def missed(verdict: Verdict | None, by: float = 1) -> bool:
    return verdict is not None and verdict.miss > by


def warnings(verdict: Verdict | None) -> list[str]:
    return [verdict.complaint] if verdict and missed(verdict) else []


def accept(result: Result, verdict: Verdict | None) -> Result:
    """The result, unless it misses a binding target."""
    if verdict and missed(verdict) and verdict.target.binding:
        if result.document.get("evolution", {}).get("unfinished"):
            cause = (
                "VarQITE ran out of steps, as it does when coefficients differ by many orders of magnitude."
            )
        else:
            cause = "Nothing that is open is left to refine."
        advice = 'Use smaller coefficients, fewer pinned settings, a lower target_fidelity, or "exact".'
        raise JobError("accuracy_not_reached", f"{verdict.complaint} {cause} {advice}", result)
    return result
