"""Training with the device in the loop."""

import math
from pathlib import Path

import pytest

from qbm_engine import load_model, solve, train
from qbm_engine.core.errors import SpecError
from qbm_engine.jobs.registry import parse_job
from tests.support.hosts import Host, SetAside, set_aside
from tests.support.ibm import Device

GARDEN = Path(__file__).parents[3] / "examples" / "garden.csv"
THREE = ["rain", "sprinkler", "grass"]
NOISY = {"type": "aer", "noise": {"two_qubit": 0.01}, "shots": 100_000}
THERMAL = {"type": "thermal", "hamiltonian": {"ZZ": -0.9, "XI": 0.7, "IX": 0.2}}


def garden(preparation, columns=THREE, **fields):
    return train(GARDEN, columns=columns, seed=0, preparation=preparation, **fields)


def on(backend, dataset="bell", **fields):
    return {"dataset": dataset, "seed": 0, "preparation": {"backend": backend}, **fields}


@pytest.mark.parametrize(("columns", "allowed"), [(THREE, 0.01), (["sky", *THREE], 0.03)])
def test_default_training_under_a_devices_noise_comes_near_exact_training(columns, allowed):
    exact = garden("exact", columns)
    result = garden({"backend": {"type": "aer", "device": "fake_fez"}}, columns)
    assert result.metrics["kl_divergence"] < exact.metrics["kl_divergence"] + allowed
    assert result.settings["backend"]["runs"] == "feedback"
    assert result.usage["submissions"] <= 12
    assert result.usage["max_two_qubit_gates"] < 100


def test_feedback_makes_up_for_noise_that_a_readout_only_shows():
    fed, read = (garden({"backend": NOISY | {"runs": runs}}) for runs in ("feedback", "readout"))
    assert fed.metrics["kl_divergence"] < 0.5 * read.metrics["kl_divergence"]
    assert fed.quality["exact_kl_divergence"] > fed.metrics["kl_divergence"]


def test_a_classical_model_on_a_noisy_device_is_set_beside_its_exact_twin():
    noisy, exact = (garden(method, model="ising") for method in ({"backend": NOISY}, "exact"))
    twin = noisy.baselines["classical"]["log_likelihood"]
    assert twin == pytest.approx(exact.metrics["log_likelihood"], abs=1e-6)


def test_a_model_is_sampled_on_the_circuit_that_it_was_fitted_to_even_from_its_file(tmp_path):
    result = garden({"backend": NOISY})
    sampled = load_model(result.export(tmp_path / "garden.qbm")).ask(
        "sample", count=10, backend=NOISY, seed=0
    )
    assert sampled.settings["ansatz"] == result.settings["ansatz"]
    for label, term in result.expectations.items():
        assert sampled.expectations[label]["measured"] == pytest.approx(term["measured"], abs=0.02)


def test_default_training_on_ibm_fits_the_cap_and_pays_for_nothing_twice(ibm):
    ibm.devices, host = {"ibm_lab": Device("nairobi", 0)}, Host(ibm, set_aside)
    spec = on({"type": "ibm"}, {"type": "ghz", "units": 3})
    for _ in range(30):  # each wait starts the job anew, as it does in a worker
        try:
            *_, result = parse_job(spec).implemented({}, None, host)
            break
        except SetAside:
            continue
    usage, estimate = result.document["usage"], parse_job(spec).estimate({})
    assert len(ibm.posts) == usage["submissions"] == estimate.queue_waits == 5
    assert usage["qpu_seconds"] == pytest.approx(ibm.seconds)
    assert ibm.seconds <= estimate.qpu_seconds <= min(60, 1.25 * ibm.seconds)


@pytest.mark.parametrize(("cap", "runs"), [(1e6, "evolution"), (60, "feedback"), (4, "readout")])
def test_an_open_runs_is_the_most_that_the_cap_allows(cap, runs):
    job, pinned = (parse_job(on({"type": "ibm", "max_qpu_seconds": cap, "runs": r})) for r in (None, runs))
    assert job.estimate({}) == pinned.estimate({})
    assert job.completed({}).optimizer == pinned.completed({}).optimizer


def test_a_small_quantum_state_is_measured_whole_so_that_noise_shows_in_its_loss():
    backend = NOISY | {"noise": {"two_qubit": 0.03}}
    fed, read = (solve(on(backend | {"runs": runs}, THERMAL)) for runs in (None, "readout"))
    assert read.metrics["relative_entropy"] > 0.01 > read.quality["exact_relative_entropy"]
    assert fed.metrics["relative_entropy"] < 0.5 * read.metrics["relative_entropy"]


def test_a_loss_that_shots_cannot_give_is_said_to_be_exact_and_stays_a_bound():
    spec = on(NOISY | {"runs": "feedback"}, objective="likelihood_bound", model={"hidden": 2})
    with pytest.warns(UserWarning, match="Shots cannot give this loss"):
        result = solve(spec | {"optimizer": {"max_iterations": 8}})
    assert result.metrics["loss"] >= -result.quality["exact_log_likelihood"]


@pytest.mark.filterwarnings("ignore:The energy is")
def test_a_ground_state_takes_feedback_too():
    spec = {"type": "ground_state", "hamiltonian": "ZZI + IZZ + 0.5 ZII", "seed": 0}
    fed, read = (solve(spec | {"preparation": {"backend": NOISY | {"runs": r}}}) for r in (None, "readout"))
    assert len(fed.feedback_losses) == 4
    assert fed.metrics["energy"] < read.metrics["energy"] + 0.01


def test_a_model_whose_terms_are_all_frozen_is_only_measured():
    model = {"type": "custom", "terms": ["ZZ"], "frozen": ["ZZ"], "initial": {"ZZ": -0.5}}
    result = solve(on(NOISY | {"runs": "feedback"}, model=model))
    assert result.hamiltonian == {"ZZ": -0.5}
    assert result.expectations["ZZ"]["measured"] == pytest.approx(math.tanh(0.5), abs=0.03)


def test_a_job_that_trains_nothing_has_no_feedback():
    spec = {"type": "gibbs", "hamiltonian": "Z", "preparation": {"backend": NOISY | {"runs": "feedback"}}}
    with pytest.raises(SpecError, match="trains nothing"):
        solve(spec)


def test_extrapolation_brings_a_jobs_expectations_nearer_to_the_exact_ones():
    def worst_error(extrapolated):
        backend = NOISY | {"runs": "readout", "zero_noise_extrapolation": extrapolated}
        spec = {"type": "gibbs", "hamiltonian": THERMAL["hamiltonian"], "seed": 0}
        result = solve(spec | {"preparation": {"backend": backend, "target_fidelity": 0.9999}})
        return max(abs(term["measured"] - term["exact"]) for term in result.expectations.values())

    assert worst_error(True) < 0.3 * worst_error(False)
