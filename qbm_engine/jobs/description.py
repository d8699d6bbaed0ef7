"""What a result says of one Gibbs state."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array, Json, npy
from qbm_engine.core.structure import classical_units
from qbm_engine.methods.spec import MATRIX_UNITS, MAX_DENSE_UNITS
from qbm_engine.methods.state import FromCircuit, FromShots, State

INLINE_UNITS = 12
CHECKPOINT_NUMBERS = 2**18
"""A checkpoint's result leaves out larger artifacts, which would take longer to store than to earn."""


class Report(NamedTuple):
    document: Json
    metrics: dict[str, float]
    artifacts: dict[str, bytes]


def by_string(probabilities: Array) -> dict[str, float]:
    units = len(probabilities).bit_length() - 1
    return {f"{i:0{units}b}": p for i, p in enumerate(probabilities.tolist())}


def observed(observables: Mapping[str, Mapping[str, float]], expectations: Callable[[Terms], Array]) -> Json:
    if not observables:
        return {}
    labels = list({label: None for observable in observables.values() for label in observable})
    values = dict(zip(labels, expectations(Terms.from_labels(labels)).tolist(), strict=True))
    sums = {
        name: sum(weight * values[label] for label, weight in observable.items())
        for name, observable in observables.items()
    }
    return {"observables": sums}


def describe(
    state: State,
    terms: Terms,
    visible: int,
    coefficients: Array,
    observables: Mapping[str, Mapping[str, float]],
    final: bool,
) -> Report:
    """`coefficients` give the energy. The state may have been prepared for a multiple of them."""
    energy, log_partition = float(coefficients @ state.expectations(terms)), float(state.log_partition)
    metrics = {"energy": energy, "log_partition": log_partition, "entropy": float(state.entropy)}
    document: Json = {"probabilities": None, **state.details()}
    probabilities, errors = (
        state.frequencies() if isinstance(state, FromShots) else (state.probabilities, None)
    )
    if visible <= INLINE_UNITS:
        document["probabilities"] = by_string(probabilities)
        document |= {} if errors is None else {"standard_errors": by_string(errors)}
    document |= observed(observables, state.expectations)
    artifacts = {"circuit.qasm": state.qasm().encode()} if isinstance(state, FromCircuit) else {}
    if final or 2**visible <= CHECKPOINT_NUMBERS:
        artifacts["probabilities.npy"] = npy(probabilities)
    widest = MAX_DENSE_UNITS if classical_units(terms, visible) is None else MATRIX_UNITS
    if terms.units <= widest and (final or 4**terms.units <= CHECKPOINT_NUMBERS):
        artifacts["density_matrix.npy"] = npy(state.density_matrix())
    return Report(document, metrics, artifacts)
