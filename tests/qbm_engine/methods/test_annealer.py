"""Local annealers, and D-Wave's own mock of its hardware. Nothing here opens a connection."""

import socket
from itertools import combinations

import numpy as np
import pytest
from dwave.cloud.exceptions import SolverAuthenticationError
from dwave.samplers import SimulatedAnnealingSampler
from dwave.system.testing import MockDWaveSampler

from qbm_engine import solve
from qbm_engine.core.events import JobError
from qbm_engine.jobs.registry import parse_job
from qbm_engine.jobs.running import run
from qbm_engine.methods.annealer.temperature import TemperatureEstimate

MIXTURE = {"type": "bernoulli_mixture", "units": 5, "modes": 2, "p": 0.85, "seed": 3}
TRAIN = {"type": "train", "dataset": MIXTURE, "model": {"type": "ising", "hidden": 1}, "seed": 1}
GIBBS = {"type": "gibbs", "hamiltonian": {"ZZI": 1.0, "IZZ": -0.6, "ZIZ": 0.2, "ZII": 0.3}, "seed": 1}
MOCK_BETA = 4.0


class Host:
    def __init__(self, key="the owner's"):
        self.key, self.journal = key, {}
        self.recall, self.record = self.journal.get, self.journal.__setitem__

    def credentials(self, provider):
        return {"key": self.key} if self.key and provider == "dwave" else None


class Thermal(SimulatedAnnealingSampler):
    """What the mock samples with: its default gives only local minima, which have no temperature."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def sample(self, problem, num_reads, **options):
        self.calls.append((problem, options))
        schedule = {"beta_range": [0.3, MOCK_BETA], "num_sweeps": 100}
        return super().sample(problem, num_reads=num_reads, seed=len(self.calls), **schedule)


@pytest.fixture
def qpu(monkeypatch):
    sampler = Thermal()
    sampler.accounts = []

    def connect(**account):
        sampler.accounts.append(account)
        return MockDWaveSampler(topology_type="pegasus", substitute_sampler=sampler, parameter_warnings=False)

    monkeypatch.setattr("dwave.system.DWaveSampler", connect)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("A connection was attempted."))
    return sampler


def on_dwave(iterations, **sampler):
    preparation = {"type": "annealer", "sampler": {"type": "dwave", **sampler}, "samples": 200, "reads": 50}
    return parse_job(TRAIN | {"preparation": preparation, "optimizer": {"max_iterations": iterations}})


def best_loss():
    return solve(TRAIN | {"preparation": "exact"}).document["metrics"]["loss"]


def test_the_estimate_finds_the_temperature_of_thermal_spins():
    random, estimate = np.random.default_rng(0), TemperatureEstimate()
    for _ in range(8):
        fields = random.normal(0, 1 / estimate.beta, 5000)
        spins = np.where(random.uniform(-1, 1, 5000) < np.tanh(7 * fields), 1, -1)
        estimate = estimate.after(spins * fields)
    assert estimate.beta == pytest.approx(7, rel=0.2)
    assert estimate.after(np.zeros(10)).beta == estimate.beta


@pytest.mark.parametrize("sampler", ["simulated", "path_integral"])
def test_training_finds_the_temperature_that_it_is_not_told(sampler):
    device = {"type": sampler, "beta": 2.5, "sweeps": 20}
    preparation = {"type": "annealer", "sampler": device, "samples": 500, "reads": 60}
    metrics = solve(TRAIN | {"preparation": preparation, "optimizer": {"max_iterations": 25}}).document[
        "metrics"
    ]
    assert metrics["effective_beta"] == pytest.approx(2.5, rel=0.15)
    assert metrics["loss"] < best_loss() + 0.05


@pytest.mark.parametrize("beta", [0.3, 4.0])
def test_gibbs_calibrates_before_it_samples(beta):
    preparation = {"type": "annealer", "sampler": {"beta": beta}, "samples": 4000}
    document = solve(GIBBS | {"preparation": preparation}).document
    assert document["quality"]["fidelity"] > 0.997
    assert document["metrics"]["effective_temperature"] == pytest.approx(1 / beta, rel=0.15)


def bistable(copies):
    """Blocks of five units, each with two deep modes of unequal energy."""
    block = {
        "".join("Z" if unit in pair else "I" for unit in range(5)): -1 for pair in combinations(range(5), 2)
    }
    block["ZIIII"] = 0.2
    return {
        "IIIII" * at + label + "IIIII" * (copies - at - 1): block[label]
        for at in range(copies)
        for label in block
    }


@pytest.mark.parametrize("beta", [3.0, 1000.0])
def test_jumps_give_frozen_modes_their_shares(beta):
    spec = GIBBS | {"hamiltonian": bistable(1), "beta": beta}
    raw, jumped = (
        solve(spec | {"preparation": {"type": "annealer", "samples": 2000, "jumps": jumps}}).document
        for jumps in (False, True)
    )
    assert raw["quality"]["fidelity"] < 0.96 < 0.998 < jumped["quality"]["fidelity"]
    assert ["fidelity" in "".join(document["warnings"]) for document in (raw, jumped)] == [True, False]


@pytest.mark.parametrize(("beta", "frozen"), [(0.1, False), (5.0, True)])
def test_freezing_is_reported_past_the_exact_states_reach(beta, frozen):
    preparation = {"type": "annealer", "samples": 200, "ais": {"temperatures": 10}}
    document = solve(GIBBS | {"hamiltonian": bistable(8), "beta": beta, "preparation": preparation}).document
    assert ("froze" in "".join(document["warnings"])) == frozen


def test_training_gives_sharp_modes_their_shares():
    modes = {"type": "distribution", "probabilities": {"00000000": 0.6, "11111111": 0.1, "11110000": 0.3}}
    short = {"preparation": {"type": "annealer", "samples": 20}, "optimizer": {"max_iterations": 40}}
    assert solve(TRAIN | short | {"dataset": modes}).document["metrics"]["kl_divergence"] < 0.1  # raw: 0.39


def test_hardware_trains_through_an_embedding_on_the_owners_key(qpu, monkeypatch):
    monkeypatch.setenv("DWAVE_API_TOKEN", "the server's")
    *_, result = run(on_dwave(20), {}, remote=Host())
    assert [(account["token"], account["config_file"]) for account in qpu.accounts] == [
        ("the owner's", False)
    ]
    for problem, options in qpu.calls:
        assert options["auto_scale"] is False
        assert max(map(abs, problem.quadratic.values())) <= 1 < len(problem) - 5
    assert result.document["metrics"]["loss"] < best_loss() + 0.1
    assert result.document["metrics"]["qpu_seconds"] > 0


def test_an_owner_without_a_key_never_gets_the_servers(qpu, monkeypatch):
    monkeypatch.setenv("DWAVE_API_TOKEN", "the server's")
    with pytest.raises(JobError, match="no D-Wave key"):
        list(run(on_dwave(1), {}, remote=Host(key=None)))
    assert qpu.accounts == []


def test_the_library_leaves_the_account_to_the_users_configuration(qpu):
    solve(on_dwave(1, solver="Advantage_system4.1"))
    assert qpu.accounts == [{"solver": {"name": "Advantage_system4.1"}}]


def test_a_replayed_job_is_answered_from_its_journal(qpu):
    host = Host()
    *_, first = run(on_dwave(2), {}, remote=host)
    paid = len(qpu.calls)
    *_, second = run(on_dwave(2), {}, remote=host)
    assert len(qpu.calls) == paid
    assert second.document["metrics"] == first.document["metrics"]


def test_the_qpu_budget_stops_the_job(qpu):
    with pytest.raises(JobError, match="max_qpu_seconds") as failure:
        solve(on_dwave(100, max_qpu_seconds=0.02))
    assert failure.value.best.model
    assert len(qpu.calls) == 3  # the mock charges 8.55 ms a call


def test_coefficients_past_the_devices_range_are_reported(qpu):
    preparation = {"type": "annealer", "sampler": "dwave", "samples": 20, "reads": 10}
    assert "range" in solve(GIBBS | {"beta": 50, "preparation": preparation}).document["warnings"][0]


def test_a_refused_key_fails_the_job(monkeypatch):
    def refuse(**account):
        raise SolverAuthenticationError

    monkeypatch.setattr("dwave.system.DWaveSampler", refuse)
    with pytest.raises(JobError) as failure:
        list(run(on_dwave(1), {}, remote=Host()))
    assert failure.value.code == "invalid_credentials"
