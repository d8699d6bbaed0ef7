"""What a stored model must be able to do for the jobs that its `usage` lists."""

from abc import ABC, abstractmethod
from typing import Protocol, runtime_checkable

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Report, Result, Values
from qbm_engine.data.data import Patterns, QuantumState
from qbm_engine.data.shots import Shots
from qbm_engine.methods.state import StringDistribution


class RowModel(ABC):
    """A model of whole rows. Its distribution draws, scores and completes them."""

    @property
    @abstractmethod
    def distribution(self) -> StringDistribution: ...

    @abstractmethod
    def score_state(self, data: QuantumState) -> Values: ...

    def score_shots(self, shots: Shots) -> Values:
        raise SpecError(
            Fault("/dataset", "Only a Boltzmann machine scores measurements. Score this on rows.")
        )

    def score_rows(self, rows: Patterns) -> tuple[Values, Array]:
        """Metrics, and each distinct row's log-likelihood."""
        return self.distribution.score(rows)

    def report(self) -> Report:
        """What the result says about how the answer was computed."""
        return Report()

    def accepted(self, result: Result) -> Result:
        """The result, unless the model's method cannot vouch for it, in which case the job fails."""
        return result


class Classifier(Protocol):
    def class_probabilities(self, features: Array) -> Array: ...


@runtime_checkable
class Transformer(Protocol):
    """A model that learned no classes."""

    def predict(self, features: Array) -> Array:
        """Each row's cluster, or its coordinates."""
