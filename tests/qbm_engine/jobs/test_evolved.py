import numpy as np
import pytest
from scipy.linalg import expm

from qbm_engine import solve
from qbm_engine.core.errors import SpecError
from tests.support import plain
from tests.support.resuming import check_resume

PARITY = {"dataset": {"type": "parity", "units": 3}, "model": "evolved", "seed": 0}


def by_definition(gibbs, evolution):
    unitary = expm(-1j * plain.matrix(evolution))
    return unitary @ plain.gibbs(gibbs) @ unitary.conj().T


TARGET = by_definition(*(plain.random_hamiltonian(np.random.default_rng(seed), 3, 8) for seed in (0, 1)))
STATE = {
    "dataset": {"type": "density_matrix", "real": TARGET.real.tolist(), "imag": TARGET.imag.tolist()},
    "model": "evolved",
    "seed": 0,
}


@pytest.fixture(scope="module")
def learned():
    return solve(STATE)


def test_it_learns_a_state_that_the_plain_machine_cannot(learned):
    assert learned.metrics["relative_entropy"] < 1e-10
    plainly = solve(STATE | {"model": "two_local", "preparation": "exact"}).metrics["relative_entropy"]
    assert 0.05 < plainly == pytest.approx(learned.metrics["baseline_relative_entropy"], abs=1e-4)


@pytest.mark.parametrize("metric", ["fisher_bures", "wigner_yanase"])
def test_the_other_metrics_learn_it_too(metric):
    result = solve(
        STATE | {"optimizer": {"type": "natural_gradient", "metric": metric, "max_iterations": 200}}
    )
    assert (result.stop_reason, result.metrics["relative_entropy"] < 1e-10) == ("converged", True)


def test_it_learns_a_thermal_state_from_the_moments_of_a_tensor_network():
    model = {"type": "evolved", "terms": ["Z"], "evolution_terms": ["Y"]}
    thermal = {"type": "thermal", "hamiltonian": "0.6 Z + 0.3 X"}
    result = solve(
        {"dataset": thermal, "model": model, "preparation": "tensor_network", "optimizer": "lbfgs", "seed": 0}
    )
    assert result.hamiltonian == pytest.approx({"X": 0.3, "Y": 0, "Z": 0.6}, abs=1e-3)


def test_its_two_parts_and_its_hamiltonian_give_the_same_state(learned):
    np.testing.assert_allclose(by_definition(**learned.evolved), TARGET, atol=1e-6)
    np.testing.assert_allclose(plain.gibbs(learned.hamiltonian), TARGET, atol=1e-6)


def test_training_goes_on_from_a_stored_one(learned):
    again = STATE | {
        "model": {"type": "evolved", "initial_model_id": "it"},
        "optimizer": {"max_iterations": 0},
    }
    assert solve(again, {"it": learned.model}).evolved == learned.evolved


def test_the_stored_model_samples_scores_and_fills_gaps():
    result = solve(PARITY | {"optimizer": {"max_iterations": 60}})
    assert result.metrics["kl_divergence"] < 0.01
    assert result.baselines["classical"]["log_likelihood"] == pytest.approx(np.log(1 / 8), abs=1e-3)
    assert np.mean([row.count("1") % 2 for row in result.ask("sample").samples]) < 0.03
    gaps = {"type": "samples", "rows": ["1?0", "?11"]}
    assert result.ask("predict", gaps).predictions == ["110", "011"]
    table = by_definition(**result.evolved).diagonal().real
    assert result.ask("score", gaps).log_likelihoods == pytest.approx(np.log(table[[4, 3]] + table[[6, 7]]))


def test_its_state_is_read_out_on_a_backend():
    preparation = {"backend": {"type": "aer", "runs": "readout"}}
    spec = PARITY | {"dataset": "bell", "preparation": preparation, "optimizer": {"max_iterations": 6}}
    result = solve(spec)
    assert result.probabilities["00"] + result.probabilities["11"] > 0.95


@pytest.mark.parametrize("spec", [PARITY, STATE])
def test_a_resumed_job_ends_as_an_undisturbed_one(spec):
    check_resume(spec | {"optimizer": {"max_iterations": 6}}, after=3)


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"dataset": "linear"}, "/model"),
        ({"dataset": {"type": "ghz", "units": 9}}, "/model"),
        ({"objective": {"l1": 0.1}}, "/objective/l1"),
        ({"model": {"type": "evolved", "evolution_terms": ["XY"]}}, "/model/evolution_terms"),
        ({"model": {"type": "evolved", "initial_evolution": {"XYZ": 1}}}, "/model/initial_evolution/XYZ"),
    ],
)
def test_what_it_cannot_do_is_refused_at_its_field(fields, pointer):
    with pytest.raises(SpecError) as refusal:
        solve(PARITY | fields)
    assert refusal.value.faults[0].pointer == pointer
