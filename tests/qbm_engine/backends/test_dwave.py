"""D-Wave's real client, against the stand-in."""

from contextlib import closing

import pytest

from qbm_engine import solve
from qbm_engine.hosting import LocalRemote
from qbm_engine.jobs.registry import parse_job
from tests.support.dwave import KEY, StandIn
from tests.support.hosts import failure

MIXTURE = {"type": "bernoulli_mixture", "units": 5, "modes": 2, "p": 0.85, "seed": 3}
TRAIN = {"type": "train", "dataset": MIXTURE, "model": {"type": "ising", "hidden": 1}, "seed": 1}
TRIANGLE = {"ZZI": 1.0, "IZZ": -0.6, "ZIZ": 0.2, "ZII": 0.3}
CLIQUE = {f"Z{first} Z{second}": 1.0 for first in range(7) for second in range(first)}


@pytest.fixture
def dwave(monkeypatch):
    """The process has an account of its own, which is the stand-in's too."""
    with closing(StandIn()) as stand_in:
        monkeypatch.setenv("DWAVE_API_ENDPOINT", stand_in.url)
        monkeypatch.setenv("DWAVE_API_TOKEN", KEY)
        monkeypatch.setenv("DWAVE_CACHE_HOME", "off")
        yield stand_in


@pytest.fixture
def host(dwave):
    return LocalRemote({"dwave": dwave.credentials})


def training(iterations, **sampler):
    preparation = {"type": "annealer", "sampler": {"type": "dwave", **sampler}, "samples": 200, "reads": 50}
    return TRAIN | {"preparation": preparation, "optimizer": {"max_iterations": iterations}}


def gibbs(hamiltonian=TRIANGLE, samples=20, beta=1.0, **sampler):
    sampler = {"type": "dwave", **sampler}
    preparation = {"type": "annealer", "sampler": sampler, "samples": samples, "reads": 30, "jumps": False}
    return {"type": "gibbs", "hamiltonian": hamiltonian, "beta": beta, "seed": 1, "preparation": preparation}


def test_hardware_trains_through_an_embedding_and_reports_its_charge(dwave, host):
    metrics = solve(training(12), remote=host).document["metrics"]
    assert {parameters["auto_scale"] for _, _, parameters in dwave.problems} == {False}
    assert metrics["loss"] < solve(TRAIN | {"preparation": "exact"}).document["metrics"]["loss"] + 0.1
    assert metrics["qpu_seconds"] == pytest.approx(dwave.seconds)


def test_the_estimate_counts_the_few_reads_that_describe_a_model_past_exact_reach(dwave, host):
    spec = TRAIN | {
        "dataset": MIXTURE | {"units": 30},
        "model": {"type": "ising", "connectivity": "chain"},
        "preparation": {"type": "annealer", "sampler": "dwave"},
        "optimizer": {"max_iterations": 1},
    }
    solve(spec, remote=host)
    assert dwave.seconds / 3 < parse_job(spec).estimate({}).qpu_seconds < 3 * dwave.seconds


@pytest.mark.parametrize(("key", "code"), [("", "no_credentials"), ("wrong", "invalid_credentials")])
def test_an_owner_without_a_valid_key_never_gets_the_servers(dwave, key, code):
    host = LocalRemote({"dwave": dwave.credentials | {"key": key}})
    assert (failure(gibbs(), host).code, dwave.problems) == (code, [])


def test_the_library_leaves_the_account_to_the_users_configuration(dwave):
    solve(gibbs(solver="Advantage_system4.1"))
    assert dwave.problems


def test_a_replayed_job_is_answered_from_its_journal(dwave, host):
    first, paid = solve(gibbs(), remote=host).document, len(dwave.problems)
    assert solve(gibbs(), remote=host).document["metrics"] == first["metrics"]
    assert len(dwave.problems) == paid


def test_the_cap_stops_the_job_before_it_is_passed(dwave, host):
    error = failure(training(100, max_qpu_seconds=0.09), host)
    assert (error.code, bool(error.best.model)) == ("qpu_limit", True)
    assert 0.04 < dwave.seconds <= 0.09
    assert host.qpu_seconds == pytest.approx(dwave.seconds)


def test_long_anneals_are_split_into_calls_that_the_solver_takes(dwave, host):
    solve(gibbs(samples=600, annealing_time=2000, spin_reversals=False), remote=host)
    assert [parameters["num_reads"] for _, _, parameters in dwave.problems[-2:]] == [304, 304]
    assert host.qpu_seconds == pytest.approx(dwave.seconds)


def test_chains_get_the_extended_range_and_their_breaks_are_reported(dwave, host):
    dwave.beta = 0.7
    result = solve(gibbs(CLIQUE, beta=50), remote=host).document
    assert min(min(model.quadratic.values()) for _, model, _ in dwave.problems) == -2
    assert result["metrics"]["chain_break_fraction"] > 0.02
    assert {"range", "broken,"} <= set(" ".join(result["warnings"]).split())


def test_couplings_are_held_to_the_sum_that_a_qubit_takes(dwave, host):
    dwave.properties["per_qubit_coupling_range"] = [-4.5, 4.5]
    assert "range" in solve(gibbs(CLIQUE, beta=50), remote=host).document["warnings"][0]


def test_spin_reversals_cancel_a_stray_field(dwave):
    def magnetization(**sampler):
        spec = gibbs({"ZZI": -0.5, "IZZ": -0.5}, 4000, **sampler) | {"observables": ["ZII + IZI + IIZ"]}
        return abs(solve(spec).document["observables"]["ZII + IZI + IIZ"])

    dwave.bias = 0.06
    assert magnetization() < 0.4 < 0.8 < magnetization(spin_reversals=False)


def test_a_solver_is_found_in_its_region(dwave, host):
    for wrong in {}, {"region": "eu-centrl-1"}:
        assert failure(gibbs(solver="Advantage_system5.4", **wrong), host).code == "unknown_device"
    solve(gibbs(solver="Advantage_system5.4", region="eu-central-1"), remote=host)
    assert {region for region, _, _ in dwave.problems} == {"eu-central-1"}


@pytest.mark.parametrize(
    ("fate", "code"), [("cancelled", "remote_job_failed"), ("silence", "remote_refused")]
)
def test_a_problem_that_gives_no_answer_fails_the_job_and_is_counted_if_it_may_have_run(
    dwave, host, fate, code
):
    dwave.script = ["ok", fate]
    assert failure(gibbs(), host).code == code
    assert host.qpu_seconds == pytest.approx(dwave.seconds, abs=0.015 if fate == "silence" else 1e-9)
    assert host.journal["dwave"]["qpu_seconds_final"] == (fate == "cancelled")
