"""What is particular to batches and to the exact states. `test_contract` has what all states share."""

import tracemalloc

import numpy as np
import pytest
from scipy.integrate import quad

from qbm_engine.core.matrices import logarithmic_means
from qbm_engine.core.paulis import Terms
from qbm_engine.methods.exact import dense, enumerated
from qbm_engine.methods.exact.dense import Diagonalization
from qbm_engine.methods.exact.enumerated import Enumeration
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.varqite import method as varqite
from tests.support import plain
from tests.support.methods import method

LABELS = {
    "real": ["ZII", "IZZ", "XII", "IIX", "ZZI", "IXX"],
    "complex": ["XYI", "IYZ", "ZII", "IIX", "YIY"],
}


@pytest.mark.parametrize("regularization", ["ridge", "pseudo_inverse", "l_curve"])
def test_rows_that_evolve_in_groups_are_as_if_each_had_evolved_alone(regularization):
    spec = {"integrator": {"type": "rk4", "steps": 6}, "regularization": regularization}
    terms, random = Terms.from_labels(LABELS["complex"]), np.random.default_rng(0)
    varqite_method = method(spec, terms, 2)
    rows = random.normal(size=(9, len(terms))) * np.tile([0.01, 0.3, 1], 3)[:, None]
    batch, alone = varqite_method.prepare(rows, True), [varqite_method.prepare(row, True) for row in rows]
    weights = random.normal(size=(9, 4))
    assert 1 < len(batch.states) < len(rows)
    np.testing.assert_allclose(
        batch.probabilities().value, [state.probabilities().value for state in alone], atol=1e-10
    )
    expected = [state.probabilities().pull_back(row) for state, row in zip(alone, weights, strict=True)]
    np.testing.assert_allclose(batch.probabilities().pull_back(weights), expected, atol=1e-7)
    worst = min((state.quality for state in alone), key=lambda quality: quality.fidelity)
    assert vars(batch.quality) == pytest.approx(vars(worst))


def test_a_large_batch_gives_the_same_gradient_without_keeping_its_factors(monkeypatch):
    spec = {"ansatz": {"type": "hamiltonian", "layers": 12}, "integrator": {"type": "rk4", "steps": 2}}
    terms, random = Terms.from_labels(LABELS["complex"]), np.random.default_rng(0)
    varqite_method = method(spec, terms, 2)
    rows, weights = random.uniform(-0.3, 0.3, (30, len(terms))), random.normal(size=(30, 4))
    expected = varqite_method.prepare(rows, True).probabilities().pull_back(weights)
    monkeypatch.setattr(varqite, "GROUP_METRIC", 10 * 60**2)
    monkeypatch.setattr(varqite, "KEPT_METRIC", 20 * 60**2)
    tracemalloc.start()
    batch = varqite_method.prepare(rows, True)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(batch.states) == 3
    assert kept < 8 * 30 * 60**2  # one stage's factors, of eight
    np.testing.assert_allclose(batch.probabilities().pull_back(weights), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("labels", "algorithm"),
    [
        (["ZZI", "ZIX"], Enumeration),
        (["ZZZ"], Enumeration),
        (["XZI"], Diagonalization),
        (["ZXX"], Diagonalization),
    ],
)
def test_hidden_units_are_traced_out_only_where_that_is_exact(labels, algorithm):
    assert type(method("exact", Terms.from_labels(labels), 1)) is algorithm


def test_enumeration_in_chunks_agrees_with_diagonalization(monkeypatch):
    monkeypatch.setattr(enumerated, "CHUNK_BITS", 0)
    random = np.random.default_rng(2)
    labels = [label + letter for letter in "IXZ" for label in plain.random_hamiltonian(random, 9, 8, "Z")]
    terms, coefficients, weights = Terms.from_labels(labels), random.normal(size=24), random.normal(size=2**9)
    ours, theirs = (
        each.prepare(coefficients) for each in (method("exact", terms, 9), Diagonalization(Exact(), terms, 9))
    )
    np.testing.assert_allclose(ours.probabilities().value, theirs.probabilities().value, atol=1e-13)
    np.testing.assert_allclose(
        ours.probabilities().pull_back(weights), theirs.probabilities().pull_back(weights), atol=1e-12
    )
    np.testing.assert_allclose(ours.expectations(terms).value, theirs.expectations(terms).value, atol=1e-12)


@pytest.mark.parametrize("few_bands", [0, dense.FEW_BANDS], ids=["whole products", "bands"])
@pytest.mark.parametrize("kind", ["real", "complex"])
def test_the_dense_pull_back_is_the_derivative_of_the_matrix_exponential(monkeypatch, kind, few_bands):
    monkeypatch.setattr(dense, "FEW_BANDS", few_bands)
    labels, random = LABELS[kind], np.random.default_rng(4)
    point, direction = random.normal(size=(2, len(labels)))
    weights = random.normal(size=4) * [1, 0, 1, 1]

    def weighed(values):
        return weights @ plain.traced(plain.gibbs(dict(zip(labels, values, strict=True))), 2).diagonal().real

    gradient = (
        Diagonalization(Exact(), Terms.from_labels(labels), 2)
        .prepare(point)
        .probabilities()
        .pull_back(weights)
    )
    assert gradient @ direction == pytest.approx(plain.slope(weighed, point, direction), abs=1e-8)


def test_logarithmic_means_are_the_integrals_that_define_them():
    weights = np.array([0.5, 0.5, 0.5 + 1e-12, 0.47, 0.44, 1e-3, 1e-30])
    expected = [
        [quad(lambda s, a=a, b=b: a**s * b ** (1 - s), 0, 1, epsabs=0)[0] for b in weights] for a in weights
    ]
    np.testing.assert_allclose(logarithmic_means(weights), expected, rtol=1e-12)
