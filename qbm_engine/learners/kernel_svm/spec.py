"""The spec and cost of the job `kernel_svm`."""

from typing import Annotated, Literal

from pydantic import Field

from qbm_engine.backends.demand import Demand
from qbm_engine.core.protocol import Documents
from qbm_engine.learners.classifiers.spec import ClassifierSpec
from qbm_engine.learners.spec import LearnerCost, check_count, sweep_seconds

MAX_KERNEL_ROWS = 15_000
MAX_MEASURED_ROWS = 2_000


def entries_per_checkpoint(qubits: int) -> int:
    return min(10_000, 2**23 >> qubits)


class KernelSvm(ClassifierSpec):
    """A support vector machine whose kernel is the overlap of two rows' states."""

    implementation = "qbm_engine.learners.kernel_svm.job:kernel_svm"
    model_loader = "qbm_engine.learners.kernel_svm.job:KernelModel.load"

    type: Literal["kernel_svm"] = "kernel_svm"
    C: Annotated[float, Field(ge=1e-6, le=1e9)] | None = None
    """The penalty on rows within the margin. By default it is cross-validated with the scaling."""

    def cost(self, documents: Documents) -> LearnerCost:
        size = self._size(documents)
        most = MAX_MEASURED_ROWS if self.sampled else MAX_KERNEL_ROWS
        check_count(size.rows, most, "training rows", "/dataset", "Raise test_fraction, or use fewer rows.")
        seconds, memory = self._shared_cost(size)
        entries = size.rows * (size.rows - 1) // 2 + size.rows * size.test_rows
        seconds += (size.rows + size.test_rows) * sweep_seconds(size.qubits, size.gates)
        seconds += entries * (4e-8 + 2**size.qubits * 2e-10)
        memory += size.rows * (24 * size.rows + 16 * 2**size.qubits)
        submissions = 2 + entries // entries_per_checkpoint(size.qubits)
        return LearnerCost(seconds, memory, 1, Demand(size.qubits, entries, submissions, 2 * size.gates))
