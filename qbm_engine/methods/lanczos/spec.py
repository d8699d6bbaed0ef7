"""The finite-temperature Lanczos method as a choice of preparation."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from qbm_engine.core.capabilities import Capability
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import MATRIX_UNITS, MAX_DENSE_UNITS, check_memory, too_large
from qbm_engine.core.paulis import Terms
from qbm_engine.data.shapes import Shape
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.lanczos import cost
from qbm_engine.methods.markov_chain.cost import within_exact_reach
from qbm_engine.methods.spec import MethodSpec, Workload
from qbm_engine.models.usage import Usage

DEFAULT_ERROR = 2e-3


class Lanczos(MethodSpec):
    """The finite-temperature Lanczos method, which samples traces, for any terms on up to 22 units."""

    type: Literal["lanczos"] = "lanczos"
    implementation = "qbm_engine.methods.lanczos.method:FiniteTemperatureLanczos"
    differentiates = Capability.LOG_PARTITION | Capability.LOG_PROBABILITIES
    offers = differentiates | Capability.EXPECTATIONS | Capability.SAMPLES
    roughness = 1e-7

    target_error: Annotated[float, Field(ge=1e-5, le=1)] | None = None
    """The standard error to reach in log Z and in each term's expectation. Missing it fails the job. By
    default the job aims for 0.002, but stops after about ten seconds of work and reports the errors that it
    has."""
    vectors: Annotated[int, Field(ge=cost.FIRST_VECTORS, le=cost.MOST_VECTORS)] | None = None
    """The number of random vectors, or with a `target_error` the most that may be used. The error falls as
    one over the square root of this number, or faster in a cold state."""

    @property
    def aim(self) -> float:
        return self.target_error or DEFAULT_ERROR

    def most_vectors(self, work: Workload, steps: int) -> int:
        if self.vectors or self.target_error:
            return self.vectors or cost.MOST_VECTORS
        allowed = cost.TRAINING_WORK if work.training else cost.STATE_WORK
        return int(
            np.clip(
                allowed / cost.ProductSize.of(work.terms).work(steps), cost.FEWEST_VECTORS, cost.MOST_VECTORS
            )
        )

    def tolerance(self, convex: bool) -> float:
        return 1e-4

    def reference(self, terms: Terms, visible: int) -> MethodSpec | None:
        return Exact() if terms.units <= MATRIX_UNITS else None

    def reader(self, terms: Terms, visible: int) -> MethodSpec:
        return Exact() if terms.units <= MAX_DENSE_UNITS or within_exact_reach(terms, visible) else Lanczos()

    def estimate(self, work: Workload) -> Estimate:
        terms = work.terms
        if terms.units > cost.MAX_UNITS:
            raise too_large(f"Expected at most {cost.MAX_UNITS} units for lanczos, got {terms.units:,}.")
        if work.norm > cost.MAX_NORM:
            message = f"Expected β·√Σθ² of at most {cost.MAX_NORM:,g} for lanczos, got {work.norm:.3g}."
            raise too_large(f"{message} Lower beta, or use the job ground_state.")
        size, steps = cost.ProductSize.of(terms), cost.expected_steps(terms, work.norm, work.training)
        # A warm state of a chain needs about this many vectors, and a cold one is deflated.
        needed = self.vectors or 0.005 / self.aim**2
        vectors = min(max(needed, cost.FIRST_VECTORS), self.most_vectors(work, steps), size.amplitudes)
        if Capability.LOG_PROBABILITIES in work.needs:
            vectors += min(2**terms.units, work.rows * 2 ** (terms.units - work.visible + work.gaps))
        measured = len(work.observables) * (work.evaluations if work.curve else 1) + len(terms) * (
            1 + 3 * work.training
        )
        seconds = cost.PASS_SECONDS * vectors * (size.work(steps) + measured * size.amplitudes / 16)
        held = steps + 4 * cost.GROUP + 1.3 * min(vectors / 4, cost.most_deflated(size.amplitudes))
        evaluations = 1 + 0.4 * work.evaluations if work.training else 1.3  # few vectors go before the last
        return Estimate(
            qubits=terms.units,
            memory_bytes=check_memory(4 * size.amplitudes * held + 40 * vectors * measured),
            seconds=evaluations * seconds * (1 if self.vectors else cost.DEFLATED_SHARE),
            evaluation_seconds=seconds,
        )

    def sampling_seconds(self, usage: Usage, count: int) -> float:
        return usage.seconds + cost.SAMPLED_STRINGS * _string_seconds(usage)

    def gap_seconds(self, usage: Usage, shape: Shape, summed: bool) -> float:
        strings = min(cost.ROW_STRINGS, 2 ** (usage.qubits - usage.units + shape.gaps))
        return float(min(shape.rows * strings, 2**usage.qubits) * _string_seconds(usage))


def _string_seconds(usage: Usage) -> float:
    """The time of one Krylov space, for a model with two off-diagonal passes to a unit."""
    return cost.PASS_SECONDS * cost.ProductSize(2**usage.qubits, 2 * usage.qubits).work(25)
