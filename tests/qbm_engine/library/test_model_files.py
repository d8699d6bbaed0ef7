import io
import json
import zipfile
from functools import cache

import numpy as np
import pytest

from qbm_engine import SpecError, load_model, solve, train
from qbm_engine.jobs.registry import JOBS
from qbm_engine.models.files import loading
from tests.support.models import BITS, MODELS, ROWS, answers, members, write

FREE_LENGTH = {("kmeans", "vectors"), ("pca", "vectors")}
"""Arrays that make another valid model with one row fewer."""


@cache
def trained(name):
    fields, rows, _ = MODELS[name]
    return train(rows, seed=1, **fields)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.qbm"


def refusal(path):
    with pytest.raises(SpecError) as caught:
        load_model(path)
    return caught.value.code


def test_every_type_of_model_is_checked_and_tested():
    types = {"boltzmann_machine"} | {
        name for name, job in JOBS.members.items() if hasattr(job, "model_loader")
    }
    assert set(loading.CHECKS) == types == {trained(name).model.document["type"] for name in MODELS}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_the_same_from_its_file(name, file):
    result, (_, rows, job) = trained(name), MODELS[name]
    model = load_model(result.export(file))
    assert answers(model, job, rows) == answers(result, job, rows)
    assert (model.name, model.document) == (result.title, result.model.document)
    assert model.origin["versions"] == result.versions


def test_a_short_chain_that_was_trained_on_mps_opens_from_its_file(file):
    thermal, untrained = {"type": "thermal", "hamiltonian": "ZZ + 0.5 XI"}, {"max_iterations": 0}
    result = solve({"dataset": thermal, "preparation": {"backend": "mps"}, "optimizer": untrained})
    assert result.model.document["method"] == {"type": "tensor_network"}
    assert answers(load_model(result.export(file)), "score", BITS[:, :2]) == answers(
        result, "score", BITS[:, :2]
    )


def test_a_variational_classifier_with_more_classes_than_bit_strings_opens_from_its_file(file):
    features, classes = np.arange(9.0)[:, None], np.arange(9) // 3
    fields = {"type": "variational_classifier", "scaling": "standard", "optimizer": {"max_iterations": 2}}
    result = train(features, classes, seed=1, **fields)
    assert load_model(result.export(file)).predict_proba(features).equals(result.predict_proba(features))


def test_a_file_stands_for_a_models_id_and_keeps_its_circuit(file):
    result = trained("varqite")
    drawn = solve({"type": "sample", "model_id": result.export(file), "seed": 1})
    assert drawn.to_frame().equals(result.sample(seed=1))
    model = load_model(file)
    assert model.artifact("circuit.qasm") == result.artifact("circuit.qasm")
    assert model.to_qiskit() == result.to_qiskit()


def test_a_file_says_how_the_model_was_made_and_holds_no_rows(file):
    points = {"type": "points", "features": (BITS + 0.123456).tolist()}
    result = train(points, model="ising", preparation="exact", seed=7, tags=["secret"])
    spec = members(result.export(file))[0]["origin"]["spec"]
    assert (spec["seed"], spec["model"]["type"], spec["dataset"]["type"]) == (7, "ising", "points")
    assert "features" not in spec["dataset"]
    assert "tags" not in spec


@pytest.mark.parametrize("name", MODELS)
def test_every_array_is_checked(name, file):
    document, arrays = members(trained(name).export(file))
    for key, array in arrays.items():
        wrong = [
            array[None],
            array.astype(str),
            np.full(array.shape, np.nan if array.dtype.kind in "fc" else -1),
        ]
        wrong += [array[1:]] if array.ndim and key != "parameters" and (name, key) not in FREE_LENGTH else []
        for other in wrong:
            assert refusal(write(file, document, arrays | {key: other})) == "invalid_model", key


@pytest.mark.parametrize("name", MODELS)
def test_a_file_cannot_understate_its_cost_or_choose_its_id(name, file):
    document, arrays = members(trained(name).export(file))
    cheap = document["usage"] | {"memory_bytes": 1, "seconds": 0, "row_seconds": 0, "units": 1}
    model = load_model(write(file, document | {"usage": cheap, "id": "model_1", "shared": True}, arrays))
    assert model.document == trained(name).model.document


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"format": 2}, "newer_model"),
        ({"type": "oracle"}, "newer_model"),
        ({"method": {"type": "oracle"}}, "newer_model"),
        ({"format": "1"}, "invalid_model"),
        ({"hidden": 0}, "invalid_model"),
        ({"visible": 10**9}, "invalid_model"),
        ({"hamiltonian": {"ZIIII": 1.0}}, "invalid_model"),
        ({"codec": {"origin": "names"}}, "invalid_model"),
        ({"usage": None}, "invalid_model"),
        ({"method": "auto"}, "invalid_model"),
        ({"method": "annealer"}, "invalid_model"),
        ({"method": "markov_chain"}, "invalid_model"),
        ({"method": {"type": "varqite", "backend": "aer"}}, "invalid_model"),
        ({"method": {"type": "quantum_monte_carlo", "ais": {"temperatures": 1}}}, "invalid_model"),
    ],
)
def test_a_newer_or_inconsistent_document_is_refused(change, code, file):
    document, arrays = members(trained("machine").export(file))
    assert refusal(write(file, document | change, arrays)) == code


def test_a_newer_format_is_named_as_such_whatever_else_it_holds(file):
    assert refusal(write(file, {"format": 2}, b"arrays of another kind")) == "newer_model"


def test_a_ground_state_answers_the_same_from_its_file(file):
    result = solve({"type": "ground_state", "hamiltonian": "ZZI + IZZ - 0.5 XII"})
    assert answers(load_model(result.export(file)), "score", BITS) == answers(result, "score", BITS)


def test_damaged_bytes_are_refused_or_change_nothing(file):
    result, random = trained("machine"), np.random.default_rng(0)
    whole = result.export(file).read_bytes()
    for content in b"", whole[:-30], whole[: len(whole) // 2], ROWS.to_csv().encode():
        file.write_bytes(content)
        assert refusal(file) == "invalid_model"
    for at in random.integers(len(whole), size=200):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert load_model(file).document == result.model.document
        except SpecError:
            continue


def test_sizes_are_refused_before_anything_is_unpacked(file):
    document, arrays = members(trained("machine").export(file))
    np.savez_compressed(packed := io.BytesIO(), **arrays, zeros=np.zeros(10**6))
    with pytest.raises(SpecError, match="at most 100,000 bytes"):
        loading.load(write(file, document, packed.getvalue()), most_bytes=100_000)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive, archive.open("weights.npy", "w") as member:
        np.lib.format.write_array_header_1_0(
            member, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)}
        )
    assert refusal(write(file, document, packed.getvalue())) == "invalid_model"
    assert refusal(write(file, document, arrays | {"weights": np.array([{}])})) == "invalid_model"  # a pickle


def test_kept_chains_count_toward_the_cost_and_must_suit_the_model(file):
    document, arrays = members(trained("chains").export(file))
    kept = {"chains": np.zeros((4096, 5), np.uint8), "annealing": np.array([4096, 500])}
    assert (
        load_model(write(file, document, arrays | kept)).usage["memory_bytes"]
        > document["usage"]["memory_bytes"]
    )
    for wrong in (
        {"chains": kept["chains"][:, 1:]},
        {"annealing": np.array([10**6, 500])},
        {"base": np.zeros(3)},
    ):
        assert refusal(write(file, document, arrays | kept | wrong)) == "invalid_model"


def test_the_circuit_that_feedback_used_must_suit_the_model(file):
    document, arrays = members(trained("varqite").export(file))

    def with_ansatz(ansatz):
        text = json.dumps({"ansatz": ansatz, "integrator": "adaptive", "regularization": "ridge"})
        return write(file, document, arrays | {"feedback_settings": np.frombuffer(text.encode(), np.uint8)})

    gates = ["YIIXII", {"control": 0, "target": 5}]
    own = {"type": "circuit", "qubits": 6, "on_bell_pairs": True, "gates": gates, "angles": [0.0]}
    assert "feedback_settings" in load_model(with_ansatz(own)).arrays
    for wrong in (
        "oracle",
        {"type": "generators", "labels": ["YX"]},
        own | {"qubits": 4},
        own | {"angles": []},
        own | {"gates": ["YIIXIII"]},
        own | {"gates": ["YIIXII", {"control": 0, "target": 6}]},
    ):
        assert refusal(with_ansatz(wrong)) == "invalid_model", wrong
