"""How a column's values become bits. An upload reports these rules in the form that overrides them."""

import math
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from qbm_engine.core.errors import shown
from qbm_engine.core.spec import Choice, Spec, invalid

MAX_CATEGORIES = 256
MAX_NUMBER = 1e100

NO = ("no", "n", "false", "f", "off", "nein", "falsch", "non", "faux", "nee", "falso")
YES = ("yes", "y", "true", "t", "on", "ja", "wahr", "oui", "vrai", "ja", "verdadero")
TRUTH: dict[str | float, int] = {0.0: 0, 1.0: 1} | dict.fromkeys(NO, 0) | dict.fromkeys(YES, 1)


def _scalar(value: Any) -> Any:
    if not (isinstance(value, str) or (isinstance(value, int | float) and abs(value) <= MAX_NUMBER)):
        raise invalid(f"Expected a word, a finite number, true or false, got {shown(value)}.")
    return value


Value: TypeAlias = Annotated[bool | int | float | str, BeforeValidator(_scalar)]


def folded(text: str) -> str:
    """Text without regard to letter case, stray spaces or a closing period."""
    spaced = " ".join(unicodedata.normalize("NFKC", text).split()).casefold()
    return spaced.removesuffix(".") or spaced


def key(value: Value) -> str | float:
    """What all spellings of one value share: " Yes" is "yes", and "1.0" is 1."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    text = folded(str(value))
    try:
        return float(text) if "_" not in text and math.isfinite(float(text)) else text
    except ValueError:
        return text


def ordered(values: Sequence[Value]) -> list[Value]:
    """Numbers upward, then words by the alphabet; of two values, a no comes first."""
    by_key = sorted(values, key=lambda value: (isinstance(key(value), str), key(value)))
    if len(by_key) == 2 and isinstance(key(by_key[0]), str):
        return sorted(by_key, key=lambda value: key(value) not in (*NO, "-"))
    return by_key


def bits_for(count: int) -> int:
    return max(1, (count - 1).bit_length())


def _distinct(values: list[Value]) -> list[Value]:
    seen = set()
    for position, value in enumerate(values):
        if key(value) in seen:
            raise invalid(f"Expected each value once, got {shown(value)} again. Remove it.", position)
        seen.add(key(value))
    return values


class Listed(Spec):
    """An encoding of a column whose values can be listed."""

    values: Annotated[list[Value], Field(max_length=MAX_CATEGORIES), AfterValidator(_distinct)] = Field([])
    """The values, in the order of their codes. By default those in the column."""

    @property
    def levels(self) -> int:
        return len(self.values)

    @property
    def units(self) -> int:
        return bits_for(self.levels)

    def codes(self) -> dict[str | float, int]:
        """Each value's code by its key. A no and a yes also answer to the other ways of writing them."""
        codes = {key(value): code for code, value in enumerate(self.values)}
        truths = [TRUTH.get(name) for name in codes]
        if truths in ([0, 1], [1, 0]):
            return {name: truth ^ (truths[0] == 1) for name, truth in TRUTH.items()}
        return codes


class Binary(Listed):
    """One bit: the first of two values is 0."""

    type: Literal["binary"] = "binary"


class Category(Listed):
    """The value's position in the list, as a binary number: ⌈log₂ k⌉ bits for k values."""

    type: Literal["category"] = "category"


class OneHot(Listed):
    """A bit for each value."""

    type: Literal["one_hot"] = "one_hot"

    @property
    def units(self) -> int:
        return self.levels


class Bins(Spec):
    """The interval that a number lies in, as a binary number: ⌈log₂ k⌉ bits for k intervals."""

    type: Literal["bins"] = "bins"
    count: Annotated[int, Field(ge=2, le=MAX_CATEGORIES)] | None = None
    """So many intervals, as evenly filled as ties allow. Two by default: a cut at the median."""
    edges: Annotated[list[float], Field(min_length=1, max_length=MAX_CATEGORIES - 1)] | None = None
    """Where to cut instead. A number equal to an edge lies below it."""

    @model_validator(mode="after")
    def _check_edges(self) -> Self:
        for position, (low, high) in enumerate(pairwise(self.edges or ()), 1):
            if high <= low:
                raise invalid(f"Expected rising edges, got {high} after {low}.", "edges", position)
        if self.edges and self.count not in (None, self.levels):
            raise invalid(f"These edges make {self.levels} bins, not {self.count}. Leave count out.", "count")
        return self

    @property
    def levels(self) -> int:
        return len(self.edges) + 1 if self.edges else self.count or 2

    @property
    def units(self) -> int:
        return bits_for(self.levels)


class Number(Spec):
    """The number itself. Only for features: where there is a target, and in kmeans and pca."""

    type: Literal["number"] = "number"

    @property
    def units(self) -> int:
        return 0


class Ignored(Spec):
    """The column is left out."""

    type: Literal["ignored"] = "ignored"
    reason: str = "the spec says so"
    """Why, for people."""

    @property
    def units(self) -> int:
        return 0


Encoding: TypeAlias = Annotated[Binary | Category | OneHot | Bins | Number | Ignored, Choice()]
