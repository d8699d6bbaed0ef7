"""Python's own types as the inputs of a job: labeled frames, matrices and Qiskit's operators."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from qiskit.quantum_info import Pauli, SparsePauliOp
from scipy.linalg import expm

from qbm_client import ApiError, QbmError, QbmWarning
from tests.support.marks import ON_SQLITE

pytestmark = ON_SQLITE

QUICK = {"model": "ising", "preparation": "exact", "seed": 1}
NUMBERED = pd.DataFrame({1: [0, 0, 0, 1] * 5, 2: [0, 1, 1, 1] * 5, 3: [0, 1, 0, 1] * 5})
OPERATOR = SparsePauliOp(["ZZ", "XI", "IY", "ZZ"], [0.5, 0.3 + 1e-17j, -0.2, 0.25])
TERMS = {"ZZ": 0.75, "XI": 0.3, "IY": -0.2}


def gibbs_state(operator):
    state = expm(-operator.to_matrix())
    return state / state.trace()


def test_a_frames_integer_labels_are_labels(client):
    result = client.train(NUMBERED, columns=NUMBERED.columns[:2], encodings={np.int64(2): "binary"}, **QUICK)
    assert result["unit_names"] == ["1", "2"]
    assert result.data_probabilities() == {"00": 0.25, "01": 0.5, "11": 0.25}
    assert result.sample(20, given={2: 0}, seed=1).mode().to_dict("list") == {1: [0], 2: [0]}

    classifier = client.train(client.upload(NUMBERED).id, target=1, **QUICK)
    assert list(classifier["feature_coefficients"]) == ["2=1", "3=1"]
    with pytest.raises(QbmError, match="no column labeled 0"):
        client.train(NUMBERED, columns=[0, 2])


def test_an_integer_is_a_position_among_named_columns_and_a_tuple_is_a_label(client):
    frame = NUMBERED.set_axis(pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]), axis="columns")
    assert client.train(frame, columns=[("b", 1), 0], **QUICK)["unit_names"] == ["b 1", "a 1"]


@pytest.mark.parametrize(
    "hamiltonian",
    [
        OPERATOR,
        OPERATOR.to_list(),
        {Pauli("ZZ"): np.complex64(0.75), "xi": np.float32(0.3), np.str_("Y1"): -0.2 + 0j},
        zip(OPERATOR.paulis, OPERATOR.coeffs, strict=True),
    ],
    ids=["operator", "its list", "dict", "pairs"],
)
def test_a_hamiltonian_is_the_same_matrix_as_in_qiskit(client, hamiltonian):
    spec = {"type": "gibbs", "hamiltonian": hamiltonian, "preparation": "exact"}
    result = client.run(spec | {"observables": {"H": OPERATOR}})
    state = gibbs_state(OPERATOR)
    assert result.array("density_matrix") == pytest.approx(state, abs=1e-7)
    assert result["observables"]["H"] == pytest.approx((state @ OPERATOR.to_matrix()).trace().real)
    assert result.to_qiskit().equiv(OPERATOR, atol=1e-7)


def test_operators_serve_as_data_as_terms_and_in_a_grid(client):
    model = {"type": "custom", "terms": OPERATOR.paulis[:3], "initial": OPERATOR / 2}
    result = client.train({"type": "thermal", "hamiltonian": OPERATOR}, model=model, preparation="exact")
    assert result.hamiltonian == pytest.approx(TERMS, abs=1e-3)
    sweep = client.sweep({"type": "gibbs", "preparation": "exact"}, {"hamiltonian": [OPERATOR, 0 * OPERATOR]})
    assert sweep.wait().table()["metrics.entropy"][1] == pytest.approx(np.log(4))
    with pytest.raises(ApiError, match="not Hermitian"):
        client.run({"type": "gibbs", "hamiltonian": 1j * OPERATOR})
    with pytest.raises(TypeError, match="thermal"):
        client.train(OPERATOR)


def test_a_density_matrix_is_learned_as_a_state(client):
    state = gibbs_state(SparsePauliOp(["ZZ", "XI"], [0.75, 0.3])).real
    result = client.train(state, objective="relative_entropy", preparation="exact")
    assert (result.hamiltonian["ZZ"], result.hamiltonian["XI"]) == pytest.approx((0.75, 0.3), abs=1e-3)
    assert result.score(state)["relative_entropy"] == pytest.approx(0, abs=1e-6)
    assert not list(client.datasets.list(mine=True))


def test_a_frames_values_come_back_as_typed(client):
    frame = pd.DataFrame(
        {
            "zip": ["00501", "3.10", "3.1", "00501"] * 5,
            "genotype": ["AA", "Aa", "aa", "NA"] * 5,
            "size": pd.Categorical(
                ["small", "large", "large", "small"] * 5, ["small", "large"], ordered=True
            ),
            "ticked": [1, None, None, None] * 5,
            "day": pd.date_range("2024-01-01", periods=20),
        }
    )
    with pytest.warns(QbmWarning, match="ticked"):
        result = client.train(frame, **QUICK)
    assert client.upload(frame).describe().loc["size", "encoding"]["values"] == ["small", "large"]
    samples = result.sample(4000, seed=1)
    assert (set(samples.zip), set(samples.genotype)) == (set(frame.zip), set(frame.genotype))
    assert samples.ticked.value_counts(normalize=True, dropna=False)[1] == pytest.approx(0.25, abs=0.03)
    assert samples.ticked.dtype == float
    assert pd.to_datetime(samples.day).between(frame.day.min(), frame.day.max()).all()
    for day in frame.day[2], frame.day.to_numpy("datetime64[ns]")[2], frame.day[2].date():
        assert pd.to_datetime(result.sample(5, given={"day": day}).day).max() <= frame.day[9]


def test_marks_for_one_columns_gaps_leave_the_others_as_they_are(client):
    frame = pd.DataFrame({1: [-9, 3, 4], 2: [-9, 3, 4], "region": ["NA", "EU", "?"]})
    assert client.upload(frame, missing={1: "-9"}).describe()["missing"].tolist() == [1, 0, 1]


@pytest.mark.filterwarnings("error::qbm_client.QbmWarning")
@pytest.mark.parametrize("counts", [{"00": 480, "11": 520}, {"0": 480, "1": 520}, {"0": 0, "1": 1}])
def test_counts_need_no_warning(client, counts):
    expected = {bits: count / sum(counts.values()) for bits, count in counts.items() if count}
    dataset = client.upload(counts)
    assert (dataset.weights, dataset.warnings) == ("count", [])
    assert client.train(counts, **QUICK).data_probabilities() == pytest.approx(expected)


def test_a_path_as_text_in_a_spec_is_refused_with_a_hint(client):
    with pytest.raises(ApiError, match=r"give the file as a `pathlib\.Path`"):
        client.estimate({"dataset": "examples/garden.csv"})
    with pytest.raises(ApiError, match="Did you mean 'parity'"):
        client.estimate({"dataset": "parrity"})


@pytest.mark.filterwarnings("ignore::qbm_client.QbmWarning")
def test_counts_are_the_rows_that_they_count(client):
    counts = Counter({"00": np.int64(12), "01": 2, "11": 6})
    tally = pd.DataFrame([list(map(int, bits)) for bits in counts.elements()]).value_counts()
    results = (
        client.train(counts, **QUICK),
        client.run({"type": "train", "dataset": counts, **QUICK}),
        client.train(tally, **QUICK),
        client.train(tally.reset_index().set_axis([3, 2, 0], axis="columns"), weights=0, **QUICK),
    )
    for result in results:
        assert result.data_probabilities() == pytest.approx({"00": 0.6, "01": 0.1, "11": 0.3})


def test_predictions_answer_every_row_and_leave_the_users_own_table(client):
    table = client.upload(NUMBERED)
    classifier = client.train(table, target=1, **QUICK)
    rows = pd.DataFrame({3: [None, 1, 0, None], 2: [None, 1, 0, None]}, index=list("abcd"))
    probabilities = classifier.predict_proba(rows)[1]
    assert probabilities["c"] < probabilities["a"] == probabilities["d"] < probabilities["b"]
    assert classifier.ask("predict", NUMBERED).to_frame().index.tolist() == list(range(1, 21))
    assert [each.id for each in client.datasets.list(mine=True)] == [table.id]
