"""What objectives and jobs may ask of a way to Gibbs states, and of the states that it gives."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array, Json


@dataclass(frozen=True)
class Quality:
    """A prepared state against the exact one. `residual` is the motion that an ansatz could not follow."""

    fidelity: float = 1.0
    residual: float = 0.0


@dataclass(frozen=True)
class Target:
    """A missed target fails the job if it is `binding`, and is a warning otherwise."""

    fidelity: float
    binding: bool
    on_losses: bool = True
    """Whether losses must match those of the exact state too, which under shot noise they cannot."""


class State(Protocol):
    """ρ ≈ exp(−H)/Z, or one such state for each row of a matrix of coefficients.

    Gradients are in the coefficients of H, and are those of this very state, errors included.
    """

    @property
    def probabilities(self) -> Array:
        """Of each string of the visible units."""

    @property
    def log_partition(self) -> Array: ...

    @property
    def entropy(self) -> Array: ...

    @property
    def quality(self) -> Quality: ...

    def pull_back(self, weights: Array) -> Array:
        """The gradient of weights · probabilities."""

    def log_partition_gradient(self) -> Array: ...

    def visible_matrix(self) -> Array:
        """ρ with the hidden units traced out."""

    def pull_back_matrix(self, observable: Array) -> Array:
        """The gradient of Tr(observable · visible_matrix)."""

    def density_matrix(self) -> Array: ...

    def expectations(self, terms: Terms) -> Array: ...

    def details(self) -> Json:
        """What a result shows of how the state was made."""


@runtime_checkable
class FromCircuit(Protocol):
    def qasm(self) -> str:
        """OpenQASM 3 for the circuit that prepares this state."""


@runtime_checkable
class FromShots(Protocol):
    def frequencies(self) -> tuple[Array, Array]:
        """The measured probability of each string of the visible units, and its standard error."""


class Preparation(Protocol):
    """A method with all its settings chosen, for one list of terms."""

    terms: Terms
    visible: int

    @property
    def by_moments(self) -> bool:
        """Whether a loss should be written through log Z where it can, rather than through the matrix ρ."""

    @property
    def target(self) -> Target | None:
        """What the exact state holds this method to, if anything."""

    @property
    def settings(self) -> Json:
        """Those in force, from which the method can be built again."""

    def prepare(self, coefficients: Array, differentiable: bool = False) -> State:
        """A differentiable state gives one gradient, and then lets go of what it kept for that."""

    def on(self, terms: Terms) -> "Preparation":
        """The same method for other terms, on units that are all hidden."""

    def refined(self, state: State) -> "Preparation | None":
        """Settings that should do better than they did on this state, if any are left to refine."""
