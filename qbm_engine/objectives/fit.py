"""How well some weights fit the data, by the prepared state and by the exact one."""

from dataclasses import asdict, dataclass
from functools import cached_property

from qbm_engine.accuracy import check as judge
from qbm_engine.core.protocol import Array, Json
from qbm_engine.methods.exact.method import exact
from qbm_engine.methods.state import Preparation, State
from qbm_engine.objectives.base import Objective


@dataclass(eq=False)
class Fit:
    """One objective at some weights, under one preparation."""

    objective: Objective
    preparation: Preparation
    weights: Array
    state: State

    @classmethod
    def of(
        cls, objective: Objective, preparation: Preparation, weights: Array, differentiable: bool = False
    ) -> "Fit":
        return cls(
            objective,
            preparation,
            weights,
            preparation.prepare(objective.coefficients(weights), differentiable),
        )

    def __post_init__(self) -> None:
        self.loss = self.objective.loss(self.weights, self.state, self.preparation)

    @cached_property
    def metrics(self) -> dict[str, float]:
        return self.objective.metrics(self.weights, self.state, self.loss.value)

    def under(self, objective: Objective) -> "Fit":
        """The same model on other data. Without features, its state is the same too."""
        if objective.features:
            return Fit.of(objective, self.preparation, self.weights)
        return Fit(objective, self.preparation, self.weights, self.state)

    @cached_property
    def truth(self) -> "Fit | None":
        """The same on the exact state, unless this is that."""
        if not self.preparation.target:
            return None
        return Fit.of(self.objective, exact(self.preparation.terms, self.preparation.visible), self.weights)

    @property
    def verdict(self) -> judge.Verdict | None:
        if not (self.preparation.target and self.truth):
            return None
        kl, true_kl = (fit.metrics.get("kl_divergence", 0.0) for fit in (self, self.truth))
        gap = max(abs(kl - true_kl), abs(self.loss.value - self.truth.loss.value))
        return judge.Verdict(self.preparation.target, self.state.quality, gap)

    @property
    def quality(self) -> Json:
        metrics = (self.truth or self).metrics
        return asdict(self.state.quality) | {f"exact_{name}": value for name, value in metrics.items()}
