"""What training minimizes."""

from abc import abstractmethod
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.paulis import Terms
from qbm_engine.core.spec import Choice, Spec
from qbm_engine.core.structure import independent
from qbm_engine.data.shapes import Shape
from qbm_engine.methods.spec import MAX_DENSE_UNITS, too_large

Penalty = Annotated[float, Field(ge=0, le=1e6)]

SUITED = {
    "patterns": ("classical data without a target", "likelihood"),
    "examples": ("data with a target", "conditional"),
    "state": ("a quantum state", "relative_entropy"),
    "expectations": ("expectation values", "relative_entropy"),
}


class Criterion(Spec):
    type: str
    l2: Penalty = 1e-5
    """The loss includes this times Σθ². Without it, coefficients can grow past what any device can run."""

    @abstractmethod
    def check(self, shape: Shape, terms: Terms, pointer: str) -> None:
        """Refuse data or terms for which the objective has no meaning."""

    def states(self, shape: Shape, terms: Terms) -> int:
        """How many Gibbs states of the model's size one evaluation is worth."""
        return 1

    def _need(self, shape: Shape, pointer: str, *kinds: str, complete: bool = False) -> None:
        data, suited = SUITED[shape.kind]
        if shape.kind not in kinds:
            raise SpecError(
                Fault(pointer, f'{self.type} has no meaning for {data}. Use the objective "{suited}".')
            )
        if complete and shape.missing:
            message = f'{self.type} cannot use rows with missing cells. The objective "likelihood" can.'
            raise SpecError(Fault(pointer, message))


class Likelihood(Criterion):
    """The negative log-likelihood of the rows. Missing cells are summed over."""

    type: Literal["likelihood"] = "likelihood"

    def check(self, shape: Shape, terms: Terms, pointer: str) -> None:
        self._need(shape, pointer, "patterns")


class LikelihoodBound(Criterion):
    """The Golden–Thompson bound of Amin et al. Terms that flip visible units are held fixed."""

    type: Literal["likelihood_bound"] = "likelihood_bound"

    def check(self, shape: Shape, terms: Terms, pointer: str) -> None:
        self._need(shape, pointer, "patterns", complete=True)

    def states(self, shape: Shape, terms: Terms) -> int:
        return 1 if independent(terms, shape.units) else 1 + (shape.rows >> 2 * shape.units)


class RelativeEntropy(Criterion):
    """The quantum relative entropy from the data's state to that of the visible units."""

    type: Literal["relative_entropy"] = "relative_entropy"
    embedding: Literal["diagonal", "pure"] = "diagonal"
    """How classical data becomes a state: Σ p|v⟩⟨v|, or the pure state Σ √p|v⟩."""

    def check(self, shape: Shape, terms: Terms, pointer: str) -> None:
        self._need(shape, pointer, "patterns", "state", "expectations", complete=True)
        if shape.kind == "expectations" and terms.units > shape.units:
            message = "Expectation values cannot train hidden units. Remove them, or give a density_matrix."
            raise SpecError(Fault("/model/hidden", message))
        if shape.kind == "state" and shape.units > MAX_DENSE_UNITS:
            raise too_large(
                f"Expected a state of at most {MAX_DENSE_UNITS} units, got {shape.units}.", "/dataset"
            )


class Conditional(Criterion):
    """The negative log-likelihood of each row's class, under coefficients linear in its features."""

    type: Literal["conditional"] = "conditional"
    l2: Penalty = 1e-2
    """The loss includes this times the sum of the squares of all weights."""

    def check(self, shape: Shape, terms: Terms, pointer: str) -> None:
        self._need(shape, pointer, "examples")

    def states(self, shape: Shape, terms: Terms) -> int:
        return shape.rows


Objective: TypeAlias = Annotated[Likelihood | LikelihoodBound | RelativeEntropy | Conditional, Choice()]
