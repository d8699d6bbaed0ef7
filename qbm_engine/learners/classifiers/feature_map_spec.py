"""How a classifier turns features into a quantum state, and how it scales them first."""

from math import comb
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field

from qbm_engine.core.errors import shown
from qbm_engine.core.spec import Choice, Spec, invalid


class RepeatedMap(Spec):
    repetitions: Annotated[int, Field(ge=1, le=20)] = 2
    """How often the Hadamards and rotations are applied."""


class Zz(RepeatedMap):
    """Havlíček et al.'s map: Z on every qubit, and ZZ on every pair."""

    type: Literal["zz"] = "zz"
    paulis: ClassVar[list[str]] = ["Z", "ZZ"]


class Z(RepeatedMap):
    """Z on every qubit, with no entanglement."""

    type: Literal["z"] = "z"
    paulis: ClassVar[list[str]] = ["Z"]


def _pauli_string(string: str) -> str:
    if string.strip("IXYZ") or not string.strip("I") or len(string) > 8:
        raise invalid(f"Expected up to 8 of the letters I, X, Y and Z, not all I, got {shown(string)}.")
    return string


class Pauli(RepeatedMap):
    """Any Pauli strings, as in Qiskit's `pauli_feature_map`. A bare list is short for this."""

    type: Literal["pauli"] = "pauli"
    paulis: Annotated[list[Annotated[str, AfterValidator(_pauli_string)]], Field(min_length=1, max_length=50)]
    """The Pauli strings, such as ["Z", "YY"]. A string of k letters acts on every set of k features."""


def _expand(given: Any) -> Any:
    return {"type": "pauli", "paulis": given} if isinstance(given, list) else given


FeatureMap: TypeAlias = Annotated[Zz | Z | Pauli, Choice(), BeforeValidator(_expand)]


def gate_count(feature_map: FeatureMap, qubits: int) -> int:
    rotations = sum(comb(qubits, len(string)) for string in feature_map.paulis)
    return feature_map.repetitions * (2 * qubits + rotations)


class AutoScaling(Spec):
    """Whichever of `none` and several `standard` scalings cross-validates best on the training rows."""

    type: Literal["auto"] = "auto"


class NoScaling(Spec):
    """The features as they are."""

    type: Literal["none"] = "none"


class StandardScaling(Spec):
    """Each feature is standardized, multiplied by `factor`, and shifted by `center`."""

    type: Literal["standard"] = "standard"
    factor: Annotated[float, Field(gt=0, le=1e6)] = 1.0
    """The standard deviation of the scaled features."""
    center: Annotated[float, Field(ge=-1e6, le=1e6)] = 0.0
    """The mean of the scaled features."""


Scaling: TypeAlias = Annotated[AutoScaling | NoScaling | StandardScaling, Choice()]
