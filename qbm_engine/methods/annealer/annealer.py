"""An annealer as a source of a model's samples.

It samples a problem P roughly as exp(−βP), at a β of its own. So it is given H/β, by the latest estimate
of β, and each call's samples correct that estimate. A cold problem freezes on the way down, and leaves
each mode with the share that it had when it was hotter. Jumps between the modes put that right.
"""

import base64
import hashlib
from dataclasses import asdict, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array, Bundle, Json
from qbm_engine.core.result import Report
from qbm_engine.methods.annealer import spec as specs
from qbm_engine.methods.annealer.devices import Device, Reads, Simulator
from qbm_engine.methods.annealer.dwave import Qpu, Spend
from qbm_engine.methods.annealer.spec import FEW_READS, Dwave
from qbm_engine.methods.annealer.temperature import TemperatureEstimate
from qbm_engine.methods.markov_chain.chains import SpinSampler
from qbm_engine.methods.markov_chain.cost import FOLLOWING_JUMPS
from qbm_engine.methods.markov_chain.index import SpinIndex
from qbm_engine.methods.markov_chain.jumps import jump, rebalance
from qbm_engine.methods.markov_chain.network import SpinNetwork
from qbm_engine.methods.method import Task
from qbm_engine.methods.sampling.effort import POPULATIONS
from qbm_engine.methods.sampling.ensemble import Ensemble
from qbm_engine.methods.sampling.spec import SAMPLING_TEMPERATURES
from qbm_engine.methods.sampling.state import SampledState

CALIBRATION_CALLS = 6
FROZEN_ERRORS = 5
"""Reads whose energy is too high by this many standard errors are taken to have frozen."""
MAX_READS = 2_000
"""The most reads in one entry of the journal."""
MANY_BROKEN_CHAINS = 0.02


class AnnealerSampler(SpinSampler):
    spec: specs.Annealer

    def __init__(self, spec: specs.Annealer, task: Task) -> None:
        super().__init__(spec, task, SpinIndex(task.work.terms, task.work.visible))
        self.remote, terms, state = task.remote, self.terms, task.saved.document if task.saved else {}
        self.paired = terms.weights == 2
        self.sites, self.edges = terms.sites[~self.paired, 0], terms.sites[self.paired][:, [0, -1]]
        self.temperature = TemperatureEstimate(**state.get("thermometer", {}))
        self.spend = Spend(
            task.remote if isinstance(spec.sampler, Dwave) else None, state.get("qpu_seconds", 0.0)
        )
        self.broken_chains: float = state.get("broken_chains", 0.0)
        """Their share in the latest reads."""
        self.clipped: int = state.get("clipped", 0)

    def follow(
        self, coefficients: Array, network: SpinNetwork, data: Array | None, random: Generator
    ) -> tuple[Array, Array]:
        reads = self._measured(coefficients, self.spec.reads, random)
        spins = reads.take(self.index.sampled, 1).astype(np.float32)
        if self.spec.jumps and data is not None:
            for _ in range(FOLLOWING_JUMPS):
                jump(network, spins, random.permutation(data), random)
        return spins, np.full(len(spins), 1 / len(spins), np.float32)

    def ensemble(self, state: SampledState, observed: Terms) -> Ensemble:
        coefficients, random = state.coefficients, state.sampling
        count = -(-self.sample_count // POPULATIONS) * POPULATIONS
        if not self.temperature.information:
            for _ in range(CALIBRATION_CALLS):
                self._measured(coefficients, max(self.spec.reads, min(count // 20, MAX_READS)), random)
        problem, network = self._problem(coefficients), self.index.network(coefficients, np.float32)
        calls = [min(MAX_READS, count - start) for start in range(0, count, MAX_READS)]
        spins = np.concatenate([self._read(problem, reads, random) for reads in calls])
        spins = spins.take(self.index.sampled, 1)
        if self.spec.jumps:
            rebalance(network, spins, random)
        return Ensemble.of_reads(self.index, network, spins, observed)

    @property
    def settings(self) -> Json:
        return {"sampler": self.spec.sampler.model_dump(), "reads": self.spec.reads}

    @property
    def metrics(self) -> dict[str, float]:
        beta = self.temperature.beta
        used = {"qpu_seconds": self.spend.seconds, "chain_break_fraction": self.broken_chains}
        used = used if isinstance(self.spec.sampler, Dwave) else {}
        return {"effective_beta": beta, "effective_temperature": 1 / beta, **used}

    def report(self) -> Report:
        warning = (
            f"{self.clipped} coefficients were past the annealer's range and were cut to it, so its samples "
            "are not those of this Hamiltonian. In training, a larger l2 keeps them within it."
        )
        broken = (
            f"{self.broken_chains:.1%} of the chains of qubits were broken, and their units were settled by "
            "a vote. A sparser connectivity has shorter chains, and a larger l2 gives weaker couplings."
        )
        warnings = [warning] * bool(self.clipped) + [broken] * (self.broken_chains > MANY_BROKEN_CHAINS)
        return super().report() + Report(warnings=warnings)

    def sampling_warnings(self, state: SampledState) -> list[str]:
        """Reads that froze on the way down have a higher energy than slowly annealed Markov chains."""
        slow = replace(state.effort, chains=FEW_READS, temperatures=SAMPLING_TEMPERATURES, refinements=0)
        partition = replace(state.partition, effort=slow, shortfalls=[])
        chains = Ensemble.of_chains(self.index, partition, 1, state.sampling, self.terms[:0])
        found = state.energy(state.coefficients)
        expected = chains.expectations(slice(None)).weighted_sum(state.coefficients)
        error = np.hypot(found.error, expected.error) + 1e-9 * abs(expected.value)
        if (excess := found.value - expected.value) <= FROZEN_ERRORS * error:
            return []
        return [
            f"The reads' mean energy is {excess:.3g}/β above that of Markov chains, so the annealer "
            'froze before it reached this Gibbs state. Give it more sweeps, or use "markov_chain".'
        ]

    def save(self) -> Bundle:
        counts = {
            "qpu_seconds": self.spend.seconds,
            "clipped": self.clipped,
            "broken_chains": self.broken_chains,
        }
        return Bundle({"thermometer": asdict(self.temperature), **counts})

    def close(self) -> None:
        if device := self.__dict__.pop("_device", None):
            device.close()

    @cached_property
    def _device(self) -> Device:
        if isinstance(spec := self.spec.sampler, Dwave):
            return Qpu(spec, self.terms.units, self.edges, self.task.seed, self.spend)
        return Simulator(spec)

    def _problem(self, coefficients: Array) -> Array:
        field, coupling = self._device.limits
        wanted, limits = coefficients / self.temperature.beta, np.where(self.paired, coupling, field)
        self.clipped = int(np.count_nonzero(np.abs(wanted) > limits))
        return np.asarray(wanted.clip(-limits, limits))

    def _fields(self, problem: Array) -> Array:
        return np.bincount(self.sites, problem[~self.paired], self.terms.units)

    def _measured(self, coefficients: Array, reads: int, random: Generator) -> Array:
        problem = self._problem(coefficients)
        spins, upper = self._read(problem, reads, random), np.zeros((self.terms.units,) * 2)
        upper[*self.edges.T] = problem[self.paired]
        self.temperature = self.temperature.after(
            -spins * (self._fields(problem) + spins @ (upper + upper.T))
        )
        return spins

    def _read(self, problem: Array, reads: int, random: Generator) -> Array:
        """A QPU's answers are journaled, so that a resumed job is given them again and pays nothing twice."""
        seed, spec = int(random.integers(2**31)), self.spec.sampler
        if not isinstance(spec, Dwave):
            return self._call(problem, reads, seed).spins
        key = f"dwave-{hashlib.sha256(problem.tobytes()).hexdigest()[:16]}-{reads}-{seed}"
        entry = self.remote.recall(key) if self.remote else None
        if entry is None:
            spins, seconds, broken = self._call(problem, reads, seed)
            entry = {"bits": base64.b64encode(np.packbits(spins < 0).data).decode(), "seconds": seconds}
            entry["broken_chains"] = broken
            if self.remote:
                self.remote.record(key, entry)
        self.broken_chains = entry.get("broken_chains", 0.0)
        packed = np.frombuffer(base64.b64decode(entry["bits"]), np.uint8)
        bits = np.unpackbits(packed, count=reads * self.terms.units)
        return 1 - 2 * bits.astype(np.int8).reshape(reads, -1)

    def _call(self, problem: Array, reads: int, seed: int) -> Reads:
        from dimod import BinaryQuadraticModel

        quadratic = *self.edges.T, problem[self.paired]
        model = BinaryQuadraticModel.from_numpy_vectors(self._fields(problem), quadratic, 0.0, "SPIN")
        return self._device.read(model, reads, seed)
