import subprocess
import sys

import pytest

from qbm_engine.core.errors import SpecError
from qbm_engine.jobs.registry import parse_job

BARS = {"type": "bars_and_stripes", "rows": 4, "columns": 4}


def gibbs(**fields):
    return {"type": "gibbs", "hamiltonian": {"Z": 1}, **fields}


def train(**fields):
    return {"type": "train", "dataset": "bell", **fields}


def refusal(spec):
    with pytest.raises(SpecError) as error:
        parse_job(spec).estimate({})
    return error.value


@pytest.mark.parametrize(
    ("spec", "pointer", "words"),
    [
        (gibbs(hamiltonian={"ZZ": 1, "Z": 1}), "/hamiltonian/Z", "one length"),
        (gibbs(hamiltonian={"ZQ": 1}), "/hamiltonian/ZQ", "'Q'"),
        (gibbs(hamiltonian={"X": "1+2j"}), "/hamiltonian/X", "real number"),
        (gibbs(hamiltonian={"X": float("nan")}), "/hamiltonian/X", "nan"),
        (gibbs(hamiltonian={"X": True}), "/hamiltonian/X", "real number"),
        (gibbs(hamiltonian={}), "/hamiltonian", "at least one"),
        (gibbs(beta=-1), "/beta", "-1"),
        (gibbs(betta=2), "/betta", "'beta'?"),
        (gibbs(preparation="exakt"), "/preparation", "'exact'?"),
        (
            gibbs(preparation={"ansatz": {"type": "generators", "labels": ["Y"]}}),
            "/preparation/ansatz/labels",
            "2 letters",
        ),
        (
            gibbs(preparation={"integrator": {"type": "euler", "steps": 0}}),
            "/preparation/integrator/steps",
            "0",
        ),
        (gibbs(observables=["ZZ"]), "/observables", "1 letters"),
        (gibbs(name="a\0b"), "/name", "NUL"),
        ({"type": "train"}, "/dataset", "missing"),
        (train(model={"initial": {"YY": 1}}), "/model/initial/YY", "no term"),
        (train(model={"frozen": ["ZZZ"]}), "/model/frozen", "2 letters"),
        (train(model={"type": "custom", "terms": ["ZZ", "ZZ"]}), "/model/terms/1", "twice"),
        (train(model={"type": "custom", "terms": ["ZZI"]}), "/model/terms", "hidden"),
        (train(model={"connectivity": "restricted"}), "/model/hidden", "Set hidden"),
        (train(model={"connectivity": [[0, 2]]}), "/model/connectivity/0", "0 to 1"),
        (train(model={"connectivity": [[1, 1]]}), "/model/connectivity/0", "got [1, 1]"),
        (train(model={"connectivity": "ful"}), "/model/connectivity", "'full'?"),
        (train(objective="conditional"), "/objective", "likelihood"),
        (train(dataset={"type": "expectations", "values": {"ZZ": 0.5}}), "/dataset/values", "'ZI'"),
        (
            train(preparation="varqite", optimizer={"learning_rate": 0.1}),
            "/optimizer/learning_rate",
            "Unknown field",
        ),
        (train(test_dataset="bell", test_fraction=0.5), "/test_fraction", "both"),
    ],
)
def test_a_refusal_points_at_the_field_and_names_the_cause(spec, pointer, words):
    (fault,) = refusal(spec).faults
    assert fault.pointer == pointer
    assert words in fault.message


@pytest.mark.parametrize(
    "spec",
    [
        train(dataset=BARS, preparation="varqite"),
        train(dataset={"type": "ghz", "units": 10**9}),
        train(model={"hidden": 10**9}),
        train(dataset=BARS, model={"hidden": 30}, preparation="exact"),
        train(
            dataset=BARS,
            model={"type": "ising", "hidden": 2},
            preparation="exact",
            optimizer="natural_gradient",
        ),
        gibbs(hamiltonian={"X" * 12: 1}, preparation="varqite"),
        gibbs(hamiltonian={"X" * 5000: 1, "Z" + "I" * 4999: 1}),
    ],
)
def test_what_is_too_large_comes_with_a_spec_that_fits(spec):
    error = refusal(spec)
    assert error.code == "too_large"
    assert parse_job(error.suggestion).estimate({}).seconds < 600


def test_a_classifier_that_fits_in_memory_is_not_refused():
    dataset = {"type": "points", "features": [[row] for row in range(10_000)], "labels": [0, 1] * 5_000}
    assert parse_job(train(dataset=dataset, model={"hidden": 2})).estimate({}).memory_bytes < 2 * 2**30


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        ({"type": "ising"}, "ZI IZ ZZ"),
        ({}, "ZI IZ ZZ XI IX"),
        (
            {"type": "ising", "hidden": 2, "connectivity": "restricted"},
            "ZIII IZII IIZI IIIZ ZIZI ZIIZ IZZI IZIZ",
        ),
        (
            {"type": "ising", "hidden": 2, "connectivity": "semi_restricted"},
            "ZIII IZII IIZI IIIZ ZZII ZIZI ZIIZ IZZI IZIZ",
        ),
        ({"type": "ising", "hidden": 1, "connectivity": "chain"}, "ZII IZI IIZ ZZI IZZ"),
        ({"type": "semi_quantum", "hidden": 1, "connectivity": [[2, 0]]}, "ZII IZI IIZ ZIZ IIX IIY ZIX ZIY"),
        ({"type": "two_local"}, "ZI IZ ZZ XI IX YI IY XX XY XZ YX YY YZ ZX ZY"),
        (
            {"type": "custom", "hidden": 1, "connectivity": "chain", "terms": ["XXI", "XIX", "ZZZ", "IIY"]},
            "XXI IIY",
        ),
    ],
)
def test_models_have_their_terms(model, labels):
    assert parse_job(train(model=model)).model.build(2).labels == labels.split()


@pytest.mark.parametrize(
    ("dataset", "objective"),
    [
        ("bell", "likelihood"),
        ({"type": "thermal", "hamiltonian": {"Z": 1}}, "relative_entropy"),
        ({"id": "table", "target": 0}, "conditional"),
    ],
)
def test_a_stored_spec_has_its_defaults_and_seed_but_stays_open(dataset, objective):
    job = parse_job(train(dataset=dataset, objective={"l2": 0.5}, preparation="varqite"))
    stored = job.model_dump(mode="json")
    assert (stored["objective"]["type"], stored["objective"]["l2"]) == (objective, 0.5)
    assert stored["preparation"]["integrator"]["tolerance"] is None
    assert parse_job(stored).model_dump(mode="json") == stored


def test_specs_load_no_heavy_library():
    heavy = {"numba", "qiskit", "scipy", "sklearn"}
    code = f"import sys, qbm_engine.jobs.registry; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_suggestion_leaves_open_what_the_user_left_open():
    with pytest.raises(SpecError) as refusal:
        parse_job(train(model={"type": "two_local", "hidden": 40})).estimate({})
    assert refusal.value.suggestion.keys().isdisjoint({"objective", "optimizer"})
