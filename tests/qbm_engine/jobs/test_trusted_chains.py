"""Sampled jobs state errors that hold, refine what is open, and fail where they cannot vouch for an
answer."""

import math

import numpy as np
import pytest

from qbm_engine import solve
from qbm_engine.core.events import JobError, Progress
from qbm_engine.core.protocol import Bundle
from qbm_engine.jobs.registry import parse_job
from qbm_engine.jobs.running import run
from qbm_engine.methods.auto import Auto
from qbm_engine.methods.markov_chain.jumps import AnchoredNetwork
from qbm_engine.methods.markov_chain.network import SpinNetwork
from qbm_engine.methods.sampling import contrast, partition
from qbm_engine.methods.sampling.annealing import anneal_populations, log_mean
from tests.support.closed_forms import free_fermion_chain, independent_blocks

RANDOM = np.random.default_rng


def strings(bits, observed=True):
    return {
        "type": "samples",
        "rows": ["".join(row) for row in np.where(observed, bits.astype(int).astype(str), "?")],
    }


@pytest.mark.parametrize(
    ("method", "beta", "case"),
    [
        ("markov_chain", 5.0, independent_blocks(4, 8, 5.0, RANDOM(0), glass=False)),
        ("markov_chain", 2.0, independent_blocks(3, 10, 2.0, RANDOM(0), glass=True)),
        ("quantum_monte_carlo", 1.0, free_fermion_chain(30, 1.0, RANDOM(0))),
    ],
    ids=["magnets", "glass", "chain"],
)
def test_stated_errors_are_the_true_ones(method, beta, case):
    hamiltonian, energy, log_partition = case
    preparation = {"type": method, "samples": 1000, "ais": {"temperatures": 60}}
    spec = {"type": "gibbs", "hamiltonian": hamiltonian, "beta": beta, "preparation": preparation}
    found = [solve(spec | {"seed": seed, "observables": {"H": hamiltonian}}).document for seed in range(20)]
    truths = {"energy": energy, "log_partition": log_partition, "entropy": log_partition + beta * energy}
    for name, truth in truths.items():
        scores = [(it["metrics"][name] - truth) / it["metrics"][f"{name}_error"] for it in found]
        assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.5
    assert found[0]["observable_errors"]["H"] == pytest.approx(found[0]["metrics"]["energy_error"], rel=1e-3)


def test_populations_that_disagree_are_refined_and_then_fail_the_job(monkeypatch):
    hamiltonian = independent_blocks(4, 8, 5.0, RANDOM(0), glass=False)[0]
    hasty = {"type": "markov_chain", "samples": 100, "sampling_temperatures": 2}
    spec = {"type": "gibbs", "hamiltonian": hamiltonian, "beta": 5.0, "preparation": hasty, "seed": 1}
    monkeypatch.setattr(partition, "GOOD_SPREAD", 1e-6)
    monkeypatch.setattr(partition, "WORST_SPREAD", 1e-6)
    with pytest.raises(JobError, match="disagree on log Z") as failure:
        solve(spec)
    assert failure.value.code == "accuracy_not_reached"
    assert failure.value.best.document["settings"]["ais"]["temperatures"] > 2
    pinned = solve(spec | {"preparation": hasty | {"ais": {"temperatures": 2}}}).document
    assert "disagree on log Z" in pinned["warnings"][0]


def test_a_rows_score_does_not_depend_on_how_many_rows_come_with_it(monkeypatch):
    monkeypatch.setattr(
        "qbm_engine.methods.markov_chain.cost.SpinSize.row_sweeps", 40_000
    )  # as if 25 times the rows
    monkeypatch.setattr(
        "qbm_engine.methods.markov_chain.network.exact_sums",
        lambda _, spins, *rest: np.full(len(spins), np.nan),
    )
    data = {"type": "bernoulli_mixture", "units": 60, "modes": 4, "rows": 400}
    model = {"type": "ising", "hidden": 6, "connectivity": "semi_restricted"}
    quick = {"type": "markov_chain", "ais": {"temperatures": 50}, "samples": 500}
    trained = solve(
        {"dataset": data, "model": model, "preparation": quick, "optimizer": {"max_iterations": 3}, "seed": 1}
    )
    inputs, random = {"m": trained.model}, RANDOM(0)
    drawn = solve({"type": "sample", "model_id": "m", "count": 1200, "seed": 1}, inputs).document["samples"]
    bits = np.array([list(row) for row in drawn]).astype(int)
    rows = strings(bits, random.random(bits.shape) > 0.6)["rows"]

    def first_scores(count):
        spec = {
            "type": "score",
            "model_id": "m",
            "dataset": {"type": "samples", "rows": rows[:count]},
            "seed": 1,
        }
        return np.mean(solve(spec, inputs).document["log_likelihoods"][:100])

    assert first_scores(1200) == pytest.approx(first_scores(100), abs=0.1)


@pytest.fixture(scope="module")
def sharp():
    """Three modes of 26 spins that no sweep can cross between, with the shares 0.6, 0.3 and 0.1."""
    random = RANDOM(1)
    modes = random.random((3, 26)) < 0.5
    bits = modes.repeat([300, 150, 50], axis=0) ^ (random.random((500, 26)) < 0.01)
    spec = {"dataset": strings(bits), "model": "ising", "seed": 1}
    return bits, spec | {
        "preparation": {"type": "markov_chain", "jumps": False, "sampling_temperatures": 100}
    }


def test_training_is_corrected_until_samples_have_the_datas_shares_and_resumes_in_a_correction(
    sharp, monkeypatch
):
    monkeypatch.setattr("qbm_engine.methods.sampling.spec.Sampled.share_error", 0.005)
    bits, spec = sharp
    job, late = parse_job(spec), None
    for event in run(job, {}):
        if isinstance(event, Progress) and event.metrics and event.metrics["iteration"] == 101:
            late = event.checkpoint().state
    assert event.document["settings"]["chains"] > 500
    *_, resumed = run(job, {}, late)
    np.testing.assert_array_equal(resumed.model.arrays["weights"], event.model.arrays["weights"])
    annealed = Bundle(event.model.document, {k: v for k, v in event.model.arrays.items() if k != "chains"})
    for model in event.model, annealed:
        rows = solve({"type": "sample", "model_id": "m", "count": 5000, "seed": 2}, {"m": model}).document[
            "samples"
        ]
        shares = np.array([list(row) for row in rows]).astype(int).mean(axis=0)
        assert np.abs(shares - bits.mean(axis=0)).max() < 0.05


def test_a_quantum_model_of_sharp_modes_goes_on_from_its_twins_chains_and_resumes(sharp, monkeypatch):
    monkeypatch.setattr("qbm_engine.methods.sampling.spec.Sampled.share_error", 0.005)
    monkeypatch.setattr("qbm_engine.methods.sampling.spec.Sampled.most_chains", 4096)
    bits, spec = sharp
    monkeypatch.setattr(Auto, "quickest", lambda *_: [parse_job(spec).preparation])
    paths = {"type": "quantum_monte_carlo", "samples": 2000}
    job, first = parse_job({"dataset": strings(bits), "preparation": paths, "seed": 1}), None
    for event in run(job, {}):
        if isinstance(event, Progress) and event.checkpoint and not first:
            first = event.checkpoint().state
    result = event.document
    assert (result["method"], result["iterations"] < 10) == ("quantum_monte_carlo", True)
    twin = result["baselines"]["classical"]["log_likelihood"]
    assert result["metrics"]["log_likelihood"] == pytest.approx(twin, abs=0.1)
    *_, resumed = run(job, {}, first)
    np.testing.assert_array_equal(resumed.model.arrays["weights"], event.model.arrays["weights"])


def test_annealing_that_jumps_finds_a_narrow_mode_that_sweeps_alone_miss():
    """Thirty spins prefer to agree. A field favors all up, which is narrow, and the base favors all down."""
    units, temperatures = 30, 300
    lateral = np.full((units, units), 0.2) - 0.2 * np.eye(units)
    parts = np.full(units, 0.03), lateral, np.empty(0), np.empty((units, 0))
    spin_sums = 2 * np.arange(units + 1) - units
    logs = np.log([math.comb(units, ups) for ups in range(units + 1)])
    exact = np.logaddexp.reduce(logs + 0.03 * spin_sums + 0.1 * (spin_sums**2 - units))
    anchors, given = np.float32([[1], [-1]]).repeat(units, axis=1), (np.ones(units), np.ones(units, bool))

    def miss(network, seed=0):
        found = anneal_populations(
            network.single(), np.full(units, -0.3), given, 2048, temperatures, RANDOM(seed)
        )
        return log_mean(found.log_partitions)[0] - exact

    # Annealing is unbiased, so a rare seed does find the mode with sweeps alone, and then overrates it.
    assert np.median([miss(SpinNetwork(*parts), seed) for seed in range(5)]) < -1.5
    assert miss(AnchoredNetwork(*parts, anchors=anchors)) == pytest.approx(0, abs=0.1)


def test_a_model_that_misses_the_datas_moments_fails_unless_the_user_cut_it_short(monkeypatch):
    monkeypatch.setattr(contrast, "MOMENT_TOLERANCE", 0.0)
    monkeypatch.setattr(contrast, "CHANCE", 0.0)
    monkeypatch.setattr("qbm_engine.methods.sampling.spec.Sampled._fewest_batches", lambda *_: 1)
    quick = {"type": "markov_chain", "samples": 100, "sampling_temperatures": 5}
    spec = {"dataset": "bell", "model": "ising", "preparation": quick, "seed": 1}
    with pytest.raises(JobError, match="away from the data's") as failure:
        solve(spec)
    assert (failure.value.code, failure.value.best.document["iterations"] > 200) == (
        "accuracy_not_reached",
        True,
    )
    assert "more iterations" in solve(spec | {"optimizer": {"max_iterations": 2}}).document["warnings"][-1]
