"""The samplers that the preparation `annealer` can draw from, and what their reads cost."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from qbm_engine.core.spec import Choice, Spec, Text
from qbm_engine.methods.markov_chain.cost import Size


class LocalSampler(Spec):
    sweeps: Annotated[int, Field(ge=1, le=100_000)] = 50
    """In one read."""
    beta: Annotated[float, Field(ge=0.01, le=100)] = 1.0
    """The inverse temperature at which a read ends. Training is not told it, and estimates it."""


class SimulatedAnnealing(LocalSampler):
    """Thermal annealing, on this machine."""

    type: Literal["simulated"] = "simulated"

    def seconds(self, size: Size, reads: int) -> float:
        return reads * self.sweeps * (2e-8 * (size.front + size.depth) + 4e-10 * size.terms)


class PathIntegralAnnealing(LocalSampler):
    """Quantum annealing by path-integral Monte Carlo, on this machine: a transverse field falls to 0."""

    type: Literal["path_integral"] = "path_integral"
    transverse_field: Annotated[float, Field(gt=0, le=100)] = 1.0
    """At the start of a read."""

    def seconds(self, size: Size, reads: int) -> float:
        paths = 1 + self.beta * self.transverse_field
        return reads * self.sweeps * paths * (1e-7 * (size.front + size.depth) + 1e-8 * size.terms)


class Dwave(Spec):
    """A D-Wave quantum annealer, on the job owner's account. It needs the extra `dwave`."""

    type: Literal["dwave"] = "dwave"
    solver: Annotated[Text, Field(pattern=r"^[\w.;=\- ]+$")] | None = None
    """Its name. The one with the most qubits, if left out."""
    annealing_time: Annotated[float, Field(gt=0, le=2000)] | None = None
    """In microseconds."""
    max_qpu_seconds: Annotated[float, Field(gt=0)] = 30.0
    """The job fails, keeping its best result, once it has used so much."""

    def seconds(self, size: Size, reads: int) -> float:
        """A guess: most of it is the round trip."""
        return 0.3 + self.qpu_seconds(1, reads)

    def qpu_seconds(self, calls: int, reads: int) -> float:
        """Programming for each call; annealing, readout and a pause for each read."""
        return 0.01 * calls + reads * (1e-4 + 1e-6 * (self.annealing_time or 20))


Device: TypeAlias = Annotated[SimulatedAnnealing | PathIntegralAnnealing | Dwave, Choice()]
