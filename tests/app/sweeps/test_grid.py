import copy

import pytest

from app.sweeps.grid import Sweep
from qbm_engine.core.errors import SpecError
from qbm_engine.jobs.registry import parse_job
from tests.support.hamiltonians import dense_hamiltonian


def specs(job, grid):
    return [spec for _, spec in Sweep(job={"seed": 0, **job}, grid=grid).specs()]


def test_a_field_of_a_choice_is_set_after_the_choice_in_whatever_order_they_come():
    grid = {"optimizer.max_iterations": [5], "optimizer": ["lbfgs", {"type": "adam", "learning_rate": 1}]}
    assert [spec["optimizer"] for spec in specs({}, grid)] == [
        {"type": "lbfgs", "max_iterations": 5},
        {"type": "adam", "learning_rate": 1, "max_iterations": 5},
    ]


def test_a_path_reaches_into_lists_keeps_the_order_of_keys_and_changes_no_other_job():
    job = {"hamiltonian": {"ZZ": 1, "XI": 2}, "tags": ["a", "b"]}
    original = copy.deepcopy(job)
    first, second = specs(job, {"hamiltonian.ZZ": [3, 4], "tags.1": ["c"]})
    assert (list(first["hamiltonian"].items()), first["tags"]) == ([("ZZ", 3), ("XI", 2)], ["a", "c"])
    assert second["hamiltonian"]["ZZ"] == 4
    assert job == original


@pytest.mark.parametrize("label", ["ZZ", "zz", "Z1 Z0"])
@pytest.mark.parametrize(
    "written", [{"zz": 1, "XI": 2}, [["ZZ", 0.5], ["XI", 2], ["ZZ", 0.5]], "Z0 Z1 + 2 X0"]
)
def test_a_path_replaces_a_term_however_it_and_the_hamiltonian_are_written(written, label):
    (spec,) = specs({"type": "gibbs", "hamiltonian": written}, {f"hamiltonian.{label}": [3]})
    assert dense_hamiltonian(parse_job(spec)) == {"ZZ": 3, "XI": 2}


@pytest.mark.parametrize(("written", "label"), [("ZZ + oops", "ZZ"), ("ZZ", "oops"), ("ZZ", "ZZZ")])
def test_a_term_that_cannot_be_set_is_refused(written, label):
    (spec,) = specs({"type": "gibbs", "hamiltonian": written}, {f"hamiltonian.{label}": [3]})
    with pytest.raises(SpecError, match=r"oops|ZZZ"):
        parse_job(spec)


def test_jobs_have_different_names_that_fit_however_long_their_settings_are():
    grid = {"hamiltonian": ["Z" * 60, "X" * 60], "beta": [1, 2]}
    names = [spec["name"] for spec in specs({"name": "n" * 200}, grid)]
    assert names[1].endswith("n…: hamiltonian no. 1, beta=2")
    assert (len(set(names)), max(map(len, names))) == (4, 200)
