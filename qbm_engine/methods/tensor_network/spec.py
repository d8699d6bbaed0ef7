"""The tensor network as a choice of preparation."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from qbm_engine.core.capabilities import Capability
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import MATRIX_UNITS, check_memory, too_large
from qbm_engine.core.paulis import Terms
from qbm_engine.data.shapes import Shape
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.spec import MethodSpec, Workload
from qbm_engine.models.usage import Usage
from qbm_engine.simulators.mps.line import line_for

MAX_UNITS = 500
MAX_WIDTH = 5
"""The most units on the narrower side of a cut that share a term with the other side."""
MAX_SCALE = 1000
"""The limit on β√Σθ² over the terms on one unit, which the number of steps is proportional to."""
AIM, ACCEPTED = 1e-5, 1e-3
"""The default max_error is AIM. It is relaxed to ACCEPTED where refining any further would take long."""


def is_chain(terms: Terms) -> bool:
    """Whether the units have an order in which one of them alone joins the two sides of each cut."""
    return terms.units <= MAX_UNITS and line_for(terms).width <= 1


def too_cold(scale: float) -> str:
    return f"A tensor network takes β√Σθ² of at most {MAX_SCALE:,} on a unit, got {scale:,.0f}."


class TensorNetwork(MethodSpec):
    """The purified state as a matrix product, for any letters on chains, rings, ladders and the like."""

    type: Literal["tensor_network"] = "tensor_network"
    implementation = "qbm_engine.methods.tensor_network.method:Cooling"
    differentiates = Capability.EXPECTATIONS | Capability.LOG_PARTITION | Capability.LOG_PROBABILITIES
    offers = differentiates | Capability.SAMPLES
    roughness = 1e-6

    max_error: Annotated[float, Field(ge=1e-6, le=0.1)] | None = None
    """The largest error allowed in an expectation, and in log Z per unit. A job that cannot reach it fails.
    By default it is 1e-5, relaxed to as much as 1e-3 if that would take long."""
    step: Annotated[float, Field(ge=0.01, le=1.5)] | None = None
    """The longest step in imaginary time, in units of 1/√Σθ², where the sum is over the terms of the most
    strongly coupled unit. By default it is refined until `max_error` is met."""
    truncation: Annotated[float, Field(ge=1e-14, le=1e-6)] | None = None
    """The weight that a sweep may discard at each bond. By default it is refined until `max_error` is met."""
    max_bond: Annotated[int, Field(ge=4, le=1024)] = 256
    """The largest bond dimension. A job that needs more fails, instead of truncating its state further."""

    def tolerance(self, convex: bool) -> float:
        return (self.max_error or AIM) * (0.3 if convex else 30)

    def reader(self, terms: Terms, visible: int) -> MethodSpec:
        return Exact() if terms.units <= MATRIX_UNITS else TensorNetwork(max_bond=self.max_bond)

    def estimate(self, work: Workload) -> Estimate:
        terms, units = work.terms, work.terms.units
        if units > MAX_UNITS:
            raise too_large(f"A tensor network takes at most {MAX_UNITS} units, got {units:,}.")
        if (width := line_for(terms).width) > MAX_WIDTH:
            raise too_large(
                f"A tensor network needs units that lie along a line, with at most {MAX_WIDTH} of them "
                f"joined across any cut. In the best order that was found, these terms join {width}.",
                "/preparation",
            )
        if (scale := work.norm * np.sqrt(terms.weights.mean() / units)) > MAX_SCALE:
            raise too_large(f"{too_cold(scale)} Lower beta.")
        bonds, channels = self._sizes(terms, scale)
        sweeps = 30 + 6 * scale + 8 * work.evaluations * work.curve
        seconds = sweeps * (4e-5 + 1.2e-9 * channels * bonds**3).sum()
        if Capability.LOG_PROBABILITIES in work.needs:
            seconds += 20 * work.rows * (1e-6 + 1e-9 * bonds**3).sum()
        return Estimate(
            qubits=units,
            memory_bytes=check_memory(2**27 + 24 * ((4 + channels) * bonds**2).sum()),
            seconds=seconds * (1 if work.curve else work.evaluations),
            evaluation_seconds=seconds,
        )

    def _sizes(self, terms: Terms, scale: float) -> tuple[np.ndarray, float]:
        """Rough bond dimensions and channels, as in transverse-field and Heisenberg models."""
        line, crossing = line_for(terms), float((terms.weights - 1).sum() / terms.units)
        kinds = min(3.0, max(1.0, crossing / max(1, line.width)))
        chain = 2.0 if terms.diagonal else 4 + 5 * kinds**1.3 * min(scale, 30) ** 0.7
        to_end = np.minimum(np.arange(1, len(line)), np.arange(len(line) - 1, 0, -1)).clip(max=5)
        bonds = np.minimum(chain ** (line.widths**0.7), np.minimum(4.0**to_end, self.max_bond))
        return np.append(bonds, 1), 2 + 2 * kinds * line.width

    def gap_seconds(self, usage: Usage, shape: Shape, summed: bool) -> float:
        return shape.rows * usage.seconds * (2e-3 if summed else 2e-2)

    def sampling_seconds(self, usage: Usage, count: int) -> float:
        return 3e-7 * count * usage.qubits
