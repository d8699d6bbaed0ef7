"""The jobs `kmeans` and `pca`."""

from collections.abc import Iterator
from math import ceil
from typing import Annotated, Literal, Self

from pydantic import Field

from qbm_engine.backends.spec import Demand
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.data.encodings import bits_for
from qbm_engine.data.layouts import Layout
from qbm_engine.data.spec import NumericDataset, Points, Shape, Stored
from qbm_engine.data.table_spec import Table
from qbm_engine.learners.spec import Learner, Work, check_count

MAX_LABELS = 2_000_000
MAX_PCA_FEATURES = 2_048
MAX_CIRCUIT_FEATURES = 16
DEFAULT_COMPONENTS = 16


class _Judged(Stored):
    """A table whose target only judges the result, and so does not bring in its columns of words or dates."""

    def layout(self, table: Table, pointer: str, numeric: bool = False) -> Layout:
        layout, named = super().layout(table, pointer, numeric), self.overrides(table, pointer)
        kept = [
            v for v in layout.variables if table.columns[v.position].kind == "number" or v.position in named
        ]
        if not kept:
            raise SpecError(
                Fault(pointer, "Expected a column of numbers, got none. Name others in `columns`.")
            )
        return layout.model_copy(update={"variables": kept})


class Unsupervised(Learner):
    dataset: NumericDataset
    """Rows of numbers. Their classes, if they have any, take no part."""
    scaling: Literal["none", "standard"] = "none"
    """`standard` first gives every feature a mean of 0 and a spread of 1."""

    @property
    def rows(self) -> NumericDataset:
        """The dataset, with the same features whether or not it has a target."""
        dataset = self.dataset
        return _Judged(**dict(dataset)) if isinstance(dataset, Stored) and not dataset.columns else dataset

    def _shape(self, documents: Documents) -> Shape:
        shape = self.rows.view(documents, "/dataset", numeric=True)[1]
        shape.check_size("/dataset")
        return shape

    def _smaller(self, documents: Documents) -> Iterator[Json]:
        """First the statevector, then the leading columns."""
        yield from super()._smaller(documents)
        variables = self.rows.view(documents, "/dataset", numeric=True)[0].variables
        written = self.dataset.model_dump(mode="json")
        for width in (count for count in (MAX_PCA_FEATURES, 256, 16, 4) if count < len(variables)):
            if isinstance(self.dataset, Stored):
                yield {"dataset": written | {"columns": [column.position for column in variables[:width]]}}
            elif isinstance(self.dataset, Points):
                yield {"dataset": written | {"features": [row[:width] for row in self.dataset.features]}}


class Kmeans(Unsupervised):
    """Lloyd's algorithm, with every distance from a swap test between amplitude-encoded vectors."""

    type: Literal["kmeans"] = "kmeans"
    clusters: Annotated[int, Field(ge=1, le=1_024)] = 2
    """How many."""
    starts: Annotated[int, Field(ge=1, le=1_000)] | None = None
    """Runs from k-means++ centers, of which the best is kept. By default 10, or 5 with shots."""
    max_iterations: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """For each start. By default 300, or 10 with shots."""
    nearest: Literal["classical", "grover"] = "classical"
    """How a row's nearest center is found. `grover` is Dürr and Høyer's minimum finding."""

    @property
    def limits(self) -> tuple[int, int]:
        """The starts, and the iterations of each."""
        starts, iterations = (5, 10) if self.sampled else (10, 300)
        return self.starts or starts, self.max_iterations or iterations

    def extended(self, iterations: int) -> Self:
        raise SpecError(
            Fault("/iterations", "A start of kmeans that has ended cannot go on. Submit it anew.")
        )

    def work(self, documents: Documents) -> Work:
        shape, (starts, iterations) = self._shape(documents), self.limits
        if self.clusters > shape.count:
            message = f"Expected at most a cluster for each of {shape.count} rows, got {self.clusters}."
            raise SpecError(Fault("/clusters", message))
        check_count(shape.count, MAX_LABELS, "rows", "/dataset", "Cluster a sample, and predict the rest.")
        register, distances = bits_for(shape.features + 1), shape.count * self.clusters
        steps = starts * (iterations if self.sampled else min(iterations, 5 + round(shape.count**0.25 * 2)))
        search = 4e-7 if self.nearest == "grover" else 0
        seconds = 0.05 + steps * (
            2e-4 + 2e-8 * shape.cells + distances * (1e-8 + 1e-10 * shape.features + search)
        )
        memory = 2**27 + 56 * shape.cells + 200 * shape.count
        demand = Demand(2 * register + 1, distances, 1, 2 * 2**register + 7 * register)
        if search:
            marks, counts = min(distances, 2**self.clusters), ceil(2 ** (bits_for(self.clusters) / 2))
            demand += Demand(bits_for(self.clusters), marks * counts, 1, 4 * self.clusters * counts)
        memory += 32 * demand.circuits * (demand.gates + self.clusters * bool(search)) * self.sampled
        return Work(seconds, memory, steps, demand.times(steps))


class Pca(Unsupervised):
    """The covariance as a density matrix ρ, and its spectrum and vectors by phase estimation of exp(2πiρ)."""

    type: Literal["pca"] = "pca"
    components: Annotated[int, Field(ge=1, le=MAX_PCA_FEATURES)] | None = None
    """How many to report. By default all, up to 16."""
    precision_bits: Annotated[int, Field(ge=1, le=14)] = 8
    """The qubits that hold an eigenvalue. The resolution is 2 to the minus this."""

    def work(self, documents: Documents) -> Work:
        shape, bits = self._shape(documents), self.precision_bits
        if shape.count < 2:
            raise SpecError(Fault("/dataset", "Expected two or more rows, since one has no variance."))
        if (self.components or 0) > (most := min(shape.features, shape.count)):
            message = (
                f"Expected at most {most} components of {shape.count} rows and {shape.features} features, "
                f"got {self.components}."
            )
            raise SpecError(Fault("/components", message))
        widest = MAX_CIRCUIT_FEATURES if self.sampled else MAX_PCA_FEATURES
        check_count(shape.features, widest, "features", "/dataset", "Choose fewer columns.")
        size = 2 ** bits_for(shape.features)
        seconds = 0.02 + shape.cells * (5e-8 + 2e-10 * shape.features) + 6e-10 * shape.features**3
        memory = 2**27 + 56 * shape.cells + 64 * size * (size + 2**bits)
        gates = size**3 + size**2 + 2 * size * bits + 2 * bits**2
        memory += (32 * 2**bits * size**2 + 2_000 * gates * size) * self.sampled
        return Work(seconds, memory, 1, Demand(bits + 2 * bits_for(shape.features), size + 1, 2, gates))
