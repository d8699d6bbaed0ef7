"""The spec and cost of the job `pca`."""

from typing import Annotated, Literal

from pydantic import Field

from qbm_engine.backends.demand import Demand
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Documents
from qbm_engine.data.encodings import bits_for
from qbm_engine.learners.spec import LearnerCost, check_count
from qbm_engine.learners.unsupervised.spec import MAX_PCA_FEATURES, UnsupervisedSpec

MAX_CIRCUIT_FEATURES = 16
DEFAULT_COMPONENTS = 16


class Pca(UnsupervisedSpec):
    """Phase estimation of exp(2πiρ), where ρ is the covariance over its trace.

    The statevector diagonalizes ρ classically and takes the circuit's outcomes in closed form.
    """

    implementation = "qbm_engine.learners.pca.job:pca"
    model_loader = "qbm_engine.learners.pca.job:Projection"

    type: Literal["pca"] = "pca"
    components: Annotated[int, Field(ge=1, le=MAX_PCA_FEATURES)] | None = None
    """The number of components to report. By default all, up to 16."""
    precision_bits: Annotated[int, Field(ge=1, le=14)] = 8
    """The number m of qubits that hold an eigenvalue. The resolution is 2⁻ᵐ."""

    def cost(self, documents: Documents) -> LearnerCost:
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
        return LearnerCost(
            seconds, memory, 1, Demand(bits + 2 * bits_for(shape.features), size + 1, 2, gates)
        )
