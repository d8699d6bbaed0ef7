"""A tally must give what its rows, repeated, would give."""

import numpy as np
import pytest

from qbm_engine import solve
from qbm_engine.core.errors import SpecError
from qbm_engine.data.loading import load, load_splits
from qbm_engine.data.stored_spec import Stored

ROWS = [(0.5, 1.5, "a", 9), (1.5, 0.5, "a", 1), (2.5, 4.5, "b", 3), (7.5, 9.5, "b", 2), (8.5, 6.5, "a", 4)]
TALLY = "x,y,kind,w\n" + "".join(f"{x},{y},{kind},{n}\n" for x, y, kind, n in ROWS) + "99.5,0.5,b,0\n"
REPEATED = "x,y,kind\n" + "".join(f"{x},{y},{kind}\n" * n for x, y, kind, n in ROWS)
SMOKERS = "smoker,cough,count\nno,no,900{0}\nno,yes,50{0}\nyes,no,20{0}\nyes,yes,30{0}\n"


@pytest.mark.parametrize(
    ("spec", "fields"),
    [
        ({"preparation": "exact"}, ["metrics", "hamiltonian"]),
        ({"preparation": "exact", "dataset": {"target": "kind"}}, ["metrics"]),
        ({"type": "pca"}, ["explained_variance_ratio", "baseline_explained_variance_ratio"]),
        ({"type": "kmeans", "dataset": {"target": "kind"}}, ["metrics"]),
        ({"type": "kernel_svm", "dataset": {"target": "kind"}, "C": 1, "scaling": "none"}, ["metrics"]),
    ],
    ids=["train", "classify", "pca", "kmeans", "kernel_svm"],
)
def test_a_job_on_a_tally_is_the_job_on_its_repeated_rows(upload, spec, fields):
    def run(content, **more):
        dataset = {"id": "t", **spec.get("dataset", {}), **more}
        return solve({**spec, "dataset": dataset, "seed": 1}, {"t": upload(content)}).document

    weighed, repeated = run(TALLY, weights="w"), run(REPEATED)
    for field in fields:
        assert weighed[field] == pytest.approx(repeated[field], abs=1e-4)


def test_bins_and_their_medians_follow_the_counts(upload):
    weighed = load(Stored(id="t", weights="w"), {"t": upload(TALLY)}, 0)
    assert (weighed.codec.variables[0].encoding.edges, weighed.codec.typical["x"]) == ([0.5], [0.5, 7.5])
    assert weighed.data.count == 19


@pytest.mark.parametrize("zeros", ["", "0" * 9])
def test_a_held_out_share_splits_the_counts(upload, zeros):
    inputs, total = {"t": upload(SMOKERS.format(zeros))}, int("1000" + zeros)
    splits = load_splits(Stored(id="t"), inputs, 0, test_fraction=0.3, validation_fraction=0.2)
    parts = splits.train, splits.test, splits.validation
    assert [part.count for part in parts] == pytest.approx([0.5 * total, 0.3 * total, 0.2 * total], rel=1e-4)
    assert sum(part.weights * part.count for part in parts) == pytest.approx(
        np.array([0.9, 0.05, 0.02, 0.03]) * total
    )


def test_fractional_weights_keep_rows_whole_and_count_as_their_effective_size(upload):
    inputs = {"t": upload("a,w\n0,0.5\n1,0.5\n1,1.5\n0,0.5\n")}
    assert load_splits(Stored(id="t", weights="w"), inputs, 0).train.count == pytest.approx(3)
    assert load_splits(Stored(id="t", weights="w"), inputs, 0, test_fraction=0.25).test.count == 1


@pytest.mark.parametrize(
    "fields", [{"weights": False}, {"columns": [0, 1, 2]}, {"encodings": {"count": "bins"}}]
)
def test_a_column_of_counts_can_be_modeled_instead(upload, fields):
    loaded = load(Stored(id="t", **fields), {"t": upload(SMOKERS.format(""))}, 0)
    assert (loaded.codec.variables[-1].name, loaded.data.weights.tolist()) == ("count", [0.25] * 4)


@pytest.mark.parametrize("cell", ["-1", "", "many"])
def test_weights_that_are_no_weights_are_refused(upload, cell):
    with pytest.raises(SpecError, match="/dataset/weights: Expected a number of 0 or more"):
        load(Stored(id="t", weights="w"), {"t": upload(f"a,w\n0,1\n0,2\n1,{cell}\n")}, 0)


def test_billions_are_not_repeated_for_a_learner_that_takes_rows_one_by_one(upload):
    spec = {"type": "kernel_svm", "dataset": {"id": "t", "target": "cough"}, "seed": 1}
    with pytest.raises(SpecError, match="counts that add up to 1,000,000,000,000"):
        solve(spec, {"t": upload(SMOKERS.format("0" * 9))})


def test_a_score_follows_the_counts_and_answers_every_row(upload):
    inputs = {"t": upload(TALLY)}
    trained = solve({"dataset": {"id": "t", "weights": "w"}, "preparation": "exact", "seed": 1}, inputs)
    scored = solve(
        {"type": "score", "model_id": "m", "dataset": {"id": "t"}}, inputs | {"m": trained.model}
    ).document
    mean = np.average(scored["log_likelihoods"], weights=[9, 1, 3, 2, 4, 0])
    assert scored["metrics"]["test_log_likelihood"] == pytest.approx(mean)
    assert trained.document["metrics"]["log_likelihood"] == pytest.approx(mean)
