"""Where circuits run, and what that costs."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Literal, TypeAlias, TypeVar

from pydantic import AfterValidator, Field

from qbm_engine.backends.devices import SNAPSHOT_QUBITS, known_qubits
from qbm_engine.core.errors import nearest, shown
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import too_large
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Choice, Spec, invalid

AnySpec = TypeVar("AnySpec", bound=Spec)

MAX_EXECUTIONS = 10_000_000
"""IBM's limit on the number of circuits times shots in one submission."""
CALIBRATION_CIRCUITS = 2
SUBMISSION_SECONDS, EXECUTION_SECONDS = 2.0, 0.35e-3
"""IBM's rule of thumb for QPU time: the seconds for each submission, and the seconds for each shot."""
IDEAL_QUBITS, NOISY_QUBITS, DENSITY_QUBITS = 24, 16, 10
"""The most qubits on Aer: without noise, with noise shot by shot, and with noise on a density matrix."""
QISKIT_BYTES = 300 * 2**20


@dataclass(frozen=True)
class Demand:
    """What a job asks of a backend, without the calibration that the backend adds."""

    qubits: int
    circuits: int
    submissions: int = 1
    gates: int = 50
    """The approximate number of gates in one circuit."""
    draws: int = 0
    """The number of shots wanted as samples. Any beyond one circuit's shots need a further submission."""

    def times(self, count: int) -> "Demand":
        return Demand(self.qubits, count * self.circuits, count * self.submissions, self.gates)

    def __add__(self, other: "Demand") -> "Demand":
        return Demand(
            max(self.qubits, other.qubits),
            self.circuits + other.circuits,
            self.submissions + other.submissions,
            max(self.gates, other.gates),
        )


def qpu_seconds(executions: int, submissions: int = 1) -> float:
    return SUBMISSION_SECONDS * submissions + EXECUTION_SECONDS * executions


class Statevector(Spec):
    """An exact simulation, with no shots and no noise."""

    type: Literal["statevector"] = "statevector"


class Sampling(Spec):
    """A backend that runs circuits and counts their outcomes."""

    type: str
    runs: Literal["evolution", "readout"] = "evolution"
    """What VarQITE measures: every step, or only the final state, with angles from the statevector."""
    mitigate_readout: bool = True
    """On a device, add two calibration circuits to each submission, and correct the counts by them."""

    @property
    @abstractmethod
    def shot_choices(self) -> list[int]:
        """The numbers of shots per circuit to choose from, the preferred one first."""

    @property
    def calibrates(self) -> bool:
        return self.mitigate_readout

    def fits(self, demand: Demand, shots: int) -> bool:
        return True

    def shots_for(self, demand: Demand) -> int:
        choices = self.shot_choices
        return next((shots for shots in choices if self.fits(demand, shots)), choices[-1])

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
        written = self.model_dump(mode="json", exclude_unset=True) | {"type": self.type}
        runs = [{}, {"runs": "readout"}] if readout else [{}]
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

    def _check_width(self, qubits: int, limit: int | None, where: str, pointer: str) -> None:
        if limit and qubits > limit:
            raise too_large(f"The circuits need {qubits:,} qubits, and {where} has {limit}.", pointer)


def _snapshot(name: str) -> str:
    if name not in SNAPSHOT_QUBITS:
        raise invalid(f"Unknown noise snapshot {shown(name)}. {nearest(name, SNAPSHOT_QUBITS)}")
    return name


class Aer(Sampling):
    """Qiskit's simulator: shots, with the noise of a device if one is named."""

    type: Literal["aer"] = "aer"
    shots: Annotated[int, Field(ge=1, le=1_000_000)] = 8192
    """The number of shots per circuit."""
    device: Annotated[str, AfterValidator(_snapshot)] | None = None
    """A snapshot of an IBM device's noise and connectivity, such as `fake_manila`."""

    @property
    def shot_choices(self) -> list[int]:
        return [self.shots]

    @property
    def calibrates(self) -> bool:
        return self.mitigate_readout and self.device is not None

    def _wider_devices(self) -> list[Json]:
        return [{"device": "fake_nairobi"}, {"device": "fake_guadalupe"}] if self.device else []

    def estimate(self, demand: Demand, pointer: str, least: Demand | None = None) -> Estimate:
        qubits, numbers = demand.qubits, 2**demand.qubits
        if self.device:
            self._check_width(qubits, SNAPSHOT_QUBITS[self.device], self.device, f"{pointer}/device")
            self._check_width(qubits, NOISY_QUBITS, "Aer with noise", pointer)
            work = 30 * numbers * (numbers if qubits <= DENSITY_QUBITS else self.shots)
        else:
            self._check_width(qubits, IDEAL_QUBITS, "Aer", pointer)
            work = numbers
        circuits, submissions = self.totals(demand, self.shots)
        each = 1e-4 + 1e-8 * self.shots + demand.gates * (4e-6 + 1e-9 * work)
        seconds = circuits * each + submissions * (0.05 if self.device else 0.005)
        return Estimate(
            qubits=qubits,
            memory_bytes=QISKIT_BYTES + 64 * numbers,
            seconds=seconds + (1.0 if self.device else 0.1),
            evaluation_seconds=seconds,
            circuits=circuits,
            shots=circuits * self.shots,
        )


class Ibm(Sampling):
    """IBM Quantum's hardware, on the account of the job's owner."""

    type: Literal["ibm"] = "ibm"
    device: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{1,63}$")] | None = None
    """The device's name, such as `ibm_fez`. By default, the least busy one that has enough qubits."""
    shots: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """The number of shots per circuit. By default 1,024, halved as far as 128 to fit `max_qpu_seconds`."""
    max_qpu_seconds: Annotated[float, Field(gt=0, le=1e7)] = 60.0
    """The most QPU time, in seconds, that the job may use over all its attempts and resumes."""

    @property
    def shot_choices(self) -> list[int]:
        return [self.shots] if self.shots else [1024, 512, 256, 128]

    def _wider_devices(self) -> list[Json]:
        return [{"device": None}] if self.device else []

    def _fewer_shots(self) -> list[Json]:
        return [{}, {"shots": None}]

    def seconds(self, demand: Demand, shots: int) -> float:
        circuits, submissions = self.totals(demand, shots)
        return qpu_seconds(circuits * shots, submissions)

    def fits(self, demand: Demand, shots: int) -> bool:
        return self.seconds(demand, shots) <= self.max_qpu_seconds

    def over_cap_message(self, demand: Demand, shots: int) -> str:
        circuits, submissions = self.totals(demand, shots)
        return (
            f"{circuits:,} circuits of {shots:,} shots in {submissions:,} submissions take about "
            f"{self.seconds(demand, shots):,.1f} QPU seconds, and max_qpu_seconds is "
            f"{self.max_qpu_seconds:g}."
        )

    def estimate(self, demand: Demand, pointer: str, least: Demand | None = None) -> Estimate:
        if self.device:
            self._check_width(demand.qubits, known_qubits(self.device), self.device, f"{pointer}/device")
        least, fewest = least or demand, self.shot_choices[-1]
        if not self.fits(least, fewest):
            raise too_large(f"At least {self.over_cap_message(least, fewest)}", f"{pointer}/max_qpu_seconds")
        shots = self.shots_for(demand)
        (circuits, submissions), seconds = self.totals(demand, shots), self.seconds(demand, shots)
        return Estimate(
            qubits=demand.qubits,
            memory_bytes=QISKIT_BYTES,
            seconds=3 + seconds,
            evaluation_seconds=seconds,
            circuits=circuits,
            shots=circuits * shots,
            qpu_seconds=seconds,
            queue_waits=submissions,
        )


Backend: TypeAlias = Annotated[Statevector | Aer | Ibm, Choice()]


def runs_circuits(spec: Spec) -> bool:
    return isinstance(spec, Sampling) or any(
        isinstance(part, Spec) and runs_circuits(part) for _, part in spec
    )


def qpu_cap(spec: Spec) -> float | None:
    """The `max_qpu_seconds` of a job of any type, if it runs on something that costs money."""
    caps = (qpu_cap(part) for _, part in spec if isinstance(part, Spec))
    return getattr(spec, "max_qpu_seconds", None) or next(filter(None, caps), None)


def with_qpu_cap(spec: AnySpec, seconds: float) -> AnySpec:
    """The same job with another `max_qpu_seconds`."""
    if hasattr(spec, "max_qpu_seconds"):
        return spec.model_copy(update={"max_qpu_seconds": seconds})
    parts = {name: part for name, part in spec if isinstance(part, Spec) and qpu_cap(part)}
    return spec.model_copy(update={name: with_qpu_cap(part, seconds) for name, part in parts.items()})


def affordable(spec: Spec, estimate: Estimate) -> bool:
    """Whether a job is likely to stay within its cap. It is refused only if it surely would not."""
    return estimate.qpu_seconds <= (qpu_cap(spec) or 0.0)
