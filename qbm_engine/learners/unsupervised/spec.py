"""The fields and checks that `kmeans` and `pca` both have."""

from collections.abc import Iterator
from typing import Literal

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.data.layouts import Layout
from qbm_engine.data.shapes import Shape
from qbm_engine.data.spec import NumericDataset
from qbm_engine.data.stored_spec import Points, Stored
from qbm_engine.data.table_spec import Table
from qbm_engine.learners.spec import Learner

MAX_PCA_FEATURES = 2_048


class _NumericColumns(Stored):
    """A table whose text and date columns stay out even if it has a target, which is only for scoring."""

    def layout(self, table: Table, pointer: str, numeric: bool = False) -> Layout:
        layout, named = super().layout(table, pointer, numeric), self.overrides(table, pointer)
        kept = [
            v for v in layout.variables if table.columns[v.position].kind == "number" or v.position in named
        ]
        if not kept:
            message = "Expected a column of numbers, got none. Name others in `columns`."
            raise SpecError(Fault(pointer, message))
        return layout.model_copy(update={"variables": kept})


class UnsupervisedSpec(Learner):
    dataset: NumericDataset
    """Rows of numbers. Their classes, if they have any, are not used for learning."""
    scaling: Literal["none", "standard"] = "none"
    """`standard` first gives every feature a mean of 0 and a standard deviation of 1."""

    @property
    def rows(self) -> NumericDataset:
        """The dataset, with the same features whether or not it has a target."""
        dataset = self.dataset
        return (
            _NumericColumns(**dict(dataset))
            if isinstance(dataset, Stored) and not dataset.columns
            else dataset
        )

    def _shape(self, documents: Documents) -> Shape:
        shape = self.rows.view(documents, "/dataset", numeric=True)[1]
        shape.check_size("/dataset")
        return shape

    def _smaller(self, documents: Documents) -> Iterator[Json]:
        """Cheaper specs to suggest: first with a simpler backend, and then with only the first columns."""
        yield from super()._smaller(documents)
        variables = self.rows.view(documents, "/dataset", numeric=True)[0].variables
        written = self.dataset.model_dump(mode="json")
        for width in (count for count in (MAX_PCA_FEATURES, 256, 16, 4) if count < len(variables)):
            if isinstance(self.dataset, Stored):
                yield {"dataset": written | {"columns": [column.position for column in variables[:width]]}}
            elif isinstance(self.dataset, Points):
                yield {"dataset": written | {"features": [row[:width] for row in self.dataset.features]}}
