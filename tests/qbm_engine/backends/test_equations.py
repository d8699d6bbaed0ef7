"""Measured equations and gradients, against the statevector's."""

import numpy as np
import pytest
from qiskit import qasm3
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator

from qbm_engine.backends.aer import AerExecutor
from qbm_engine.backends.outcomes import Outcomes
from qbm_engine.backends.simulation import distributions
from qbm_engine.backends.spec import Aer
from qbm_engine.backends.submission import SubmissionCounts
from qbm_engine.circuits import ansatz
from qbm_engine.circuits.decomposition import qasm
from qbm_engine.core.paulis import Terms
from qbm_engine.methods.varqite.equations import AdjointTerm
from qbm_engine.methods.varqite.measured.estimator import Estimator
from qbm_engine.methods.varqite.measured.source import MeasuredSource
from qbm_engine.methods.varqite.statevector import AnsatzSimulator

REAL = {"ZZ": 1, "ZI": -0.2, "IZ": -0.2, "XI": 0.3, "IX": 0.3}
COMPLEX = {"XY": 0.7, "YZ": -0.4, "ZI": 0.5, "IX": 0.3}


class Endless(AerExecutor):
    """As if with endless shots, so that a wrong weight or a wrongly skipped circuit shows plainly."""

    def _counts(self, name, build):
        submission, outcomes = build(), []
        for _, qubits, rows in distributions(submission.pubs, AerSimulator()):
            outcomes.append(Outcomes(len(qubits), np.arange(rows.shape[1]), np.round(rows * 1e13)))
        self.usage = self.usage.plus(submission.usage)
        return SubmissionCounts(outcomes, submission.measured_qubits)


def sources(circuit, terms, coefficients, executor):
    known = AnsatzSimulator(circuit, terms).source(coefficients)
    return MeasuredSource(Estimator(executor, circuit, terms), coefficients, known), known


def random_problem(seed):
    random = np.random.default_rng(seed)

    def labels(count, width):
        drawn = ("".join(random.choice(list("IIXYZ"), width)) for _ in range(50))
        return list(dict.fromkeys(label for label in drawn if label.strip("I")))[:count]

    units = 1 if seed % 8 == 7 else 2
    terms = Terms.from_labels(labels(4, units) if seed else REAL)
    match seed % 4:
        case 0 | 1:
            circuit = ansatz.from_hamiltonian(terms, 1 + seed % 2 * (seed < 4), with_commutators=False)
        case 2:
            circuit = ansatz.from_generators(labels(5, 2 * units), units)
        case _:
            circuit = ansatz.hardware_efficient(units, 3 - units)
    return circuit, terms, random


@pytest.mark.parametrize("seed", range(12))
def test_parameter_shifts_give_the_equations_and_their_pull_back(seed):
    circuit, terms, random = random_problem(seed)
    executor = Endless(Aer(shots=1), 0)
    measured, known = sources(circuit, terms, random.normal(size=len(terms)), executor)
    angles, *vectors = random.normal(size=(5, circuit.size))
    adjoint_terms = [AdjointTerm(*vectors[:2]), AdjointTerm(*vectors[2:], force_weight=False)]

    for found, expected in zip(measured.measure(angles), known.equations(angles), strict=False):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    assert executor.usage.circuits == measured.circuits.stage_circuits
    for found, expected in zip(
        measured.pull_back(angles, adjoint_terms), known.pull_back(angles, adjoint_terms), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    assert executor.usage.circuits == measured.circuits.stage_circuits + measured.circuits.pull_back_circuits
    assert executor.usage.submissions <= 2


@pytest.mark.parametrize("seed", range(12))
def test_the_exported_circuit_prepares_the_state(seed):
    circuit, terms, random = random_problem(seed)
    angles, simulator = random.normal(size=circuit.size), AnsatzSimulator(circuit, terms)
    state = simulator.tiled.expand(simulator.amplitudes(angles))
    assert abs(np.vdot(Statevector(qasm3.loads(qasm(circuit, angles))).data, state)) == pytest.approx(1)


@pytest.mark.parametrize("hamiltonian", [REAL, COMPLEX])
def test_shots_agree_within_five_standard_errors_which_fall_as_the_root(hamiltonian):
    terms, coefficients = Terms.from_labels(hamiltonian), np.array(list(hamiltonian.values()), float)
    circuit, spreads = ansatz.from_hamiltonian(terms, 2, with_commutators=False), []
    angles = np.random.default_rng(0).uniform(0.3, 1.2, circuit.size)
    for shots in 256, 4096:
        executor, errors = AerExecutor(Aer(shots=shots), 0), []
        measured, known = sources(circuit, terms, coefficients, executor)
        for executor.seed in range(16):
            pairs = zip(measured.measure(angles), known.equations(angles), strict=False)
            errors.append(np.concatenate([(found - expected).ravel() for found, expected in pairs]))
        standard = np.sqrt(np.mean(np.square(errors - np.mean(errors, axis=0)), axis=0) * 16 / 15) + 1e-9
        assert (np.abs(errors) < 5 * standard).all()
        assert (np.abs(np.mean(errors, axis=0)) < 5 * standard / 16**0.5).all()
        spreads.append(np.linalg.norm(errors))
    assert spreads[0] / spreads[1] == pytest.approx(4, rel=0.15)
