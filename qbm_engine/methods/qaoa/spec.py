"""Approximate thermalization by QAOA (Verdon, Broughton and Biamonte) as a choice of preparation."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from qbm_engine.backends.demand import Demand
from qbm_engine.backends.sampling_spec import Sampling
from qbm_engine.backends.spec import Backend, Statevector
from qbm_engine.core.capabilities import Capability
from qbm_engine.core.errors import Fault, SpecError, shown
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import MATRIX_UNITS, check_memory, too_large
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import as_written, invalid
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.spec import MethodSpec, Workload


class Qaoa(MethodSpec):
    """A short circuit for Ising models: QAOA on the mixer's thermal state. It is approximate by design."""

    type: Literal["qaoa"] = "qaoa"
    offers = Exact.offers & ~Capability.BATCHES
    differentiates = Capability.LOG_PROBABILITIES | Capability.PROBABILITIES
    """Its log Z is only a lower bound, and training on that would drive the coefficients to infinity."""
    approximate = True
    layers: Annotated[int, Field(ge=1, le=20)] = 2
    """The number of layers, each of which evolves under the Hamiltonian and then under the mixer −ΣX."""
    mixer_beta: Annotated[float, Field(gt=0, le=20)] | None = None
    """The inverse temperature of the mixer's state. By default it is chosen to lower the free energy."""
    backend: Backend = Statevector()
    """Where the final circuit is measured. Its angles come from the statevector."""

    @model_validator(mode="after")
    def _check_runs(self) -> Self:
        if isinstance(self.backend, Sampling) and self.backend.runs not in (None, "readout"):
            raise invalid("qaoa measures only its final circuit. Leave `runs` out.", "backend", "runs")
        if isinstance(self.backend, Sampling) and self.backend.zero_noise_extrapolation:
            raise invalid("Only VarQITE has this. Leave it out.", "backend", "zero_noise_extrapolation")
        return self

    @property
    def on_circuits(self) -> bool:
        return isinstance(self.backend, Sampling)

    def implemented(self, *arguments: Any) -> Any:
        module = "measured" if self.on_circuits else "method"  # only the first imports Qiskit
        return resolve_name(f"qbm_engine.methods.qaoa.{module}:qaoa_method")(self, *arguments)

    def reference(self, terms: Terms, visible: int) -> MethodSpec:
        return Exact()

    def reader(self, terms: Terms, visible: int) -> MethodSpec:
        """What was trained is this circuit's distribution, and not the Gibbs state."""
        return Qaoa(layers=self.layers, mixer_beta=self.mixer_beta)

    @property
    def default_optimizer(self) -> Json:
        return {"type": "lbfgs", "max_iterations": 100}

    def smaller(self) -> Iterator[Json]:
        if isinstance(self.backend, Sampling):
            yield from (as_written(self) | {"backend": backend} for backend in self.backend.smaller())

    def demand(self, terms: Terms, draws: int) -> Demand:
        gates = 3 * terms.units + self.layers * (terms.units + int((2 * terms.weights - 1).sum()))
        return Demand(2 * terms.units, 1, 1, gates, draws)

    def estimate(self, work: Workload) -> Estimate:
        terms = work.terms
        if not terms.diagonal:
            label = shown(next(label for label in terms.sparse_labels if "X" in label or "Y" in label))
            message = f'qaoa takes only Z terms, got {label}. Use the model "ising", or another preparation.'
            raise SpecError(Fault("/preparation", message))
        if terms.units > MATRIX_UNITS:
            raise too_large(f"qaoa takes at most {MATRIX_UNITS} units, got {terms.units:,}.", "/preparation")
        sweep = 2e-4 + 1e-9 * 4**terms.units * (10 + self.layers * (len(terms) + terms.units))
        each = sweep * 15 * (1 + self.layers)
        local = Estimate(
            qubits=2 * terms.units,
            memory_bytes=check_memory(2**26 + 160 * 4**terms.units),
            seconds=0.01 + work.evaluations * each,
            evaluation_seconds=each,
        )
        if not isinstance(self.backend, Sampling):
            return local
        for label in (label for label in work.observables if label.strip("IZ")):
            message = f"On a backend qaoa measures only Z, got {shown(label)}. Remove it, or the backend."
            raise SpecError(Fault("/observables", message))
        if work.curve:
            raise SpecError(Fault("/preparation/backend", "qaoa gives a curve only on the statevector."))
        remote = self.backend.estimate(self.demand(terms, work.draws), "/preparation/backend")
        totals = {name: getattr(local, name) + getattr(remote, name) for name in ("seconds", "memory_bytes")}
        return remote.model_copy(update=totals | {"evaluation_seconds": each})
