import json
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime import fake_provider

from qbm_engine.backends import executor, executor_for, simulation
from qbm_engine.backends.devices import SNAPSHOT_QUBITS
from qbm_engine.backends.executor import Request
from qbm_engine.backends.outcomes import Outcomes, corrections
from qbm_engine.backends.snapshots import snapshot
from qbm_engine.backends.spec import Aer
from qbm_engine.backends.submission import counted
from qbm_engine.core.events import JobError


def turned(qubits=3):
    """A turn of qubit 0, copied along the others, and a last turn that changes no outcome."""
    circuit = QuantumCircuit(qubits)
    circuit.ry(Parameter("b"), 0)
    for qubit in range(qubits - 2):
        circuit.cx(qubit, qubit + 1)
    circuit.rz(Parameter("a"), 0)
    circuit.measure_all()
    return circuit


def test_the_listed_snapshots_are_those_of_the_installed_client():
    kinds = {getattr(kind, "backend_name", None): kind for kind in vars(fake_provider).values()}
    files = {name: Path(kinds[name].dirname, kinds[name].conf_filename) for name in SNAPSHOT_QUBITS}
    assert {name: json.loads(file.read_text())["n_qubits"] for name, file in files.items()} == SNAPSHOT_QUBITS


@pytest.mark.parametrize("density_qubits", [10, 0])
def test_noisy_shots_follow_the_law_of_aer_itself(monkeypatch, density_qubits):
    monkeypatch.setattr(simulation, "DENSITY_QUBITS", density_qubits)
    circuit, shots = QuantumCircuit(3), 5000
    circuit.x(2)
    for _ in range(9):
        circuit.cx(2, 1)
        circuit.barrier()
    circuit.measure_all()
    circuit = transpile(circuit, target=snapshot("fake_manila"), optimization_level=0)
    theirs = SamplerV2.from_backend(fake_provider.FakeManilaV2(), seed=1)
    (expected,) = counted(theirs.run([circuit], shots=shots).result())
    (found,) = simulation.simulate([(circuit, np.empty((1, 0)))], shots, "fake_manila", 2)
    assert expected.probabilities()[0, 0b110] < 0.85
    assert (abs(found.probabilities() - expected.probabilities()) < 6 * expected.probability_errors()).all()


def test_mitigation_undoes_readout_errors_and_keeps_the_raw_counts():
    (outcomes,) = executor_for(Aer(device="fake_manila"), 0, None).run([Request(turned(), [[0.3, np.pi]])])
    probabilities = outcomes.probabilities()[0]
    assert outcomes.counts()["011"] / 8192 < 0.95 < 0.975 < probabilities[0b011]
    assert probabilities.min() >= 0
    assert probabilities.sum() == pytest.approx(1)
    assert outcomes.parities(np.array([1, 4]))[0] == pytest.approx([-1, 1], abs=0.03)
    assert outcomes.leading(1).zeros()[0] == pytest.approx(1, abs=0.02)


def test_a_bit_that_reads_nothing_is_left_alone():
    stuck = Outcomes(1, np.array([0]), np.array([[20]]))
    np.testing.assert_array_equal(corrections(stuck, stuck), [np.eye(2)])


def test_counts_depend_on_the_seed_and_the_request_alone():
    def counts(seed, repeat=0):
        return executor_for(Aer(), seed, None).run([Request(turned(), [[0, 1]])], repeat)[0].counts()

    assert counts(1) == counts(1) != counts(2)
    assert counts(1) != counts(1, repeat=1)


def test_a_request_past_the_limit_of_one_submission_is_split(monkeypatch):
    monkeypatch.setattr(executor, "MAX_EXECUTIONS", 5 * 2000)
    backend, turns = executor_for(Aer(shots=2000, device="fake_manila"), 0, None), np.linspace(0, 3, 7)
    (outcomes,) = backend.run([Request(turned(), np.column_stack([turns, turns]))])
    assert outcomes.parities(np.array([1]))[:, 0] == pytest.approx(np.cos(turns), abs=0.1)
    assert (backend.usage.submissions, backend.usage.circuits) == (3, 7 + 3 * 2)


def test_strings_wider_than_a_byte_keep_their_order():
    (drawn,) = executor_for(Aer(shots=10), 0, None).run([Request(turned(11), [[0, np.pi]])])
    (unpacked,) = counted(SamplerV2().run([(turned(11), [0, np.pi])], shots=10).result())
    assert drawn.counts() == unpacked.counts() == {"0" + "1" * 10: 10}


def test_more_measured_qubits_than_an_outcome_holds_are_refused():
    with pytest.raises(JobError, match="at most 63 measured qubits, got 64"):
        executor_for(Aer(), 0, None).run([Request(turned(64), [[0, 0]])])
