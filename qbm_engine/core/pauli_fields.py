"""Pauli labels and sums of them as fields of a spec, and how they are placed on a model's units."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from qbm_engine.core.errors import Fault, SpecError, shown
from qbm_engine.core.notation import MAX_TERMS, MAX_UNITS, read_labels, read_sum
from qbm_engine.core.paulis import dense, is_identity, is_sparse, width

MAX_COEFFICIENT = 1e12

Coefficient = Annotated[float, Field(ge=-MAX_COEFFICIENT, le=MAX_COEFFICIENT)]
Beta = Annotated[float, Field(ge=0, le=MAX_COEFFICIENT)]
Units = Annotated[int, Field(ge=1, le=MAX_UNITS)]
Labels = Annotated[list[str], Field(max_length=MAX_TERMS), AfterValidator(read_labels)]
PauliSum = Annotated[
    dict[str, Coefficient],
    BeforeValidator(read_sum, json_schema_input_type=dict[str, Coefficient] | list[list[Any]] | str),
]


def check_width(labels: Collection[str], units: int, pointer: str, meaning: str) -> None:
    """Refuse labels that do not fit on `units` units. `meaning` tells the user where that number is from."""
    for label in labels:
        if is_sparse(label) and width([label]) > units:
            message = f"Expected units from 0 to {units - 1}, {meaning}, got {shown(label)}."
            raise SpecError(Fault(pointer, message))
        if not is_sparse(label) and len(label) != units:
            message = (
                f"Expected labels of {units} letters, {meaning}, got {len(label)} in {shown(label)}. "
                'Write I for each idle unit, or number the units, as in "X0 Z1".'
            )
            raise SpecError(Fault(pointer, message))


def stated_width(labels: Collection[str], units: int | None, pointer: str) -> int:
    """The width of a sum that has a `units` field beside it, at `pointer`."""
    if units:
        check_width(labels, units, pointer, "as units says")
    return units or width(labels)


def leading_part(values: dict[str, float], units: int) -> dict[str, float]:
    """The terms of a sum that act on its first `units` units alone."""
    padded = ((dense(label, max(units, width([label]))), value) for label, value in values.items())
    return {label[:units]: value for label, value in padded if is_identity(label[units:])}
