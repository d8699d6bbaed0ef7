"""Every objective's gradient, under every deterministic preparation, against finite differences."""

import numpy as np
import pytest
from scipy.linalg import logm, sqrtm

from qbm_engine.core.paulis import Terms, bit_rows
from qbm_engine.data.data import Examples, Expectations, Patterns, QuantumState, ValidCodes
from qbm_engine.data.shapes import Shape
from qbm_engine.jobs.ground_state.energy import Energy
from qbm_engine.jobs.ground_state.job import EnergyMinimization
from qbm_engine.jobs.ground_state.temperature import FreeTemperature
from qbm_engine.jobs.registry import parse_job
from qbm_engine.jobs.train.fit import Fit
from qbm_engine.jobs.train.information import fisher_information
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.method import method_for
from qbm_engine.models.machine import Machine
from qbm_engine.models.parameters import parameters_for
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
    np.testing.assert_allclose(fisher_information(method.prepare(point)) @ direction, expected, atol=1e-9)


def drawn(spec):
    """A job's parameters on two visible units, its method, a random point and a random direction."""
    parameters, random = parameters_for(spec, Shape("state", 2, 1), None, {}), np.random.default_rng(5)
    point, direction = random.uniform(-0.5, 0.5, (2, len(parameters.start(0, random))))
    return parameters, method_for(spec.preparation, parameters.terms, 2), point, direction


EVOLVED = {"type": "evolved", "terms": ["Z0", "X1", "Z0 Z1"], "frozen": ["X1"]}
TWO_ANGLES = {"type": "qaoa", "layers": 1, "mixer_beta": 1}


@pytest.mark.parametrize("objective", ["likelihood", "missing cells", "density matrix"])
@pytest.mark.parametrize(
    ("model", "preparation"),
    [
        ("evolved", "exact"),
        (EVOLVED | {"hidden": 1}, "exact"),
        (EVOLVED, PREPARATIONS["euler"]),
        ("ising", TWO_ANGLES),
        ({"type": "ising", "hidden": 1}, "qaoa"),
    ],
)
def test_the_gradients_of_evolved_machines_and_of_qaoa_match_finite_differences(
    objective, model, preparation
):
    objective, data = OBJECTIVES[objective]
    spec = parse_job({"dataset": "bell", "model": model, "objective": objective, "preparation": preparation})
    parameters, method, point, direction = drawn(spec)
    objective = spec.objective.implemented(data, parameters.terms, 2)

    def fit(point):
        return Fit.of(objective, parameters.machine(point), method, differentiable=True)

    expected, found = plain.slope(lambda p: fit(p).loss.value, point, direction, 1e-3), fit(point)
    assert abs(expected) > 5e-4
    slope = parameters.pull_back(found.gradient(), found.machine) @ direction
    assert slope == pytest.approx(expected, abs=2e-5 if spec.preparation.type == "qaoa" else 1e-6)


@pytest.mark.parametrize(
    ("hamiltonian", "model", "preparation", "error"),
    [
        ("XY - 0.4 ZI + 2 IX", "two_local", "exact", 1e-8),
        ("XY - 0.4 ZI + 2 IX", EVOLVED | {"hidden": 1}, "exact", 1e-8),
        ("XY - 0.4 ZI + 2 IX", "two_local", PREPARATIONS["euler"], 1e-6),
        ("XY - 0.4 ZI + 2 IX", "transverse_ising", "varqite", 5e-3),
        ("ZZ - 0.4 ZI", "transverse_ising", "exact", 1e-8),
        ("ZZ - 0.4 ZI", "ising", TWO_ANGLES, 1e-4),
    ],
)
def test_the_gradient_of_the_energy_matches_finite_differences(hamiltonian, model, preparation, error):
    """VarQITE with open settings gives a Gibbs state's gradient, which is as far off as its state is."""
    fields = {"hamiltonian": hamiltonian, "model": model, "preparation": preparation}
    spec = parse_job({"type": "ground_state", **fields})
    parameters, method, point, direction = drawn(spec.training)
    problem = EnergyMinimization(spec, Energy(spec, parameters.terms.units), parameters, method)
    expected = plain.slope(lambda p: problem.evaluate(p, None, True).loss, point, direction, 1e-3)
    assert abs(expected) > max(0.01, 10 * error)
    assert problem.evaluate(point, None, True).gradient @ direction == pytest.approx(expected, abs=error)


def test_the_gradient_in_the_temperature_matches_finite_differences():
    spec = parse_job({"type": "ground_state", "hamiltonian": "XY - 0.4 ZI + 2 IX", "preparation": "exact"})
    parameters, method, point, direction = drawn(spec.training)
    problem = FreeTemperature(EnergyMinimization(spec, Energy(spec, 2), parameters, method), unit=0.5)
    point, direction = np.append(point, 0.4), np.append(direction, 1)
    expected = plain.slope(lambda p: problem.evaluate(p, None, True).loss, point, direction, 1e-3)
    assert abs(expected) > 0.01
    assert problem.evaluate(point, None, True).gradient @ direction == pytest.approx(expected, abs=1e-8)


DIVERGENCES = {  # each is g·δ²/2 for states a small step δ apart
    "kubo_mori": lambda a, b: np.trace(a @ (logm(a) - logm(b))).real,
    "fisher_bures": lambda a, b: 4 * (1 - np.sqrt(plain.fidelity(a, b))),
    "wigner_yanase": lambda a, b: 4 * (1 - np.trace(sqrtm(a) @ sqrtm(b)).real),
}


@pytest.mark.parametrize("metric", DIVERGENCES)
@pytest.mark.parametrize("model", ["ising", "two_local", {"type": "two_local", "tied": True}, EVOLVED])
def test_each_metric_is_the_curvature_of_its_divergence(metric, model):
    spec = parse_job({"dataset": "bell", "model": model, "preparation": "exact"})
    parameters, method, point, direction = drawn(spec)

    def matrix(point):
        machine = parameters.machine(point)
        return plain.gibbs(machine.by_label(machine.weights[0]))

    machine, step = parameters.machine(point), 1e-3
    found = parameters.metric(fisher_information(method.prepare(machine.weights[0]), metric), machine)
    expected = sum(DIVERGENCES[metric](matrix(point), matrix(point + s * direction)) for s in (step, -step))
    assert direction @ found @ direction == pytest.approx(expected / step**2, rel=1e-4)
