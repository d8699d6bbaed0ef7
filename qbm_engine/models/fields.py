"""The types of the fields `connectivity` and `tied`, which each take several forms."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from qbm_engine.core.errors import nearest, shown
from qbm_engine.core.notation import MAX_TERMS
from qbm_engine.core.pauli_fields import Labels
from qbm_engine.core.spec import TAG, invalid

GRAPHS = ("full", "semi_restricted", "restricted", "chain")


def _graph_or_edges(given: Any) -> Any:
    """One clear fault, where a union would give one for each of its members."""
    if not isinstance(given, list):
        if given not in GRAPHS:
            raise invalid(
                f"Expected a name or a list of edges, got {shown(given)}. {nearest(shown(given), GRAPHS)}"
            )
        return given
    for position, edge in enumerate(given):
        ends = isinstance(edge, list) and len(edge) == 2 and all(type(end) is int for end in edge)
        if not ends or edge[0] == edge[1] or min(edge) < 0:
            found = f"[{shown(edge[0])}, {shown(edge[1])}]" if ends else shown(edge)
            raise invalid(f"Expected two different units from 0 up, such as [0, 1], got {found}.", position)
    return given


Connectivity = Annotated[
    Literal["full", "semi_restricted", "restricted", "chain"] | list[list[int]],
    BeforeValidator(_graph_or_edges),
]


def _form_of_ties(given: Any) -> str:
    return TAG + ("groups" if isinstance(given, list) else "switch")


def _lists_of_labels(given: Any) -> Any:
    if not isinstance(given, bool) and not (
        isinstance(given, list) and all(isinstance(it, list) for it in given)
    ):
        raise invalid(f'Expected true, or lists of labels such as [["ZZI", "IZZ"]], got {shown(given)}.')
    return given


Tied = Annotated[
    Annotated[bool, Tag(TAG + "switch")]
    | Annotated[list[Labels], Field(max_length=MAX_TERMS), Tag(TAG + "groups")],
    Discriminator(_form_of_ties),
    BeforeValidator(_lists_of_labels),
]
