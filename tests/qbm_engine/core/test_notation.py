import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp

from qbm_engine import solve
from qbm_engine.core.errors import SpecError
from qbm_engine.jobs.registry import parse_job
from tests.support import plain
from tests.support.hamiltonians import dense_hamiltonian


def gibbs(hamiltonian, **fields):
    return {"type": "gibbs", "hamiltonian": hamiltonian, "preparation": "exact", **fields}


@pytest.mark.parametrize(
    ("written", "energy"),
    [
        ({"zz": 1, "xi": 0.3}, -0.813796),
        ([["ZZ", 1], ["XI", 0.3], ["ZZ", 0.5]], -1.392605),
        ({"X0 Z3": 1, "Z0": 0.5}, -0.902124),
        ("(-0.5+0j) [] +\n(0.25+0j) [X0 Z2] +\n(1+0j) [Z1]\n", -1.322824),
    ],
)
def test_each_form_gives_its_energy(written, energy):
    assert solve(gibbs(written)).document["metrics"]["energy"] == pytest.approx(energy, abs=1e-6)


SUM = {"ZZI": 1.0, "IZZ": 1.0, "XII": -0.5}


@pytest.mark.parametrize(
    "written",
    [
        "ZZI + IZZ - 0.5 XII",
        "H = zzi+izz−.5*xii",
        "1.0 * ZZI\r\n+ 1.0 * IZZ\r\n- 5e-1 * XII\r\n",
        "1 ZZI\n1 IZZ\n\n-0.5 XII",
        "Z0 Z1 + Z2*Z1 + -0.5X0",
        "Z_0 Z_1 + z1z2 - 0.25 X0 - 0.25 X0 I1",
        "1.0 * (Z(0) @ Z(1)) + Z(1) @ Z(2) + -0.5 * X(0)",
        "1.0 [Z0 Z1] +\n(1-0j) [Z1 Z2] +\n-0.5 [X0]",
        {"ZZI": 1, "Z1 Z2": 0.5, "z2 z1": 0.5, " x0 ": "(-0.5+1e-17j)"},
        (("ZZI", np.float32(1)), ("IZZ", 1 + 2j), ("XII", -0.5), ("IZZ", -2j)),
        SparsePauliOp.from_list(SUM.items()),
        SparsePauliOp.from_list(SUM.items()).to_list(),
    ],
)
def test_every_way_to_write_a_sum_means_the_same(written):
    job = parse_job(gibbs(written))
    assert dense_hamiltonian(job) == SUM
    assert parse_job(job.model_dump(mode="json")) == job


@pytest.mark.parametrize(
    ("written", "fields", "expected"),
    [
        ("Z0", {"units": 3}, {"ZII": 1}),
        ("Z0 + Z0 I2", {}, {"ZII": 2}),
        ("ZZ - 2 I + 0.5", {}, {"ZZ": 1, "II": -1.5}),
        ({"": 2, "X1": 1}, {}, {"II": 2, "IX": 1}),
        ({"I": 1, "Z": 2}, {}, {"I": 1, "Z": 2}),
    ],
)
def test_idle_units_and_constants(written, fields, expected):
    assert dense_hamiltonian(parse_job(gibbs(written, **fields))) == expected


@pytest.mark.parametrize("seed", range(5))
def test_a_random_sum_survives_being_printed(seed):
    hamiltonian = plain.random_hamiltonian(np.random.default_rng(seed), 5, 12, weight=4)
    sparse = [" ".join(f"{p}{unit}" for unit, p in enumerate(label) if p != "I") for label in hamiltonian]
    text = " ".join(f"{float(c):+} {label}" for label, c in zip(sparse, hamiltonian.values(), strict=True))
    assert dense_hamiltonian(parse_job(gibbs(text, units=5))) == hamiltonian


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("ZZ 0.5", "'ZZ 0.5'"),
        ("0.5\nZZ", "'ZZ'"),
        ("0,5 ZZ", "'0,5 ZZ'"),
        ("ZZ + ", "'+'"),
        ("ZZ XI", "'ZZ XI'"),
        ("2 * (ZZ + XI)", "coefficient and then"),
        ("0.5j [X0]", "not Hermitian"),
        ("1 [0^ 1]", "'^'"),
        ("1e999 Z", "real number"),
        ("X0 Z0", "two letters"),
        ("ZZ + X2", "one length"),
        ("", "at least one"),
        ({"Z": "1"}, "real number"),
        ({"ZZ0": 1}, "Pauli letters"),
        ([[0.5, "ZZ"]], "Pauli label"),
        (["ZZ"], "[label, coefficient]"),
        (3, "sum of Pauli terms"),
    ],
)
def test_a_refusal_names_its_cause_and_shows_an_example(written, cause):
    with pytest.raises(SpecError) as refusal:
        parse_job(gibbs(written))
    [fault] = refusal.value.faults
    assert cause in fault.message
    assert "Z0 Z1 - 0.5 X0" in fault.message or '"X0 Z3"' in fault.message


@pytest.mark.parametrize(
    ("spec", "pointer"),
    [
        (gibbs("X0 Z3", units=3), "/hamiltonian"),
        (gibbs("ZZ", units=3), "/hamiltonian"),
        (gibbs("X" + "9" * 5000), "/hamiltonian"),
        (gibbs("Z+" * 10**6 + "Z"), "/hamiltonian"),
        (gibbs("ZZ", observables=["Z2"]), "/observables"),
        ({"dataset": "bell", "model": {"frozen": ["X2"]}}, "/model/frozen"),
        ({"dataset": {"type": "expectations", "values": {"Z0": 0.1, "z0": 0.1}}}, "/dataset/values/z0"),
    ],
)
def test_labels_that_do_not_fit_are_refused(spec, pointer):
    with pytest.raises(SpecError) as refusal:
        parse_job(spec).estimate({})
    assert refusal.value.faults[0].pointer == pointer


def test_sparse_labels_serve_wherever_dense_ones_do():
    def trained(zz, x, z, rotations, data):
        spec = {
            "seed": 1,
            "dataset": data,
            "model": {"type": "custom", "terms": [zz, x, z], "initial": f"0.3 {x}", "frozen": [x]},
            "preparation": {"ansatz": {"type": "generators", "labels": rotations}},
            "optimizer": {"max_iterations": 2},
            "observables": [zz, f"{x} + 2 {z}"],
        }
        result = solve(spec).document
        assert list(result["observables"]) == spec["observables"]
        return result["hamiltonian"], list(result["observables"].values())

    dense, sparse = ["YZIXII", "YIIZII", "IYIIXI"], ["y0 z1 x3", "Y0 Z3", "X4 Y1"]
    for kind, field in ("thermal", "hamiltonian"), ("expectations", "values"):
        written = {"type": kind, field: {"ZZI": 0.5, "XII": 0.2, "IZI": 0.1}}
        numbered = {"type": kind, field: {"Z0 Z1": 0.5, "X0": 0.2, "Z1": 0.1}, "units": 3}
        assert trained("z1 z0", "X0", "Z1", sparse, numbered) == trained("ZZI", "XII", "IZI", dense, written)


def test_a_wide_chain_is_written_sparsely():
    chain = " ".join(f"- 0.5 Z{unit} Z{unit + 1}" for unit in range(79))
    metrics = solve(gibbs(chain, preparation={"type": "markov_chain", "samples": 500}, seed=1)).document[
        "metrics"
    ]
    assert metrics["energy"] == pytest.approx(-79 * 0.5 * np.tanh(0.5), abs=4 * metrics["energy_error"])
