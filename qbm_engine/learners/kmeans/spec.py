"""The spec and cost of the job `kmeans`."""

from math import ceil
from typing import Annotated, Literal, Self

from pydantic import Field

from qbm_engine.backends.spec import Demand
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Documents
from qbm_engine.data.encodings import bits_for
from qbm_engine.learners.spec import LearnerCost, check_count
from qbm_engine.learners.unsupervised.spec import UnsupervisedSpec

MAX_LABELS = 2_000_000


class Kmeans(UnsupervisedSpec):
    """Lloyd's algorithm on distances from swap tests, whose outcome the statevector takes in closed form."""

    implementation = "qbm_engine.learners.kmeans.job:kmeans"
    model_loader = "qbm_engine.learners.kmeans.job:Centers"

    type: Literal["kmeans"] = "kmeans"
    clusters: Annotated[int, Field(ge=1, le=1_024)] = 2
    """The number of clusters."""
    starts: Annotated[int, Field(ge=1, le=1_000)] | None = None
    """The number of runs from k-means++ centers. The best is kept. By default 10, or 5 with shots."""
    max_iterations: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """The most iterations of each start. By default 300, or 10 with shots."""
    nearest: Literal["classical", "grover"] = "classical"
    """How a row's nearest center is found. `grover` is Dürr and Høyer's minimum finding."""

    @property
    def limits(self) -> tuple[int, int]:
        """The number of starts, and the most iterations of each."""
        starts, iterations = (5, 10) if self.sampled else (10, 300)
        return self.starts or starts, self.max_iterations or iterations

    def extended(self, iterations: int) -> Self:
        message = "A kmeans job cannot be extended. Submit a new one with more iterations."
        raise SpecError(Fault("/iterations", message))

    def cost(self, documents: Documents) -> LearnerCost:
        shape, (starts, iterations) = self._shape(documents), self.limits
        if self.clusters > shape.count:
            message = f"Expected at most {shape.count} clusters, one for each row, got {self.clusters}."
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
        return LearnerCost(seconds, memory, steps, demand.times(steps))
