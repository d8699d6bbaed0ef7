"""VarQITE as a matrix product state, against the statevector, dense matrices and free fermions."""

import numpy as np
import pytest

from qbm_engine import solve
from qbm_engine.core.errors import SpecError
from qbm_engine.core.events import JobError
from qbm_engine.jobs.registry import parse_job
from tests.support import plain
from tests.support.closed_forms import free_fermion_chain

ONE_LAYER = {
    "ansatz": {"type": "hamiltonian", "layers": 1},
    "integrator": {"type": "rk4", "steps": 2},
}
ON_MPS = {"dataset": "bell", "objective": "likelihood_bound", "preparation": {"backend": "mps"}}


def gibbs(hamiltonian, beta, observables=None, **settings):
    preparation = {"backend": "mps", **settings}
    spec = {"hamiltonian": hamiltonian, "beta": beta, "observables": observables, "preparation": preparation}
    return {"type": "gibbs", **spec}


def chain(units, beta=0.5):
    return free_fermion_chain(units, beta, np.random.default_rng(units))


def shuffled(hamiltonian, units):
    at = np.random.default_rng(0).permutation(units)
    factors = (sorted((at[int(it[1:])], it[0]) for it in label.split()) for label in hamiltonian)
    labels = (" ".join(f"{letter}{unit}" for unit, letter in each) for each in factors)
    return dict(zip(labels, hamiltonian.values(), strict=True))


@pytest.mark.filterwarnings("ignore:The prepared")
@pytest.mark.parametrize(
    ("hamiltonian", "settings"),
    [
        (chain(6)[0], {"target_fidelity": 0.99}),
        (plain.random_hamiltonian(np.random.default_rng(1), 5, 8, weight=3), ONE_LAYER),
        (shuffled(chain(6)[0] | {"Y2": 0.5, "X3 Y4": -0.4}, 6), {"ansatz": "staircase"}),
    ],
)
def test_it_is_the_statevectors_evolution(hamiltonian, settings):
    found, expected = (
        solve(gibbs(hamiltonian, 0.5, list(hamiltonian), **settings, backend=backend)).document
        for backend in ("mps", "statevector")
    )
    assert found["observables"] == pytest.approx(expected["observables"], abs=1e-8)
    for name in "tau", "energy", "residual":
        assert found["evolution"][name] == pytest.approx(expected["evolution"][name], abs=1e-6)
    assert found["quality"]["fidelity"] <= expected["quality"]["fidelity"] + 1e-5


def test_a_shuffled_chain_of_thirty_states_its_true_errors():
    hamiltonian, energy, log_partition = chain(30)
    result = solve(gibbs(shuffled(hamiltonian, 30), 0.5)).document
    assert result["quality"]["reference"] == "tensor_network"
    assert result["quality"]["fidelity"] > 0.997
    for name, exact in ("energy", energy), ("log_partition", log_partition):
        true_error = abs(result["metrics"][name] - exact)
        assert result["metrics"][f"{name}_error"] == pytest.approx(true_error, abs=5e-4)
        assert true_error < 3e-3 * abs(exact)


def test_one_sweep_is_enough_for_a_ladder():
    pairs = [(i, i + 2) for i in range(14)] + [(i, i + 1) for i in range(0, 16, 2)]
    ladder = {f"Z{i} Z{j}": -1 for i, j in pairs} | {f"X{i}": -1 for i in range(16)}
    result = solve(gibbs(shuffled(ladder, 16), 0.4)).document
    assert result["settings"]["ansatz"] == {"type": "staircase", "layers": 1}
    assert result["quality"]["fidelity"] > 0.998


def test_a_state_that_is_too_cold_for_its_ansatz_fails():
    with pytest.raises(
        JobError, match=r"0\.\d{1,4}, below the target of 0\.999\. The ansatz is at the largest"
    ):
        solve(gibbs(chain(12)[0], 2, ansatz="decimation", target_fidelity=0.999))


def test_with_no_reference_only_pinned_settings_run_and_the_result_says_so(monkeypatch):
    monkeypatch.setattr("qbm_engine.methods.varqite.banded.spec.MAX_WIDTH", 0)
    hamiltonian, energy, _ = chain(12, 0.1)
    with pytest.raises(SpecError, match="No reference can check"):
        solve(gibbs(hamiltonian, 0.1))
    with pytest.warns(match="unchecked"):
        result = solve(gibbs(hamiltonian, 0.1, **ONE_LAYER)).document
    assert result["quality"] == {"reference": None}
    assert result["metrics"]["energy"] == pytest.approx(energy, rel=0.02)


@pytest.mark.parametrize("backend", ["mps", "aer"])
def test_a_chain_is_learned_from_its_moments(backend):
    truth = {label: value / 2 for label, value in chain(12)[0].items()}
    moments = solve(gibbs(truth, 1, list(truth)) | {"preparation": "tensor_network"}).document
    dataset = {"type": "expectations", "values": moments["observables"]}
    model = {"type": "custom", "terms": list(truth)}
    trained = solve({"dataset": dataset, "model": model, "preparation": {"backend": backend}, "seed": 0})
    assert [*trained.document["hamiltonian"].values()] == pytest.approx([*truth.values()], abs=0.015)
    assert trained.document.get("usage", {"submissions": 1})["submissions"] == 1
    assert trained.sample(3, seed=0).shape == (3, 12)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (gibbs(chain(101)[0], 0.5), "at most 100 units"),
        (gibbs({f"Z{i} Z{j}": 1 for j in range(12) for i in range(j)}, 0.5), "this one has 36"),
        (gibbs(chain(12)[0], 0.5, ansatz="hardware_efficient"), "no ansatz hardware_efficient"),
        (gibbs(chain(12)[0], 0.5, backend={"type": "aer", "device": "fake_fez"}), "Aer with noise has 16"),
        ({"dataset": "bell", "preparation": {"backend": "mps"}}, "gives only expectations"),
        (ON_MPS | {"model": {"type": "transverse_ising", "hidden": 2}}, "no hidden units"),
        (ON_MPS | {"optimizer": "natural_gradient"}, "no metric for natural gradients"),
        (gibbs(chain(12)[0], 1500), "No reference can check this job. A tensor network takes"),
    ],
)
def test_what_does_not_suit_a_line_is_refused(spec, message):
    with pytest.raises(SpecError, match=message):
        parse_job(spec).estimate({})
