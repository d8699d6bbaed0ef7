"""The rules by which a column's values become bits. An upload reports them, and a spec can override them."""

from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from qbm_engine.core.errors import shown
from qbm_engine.core.spec import Choice, Spec, invalid
from qbm_engine.data.values import Value, days_of, spelling

MAX_CATEGORIES = 256


def bits_for(count: int) -> int:
    return max(1, (count - 1).bit_length())


def _distinct(values: list[Value]) -> list[Value]:
    seen = set()
    for position, value in enumerate(values):
        if spelling(value) in seen:
            raise invalid(f"Expected each value once, got {shown(value)} again. Remove it.", position)
        seen.add(spelling(value))
    return values


class Listed(Spec):
    """An encoding of a column whose values can be listed."""

    values: Annotated[list[Value], Field(max_length=MAX_CATEGORIES), AfterValidator(_distinct)] = Field([])
    """The values, in the order of their codes. By default those in the column. "" is an empty cell."""

    @property
    def levels(self) -> int:
        return len(self.values)

    @property
    def units(self) -> int:
        return bits_for(self.levels)


class Binary(Listed):
    """One bit for a column of two values: 0 for the first and 1 for the second."""

    type: Literal["binary"] = "binary"


class Category(Listed):
    """The value's position in the list, as a binary number: ⌈log₂ k⌉ bits for k values."""

    type: Literal["category"] = "category"


class OneHot(Listed):
    """One bit for each value, of which exactly one is 1."""

    type: Literal["one_hot"] = "one_hot"

    @property
    def units(self) -> int:
        return self.levels


def _edge(given: Any) -> Any:
    if isinstance(given, str) and days_of(given) is None:
        raise invalid(f"Expected a number, or a date such as 2024-02-29, got {shown(given)}.")
    return given


Edge: TypeAlias = Annotated[float | str, BeforeValidator(_edge)]


class Bins(Spec):
    """The interval that a number lies in, as a binary number: ⌈log₂ k⌉ bits for k intervals."""

    type: Literal["bins"] = "bins"
    count: Annotated[int, Field(ge=2, le=MAX_CATEGORIES)] | None = None
    """The number of intervals, filled as evenly as ties allow. By default two, cut at the median."""
    edges: Annotated[list[Edge], Field(min_length=1, max_length=MAX_CATEGORIES - 1)] | None = None
    """The edges between intervals: numbers, or dates such as 2024-02-29. A value on an edge goes below it."""

    @model_validator(mode="after")
    def _check_edges(self) -> Self:
        for position, (low, high) in enumerate(pairwise(self.cuts), 1):
            if self.edges and high <= low:
                found = f"got {self.edges[position]} after {self.edges[position - 1]}"
                raise invalid(f"Expected rising edges, {found}. Sort them.", "edges", position)
        if self.edges and self.count not in (None, self.levels):
            raise invalid(f"These edges make {self.levels} bins, not {self.count}. Leave count out.", "count")
        return self

    @property
    def cuts(self) -> list[float]:
        """The edges as numbers, with dates as days since 1970."""
        return [days_of(edge) or 0.0 if isinstance(edge, str) else edge for edge in self.edges or ()]

    @property
    def levels(self) -> int:
        return len(self.edges) + 1 if self.edges else self.count or 2

    @property
    def units(self) -> int:
        return bits_for(self.levels)


class Number(Spec):
    """The number itself, as a feature. It needs a dataset with a target, or the job kmeans or pca."""

    type: Literal["number"] = "number"
    units: ClassVar[int] = 0


class Ignored(Spec):
    """The column is left out."""

    type: Literal["ignored"] = "ignored"
    reason: str = "the spec says so"
    """The reason that the column is left out, which is shown in notes and errors."""
    units: ClassVar[int] = 0


Encoding: TypeAlias = Annotated[Binary | Category | OneHot | Bins | Number | Ignored, Choice()]
