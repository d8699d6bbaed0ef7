"""Where circuits run, and what that costs."""

import math
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, model_validator

from qbm_engine.backends import prices
from qbm_engine.backends.demand import Demand
from qbm_engine.backends.devices import SNAPSHOT_QUBITS, known_qubits
from qbm_engine.backends.sampling_spec import Sampling
from qbm_engine.core.errors import nearest, shown
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import too_large
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Choice, Spec, invalid

IDEAL_QUBITS, NOISY_QUBITS, DENSITY_QUBITS = 24, 16, 10
"""The most qubits on Aer: without noise, with noise shot by shot, and with noise on a density matrix."""
QISKIT_BYTES = 300 * 2**20
IDEAL_CIRCUITS = 200_000
"""Aer has no cap. Without noise, an open `runs` measures every step if that takes at most these circuits."""


class Statevector(Spec):
    """An exact simulation, with no shots and no noise."""

    type: Literal["statevector"] = "statevector"


def _snapshot(name: str) -> str:
    if name not in SNAPSHOT_QUBITS:
        raise invalid(f"Unknown noise snapshot {shown(name)}. {nearest(name, SNAPSHOT_QUBITS)}")
    return name


class Noise(Spec):
    """The same error rates on every qubit. Any two qubits can share a gate."""

    one_qubit: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The probability that an SX or X gate depolarizes its qubit. RZ has no error, as on IBM's devices."""
    two_qubit: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The probability that a CX gate depolarizes its two qubits."""
    readout: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    """The probability that a bit is read wrongly."""


class Aer(Sampling):
    """Qiskit's simulator: shots, with the noise of a device or with error rates if either is given."""

    type: Literal["aer"] = "aer"
    shots: Annotated[int, Field(ge=1, le=1_000_000)] = 8192
    """The number of shots per circuit."""
    device: Annotated[str, AfterValidator(_snapshot)] | None = None
    """A snapshot of an IBM device's noise and connectivity, such as `fake_manila`."""
    noise: Noise | None = None
    """Error rates of your own, in place of a device's."""

    @model_validator(mode="after")
    def _check_one_noise(self) -> Self:
        if self.device and self.noise:
            raise invalid(
                "Expected device or noise, got both. A snapshot has error rates of its own.", "noise"
            )
        return self

    @property
    def noisy(self) -> bool:
        return bool(self.device or self.noise)

    @property
    def shot_choices(self) -> list[int]:
        return [self.shots]

    def affords(self, demand: Demand) -> bool:
        """With noise, Aer is a rehearsal for hardware, and so runs what `ibm` would under its default cap."""
        return Ibm(device=self.device).affords(demand) if self.noisy else demand.circuits <= IDEAL_CIRCUITS

    def _wider_devices(self) -> list[Json]:
        return [{"device": "fake_nairobi"}, {"device": "fake_guadalupe"}] if self.device else []

    def estimate(self, demand: Demand, pointer: str, least: Demand | None = None) -> Estimate:
        qubits, numbers = demand.qubits, 2 ** min(demand.qubits - demand.idle, IDEAL_QUBITS)
        if self.device:
            self._check_width(qubits, SNAPSHOT_QUBITS[self.device], self.device, f"{pointer}/device")
        if self.noisy:
            self._check_width(qubits, NOISY_QUBITS, "Aer with noise", pointer)
            work = 4 * numbers * (numbers if numbers <= 2**DENSITY_QUBITS else self.shots)
        elif demand.bond:
            numbers, work = qubits * self.shots, 4 * demand.bond**3 + 200 * demand.bond**2
        else:
            self._check_width(qubits, IDEAL_QUBITS, "Aer", pointer)
            work = numbers
        circuits, submissions = self.totals(demand, self.shots)
        each = 1e-4 + 1e-8 * self.shots + demand.gates * (4e-6 + 1e-9 * work)
        seconds = circuits * each + submissions * (0.01 if self.noisy else 0.005)
        return Estimate(
            **self._counted(demand, self.shots, self.device is not None),
            memory_bytes=QISKIT_BYTES + 64 * numbers,
            seconds=seconds + 0.03 + 0.005 * SNAPSHOT_QUBITS.get(self.device or "", 0),
            evaluation_seconds=seconds,
        )


class Ibm(Sampling):
    """IBM Quantum's hardware, on the account of the job's owner."""

    type: Literal["ibm"] = "ibm"
    device: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{1,63}$")] | None = None
    """The device's name, such as `ibm_fez`. By default the job takes the least busy device among the cheapest
    ones that have enough qubits."""
    shots: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """The number of shots per circuit. The default is 1,024, or 4,096 with feedback. It is halved up to three
    times if the job would otherwise not fit `max_qpu_seconds`."""
    max_qpu_seconds: Annotated[float, Field(gt=0, le=1e7)] = 60.0
    """The most QPU time, in seconds, that the job may use over all its attempts and resumes."""
    mode: Literal["job", "batch", "session"] = "job"
    """How IBM schedules the submissions. A session holds the device, and is billed by the clock."""
    twirling: bool = False
    """Whether to twirl two-qubit gates and measurements, which turns coherent errors into random ones."""
    dynamical_decoupling: bool = False
    """Whether to fill the waits of idle qubits with pairs of X gates, which undo slow dephasing."""

    @property
    def shot_choices(self) -> list[int]:
        if self.shots:
            return [self.shots]
        return [4096, 2048, 1024, 512] if self.runs == "feedback" else [1024, 512, 256, 128]

    def affords(self, demand: Demand) -> bool:
        return self.fits(demand, self.shot_choices[-1])

    def _wider_devices(self) -> list[Json]:
        return [{"device": None}] if self.device else []

    def _fewer_shots(self) -> list[Json]:
        return [{}, {"shots": None}]

    def executions(self, shots: int) -> int:
        return math.prod(prices.twirled_shots(shots)) if self.twirling else shots

    def seconds(self, demand: Demand, shots: int, delay: float | None = None) -> float:
        """The price on a device with that delay between shots, or else with the one that its name implies."""
        circuits, submissions = self.totals(demand, shots)
        shot = (delay or prices.known_delay(self.device)) + prices.guessed_duration(demand.size(True)[1])
        idle = prices.idle_seconds(submissions) if self.mode == "session" else 0.0
        return prices.price(submissions, circuits * self.executions(shots) * shot) + idle

    def fits(self, demand: Demand, shots: int) -> bool:
        return self.seconds(demand, shots) <= self.max_qpu_seconds

    def price_message(self, demand: Demand, shots: int, delay: float | None = None) -> str:
        circuits, submissions = self.totals(demand, shots)
        return (
            f"{circuits:,} circuit{'s' * (circuits != 1)} of {shots:,} shots in {submissions:,} "
            f"submission{'s' * (submissions != 1)} would take about "
            f"{math.ceil(10 * self.seconds(demand, shots, delay)) / 10:,.1f} QPU seconds, "
            f"and max_qpu_seconds is {self.max_qpu_seconds:g}."
        )

    def estimate(self, demand: Demand, pointer: str, least: Demand | None = None) -> Estimate:
        if self.device:
            self._check_width(demand.qubits, known_qubits(self.device), self.device, f"{pointer}/device")
        choices = self.shot_choices
        shots = next((shots for shots in choices if self.fits(demand, shots)), choices[-1])
        if not self.fits(least or demand, shots):
            raise too_large(self.price_message(demand, shots), f"{pointer}/max_qpu_seconds")
        seconds = self.seconds(demand, shots)
        return Estimate(
            **self._counted(demand, self.executions(shots), on_device=True),
            memory_bytes=QISKIT_BYTES,
            seconds=3 + seconds,
            evaluation_seconds=seconds,
            qpu_seconds=seconds,
            queue_waits=self.totals(demand, shots)[1],
        )


Backend: TypeAlias = Annotated[Statevector | Aer | Ibm, Choice()]


def runs_circuits(spec: Spec) -> bool:
    return isinstance(spec, Sampling) or any(
        isinstance(part, Spec) and runs_circuits(part) for _, part in spec
    )
