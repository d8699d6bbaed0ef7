import numpy as np
import pytest
from scipy.linalg import hadamard

from qbm_engine.circuits.ansatz import commutators
from qbm_engine.core.paulis import Terms, basis_indices, bit_rows, walsh
from tests.support import plain


@pytest.mark.parametrize("bits", [0, 1, 4, 5, 9])
def test_walsh_is_the_hadamard_matrix(bits):
    values = np.random.default_rng(bits).normal(size=(3, 2**bits))
    np.testing.assert_allclose(walsh(values), values @ hadamard(2**bits), atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_matrices_traces_and_values_agree_with_kronecker_products(seed):
    random = np.random.default_rng(seed)
    hamiltonian = plain.random_hamiltonian(random, 4, 12, weight=4)
    terms, other = Terms.from_labels(hamiltonian), random.normal(size=(16, 16, 2)) @ [1, 1j]
    matrices = np.array([plain.pauli(label) for label in hamiltonian])
    assert terms.labels == list(hamiltonian)
    np.testing.assert_allclose(
        terms.matrix(np.array([*hamiltonian.values()])), plain.matrix(hamiltonian), atol=1e-14
    )
    np.testing.assert_allclose(terms.traces(other), np.einsum("tab,ba->t", matrices, other).real, atol=1e-12)
    np.testing.assert_allclose(terms.values(bit_rows(np.arange(16), 4)), np.einsum("taa->at", matrices).real)


def test_terms_are_cut_found_and_told_apart_as_their_labels_are():
    terms = Terms.from_labels(["XIZY", "IIZY", "ZIII", "IIIY"])
    assert terms.on(2, 4).labels == ["ZY", "ZY", "II", "IY"]
    distinct, positions = terms.on(2, 4).distinct()
    assert [distinct.labels[position] for position in positions] == ["ZY", "ZY", "II", "IY"]
    assert len(distinct) == 3
    assert terms.find(Terms.from_labels(["IIIY", "IIIX", "ZIII"])).tolist() == [3, -1, 2]


@pytest.mark.parametrize("units", [63, 64, 100, 1000])
def test_terms_keep_every_unit_at_any_width(units):
    terms = Terms.from_labels(["X0", f"Y0 Z{units - 1}", f"Y{units - 1}"], units)
    top = 1 << units - 1
    assert (terms.flips.tolist(), terms.signs.tolist()) == ([top, top, 1], [0, top + 1, 1])
    assert terms.phases.tolist() == [1, 1j, 1j]
    assert basis_indices(np.eye(units, dtype=np.uint8)[[0, -1]]).tolist() == [top, 1]
    idle = "I" * (units - 2)
    assert commutators(terms).labels == [f"Z{idle}Z", f"Y{idle}X"]
