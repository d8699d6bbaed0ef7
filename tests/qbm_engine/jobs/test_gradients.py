"""Every objective's gradient, under every deterministic preparation, against finite differences."""

import numpy as np
import pytest

from qbm_engine.core.paulis import Terms, bit_rows
from qbm_engine.data.data import Examples, Expectations, Patterns, QuantumState, ValidCodes
from qbm_engine.jobs.registry import parse_job
from qbm_engine.jobs.train.fit import Fit
from qbm_engine.jobs.train.information import kubo_mori
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.method import method_for
from qbm_engine.models.machine import Machine
from tests.support import plain

LAYERS, STEPS = {"type": "hamiltonian", "layers": 2}, {"type": "euler", "steps": 4}
PREPARATIONS = {
    "exact": "exact",
    "euler": {"ansatz": LAYERS, "integrator": STEPS},
    "adaptive": {"ansatz": LAYERS},
    "rk4, l-curve": {
        "ansatz": LAYERS,
        "integrator": {"type": "rk4", "steps": 2},
        "regularization": "l_curve",
    },
    "pseudo-inverse": {"ansatz": LAYERS, "integrator": STEPS, "regularization": "pseudo_inverse"},
}
MODELS = {
    "ising": {"type": "ising"},
    "real": {"type": "transverse_ising"},
    "complex": {"type": "two_local"},
    "real, hidden": {"type": "transverse_ising", "hidden": 1},
    "complex, hidden": {"type": "custom", "hidden": 1, "terms": ["XYI", "ZII", "IZY", "YIZ", "IIX", "ZZI"]},
    "traced out": {"type": "semi_quantum", "hidden": 2, "connectivity": "restricted"},
    "joined hidden": {"type": "transverse_ising", "hidden": 2, "connectivity": "chain"},
}
BITS, WEIGHTS = bit_rows(np.array([0, 1, 3]), 2), np.array([0.5, 0.2, 0.3])
WHOLE, GAPS = np.ones((3, 2), bool), np.array([[True, False], [False, True], [True, True]])
THERMAL = plain.gibbs({"XY": 0.6, "ZI": -0.4, "IX": 0.3})
MEASURED = {a + b: np.trace(plain.pauli(a + b) @ THERMAL).real for a in "IXYZ" for b in "IXYZ"}
OBJECTIVES = {
    "likelihood": ("likelihood", Patterns(BITS, WHOLE, WEIGHTS)),
    "missing cells": ("likelihood", Patterns(BITS, GAPS, WEIGHTS)),
    "unused codes": (
        "likelihood",
        Patterns(BITS * 0, GAPS, WEIGHTS, [ValidCodes(slice(0, 2), np.array([[0, 0], [0, 1], [1, 0]]))]),
    ),
    "bound": ("likelihood_bound", Patterns(BITS, WHOLE, WEIGHTS)),
    "diagonal embedding": ("relative_entropy", Patterns(BITS, WHOLE, WEIGHTS)),
    "pure embedding": ({"type": "relative_entropy", "embedding": "pure"}, Patterns(BITS, WHOLE, WEIGHTS)),
    "density matrix": ("relative_entropy", QuantumState(THERMAL)),
    "expectations": ("relative_entropy", Expectations(MEASURED)),
    "conditional": ("conditional", Examples(np.array([[0.3], [-1.0], [0.8]]), np.arange(3), WEIGHTS, 3)),
}
CASES = [(o, m) for o in OBJECTIVES for m in MODELS if o != "expectations" or "hidden" not in MODELS[m]]


@pytest.mark.parametrize("preparation", PREPARATIONS)
@pytest.mark.parametrize(("objective", "model"), CASES)
def test_the_gradient_matches_finite_differences(objective, model, preparation):
    (objective, data), random = OBJECTIVES[objective], np.random.default_rng(3)
    spec = parse_job(
        {
            "dataset": "bell",
            "model": MODELS[model],
            "objective": objective,
            "preparation": PREPARATIONS[preparation],
        }
    )
    terms = spec.model.build(2)
    objective, method = spec.objective.implemented(data, terms, 2), method_for(spec.preparation, terms, 2)
    weights, direction = random.uniform(-0.5, 0.5, (2, 1 + isinstance(data, Examples), len(terms)))

    def fit(weights):
        return Fit.of(objective, Machine(terms, 2, weights), method, differentiable=True)

    expected = plain.slope(lambda w: fit(w).loss.value, weights, direction, 1e-5)
    assert abs(expected) > 1e-4
    assert np.vdot(fit(weights).gradient(), direction) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("labels", [["ZI", "ZZ", "IZ"], ["XY", "ZI", "IX", "ZZ"]])
@pytest.mark.parametrize("visible", [1, 2])
def test_the_natural_metric_is_the_hessian_of_log_z(labels, visible):
    terms = Terms.from_labels(labels)
    method, (point, direction) = (
        method_for(Exact(), terms, visible),
        np.random.default_rng(0).normal(size=(2, len(labels))),
    )
    expected = plain.slope(lambda c: method.prepare(c).log_partition().pull_back(1.0), point, direction)
    np.testing.assert_allclose(kubo_mori(method.prepare(point)) @ direction, expected, atol=1e-9)
