"""One contract for every kind of state."""

import tracemalloc

import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy.integrate import quad
from scipy.stats import entropy

from qbm_engine.core.matrices import logarithmic_means
from qbm_engine.core.paulis import Terms
from qbm_engine.methods.choice import preparation_for
from qbm_engine.methods.exact import dense, enumerated
from qbm_engine.methods.exact.dense import Diagonalization
from qbm_engine.methods.exact.enumerated import Enumeration
from qbm_engine.methods.exact.method import exact
from qbm_engine.methods.registry import Preparation
from qbm_engine.methods.varqite import method as varqite
from tests.support import plain

LABELS = {
    "real": ["ZII", "IZZ", "XII", "IIX", "ZZI", "IXX"],
    "complex": ["XYI", "IYZ", "ZII", "IIX", "YIY"],
    "diagonal": ["ZIII", "ZZII", "IZZI", "IIZZ", "ZIZZ"],
    "independent hidden units": ["ZIIII", "ZZIII", "IIXII", "ZIZII", "IZYII", "ZZIXI", "IIIZI"],
}
FINE = {
    "ansatz": {"type": "hamiltonian", "layers": 6, "commutators": True},
    "integrator": {"tolerance": 1e-6},
}
METHODS = {"exact": ("exact", 1e-12), "varqite": (FINE | {"regularization": {"strength": 1e-8}}, 2e-4)}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", LABELS)
def test_a_batch_of_states_matches_the_matrix_exponential(kind, method):
    (spec, tolerance), labels, random = METHODS[method], LABELS[kind], np.random.default_rng(1)
    preparation = preparation_for(
        TypeAdapter(Preparation).validate_python(spec), Terms.from_labels(labels), 2
    )
    coefficients = random.uniform(-0.5, 0.5, (2, len(labels)))
    units = len(labels[0])
    probes = [
        *labels,
        *plain.random_hamiltonian(random, units, 30, weight=units),
        "IZXZI"[:units],
        "I" * units,
    ]
    state = preparation.prepare(coefficients)
    for row, values in enumerate(coefficients):
        hamiltonian = dict(zip(labels, values, strict=True))
        truth = plain.gibbs(hamiltonian)
        for found, expected in [
            (state.density_matrix(), truth),
            (state.visible_matrix(), plain.traced(truth, 2)),
            (state.probabilities, plain.traced(truth, 2).diagonal()),
            (state.log_partition, plain.log_partition(hamiltonian)),
            (state.entropy, entropy(np.linalg.eigvalsh(truth))),
            (
                state.expectations(Terms.from_labels(probes)),
                [np.trace(plain.pauli(p) @ truth) for p in probes],
            ),
        ]:
            np.testing.assert_allclose(found[row], expected, atol=tolerance)


@pytest.mark.parametrize("regularization", ["ridge", "pseudo_inverse", "l_curve"])
def test_rows_that_evolve_in_groups_are_as_if_each_had_evolved_alone(regularization):
    spec = {"integrator": {"type": "rk4", "steps": 6}, "regularization": regularization}
    terms, random = Terms.from_labels(LABELS["complex"]), np.random.default_rng(0)
    method = preparation_for(TypeAdapter(Preparation).validate_python(spec), terms, 2)
    rows = random.normal(size=(9, len(terms))) * np.tile([0.01, 0.3, 1], 3)[:, None]
    batch, alone = method.prepare(rows, True), [method.prepare(row, True) for row in rows]
    weights = random.normal(size=(9, 4))
    assert 1 < len(batch.states) < len(rows)
    np.testing.assert_allclose(batch.probabilities, [state.probabilities for state in alone], atol=1e-10)
    expected = [state.pull_back(row) for state, row in zip(alone, weights, strict=True)]
    np.testing.assert_allclose(batch.pull_back(weights), expected, atol=1e-7)
    worst = min((state.quality for state in alone), key=lambda quality: quality.fidelity)
    assert vars(batch.quality) == pytest.approx(vars(worst))


def test_a_large_batch_gives_the_same_gradient_without_keeping_its_factors(monkeypatch):
    spec = {"ansatz": {"type": "hamiltonian", "layers": 12}, "integrator": {"type": "rk4", "steps": 2}}
    terms, random = Terms.from_labels(LABELS["complex"]), np.random.default_rng(0)
    method = preparation_for(TypeAdapter(Preparation).validate_python(spec), terms, 2)
    rows, weights = random.uniform(-0.3, 0.3, (30, len(terms))), random.normal(size=(30, 4))
    expected = method.prepare(rows, True).pull_back(weights)
    monkeypatch.setattr(varqite, "GROUP_METRIC", 10 * 60**2)
    monkeypatch.setattr(varqite, "KEPT_METRIC", 20 * 60**2)
    tracemalloc.start()
    batch = method.prepare(rows, True)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(batch.states) == 3
    assert kept < 8 * 30 * 60**2  # one stage's factors, of eight
    np.testing.assert_allclose(batch.pull_back(weights), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("labels", "method"),
    [
        (["ZZI", "ZIX"], Enumeration),
        (["ZZZ"], Enumeration),
        (["XZI"], Diagonalization),
        (["ZXX"], Diagonalization),
    ],
)
def test_hidden_units_are_traced_out_only_where_that_is_exact(labels, method):
    assert type(exact(Terms.from_labels(labels), 1)) is method


def test_enumeration_in_chunks_agrees_with_diagonalization(monkeypatch):
    monkeypatch.setattr(enumerated, "CHUNK_BITS", 0)
    random = np.random.default_rng(2)
    labels = [label + letter for letter in "IXZ" for label in plain.random_hamiltonian(random, 9, 8, "Z")]
    terms, coefficients, weights = Terms.from_labels(labels), random.normal(size=24), random.normal(size=2**9)
    ours, theirs = (method.prepare(coefficients) for method in (exact(terms, 9), Diagonalization(terms, 9)))
    np.testing.assert_allclose(ours.probabilities, theirs.probabilities, atol=1e-13)
    np.testing.assert_allclose(ours.pull_back(weights), theirs.pull_back(weights), atol=1e-12)
    np.testing.assert_allclose(ours.expectations(terms), theirs.expectations(terms), atol=1e-12)


@pytest.mark.parametrize("few_bands", [0, dense.FEW_BANDS], ids=["whole products", "bands"])
@pytest.mark.parametrize("kind", ["real", "complex"])
def test_the_dense_pull_back_is_the_derivative_of_the_matrix_exponential(monkeypatch, kind, few_bands):
    monkeypatch.setattr(dense, "FEW_BANDS", few_bands)
    labels, random = LABELS[kind], np.random.default_rng(4)
    point, direction = random.normal(size=(2, len(labels)))
    weights = random.normal(size=4) * [1, 0, 1, 1]

    def weighed(values):
        return weights @ plain.traced(plain.gibbs(dict(zip(labels, values, strict=True))), 2).diagonal().real

    gradient = Diagonalization(Terms.from_labels(labels), 2).prepare(point).pull_back(weights)
    assert gradient @ direction == pytest.approx(plain.slope(weighed, point, direction), abs=1e-8)


def test_logarithmic_means_are_the_integrals_that_define_them():
    weights = np.array([0.5, 0.5, 0.5 + 1e-12, 0.47, 0.44, 1e-3, 1e-30])
    expected = [
        [quad(lambda s, a=a, b=b: a**s * b ** (1 - s), 0, 1, epsabs=0)[0] for b in weights] for a in weights
    ]
    np.testing.assert_allclose(logarithmic_means(weights), expected, rtol=1e-12)
