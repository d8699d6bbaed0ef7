"""What a job asks of a preparation, and how a preparation refuses it."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Spec

MAX_MEMORY = 6 * 2**30
MAX_DENSE_UNITS = 12
MAX_ENUMERATED_UNITS = 24
MATRIX_UNITS = 10
"""Up to here a density matrix is formed even where the method itself has no need of one."""


@dataclass(frozen=True)
class Workload:
    terms: Terms
    visible: int
    norm: float
    """About √Σθ² for the Hamiltonians that will be met, β included."""
    evaluations: int = 1
    """About how many the job makes."""
    states: int = 1
    """Gibbs states in one evaluation."""
    objective: str | None = None
    """The type of the objective whose gradient is needed, if one is."""
    rows: int = 0
    """Distinct rows of classical data."""
    gaps: float = 0.0
    """Missing bits in the mean row."""
    gradient: bool = True
    """Whether the optimizer asks for the objective's."""
    draws: int = 0
    """Shots of the final state that are wanted as samples."""
    observables: tuple[str, ...] = ()
    """Labels whose expectations are reported."""


class Method(Spec):
    @property
    def noisy(self) -> bool:
        """Whether losses and gradients are random estimates."""
        return False

    @property
    def default_optimizer(self) -> Json:
        """Its type, and the fields whose defaults differ under this method."""
        return {"type": "amsgrad" if self.noisy else "lbfgs"}

    def smaller(self) -> Iterator[Json]:
        """The same method with other settings, which might fit where these do not. The nearest come first."""
        yield from ()

    @abstractmethod
    def estimate(self, work: Workload) -> Estimate:
        """Raises a `SpecError` if the work has no meaning under this method, or cannot fit."""


def too_large(message: str, pointer: str = "") -> SpecError:
    return SpecError(Fault(pointer, message), code="too_large")


def check_memory(size: float) -> int:
    if size > MAX_MEMORY:
        raise too_large(
            f"Expected a job within {MAX_MEMORY / 2**30:g} GiB, got one of {size / 2**30:,.1f} GiB."
        )
    return round(size)
