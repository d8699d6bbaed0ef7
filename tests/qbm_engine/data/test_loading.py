import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.linalg import expm

from qbm_engine.core.errors import SpecError
from qbm_engine.data import spec as specs
from qbm_engine.data.binning import even_edges
from qbm_engine.data.codec import Codec
from qbm_engine.data.distinct import distinct
from qbm_engine.data.loading import load, load_splits
from qbm_engine.data.rows import Bits
from qbm_engine.data.splitting import split

PETS = "id,pet,kg,tame\n1,cat,4.5,y\n2,dog,20.5,y\n3,eel,1.5,n\n4,cat,?,n\n5,dog,30.5,y\n"


def shares(data):
    return {"".join(map(str, row)): weight for row, weight in zip(data.bits, data.weights, strict=True)}


@pytest.mark.parametrize(
    ("dataset", "strings"),
    [
        (specs.Bell(), "00 11"),
        (specs.Ghz(units=70), f"{'0' * 70} {'1' * 70}"),
        (specs.Parity(units=3), "000 011 101 110"),
        (specs.BarsAndStripes(), "0000 0011 0101 1010 1100 1111"),
        (
            specs.BarsAndStripes(columns=3, solid=False),
            "000111 111000 001001 010010 011011 100100 101101 110110",
        ),
        (specs.Samples(rows=["01", "10", "10", "01"]), "01 10"),
        (specs.Distribution(probabilities={"00": 0.33, "01": 0.33, "10": 0.0, "11": 0.33}), "00 01 11"),
    ],
)
def test_generators_give_their_strings_equally(dataset, strings):
    expected = strings.split()
    assert shares(load(dataset, {}, 0).data) == pytest.approx(dict.fromkeys(expected, 1 / len(expected)))
    assert dataset.shape({}, "").rows >= len(expected)


def test_a_mixture_keeps_its_modes_and_draws_other_rows():
    mixture = specs.BernoulliMixture(units=30, modes=1, rows=2000)
    splits = load_splits(mixture, {}, 5, test_dataset=mixture, validation_dataset=mixture)
    later = load(mixture, {}, 6, splits.codec).data
    mode = (splits.train.weights @ splits.train.bits).round()
    for data in splits.train, splits.test, splits.validation, later:
        assert data.weights @ (data.bits == mode).mean(axis=1) == pytest.approx(0.9, abs=0.01)
    assert shares(splits.train) != shares(splits.test) != shares(splits.validation)


def test_a_thermal_state_is_the_matrix_exponential():
    state = expm(-0.7 * np.kron([[0, -1j], [1j, 0]], np.diag([1, -1])))
    state /= state.trace()
    written = specs.DensityMatrix(real=state.real.tolist(), imag=state.imag.tolist())
    for dataset in specs.Thermal(hamiltonian={"YZ": 1.0}, beta=0.7), written:
        np.testing.assert_allclose(load(dataset, {}, 0).data.matrix, state, atol=1e-12)


@pytest.mark.parametrize("units", [1, 9, 64, 65, 300])
def test_distinct_rows_rebuild_the_data(units):
    random = np.random.default_rng(units)
    bits = random.integers(2, size=(40, units), dtype=np.uint8)[random.integers(40, size=500)]
    data, row_of = Bits(bits).distinct()
    assert len(data.bits) == len(np.unique(bits, axis=0))
    np.testing.assert_array_equal(data.bits[row_of], bits)


def test_rows_with_one_digest_stay_apart():
    mixed = 0x9E3779B97F4A7C15 ^ 0x9E3779B9
    assert len(distinct([np.array([0, 1], np.uint64), np.array([mixed, 0], np.uint64)])[0]) == 2


def test_no_bin_is_empty_despite_ties():
    assert even_edges(np.arange(4.0), np.array([1, 1, 1, 90]), 4) == [0, 1, 2]
    assert even_edges(np.arange(8.0), np.ones(8, int), 4) == [1, 3, 5]


def test_a_table_goes_to_bits_and_back(upload):
    loaded = load(specs.Stored(id="t"), {"t": upload(PETS)}, 0)
    codec = Codec.model_validate(json.loads(json.dumps(loaded.codec.model_dump(mode="json"))))
    assert codec.unit_names == ["pet[0]", "pet[1]", "kg", "tame"]
    assert loaded.data.observed[loaded.row_of[3]].tolist() == [True, True, False, True]
    assert codec.decode(loaded.data.bits[loaded.row_of[:1]]) == [{"pet": "cat", "kg": 4.5, "tame": "y"}]
    assert codec.condition({}).valid[[0b1000, 0b1100]].tolist() == [True, False]
    row = codec.condition({"Pet": "DOG", "tame": True})
    assert (*row.bits.tolist(), *row.observed.tolist()) == ([0, 1, 0, 1], [True, True, False, True])
    with pytest.raises(SpecError, match="Did you mean 'dog'"):
        codec.condition({"pet": "dogs"})


def test_rules_can_be_overridden(upload):
    rules = {"pet": "one_hot", "kg": {"type": "bins", "edges": [2, 25]}, "tame": {"values": ["y", "n"]}}
    loaded = load(specs.Stored.model_validate({"id": "t", "encodings": rules}), {"t": upload(PETS)}, 0)
    assert loaded.data.bits[loaded.row_of[4]].tolist() == [0, 1, 0, 1, 0, 0]


def test_an_ignored_column_is_reported_or_refused(upload):
    inputs = {"t": upload(PETS)}
    assert "'id' is not modeled" in load_splits(specs.Stored(id="t"), inputs, 0).notes[0]
    with pytest.raises(SpecError, match=r"columns/0.*ids"):
        load(specs.Stored(id="t", columns=["id"]), inputs, 0)


@pytest.mark.parametrize("content", ["TAME,kg,pet\ntrue,99,Eel\n", "7,eel,99,y\n", "eel,99,1\n"])
def test_other_data_is_matched_by_name_or_position(upload, content):
    codec = load(specs.Stored(id="t"), {"t": upload(PETS)}, 0).codec
    assert shares(load(specs.Stored(id="u"), {"u": upload(content)}, 0, codec).data) == {"1011": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [("pet,kg,tame\nfox,1,y\n", "'fox'"), ("pet,kg\ncat,1\n", "'tame'"), ("1,0\n", "by position")],
)
def test_mismatched_data_is_refused_from_its_document(upload, content, cause):
    documents = {"t": upload(PETS).document, "u": upload(content).document}
    with pytest.raises(SpecError, match=cause):
        specs.check_compatible(specs.Stored(id="u"), documents, "/test_dataset", specs.Stored(id="t"))


@pytest.mark.parametrize("target", [None, "tame"])
def test_examples_keep_gaps_and_may_lack_their_class(upload, target):
    loaded = load(specs.Stored(id="t", target="tame"), {"t": upload(PETS)}, 0)
    assert loaded.codec.feature_names == ["pet=cat", "pet=dog", "pet=eel", "kg", "kg is missing"]
    assert loaded.codec.classes == ["n", "y"]
    np.testing.assert_allclose(loaded.data.features[loaded.row_of[3]], [0.6, -0.4, -0.2, 0, 0.8])
    new = load(specs.Stored(id="u", target=target), {"u": upload("kg,pet\n4.5,cat\n")}, 0, loaded.codec).data
    assert new.labels.tolist() == [-1]
    np.testing.assert_allclose(new.features[0], loaded.data.features[loaded.row_of[0]])


def test_splits_are_stratified_and_scaled_by_the_training_rows():
    points = specs.Points(features=[[float(i)] for i in range(100)], labels=["a"] * 80 + ["b"] * 20)
    splits, again = (
        load_splits(points, {}, 1, test_fraction=0.25, validation_fraction=v) for v in (0.1, None)
    )
    parts = splits.train, splits.test, splits.validation
    assert [np.bincount(part.labels).tolist() for part in parts] == [[52, 13], [20, 5], [8, 2]]
    assert len(np.unique(np.vstack([part.features for part in parts]))) == 100
    assert (splits.train.features.mean(), splits.train.features.std()) == pytest.approx((0, 1))
    first, second = (
        np.sort(it.test.features[:, 0]) * it.codec.scales + it.codec.centers for it in (splits, again)
    )
    np.testing.assert_allclose(first, second, atol=1e-9)


def test_slow_libraries_are_imported_only_by_what_needs_them():
    code = """import sys, qbm_engine.jobs.registry, qbm_engine.data.loading
assert not {"pyarrow", "numba", "scipy"} & set(sys.modules)
import qbm_engine.methods.annealer.annealer
assert not {"dimod", "dwave"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_bins_are_fitted_to_the_training_rows_alone(upload):
    def codec_of(numbers):
        inputs = {"t": upload("x,y\n" + "".join(f"{x},{x}\n" for x in numbers))}
        return load_splits(specs.Stored(id="t"), inputs, 3, test_fraction=0.5).codec

    numbers = np.arange(20) + 0.5
    held = split(np.zeros(20, int), None, [], 3, 0.5, None)[1].rows
    kept = np.delete(numbers, held)
    assert codec_of(numbers).variables[0].encoding.edges == [kept[4]]
    assert codec_of(numbers).typical["x"] == [kept[2], kept[7]]
    assert codec_of(numbers + 1000 * np.isin(np.arange(20), held)) == codec_of(numbers)


@pytest.mark.parametrize("weights", [False, "n"])
def test_training_keeps_a_row_of_every_value(upload, weights):
    inputs = {"t": upload("pet,n\n" + "cat,1\ndog,1\n" * 8 + "eel,1\nfox,1\n")}
    dataset = specs.Stored(id="t", columns=["pet"], weights=weights)
    for seed in range(20):
        splits = load_splits(dataset, inputs, seed, test_fraction=0.5)
        assert (len(splits.train.bits), splits.test.count) == (4, 9)
    assert load_splits(dataset, inputs, 0, test_fraction=0.9).codec.units == 2
