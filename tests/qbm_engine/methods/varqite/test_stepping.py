"""Integrators and solves. Under H = hZ the one angle has a closed form: tan(ω/2) = ±tanh hτ."""

import tracemalloc

import numpy as np
import pytest

from qbm_engine.circuits import ansatz
from qbm_engine.core.paulis import Terms
from qbm_engine.methods.varqite import cholesky, runge_kutta, velocity
from qbm_engine.methods.varqite.equations import Equations
from qbm_engine.methods.varqite.evolution import Evolution
from qbm_engine.methods.varqite.settings import VarqiteSettings
from qbm_engine.methods.varqite.settings_spec import LCurve
from qbm_engine.methods.varqite.statevector import AnsatzSimulator
from tests.support import plain

CIRCUIT = ansatz.from_generators(["YX"], 1)


def settings(**integrator):
    return VarqiteSettings(ansatz="auto", integrator=integrator, regularization={"strength": 1e-12})


def evolve(field, differentiable=True, sizes=None, **integrator):
    source = AnsatzSimulator(CIRCUIT, Terms.from_labels(["Z"])).source(np.array([field]))
    return Evolution(source, np.zeros(1), settings(**integrator), differentiable, sizes)


def error(evolution):
    return abs(abs(evolution.angles[0]) - 2 * np.arctan(np.tanh(1.0)))


@pytest.mark.parametrize(("method", "order"), [("euler", 1), ("adaptive", 3), ("rk4", 4)])
def test_each_method_converges_at_its_order(method, order):
    coarse, fine = (error(evolve(2.0, sizes=np.full(n, 0.5 / n), type=method)) for n in (32, 64))
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.1)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-5, 1e-7])
def test_adaptive_steps_keep_near_their_tolerance(tolerance):
    evolution = evolve(2.0, tolerance=tolerance)
    assert error(evolution) < 10 * tolerance
    assert evolution.sizes.sum() == pytest.approx(0.5, abs=1e-14)


@pytest.mark.parametrize("field", [1e3, 1e6, 1e9])
def test_a_settled_state_takes_no_more_steps(field):
    assert len(evolve(field, differentiable=False, tolerance=1e-3).sizes) < 50


class Opaque:
    """The statevector, as any other source would be driven."""

    def __init__(self, source):
        self.equations, self.pull_back = source.equations, source.pull_back


@pytest.mark.parametrize("integrator", [{"type": "rk4", "steps": 3}, {"tolerance": 1e-6}])
def test_compiled_loops_give_what_python_does(integrator):
    random = np.random.default_rng(0)
    terms = Terms.from_labels(plain.random_hamiltonian(random, 2, 5))
    simulator = AnsatzSimulator(ansatz.from_hamiltonian(terms, 2, False), terms)
    source, cotangent = simulator.source(random.normal(size=5) * 3), random.normal(size=10)
    chosen = VarqiteSettings(ansatz="auto", integrator=integrator, regularization={"strength": 1e-3})
    fused, slow = (Evolution(each, np.zeros(10), chosen, True) for each in (source, Opaque(source)))
    np.testing.assert_array_equal(fused.sizes, slow.sizes)
    np.testing.assert_allclose(fused.angles, slow.angles, atol=1e-10)
    np.testing.assert_allclose(fused.pull_back(cotangent), slow.pull_back(cotangent), atol=1e-8)


def test_an_evolution_lets_go_of_its_factors_once_it_has_given_its_gradient():
    source = AnsatzSimulator(ansatz.from_generators(["YX"] * 200, 1), Terms.from_labels(["Z"])).source(
        np.ones(1)
    )
    chosen = VarqiteSettings(ansatz="auto", integrator={"tolerance": 1e-2}, regularization={"strength": 1e-3})
    Evolution(source, np.zeros(200), chosen, True).pull_back(np.ones(200))  # loads the kernels
    tracemalloc.start()
    evolution = Evolution(source, np.zeros(200), chosen, True)
    evolution.pull_back(np.ones(200))
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 8 * 200**2


@pytest.mark.parametrize("tableau", runge_kutta.TABLEAUS.values())
def test_a_step_is_its_table_of_weights(tableau):
    count, random = len(tableau.weights), np.random.default_rng(0)
    angles, rates = random.normal(size=(2, count + 1, 2, 3))
    for row in range(count):
        runge_kutta.place_next(tableau, np.array([0.3]), angles, rates, row)
    expected = angles[0] + 0.3 * np.tensordot(tableau.weights, rates[:count], 1)
    np.testing.assert_allclose(angles[1:], expected, atol=1e-14)


@pytest.mark.parametrize("size", [1, 5, 70])
def test_a_batch_of_cholesky_solves_is_numpys(size):
    random = np.random.default_rng(size)
    columns, vectors, ridges = (
        random.normal(size=(3, size, 4)),
        random.normal(size=(3, size)),
        random.random(3),
    )
    matrices, factors = columns @ columns.mT, np.empty((3, size, size))
    assert cholesky.factor(matrices, ridges, factors)
    expected = np.linalg.solve(matrices + ridges[:, None, None] * np.eye(size), vectors[..., None])
    np.testing.assert_allclose(cholesky.solve(factors, vectors), expected[..., 0], atol=1e-9)
    assert not cholesky.factor(-matrices, np.zeros(1), factors)


def test_the_pseudo_inverse_is_numpys():
    random = np.random.default_rng(0)
    columns = random.normal(size=(4, 7)) * [[1], [1], [1], [1e-4]]
    metric, force = columns.T @ columns, random.normal(size=7)
    rates = velocity.pseudo_inverse(Equations(metric[None], force[None], 0, 0), 1e-5).rates[0]
    np.testing.assert_allclose(rates, np.linalg.pinv(metric, 1e-5) @ force, atol=1e-12)


def test_the_l_curve_finds_the_corner_between_signal_and_noise():
    values, truth = np.array([1, 0.3, 0.1, 1e-12, 1e-12]), np.array([1.0, 1, 1, 0, 0])
    rates = velocity.velocity(
        Equations(np.diag(values)[None], values * truth[None] + 1e-5, 0, 0), LCurve()
    ).rates[0]
    # Noise of 1e-5 along a null direction becomes a rate of 1e-5/λ, as large as the signal at the corner.
    np.testing.assert_allclose(rates[:3], 1, atol=1e-3)
    assert 0.3 < rates[3] < 3
