import numpy as np
import pytest

from qbm_engine.circuits import ansatz
from qbm_engine.core.paulis import Terms
from tests.support import plain


@pytest.mark.parametrize("seed", range(5))
def test_one_layer_follows_the_first_step_of_any_hamiltonian_exactly(seed):
    hamiltonian = plain.random_hamiltonian(np.random.default_rng(seed), 3, 7, weight=3)
    circuit = ansatz.from_hamiltonian(Terms.from_labels(hamiltonian), 1, with_commutators=False)
    metric, force, _, variance = plain.equations(circuit, circuit.initial_angles, hamiltonian)
    assert force @ np.linalg.solve(metric, force) == pytest.approx(variance)


def test_commutators_are_the_products_of_terms_that_anticommute():
    assert ansatz.commutators(Terms.from_labels(["ZZ", "ZI", "XI", "IX"])).labels == ["YZ", "ZY", "YI"]


@pytest.mark.parametrize(("units", "layers"), [(1, 1), (1, 2), (2, 3)])
def test_the_hardware_efficient_ansatz_starts_as_bell_pairs(units, layers):
    circuit = ansatz.hardware_efficient(units, layers)
    state = plain.circuit_state(circuit, circuit.initial_angles)
    np.testing.assert_allclose(state, np.eye(2**units).ravel() / 2 ** (units / 2), atol=1e-14)
