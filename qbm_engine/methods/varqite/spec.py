"""VarQITE as a choice of preparation."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Annotated, Any, Literal

from pydantic import Field

from qbm_engine.backends.sampling_spec import Sampling
from qbm_engine.backends.spec import Aer, Ibm, Statevector
from qbm_engine.core.job import Estimate
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Choice, as_written
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.spec import MethodSpec, Workload
from qbm_engine.methods.varqite import cost as varqite_cost
from qbm_engine.methods.varqite import settings_spec as varqite
from qbm_engine.methods.varqite.banded import cost as line_cost
from qbm_engine.methods.varqite.banded import spec as banded
from qbm_engine.methods.varqite.banded.measured import cost as line_circuit_cost
from qbm_engine.methods.varqite.measured import cost as circuit_cost

MEASURED_ITERATIONS = 100


class Varqite(MethodSpec):
    """Variational imaginary-time evolution of Bell pairs, checked against the exact Gibbs state."""

    type: Literal["varqite"] = "varqite"
    offers, differentiates = Exact.offers, Exact.differentiates
    ansatz: varqite.Ansatz = varqite.AutoAnsatz()
    """The circuit whose angles ω are evolved. It acts on the units and on one ancilla for each."""
    integrator: varqite.Integrator = varqite.AdaptiveSteps()
    """How the angles are stepped through imaginary time."""
    regularization: varqite.Regularization = varqite.Ridge()
    """How McLachlan's equations A ω̇ = C are solved for the angles' rate of change, since the metric A is
    often singular."""
    backend: Annotated[Statevector | banded.Mps | Aer | Ibm, Choice()] = Statevector()
    """Where the circuits run: in an exact simulation, or with shots on a simulator or a device."""
    target_fidelity: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The fidelity with the exact Gibbs state that the job must reach. The default is 0.999. For n ≥ 8 units
    on `mps`, or on circuits too wide for the statevector, it is 0.9995ⁿ. A job that misses it fails. A miss
    is only a warning on `aer` and `ibm`, or if you leave this out and fix a setting of the ansatz, the
    integrator or the regularization."""

    def implemented(self, *arguments: Any) -> Any:
        [task] = arguments
        module = "measured.opening" if self.on_circuits else "method"  # only the first imports Qiskit
        if banded.along_a_line(self, task.work.terms):
            module = "banded.measured.method" if self.on_circuits else "banded.method"
        return resolve_name(f"qbm_engine.methods.varqite.{module}:varqite_method")(self, task)

    def reference(self, terms: Terms, visible: int) -> MethodSpec | None:
        return banded.reference(self, terms) if banded.along_a_line(self, terms) else Exact()

    def tolerance(self, convex: bool) -> float:
        return banded.TOLERANCE if isinstance(self.backend, banded.Mps) else super().tolerance(convex)

    @property
    def pinned(self) -> bool:
        return self.ansatz.pinned or self.integrator.pinned or self.regularization.pinned

    @property
    def on_circuits(self) -> bool:
        return isinstance(self.backend, Sampling)

    @property
    def noisy(self) -> bool:
        return isinstance(self.backend, Sampling) and self.backend.runs == "evolution"

    @property
    def costlier(self) -> MethodSpec | None:
        if isinstance(self.backend, Sampling) and not self.backend.runs:
            return self.model_copy(update={"backend": self.backend.running("evolution")})
        return None

    def affords(self, work: Workload) -> bool:
        assert isinstance(self.backend, Sampling)
        return circuit_cost.affords_evolution(work, self.ansatz, self.integrator, self.backend)

    @property
    def default_optimizer(self) -> Json:
        return super().default_optimizer | ({"max_iterations": MEASURED_ITERATIONS} if self.noisy else {})

    def smaller(self) -> Iterator[Json]:
        if isinstance(self.backend, Sampling):
            yield from (
                as_written(self) | {"backend": backend} for backend in self.backend.smaller(readout=True)
            )

    def estimate(self, work: Workload) -> Estimate:
        if banded.along_a_line(self, work.terms):
            estimate = line_circuit_cost.estimate if self.on_circuits else line_cost.estimate
            return estimate(self, work)
        local = varqite_cost.estimate(work, self.ansatz, self.integrator)
        if not isinstance(self.backend, Sampling):
            return local
        return circuit_cost.estimate(work, self.ansatz, self.integrator, self.backend, local)
