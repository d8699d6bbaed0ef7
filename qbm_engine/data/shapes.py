"""What can be said of a dataset without loading it."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Literal, Self

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.limits import too_large
from qbm_engine.core.protocol import Documents
from qbm_engine.core.spec import Spec
from qbm_engine.data.table_spec import MAX_CELLS, MAX_ROWS

WIDEST_MODEL = 1_000
MAX_EXPONENT = 62
"""Counts of rows stop at 2 to this power, so that a vast dataset's shape takes no time."""


def power_of_two(exponent: int) -> int:
    return 1 << min(exponent, MAX_EXPONENT)


@dataclass(frozen=True)
class Shape:
    kind: Literal["patterns", "examples", "state", "expectations"]
    units: int
    """Visible units; for examples, those that encode the class."""
    rows: int
    """At most so many distinct rows."""
    gaps: float = 0.0
    """Missing bits in the mean row; for examples, missing cells."""
    features: int = 0
    classes: int = 0
    count: int = 0
    """Rows in all, repeats included; 0 for quantum data."""
    total: int | None = None
    """The sum of the rows' counts, where a column of whole numbers counts them."""
    weighted: bool = False

    @property
    def observations(self) -> int:
        """What a held-out fraction is a share of."""
        return self.total or self.count

    def repeated(self, pointer: str) -> Self:
        """The shape once each row is repeated by its count, for a learner that takes rows one by one."""
        repeated = replace(self, rows=self.observations, count=self.observations)
        if self.weighted and not (self.total and repeated.fits):
            found = f"counts that add up to {self.total:,}" if self.total else "fractional weights"
            message = (
                f"This job repeats each row by its count, up to {MAX_ROWS:,} rows and {MAX_CELLS:,} cells, "
                f"and got {found}. Use `train` with a target, which takes any weights."
            )
            raise SpecError(Fault(f"{pointer}/weights", message))
        return repeated

    @property
    def missing(self) -> bool:
        return self.gaps > 0

    @property
    def cells(self) -> int:
        if self.kind == "state":
            return power_of_two(2 * self.units)
        return self.count * (self.features or self.units)

    @property
    def fits(self) -> bool:
        return self.count <= MAX_ROWS and self.cells <= MAX_CELLS

    def check_size(self, pointer: str) -> None:
        if not self.fits:
            over, limit, what = (
                (self.count, MAX_ROWS, "rows") if self.count > MAX_ROWS else (self.cells, MAX_CELLS, "cells")
            )
            figure = f"{over:,}" if over < 10**18 else "over 10^18"
            raise too_large(
                f"Expected at most {limit:,} {what}, got {figure}. Use a smaller dataset.", pointer
            )


class DatasetSpec(Spec):
    """The base of every type of dataset."""

    def shape(self, documents: Documents, pointer: str) -> Shape:
        """Check the dataset against the stored tables and measure it, allocating nothing.

        One that is wider than any model is left for the model to refuse, which can say what would fit.
        """
        shape = self._unchecked_shape(documents, pointer)
        if shape.units <= WIDEST_MODEL and shape.kind != "state":
            shape.check_size(pointer)
        return shape

    def narrowed(self, units: int, documents: Documents) -> Self | None:
        """The nearest dataset with at most so many units, and few enough cells to load."""
        widest = self._unchecked_shape(documents, "")
        if widest.units <= units and widest.fits:
            return self
        for fewer in range(min(units, widest.units - 1, WIDEST_MODEL), 0, -1):
            smaller = self._narrowed_to(fewer, documents)
            if smaller is None or smaller._unchecked_shape(documents, "").fits:
                return smaller
        return None

    @abstractmethod
    def _unchecked_shape(self, documents: Documents, pointer: str) -> Shape: ...

    def _narrowed_to(self, units: int, documents: Documents) -> Self | None:
        """This dataset reduced to at most `units` units, or None if it cannot be reduced."""
        return None
