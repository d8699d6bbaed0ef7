import io
import json
from collections import Counter

import numpy as np
import pytest

from qbm_engine import solve
from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.errors import SpecError
from qbm_engine.core.paulis import bit_rows
from qbm_engine.data.data import Patterns
from qbm_engine.data.table_spec import TableOptions
from qbm_engine.data.tables import read_table
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.markov_chain.spec import MarkovChain
from qbm_engine.methods.tabulated import Tabulated
from tests.support import plain

CHAINS = {"type": "markov_chain", "samples": 50, "sampling_temperatures": 5}
WEATHER = "sky,wet\n" + "sun,no\n" * 6 + "rain,yes\n" * 3 + "fog,no\n" * 2 + "fog,yes\nrain,\n,no\nsun,yes\n"


@pytest.fixture
def stored(tmp_path):
    def train(dataset=(), **fields):
        (tmp_path / "t.csv").write_text(WEATHER)
        inputs = {"t": read_table(tmp_path / "t.csv", "t.csv", TableOptions())}
        result = solve(
            {"dataset": dict(dataset, id="t"), "preparation": "exact", "seed": 1, **fields}, inputs
        )

        def use(kind, **fields):
            return solve(
                {"type": kind, "model_id": "m", "seed": 2, **fields}, inputs | {"m": result.model}
            ).document

        return result.document, use

    return train


def test_samples_follow_the_learned_distribution():
    result = solve(
        {
            "dataset": {"type": "samples", "rows": ["001", "001", "110", "011"]},
            "preparation": "exact",
            "seed": 1,
        }
    )
    drawn = solve({"type": "sample", "model_id": "m", "count": 40_000, "seed": 1}, {"m": result.model})
    counts, truth = Counter(drawn.document["samples"]), plain.gibbs(result.document["hamiltonian"])
    np.testing.assert_allclose(
        [counts[f"{i:03b}"] / 40_000 for i in range(8)], truth.diagonal().real, atol=0.01
    )


def test_samples_are_in_the_tables_own_values_and_obey_what_is_given(stored):
    _, use = stored(objective={"l2": 1e-5})
    assert {row["sky"] for row in use("sample")["samples"]} == {"sun", "rain", "fog"}
    rows = use("sample", given={"sky": "rain"})["samples"]
    assert {row["sky"] for row in rows} == {"rain"}
    assert np.mean([row["wet"] == "yes" for row in rows]) > 0.9
    assert use("sample", count=1, given={"sky": "fog", "wet": "no"})["samples"] == [
        {"sky": "fog", "wet": "no"}
    ]
    with pytest.raises(SpecError, match=r"/given/skye.*sky"):
        use("sample", given={"skye": "rain"})


@pytest.mark.parametrize("sky", ["category", "one_hot"])
@pytest.mark.parametrize(("preparation", "by_chains"), [("exact", False), (CHAINS, False), (CHAINS, True)])
def test_every_job_describes_the_gibbs_state_given_that_a_row_is_valid(
    stored, sky, preparation, by_chains, monkeypatch
):
    """A strong penalty leaves much probability on the unused codes."""
    brief = {"objective": {"l2": 0.3}, "optimizer": {"max_iterations": 1}, "test_dataset": {"id": "t"}}
    trained, use = stored({"encodings": {"sky": sky}}, model="ising", preparation=preparation, **brief)
    monkeypatch.setattr(
        "qbm_engine.jobs.inference.machine.reader_of", lambda _: MarkovChain() if by_chains else Exact()
    )
    codes = ["00", "01", "10"] if sky == "category" else ["100", "010", "001"]
    gibbs = plain.gibbs(trained["hamiltonian"]).diagonal().real
    table = np.array([[gibbs[int(code + wet, 2)] for wet in "01"] for code in codes])
    assert table.sum() == pytest.approx(trained["metrics"]["valid_probability"])
    assert table.sum() < 0.97
    fog, rain, sun = table / table.sum()

    scored = use("score", dataset={"id": "t"})
    rows = (
        [sun[0]] * 6 + [rain[1]] * 3 + [fog[0]] * 2 + [fog[1], rain.sum(), fog[0] + rain[0] + sun[0], sun[1]]
    )
    np.testing.assert_allclose(np.exp(scored["log_likelihoods"]), rows)
    for metrics in scored["metrics"], trained["metrics"]:
        assert metrics["test_log_likelihood"] == pytest.approx(np.log(rows).mean())
    penalty = 0.3 * np.square(list(trained["hamiltonian"].values())).sum()
    assert trained["metrics"]["loss"] == pytest.approx(penalty - np.log(table.sum() * np.array(rows)).mean())

    counts = Counter(tuple(row.values()) for row in use("sample", count=4000)["samples"])
    shares = [[counts[sky, wet] / 4000 for wet in ("no", "yes")] for sky in ("fog", "rain", "sun")]
    np.testing.assert_allclose(shares, [fog, rain, sun], atol=0.025)
    filled = use("predict", dataset={"id": "t"})["predictions"][13]["sky"]
    assert filled == ["fog", "rain", "sun"][table[:, 0].argmax()]


def test_a_generator_is_scored_given_that_a_row_is_valid(tmp_path):
    (tmp_path / "t.csv").write_text("sky\nsun\nrain\nfog\n")
    inputs = {"t": read_table(tmp_path / "t.csv", "t.csv", TableOptions(header=True))}
    model = solve({"type": "gan", "dataset": {"id": "t"}, "optimizer": {"max_iterations": 1}}, inputs).model
    scored = solve({"type": "score", "model_id": "m", "dataset": {"id": "t"}}, inputs | {"m": model}).document
    assert np.exp(scored["log_likelihoods"]).sum() == pytest.approx(1)


@pytest.mark.parametrize("row", ["110", "1?0"])
def test_a_bit_string_that_is_no_row_of_the_table_is_refused(stored, row):
    with pytest.raises(SpecError, match=r"In row 1, the bits of .* 'sky' are not"):
        stored()[1]("score", dataset={"type": "samples", "rows": ["??1", row]})


def test_listed_completions_are_every_way_to_fill_the_gaps():
    random, strings = np.random.default_rng(0), bit_rows(np.arange(64), 6)
    odds, observed = random.dirichlet(np.ones(64)), random.random((200, 6)) < 0.5
    data = Patterns(random.choice(strings, 200) * observed, observed, np.full(200, 1 / 200))
    agreeing = ((data.bits[:, None] == strings) | ~observed[:, None]).all(axis=2)

    class Table(Tabulated):
        def probabilities(self):
            return Quantity(odds)

    np.testing.assert_allclose(np.exp(Table().score(data)[1]), agreeing @ odds)
    np.testing.assert_array_equal(
        Table().completions(data, random), strings[(agreeing * odds).argmax(axis=1)]
    )


def test_predict_fills_gaps_and_leaves_the_rest(stored):
    filled = stored()[1]("predict", dataset={"id": "t"})["predictions"]
    assert [tuple(row.values()) for row in filled[-4:]] == [
        ("fog", "yes"),
        ("rain", "yes"),
        ("sun", "no"),
        ("sun", "yes"),
    ]


def test_a_classifier_predicts_classes_with_probabilities_and_cannot_sample(stored):
    trained, use = stored({"target": "wet"})
    predicted = use("predict", dataset={"id": "t"})
    assert predicted["classes"] == ["no", "yes"]
    assert (predicted["predictions"][0], predicted["predictions"][12]) == ("no", "yes")
    np.testing.assert_allclose(np.sum(predicted["class_probabilities"], axis=1), 1)
    scored = use("score", dataset={"id": "t"})
    assert scored["metrics"]["test_accuracy"] == pytest.approx(trained["metrics"]["accuracy"])
    assert scored["log_likelihoods"][12] is None
    with pytest.raises(SpecError, match="cannot sample"):
        use("sample")


def test_exports_load_in_qiskit_and_dimod_as_the_same_hamiltonian():
    import dimod
    from qiskit.quantum_info import SparsePauliOp

    result = solve(
        {
            "dataset": {"type": "samples", "rows": ["001", "001", "110", "011"]},
            "model": "ising",
            "preparation": "exact",
        }
    )
    matrix, files = plain.matrix(result.document["hamiltonian"]), result.artifacts
    np.testing.assert_allclose(
        SparsePauliOp.from_list(json.loads(files["sparse_pauli_op.json"])).to_matrix(), matrix
    )
    model = dimod.BinaryQuadraticModel.from_serializable(json.loads(files["dimod_bqm.json"]))
    energies = [
        model.energy({unit: 1 - 2 * int(bit) for unit, bit in enumerate(f"{i:03b}")}) for i in range(8)
    ]
    np.testing.assert_allclose(energies, matrix.diagonal().real)
    sparse = np.load(io.BytesIO(files["hamiltonian.npz"]))
    assert (sparse["letters"][-1], sparse["sites"][-1].tolist()) == ("ZZ", [1, 2])
    assert sparse["coefficients"].tolist() == list(result.document["hamiltonian"].values())


@pytest.fixture
def sizes(tmp_path):
    rows = "".join(f"{size / 4},{'y' if size > 12 else 'n'}\n" for size in range(40))
    (tmp_path / "t.csv").write_text(f"size,big\n{rows}2.6,\n,n\n")
    inputs = {"t": read_table(tmp_path / "t.csv", "t.csv", TableOptions())}
    result = solve({"dataset": {"id": "t"}, "preparation": "exact", "seed": 1}, inputs)
    return result.document, inputs | {"m": result.model}


def test_numbers_that_the_user_gave_come_back_as_they_were_not_as_their_bins(sizes):
    rows = solve({"type": "predict", "model_id": "m", "dataset": {"id": "t"}}, sizes[1]).document[
        "predictions"
    ]
    assert [row["size"] for row in rows[:-1]] == [size / 4 for size in range(40)] + [2.6]
    assert rows[-1]["size"] < 5
    drawn = solve({"type": "sample", "model_id": "m", "given": {"size": 9.01}}, sizes[1]).document["samples"]
    assert {row["size"] for row in drawn} == {9.01}


def test_a_stored_start_reads_columns_by_name(sizes):
    spec = {"dataset": {"id": "t", "columns": ["big", "size"]}, "model": {"initial_model_id": "m"}}
    spec |= {"objective": sizes[0]["settings"]["objective"]}
    again = solve(spec | {"preparation": "exact", "optimizer": {"max_iterations": 0}}, sizes[1]).document
    assert again["metrics"]["loss"] == pytest.approx(sizes[0]["metrics"]["loss"])


def test_an_id_that_is_not_among_the_inputs_is_refused(sizes):
    with pytest.raises(SpecError, match="no model 't'"):
        solve({"type": "sample", "model_id": "t"}, sizes[1])
