"""Qiskit's sampler interface on Aer, at a cost that hardly grows with the shots.

Aer's own sampler passes every shot through a string. Here Aer gives the distribution of a circuit's
outcomes, noise included, and the shots are drawn from that: the same law, many times as fast.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import (
    BaseSamplerV2,
    BitArray,
    DataBin,
    PrimitiveJob,
    PrimitiveResult,
    SamplerPubLike,
    SamplerPubResult,
)
from qiskit.primitives.containers.sampler_pub import SamplerPub
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2

from qbm_engine.backends.snapshots import Step, confusions, noise
from qbm_engine.backends.spec import DENSITY_QUBITS
from qbm_engine.backends.submission import wiring
from qbm_engine.core.protocol import Array
from qbm_engine.core.threads import kernel_threads

HELD_PROBABILITIES = 2**22
"""Aer is asked for no more than this many at once."""
LATE_BINDING_QUBITS = 10
"""Up to here it is faster for Aer to bind values as it goes, than to copy the circuit for each row."""


def sampler_for(circuits: Sequence[QuantumCircuit], device: str | None, seed: int) -> BaseSamplerV2:
    options: dict[str, object] = {"method": "statevector", "max_parallel_threads": kernel_threads()}
    if device is None:
        late = all(circuit.num_qubits <= LATE_BINDING_QUBITS for circuit in circuits)
        return DrawingSampler(AerSimulator(runtime_parameter_bind_enable=late, **options), {}, seed)
    steps = [_steps(circuit) for circuit in circuits]
    dense = all(len({qubit for _, qubits in own for qubit in qubits}) <= DENSITY_QUBITS for own in steps)
    options["noise_model"] = noise(device, frozenset().union(*steps), as_channels=dense)
    if not dense:
        return SamplerV2(seed=seed, options={"backend_options": options})
    options |= {"method": "density_matrix", "runtime_parameter_bind_enable": True}
    return DrawingSampler(AerSimulator(**options), confusions(device), seed)


class PubRows(NamedTuple):
    """Some rows of a pub, with its circuit as Aer is given it."""

    pub: int
    circuit: QuantumCircuit
    qubits: list[int]
    values: Array


class DrawingSampler(BaseSamplerV2):  # type: ignore[misc]
    """For circuits that end in their measurements. The shots of a circuit come sorted."""

    def __init__(self, simulator: AerSimulator, confusions: dict[int, Array], seed: int) -> None:
        self._simulator, self._confusions = simulator, confusions
        self._random = np.random.default_rng(seed)

    def run(self, pubs: Iterable[SamplerPubLike], *, shots: int | None = None) -> PrimitiveJob:
        job = PrimitiveJob(self._run, [SamplerPub.coerce(pub, shots) for pub in pubs])
        job._submit()
        return job

    def _run(self, pubs: list[SamplerPub]) -> PrimitiveResult:
        shots: list[list[Array]] = [[] for _ in pubs]
        for runs in _in_calls(pubs):
            for run, probabilities in zip(runs, self._simulate(runs), strict=True):
                shots[run.pub].append(self._draw(probabilities, run.qubits, pubs[run.pub].shots))
        results = []
        for pub, parts in zip(pubs, shots, strict=True):
            packed = np.concatenate(parts).reshape(*pub.shape, pub.shots, -1)
            data = DataBin(bits=BitArray(packed, pub.circuit.num_clbits), shape=pub.shape)
            results.append(SamplerPubResult(data))
        return PrimitiveResult(results, metadata={"version": 2})

    def _simulate(self, runs: list[PubRows]) -> Iterator[Array]:
        binds = [dict(zip(run.circuit.parameters, run.values.T.tolist(), strict=True)) for run in runs]
        result = self._simulator.run([run.circuit for run in runs], shots=1, parameter_binds=binds).result()
        if not result.success:
            raise RuntimeError(f"Aer failed: {result.status}")
        found = (experiment.data.probabilities for experiment in result.results)
        for run in runs:
            rows = np.array(list(islice(found, len(run.values) if run.values.size else 1)))
            yield np.broadcast_to(rows, (len(run.values), rows.shape[1]))

    def _draw(self, rows: Array, qubits: list[int], shots: int) -> Array:
        """Every shot of every row, as the bytes of its string."""
        for bit, qubit in enumerate(qubits):
            if qubit in self._confusions:
                rows = (self._confusions[qubit].T @ rows.reshape(-1, 2, 2**bit)).reshape(rows.shape)
        rows = np.round(rows.clip(0), 12)  # the last digits differ between processors
        counts = self._random.multinomial(shots, rows / rows.sum(axis=1, keepdims=True))
        row, seen = np.nonzero(counts)
        strings = seen.astype(">u4").view(np.uint8).reshape(-1, 4)[:, -((len(qubits) + 7) // 8) :]
        return np.repeat(strings, counts[row, seen], axis=0)


def _in_calls(pubs: list[SamplerPub]) -> Iterator[list[PubRows]]:
    """As few calls as memory allows, since Aer reads the noise model anew in each."""
    runs, held = [], 0
    for position, pub in enumerate(pubs):
        circuit = _unmeasured(pub.circuit, qubits := wiring(pub.circuit))
        values = pub.parameter_values.as_array(circuit.parameters).reshape(pub.size, circuit.num_parameters)
        stride = max(1, HELD_PROBABILITIES >> len(qubits))
        for first in range(0, pub.size, stride):
            runs.append(PubRows(position, circuit, qubits, values[first : first + stride]))
            held += len(runs[-1].values) << len(qubits)
            if held >= HELD_PROBABILITIES:
                yield runs
                runs, held = [], 0
    if runs:
        yield runs


def _steps(circuit: QuantumCircuit) -> set[Step]:
    placed = {(step.name, step.qubits) for step in circuit.data if step.name != "barrier"}
    return {(name, tuple(circuit.find_bit(qubit).index for qubit in qubits)) for name, qubits in placed}


def _unmeasured(circuit: QuantumCircuit, qubits: list[int]) -> QuantumCircuit:
    """With a request for the distribution of those qubits, in place of their measurements."""
    bare = circuit.copy_empty_like()
    for step in circuit.data:
        if step.name not in ("measure", "barrier"):
            bare._append(step)
    bare.save_probabilities(qubits)
    return bare
