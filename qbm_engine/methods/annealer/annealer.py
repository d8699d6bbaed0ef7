"""An annealer as a source of a model's samples.

It samples a problem P roughly as exp(−βP), at a β of its own. So it is given H/β, by the latest estimate
of β, and each call's samples correct that estimate. A cold problem freezes on the way down, and leaves
each mode with the share that it had when it was hotter. Jumps between the modes put that right.
"""

import base64
import hashlib
from dataclasses import asdict
from functools import cached_property

import numpy as np
from numpy.random import Generator

from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Array, Bundle, Json
from qbm_engine.core.result import Report
from qbm_engine.methods.annealer import spec as specs
from qbm_engine.methods.annealer.devices import Device, Simulator
from qbm_engine.methods.annealer.dwave import Qpu
from qbm_engine.methods.annealer.spec import Dwave
from qbm_engine.methods.annealer.temperature import Thermometer
from qbm_engine.methods.markov_chain.annealing import equilibrium
from qbm_engine.methods.markov_chain.cost import FOLLOWING_JUMPS, SAMPLING_TEMPERATURES
from qbm_engine.methods.markov_chain.ensemble import Ensemble
from qbm_engine.methods.markov_chain.jumps import jump, rebalance
from qbm_engine.methods.markov_chain.network import Network
from qbm_engine.methods.markov_chain.sampler import Sampler
from qbm_engine.methods.markov_chain.spec import FEW_SAMPLES
from qbm_engine.methods.markov_chain.state import SampledState
from qbm_engine.methods.method import Task

CALIBRATION_CALLS = 6
FROZEN_ERRORS = 5
"""Reads whose energy is too high by this many standard errors are taken to have frozen."""
MAX_READS = 2_000
"""In one call, which a QPU limits to about a second."""


class Annealer(Sampler):
    spec: specs.Annealer

    def __init__(self, spec: specs.Annealer, task: Task) -> None:
        super().__init__(spec, task)
        self.remote, terms, state = task.remote, self.terms, task.saved.document if task.saved else {}
        self.paired = terms.weights == 2
        self.sites, self.edges = terms.sites[~self.paired, 0], terms.sites[self.paired][:, [0, -1]]
        self.thermometer = Thermometer(**state.get("thermometer", {}))
        self.qpu_seconds: float = state.get("qpu_seconds", 0.0)
        self.clipped: int = state.get("clipped", 0)

    def follow(self, coefficients: Array, network: Network, data: Array, random: Generator) -> Array:
        spins = (
            self._measured(coefficients, self.spec.reads, random)
            .take(self.wiring.front, 1)
            .astype(np.float32)
        )
        for _ in range(FOLLOWING_JUMPS * self.spec.jumps):
            jump(network, spins, random.permutation(data), random)
        return spins

    def sample(self, coefficients: Array, count: int, random: Generator) -> Array:
        if not self.thermometer.information:
            for _ in range(CALIBRATION_CALLS):
                self._measured(coefficients, max(self.spec.reads, min(count // 20, MAX_READS)), random)
        problem = self._problem(coefficients)
        calls = [min(MAX_READS, count - start) for start in range(0, count, MAX_READS)]
        spins = np.concatenate(
            [self._read(problem, reads, random).take(self.wiring.front, 1) for reads in calls]
        )
        if self.spec.jumps:
            rebalance(self.wiring.network(coefficients, np.float32), spins, random)
        return spins

    @property
    def settings(self) -> Json:
        return {"sampler": self.spec.sampler.model_dump(), "reads": self.spec.reads}

    @property
    def metrics(self) -> dict[str, float]:
        beta = self.thermometer.beta
        used = {"qpu_seconds": self.qpu_seconds} if isinstance(self.spec.sampler, Dwave) else {}
        return {"effective_beta": beta, "effective_temperature": 1 / beta, **used}

    def report(self) -> Report:
        warning = (
            f"{self.clipped} coefficients were past the annealer's range and were cut to it, so its samples "
            "are not those of this Hamiltonian. In training, a larger l2 keeps them within it."
        )
        return super().report() + Report(warnings=[warning] if self.clipped else [])

    def sampling_warnings(self, state: SampledState) -> list[str]:
        """Reads that froze on the way down have a higher energy than slowly annealed Markov chains."""
        network = state.partition.network
        chains = equilibrium(network.single(), self.base, FEW_SAMPLES, SAMPLING_TEMPERATURES, state.sampling)
        found, expected = state.draw().energy(network), Ensemble(self.wiring, chains).energy(network)
        error = np.hypot(found.error, expected.error) + 1e-9 * abs(expected.value)
        if (excess := found.value - expected.value) <= FROZEN_ERRORS * error:
            return []
        return [
            f"The reads' mean energy is {excess:.3g}/β above that of Markov chains, so the annealer "
            'froze before it reached this Gibbs state. Give it more sweeps, or use "markov_chain".'
        ]

    def save(self) -> Bundle:
        counts = {"qpu_seconds": self.qpu_seconds, "clipped": self.clipped}
        return Bundle({"thermometer": asdict(self.thermometer), **counts})

    def close(self) -> None:
        if device := self.__dict__.pop("_device", None):
            device.close()

    @cached_property
    def _device(self) -> Device:
        if isinstance(spec := self.spec.sampler, Dwave):
            return Qpu(spec, self.wiring.terms.units, self.edges, self.task.seed, self.remote)
        return Simulator(spec)

    def _problem(self, coefficients: Array) -> Array:
        field, coupling = self._device.limits
        wanted, limits = coefficients / self.thermometer.beta, np.where(self.paired, coupling, field)
        self.clipped = int(np.count_nonzero(np.abs(wanted) > limits))
        return np.asarray(wanted.clip(-limits, limits))

    def _fields(self, problem: Array) -> Array:
        return np.bincount(self.sites, problem[~self.paired], self.wiring.terms.units)

    def _measured(self, coefficients: Array, reads: int, random: Generator) -> Array:
        problem = self._problem(coefficients)
        spins, upper = self._read(problem, reads, random), np.zeros((self.wiring.terms.units,) * 2)
        upper[*self.edges.T] = problem[self.paired]
        self.thermometer = self.thermometer.after(
            -spins * (self._fields(problem) + spins @ (upper + upper.T))
        )
        return spins

    def _read(self, problem: Array, reads: int, random: Generator) -> Array:
        """A QPU's answers are journaled, so that a resumed job is given them again and pays nothing twice."""
        seed, spec = int(random.integers(2**31)), self.spec.sampler
        if not isinstance(spec, Dwave):
            return self._call(problem, reads, seed)[0]
        if self.qpu_seconds >= spec.max_qpu_seconds:
            message = f"The job has used its {spec.max_qpu_seconds:g} QPU seconds. Raise max_qpu_seconds."
            raise JobError("qpu_limit", message)
        key = f"dwave-{hashlib.sha256(problem.tobytes()).hexdigest()[:16]}-{reads}-{seed}"
        entry = self.remote.recall(key) if self.remote else None
        if entry is None:
            spins, seconds = self._call(problem, reads, seed)
            entry = {"bits": base64.b64encode(np.packbits(spins < 0).data).decode(), "seconds": seconds}
            if self.remote:
                self.remote.record(key, entry)
        self.qpu_seconds += entry["seconds"]
        packed = np.frombuffer(base64.b64decode(entry["bits"]), np.uint8)
        bits = np.unpackbits(packed, count=reads * self.wiring.terms.units)
        return 1 - 2 * bits.astype(np.int8).reshape(reads, -1)

    def _call(self, problem: Array, reads: int, seed: int) -> tuple[Array, float]:
        from dimod import BinaryQuadraticModel

        quadratic = *self.edges.T, problem[self.paired]
        model = BinaryQuadraticModel.from_numpy_vectors(self._fields(problem), quadratic, 0.0, "SPIN")
        return self._device.read(model, reads, seed)
