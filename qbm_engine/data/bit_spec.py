"""Datasets of bit strings: written out in the spec, or generated."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, Field

from qbm_engine.core.errors import shown
from qbm_engine.core.protocol import Documents
from qbm_engine.core.spec import invalid
from qbm_engine.data.shapes import DatasetSpec, Shape, power_of_two

ROUNDING = 0.011
"""The sum of the probabilities may differ from 1 by this much, so that three times 0.33 is accepted."""

Strings = TypeVar("Strings", bound=Collection[str])
Size = Annotated[int, Field(ge=1, le=10**18)]


def _check_strings(strings: Strings, letters: str, described: str) -> Strings:
    first = next(iter(strings), None)
    if first is None:
        raise invalid('Expected at least one bit string, got none. Add one, such as "01".')
    if (
        first
        and len(set(map(len, strings))) == 1
        and not "".join(strings).translate(dict.fromkeys(letters.encode()))
    ):
        return strings  # the loop below is for finding the fault
    for row, string in enumerate(strings):
        where = string if isinstance(strings, dict) else row
        if string.strip(letters) or not string:
            raise invalid(f"Expected a string of {described}, got {shown(string)} in row {row}.", where)
        if len(string) != len(first):
            raise invalid(
                f"Expected rows of one length: {shown(first)} has {len(first)} bits, "
                f"but row {row}, {shown(string)}, has {len(string)}.",
                where,
            )
    return strings


def _check_rows(rows: list[str]) -> list[str]:
    return _check_strings(rows, "01?", "0, 1 and ? (missing)")


def _check_probabilities(probabilities: dict[str, float]) -> dict[str, float]:
    for string, probability in _check_strings(probabilities, "01", "0 and 1").items():
        if probability < 0:
            raise invalid(
                f"Expected a probability of 0 or more, got the negative number {probability}.", string
            )
    if abs((total := sum(probabilities.values())) - 1) > ROUNDING:
        raise invalid(f"Expected probabilities that sum to 1, got {total:g}. Divide each by that sum.")
    return probabilities


def _patterns(units: int, count: int, gaps: float = 0.0) -> Shape:
    return Shape("patterns", units, min(count, power_of_two(units << bool(gaps))), gaps, count=count)


class Samples(DatasetSpec):
    """Observed bit strings."""

    type: Literal["samples"] = "samples"
    rows: Annotated[list[str], AfterValidator(_check_rows)]
    """The rows, as bit strings of one length, such as "0110". A ? marks a missing bit."""

    @cached_property
    def _gaps(self) -> float:
        return "".join(self.rows).count("?") / len(self.rows)

    def _unchecked_shape(self, documents: Documents, pointer: str) -> Shape:
        return _patterns(len(self.rows[0]), len(self.rows), self._gaps)

    def _narrowed_to(self, units: int, documents: Documents) -> Self:
        return type(self)(rows=[row[:units] for row in self.rows])


class Distribution(DatasetSpec):
    """Bit strings with their probabilities."""

    type: Literal["distribution"] = "distribution"
    probabilities: Annotated[dict[str, float], AfterValidator(_check_probabilities)]
    """The probability of each bit string. Strings that are left out have probability 0."""

    def _unchecked_shape(self, documents: Documents, pointer: str) -> Shape:
        return _patterns(len(next(iter(self.probabilities))), sum(map(bool, self.probabilities.values())))

    def _narrowed_to(self, units: int, documents: Documents) -> Self:
        marginal: dict[str, float] = defaultdict(float)
        for string, probability in self.probabilities.items():
            marginal[string[:units]] += probability
        return self.model_copy(update={"probabilities": dict(marginal)})


class BarsAndStripes(DatasetSpec):
    """All images of horizontal or vertical stripes, equally likely. Each pixel is a unit, row by row."""

    type: Literal["bars_and_stripes"] = "bars_and_stripes"
    rows: Size = 2
    """The image's height in pixels."""
    columns: Size = 2
    """The image's width in pixels."""
    solid: bool = True
    """Whether to keep the all-0 and the all-1 image."""

    def model_post_init(self, context: object) -> None:
        if self.rows == self.columns == 1 and not self.solid:
            raise invalid("A 1×1 image is always solid. Set solid to true, or use a larger image.", "solid")

    def _unchecked_shape(self, documents: Documents, pointer: str) -> Shape:
        images = power_of_two(self.rows) + power_of_two(self.columns) - (2 if self.solid else 4)
        return _patterns(self.rows * self.columns, images)

    def _narrowed_to(self, units: int, documents: Documents) -> Self | None:
        heights = range(1, min(self.rows, units) + 1)
        sizes = [(rows, min(self.columns, units // rows)) for rows in heights]
        rows, columns = max(sizes, key=lambda size: (min(size), max(size)))
        if rows == columns == 1 and not self.solid:
            return None
        return self.model_copy(update={"rows": rows, "columns": columns})


class Bell(DatasetSpec):
    """The strings 00 and 11, each with probability 1/2."""

    type: Literal["bell"] = "bell"

    def _unchecked_shape(self, documents: Documents, pointer: str) -> Shape:
        return _patterns(2, 2)


class VariableWidth(DatasetSpec):
    units: Size = 3
    """How many bits a row has."""

    def _narrowed_to(self, units: int, documents: Documents) -> Self:
        return self.model_copy(update={"units": units})


class Ghz(VariableWidth):
    """The string of all 0 and the string of all 1, each with probability 1/2."""

    type: Literal["ghz"] = "ghz"

    def _unchecked_shape(self, documents: Documents, pointer: str) -> Shape:
        return _patterns(self.units, 2)


class Parity(VariableWidth):
    """Every string with an even number of ones, equally likely."""

    type: Literal["parity"] = "parity"

    def _unchecked_shape(self, documents: Documents, pointer: str) -> Shape:
        return _patterns(self.units, power_of_two(self.units - 1))


class BernoulliMixture(VariableWidth):
    """Noisy copies of a few random strings, as in Amin et al., Quantum Boltzmann Machine (2018)."""

    type: Literal["bernoulli_mixture"] = "bernoulli_mixture"
    modes: Annotated[int, Field(ge=1, le=10_000)] = 8
    """The number of random strings (modes) that the rows are noisy copies of."""
    p: Annotated[float, Field(ge=0, le=1)] = 0.9
    """The probability that a bit of a row agrees with the mode that the row was copied from."""
    rows: Size = 1_000
    """The number of rows to draw."""
    seed: Annotated[int, Field(ge=0, lt=2**53)] | None = None
    """The seed of the modes and the rows. By default it is the job's seed."""

    def _unchecked_shape(self, documents: Documents, pointer: str) -> Shape:
        return _patterns(self.units, self.rows)
