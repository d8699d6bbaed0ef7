"""What the specs of all backends that take shots share."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import product
from typing import Literal, Self, TypeAlias

from qbm_engine.backends.demand import Demand
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import too_large
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Spec, as_written

Runs: TypeAlias = Literal["evolution", "feedback", "readout"]

MAX_EXECUTIONS = 10_000_000
"""IBM's limit on the number of circuits times shots in one submission."""
CALIBRATION_CIRCUITS = 2


class Sampling(Spec):
    """A backend that runs circuits and counts their outcomes."""

    type: str
    runs: Runs | None = None
    """What the backend measures. With `evolution`, it measures every step of VarQITE. With `feedback`, the
    model is trained on the statevector, and then corrected by the counts of a few measured states. With
    `readout`, only the final state is measured. The default is the first of these that the cap on QPU time
    allows."""
    mitigate_readout: bool = True
    """Whether to correct the counts for readout errors. On a backend with noise, this adds two calibration
    circuits to each submission."""
    zero_noise_extrapolation: bool = False
    """Whether to measure VarQITE's final state a second time, with each two-qubit gate tripled, and to
    extrapolate its expectation values to zero noise."""

    @property
    @abstractmethod
    def shot_choices(self) -> list[int]:
        """The numbers of shots per circuit to choose from, the preferred one first."""

    @property
    def noisy(self) -> bool:
        """Whether gates and readout have errors."""
        return True

    @property
    def calibrates(self) -> bool:
        return self.mitigate_readout and self.noisy

    def running(self, runs: Runs) -> Self:
        return self.model_copy(update={"runs": runs})

    def fits(self, demand: Demand, shots: int) -> bool:
        return True

    @abstractmethod
    def affords(self, demand: Demand) -> bool:
        """Whether an open `runs` may measure every step, if that has this demand."""

    def executions(self, shots: int) -> int:
        """How often the backend runs a circuit that asks for so many shots."""
        return shots

    def totals(self, demand: Demand, shots: int) -> tuple[int, int]:
        """The circuits and submissions, after adding calibration and splitting what exceeds IBM's limit."""
        extra = CALIBRATION_CIRCUITS * self.calibrates
        drawing = max(demand.draws - 1, 0) // shots
        circuits = demand.circuits + drawing
        submissions = max(
            demand.submissions + (drawing > 0), -(-circuits // (MAX_EXECUTIONS // shots - extra))
        )
        return circuits + extra * submissions, submissions

    def smaller(self, readout: bool = False) -> Iterator[Json]:
        """Backends that might fit a job that this one does not, the nearest first. None has a higher cap."""
        written = as_written(self)
        runs: list[Json] = [{}, {"runs": None}, {"runs": "readout"}] if readout else [{}]
        for changes in product(self._fewer_shots(), runs, [{}, *self._wider_devices()]):
            yield written | {name: value for change in changes for name, value in change.items()}
        yield from ({"type": "aer"} | change for change in runs)
        yield {"type": "statevector"}

    @abstractmethod
    def _wider_devices(self) -> list[Json]: ...

    def _fewer_shots(self) -> list[Json]:
        return [{}]

    @abstractmethod
    def estimate(self, demand: Demand, pointer: str, least: Demand | None = None) -> Estimate:
        """The cost of the demand on this backend. Raises `too_large` at `pointer` if it cannot be met.

        If the demand is only a guess, `least` is a lower bound on it, and the job is refused by that alone.
        """

    def _counted(self, demand: Demand, shots: int, on_device: bool) -> Json:
        """The fields of an estimate that count circuits and their gates."""
        (circuits, submissions), (pairs, depth) = self.totals(demand, shots), demand.size(on_device)
        # Extrapolation triples the final state's two-qubit gates. An evolution's overlaps have twice as many.
        amplified = (1.5 if self.runs == "evolution" else 3) if self.zero_noise_extrapolation else 1
        return {
            "qubits": demand.qubits,
            "circuits": circuits,
            "shots": circuits * shots,
            "depth": round(amplified * depth),
            "two_qubit_gates": pairs * (circuits - CALIBRATION_CIRCUITS * self.calibrates * submissions),
            "max_two_qubit_gates": round(amplified * pairs),
        }

    def _check_width(self, qubits: int, limit: int | None, where: str, pointer: str) -> None:
        if limit and qubits > limit:
            raise too_large(f"The circuits need {qubits:,} qubits, and {where} has {limit}.", pointer)
