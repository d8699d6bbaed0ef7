"""Built-in datasets for classification, each with its own default test data."""

from abc import abstractmethod
from typing import Annotated, Literal, Self

from pydantic import Field

from qbm_engine.core.protocol import Documents
from qbm_engine.data.encodings import Bins, Category
from qbm_engine.data.table_spec import MAX_ROWS, READING, Column, Table
from qbm_engine.data.tabular import Tabular

MAX_DRAWN_ROWS = MAX_ROWS // 10


class ExampleSet(Tabular):
    """A built-in table with columns of numbers, followed by a column with the class, 0 or 1."""

    @property
    @abstractmethod
    def size(self) -> tuple[int, int]:
        """The number of rows and the number of features."""

    @property
    @abstractmethod
    def default_test(self) -> tuple[Self | None, float | None]:
        """The test dataset, or else the test fraction, to use if the job gives neither."""

    def table(self, documents: Documents, pointer: str) -> Table:
        rows, features = self.size
        columns = [
            Column(name=str(position), kind="number", encoding=Bins(), units=1, missing=0, values=None)
            for position in range(features)
        ]
        classes = Category(values=[0, 1])
        label = Column(name="label", kind="number", encoding=classes, units=1, missing=0, values=[0, 1])
        return Table(rows=rows, header=False, columns=[*columns, label], notes=[], reading=READING)

    def selection(
        self, table: Table, pointer: str, labeled: bool = True
    ) -> tuple[list[int] | None, int | None]:
        return list(range(self.size[1])), self.size[1]


class RandomPoints(ExampleSet):
    """Random points in the plane, as many of one class as of the other."""

    rows: Annotated[int, Field(ge=2, le=MAX_DRAWN_ROWS)] = 200
    """The number of training rows."""
    test_rows: Annotated[int, Field(ge=0, le=MAX_DRAWN_ROWS)] = 100
    """The number of further rows that are drawn for testing, unless the job gives other test data."""
    seed: Annotated[int, Field(ge=0, lt=2**53)] | None = None
    """The seed of the random rows. By default it is the job's seed, or the one the model was trained with."""

    @property
    def size(self) -> tuple[int, int]:
        return self.rows, 2

    @property
    def default_test(self) -> tuple[Self | None, None]:
        return self.model_copy(update={"rows": self.test_rows}) if self.test_rows else None, None


class AdHoc(RandomPoints):
    """Havlíček et al.'s points in [0, 2π]², classed by the sign of a random observable in their zz states."""

    type: Literal["ad_hoc"] = "ad_hoc"
    gap: Annotated[float, Field(ge=0, le=0.6)] = 0.3
    """Points whose expectation value is closer to 0 than this are left out, which separates the classes."""


class Linear(RandomPoints):
    """Points in [−1, 1]², of class 1 above the line y = 0.6x − 0.2."""

    type: Literal["linear"] = "linear"


class BreastCancer(ExampleSet):
    """The Wisconsin diagnostic set as scikit-learn ships it; class 1 is benign. A quarter is held out."""

    type: Literal["breast_cancer"] = "breast_cancer"

    @property
    def size(self) -> tuple[int, int]:
        return 569, 30

    @property
    def default_test(self) -> tuple[None, float]:
        return None, 0.25
