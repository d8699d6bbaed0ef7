"""How a loss is minimized."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.spec import Choice, Spec

MAX_ITERATIONS = 10_000_000
EPSILON = 1e-8

Rate = Annotated[float, Field(gt=0, le=1e6)]
Momentum = Annotated[float, Field(ge=0, lt=1)]
Metric: TypeAlias = Literal["kubo_mori", "fisher_bures", "wigner_yanase"]


class Descent(Spec):
    type: str
    max_iterations: Annotated[int, Field(ge=0, le=MAX_ITERATIONS)] = 1000
    """The most iterations in each run. With 0, the result gives the starting loss and gradient."""
    tolerance: Annotated[float, Field(ge=0)] | None = None
    """Training stops once no component of the gradient is larger than this. With 0 it does not stop for that
    reason. The default depends on the preparation."""
    restarts: Annotated[int, Field(ge=0, le=1000)] = 0
    """The number of further runs, each from random coefficients. The best of all runs is kept."""

    @property
    def uses_gradient(self) -> bool:
        return True

    @property
    def wants_gradient(self) -> bool:
        """Whether evaluations compute the gradient: for the steps, or to report it if there are none."""
        return self.uses_gradient or not self.max_iterations

    def extended(self, iterations: int) -> Self:
        if (total := self.max_iterations + iterations) > MAX_ITERATIONS:
            message = f"Expected at most {MAX_ITERATIONS:,} in all, got {total:,}."
            raise SpecError(Fault("/iterations", message))
        return self.model_copy(update={"max_iterations": total})


class Lbfgs(Descent):
    """L-BFGS, which chooses its own step sizes and needs few iterations. It needs gradients without noise."""

    type: Literal["lbfgs"] = "lbfgs"


class FirstOrder(Descent):
    learning_rate: Rate = 0.1
    """The scale of a step."""


class GradientDescent(FirstOrder):
    """θ ← θ − learning_rate · gradient."""

    type: Literal["gradient_descent"] = "gradient_descent"


class Moments(FirstOrder):
    beta1: Momentum = 0.9
    """The share of the gradient's running mean that each step keeps."""
    beta2: Momentum = 0.999
    """The share of the running mean of the gradient's square that each step keeps."""
    epsilon: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """Added to the gradient's root mean square before a step is divided by it, so that small gradients take
    short steps. The default depends on the preparation."""


class Adam(Moments):
    """Kingma and Ba's method, with its bias corrections."""

    type: Literal["adam"] = "adam"


class Amsgrad(Moments):
    """Adam, with the largest mean square so far in place of the latest (Reddi et al.)."""

    type: Literal["amsgrad"] = "amsgrad"


class NaturalGradient(FirstOrder):
    """Descent in a quantum Fisher metric of the prepared state."""

    type: Literal["natural_gradient"] = "natural_gradient"
    metric: Metric = "kubo_mori"
    """The quantum Fisher metric. The three differ only if some terms do not commute. `kubo_mori` is the
    Hessian of the relative entropy."""
    learning_rate: Rate = 1.0
    """The scale of a step."""
    damping: Annotated[float, Field(ge=1e-12, le=1e6)] | None = None
    """A number that is added to the metric's diagonal. By default it adapts during training, and each step
    then has a line search."""


class Spsa(FirstOrder):
    """Spall's simultaneous perturbation, which estimates the gradient from two losses."""

    type: Literal["spsa"] = "spsa"
    learning_rate: Rate = 0.2
    """The scale of the first steps."""
    perturbation: Rate = 0.1
    """How far the first perturbations move each coefficient."""

    @property
    def uses_gradient(self) -> bool:
        return False


Optimizer: TypeAlias = Annotated[Lbfgs | Amsgrad | Adam | GradientDescent | NaturalGradient | Spsa, Choice()]
