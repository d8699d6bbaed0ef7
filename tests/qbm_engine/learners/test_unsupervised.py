import json

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from qbm_engine import solve
from qbm_engine.core.errors import SpecError
from qbm_engine.data.table_spec import TableOptions
from qbm_engine.data.tables import read_table


@pytest.mark.parametrize("nearest", ["classical", "grover"])
@pytest.mark.parametrize("centered", [False, True])
def test_kmeans_finds_scikit_learns_clusters(centered, nearest, iris, points, use):
    rows = iris[0] - centered * iris[0].mean(axis=0)
    result = solve({"type": "kmeans", "dataset": points(rows), "clusters": 3, "nearest": nearest, "seed": 0})
    theirs, labels = KMeans(3, n_init=10, random_state=0).fit(rows), np.array(result.document["labels"])
    assert adjusted_rand_score(theirs.labels_, labels) >= 0.95
    assert result.document["metrics"]["inertia"] == pytest.approx(theirs.inertia_, rel=1e-3)
    means = np.array([rows[labels == cluster].mean(axis=0) for cluster in range(3)])
    assert result.document["centers"] == pytest.approx(means)
    assert use("predict", result, dataset=points(rows))["predictions"] == labels.tolist()
    shown = json.loads(result.artifacts["plot.json"])["points"]
    assert np.mean(np.equal(shown["cluster"], shown["baseline_cluster"])) > 0.98


def test_kmeans_on_aer_tells_opposite_and_parallel_vectors_apart(points):
    truth = np.arange(18) % 3
    rows = np.array([[-4, -4], [1, 1], [5, 5]])[truth] + np.random.default_rng(0).normal(0, 0.3, (18, 2))
    spec = {"type": "kmeans", "dataset": points(rows, truth), "clusters": 3, "nearest": "grover", "seed": 0}
    result = solve(spec | {"backend": "aer"}).document
    assert result["metrics"]["class_agreement"] == result["metrics"]["baseline_agreement"] == 1
    assert result["usage"]["circuits"] > 18 * 3 * result["iterations"]


def test_a_far_row_does_not_end_the_clustering_of_the_others_early(iris, points):
    rows = np.vstack([iris[0], [99_999, 3, 4, 1]])
    result = solve({"type": "kmeans", "dataset": points(rows), "clusters": 4, "seed": 0}).document
    theirs = KMeans(3, n_init=10, random_state=0).fit(iris[0])
    assert result["metrics"]["inertia"] == pytest.approx(theirs.inertia_, rel=1e-3)
    means = [rows[np.equal(result["labels"], cluster)].mean(axis=0) for cluster in range(4)]
    assert result["centers"] == pytest.approx(np.array(means))


def test_more_clusters_than_distinct_rows_is_a_warning(points):
    result = solve(
        {"type": "kmeans", "dataset": points([[1], [1], [2], [2]]), "clusters": 3, "seed": 0}
    ).document
    assert sorted(result["sizes"]) == [0, 2, 2]
    assert "Only 2 clusters" in result["warnings"][0]


@pytest.mark.parametrize(("backend", "rows"), [("statevector", slice(None)), ("aer", slice(None, None, 15))])
def test_a_resumed_clustering_ends_the_same(backend, rows, iris, points, check_resume):
    spec = {
        "type": "kmeans",
        "dataset": points(iris[0][rows]),
        "clusters": 4,
        "nearest": "grover",
        "starts": 3,
    }
    check_resume(spec | {"backend": backend}, after=2)


@pytest.mark.parametrize("backend", ["statevector", "aer"])
@pytest.mark.parametrize("scaling", ["none", "standard"])
def test_pca_finds_scikit_learns_components_within_its_resolution(scaling, backend, iris, points, use):
    result = solve(
        {"type": "pca", "dataset": points(iris[0]), "scaling": scaling, "backend": backend, "seed": 0}
    )
    rows = scale(iris[0], with_std=scaling == "standard")
    theirs, ours = PCA().fit(rows), result.document
    assert ours["resolution"] <= 0.01
    assert ours["explained_variance_ratio"] == pytest.approx(
        theirs.explained_variance_ratio_, abs=ours["resolution"]
    )
    noise = 0.15 if backend == "aer" else 1e-9
    assert np.abs(np.vecdot(ours["components"], theirs.components_)) == pytest.approx(1, abs=noise**2 + 1e-12)
    projected = np.array(use("predict", result, dataset=points(iris[0]))["predictions"])
    assert projected[:, 0] == pytest.approx(theirs.transform(rows)[:, 0], abs=noise)


def test_three_bits_leak_as_the_fejer_kernel_says(iris, points):
    spec = {"type": "pca", "dataset": points(iris[0]), "precision_bits": 3, "seed": 0}
    exact, measured = solve(spec).document, solve(spec | {"backend": "aer"}).document
    ratios = PCA().fit(iris[0]).explained_variance_ratio_
    gaps = np.pi * (ratios[:, None] - np.arange(8) / 8)
    assert exact["spectrum"] == pytest.approx(ratios @ (np.sin(8 * gaps) / (8 * np.sin(gaps))) ** 2)
    assert measured["spectrum"] == pytest.approx(exact["spectrum"], abs=0.025)
    assert exact["explained_variance_ratio"] == measured["explained_variance_ratio"] == [0.875, 0, 0, 0]


@pytest.mark.parametrize("backend", ["statevector", "aer"])
@pytest.mark.parametrize(
    ("rows", "ratios"),
    [
        ([[1], [2]], [1]),
        ([[1, 2, 0], [2, 4, 0], [4, 8, 0]], [1, 0, 0]),
        ([[1, 0], [0, 1], [-1, 0], [0, -1]], [0.5, 0.5]),
    ],
)
def test_pca_tells_one_from_zero_and_counts_equal_variances(rows, ratios, backend, points):
    spec = {"type": "pca", "dataset": points(rows), "precision_bits": 4, "backend": backend, "seed": 0}
    assert solve(spec).document["explained_variance_ratio"] == ratios


@pytest.mark.parametrize("shape", ["constant columns", "wide", "round"])
def test_any_basis_of_equal_variances_agrees_with_the_baseline(shape, iris, points):
    random = np.random.default_rng(0)
    turn = np.linalg.qr(random.normal(size=(3, 3))).Q
    rows = {
        "constant columns": np.column_stack([iris[0], np.full((150, 2), 0.1)]),
        "wide": random.normal(size=(2, 9))[[0, 1, 0, 1]],
        "round": np.vstack([turn, -turn]),
    }[shape]
    metrics = solve({"type": "pca", "dataset": points(rows)}).document["metrics"]
    assert metrics["smallest_overlap"] == pytest.approx(1)


def test_the_overlap_from_few_shots_is_that_of_the_worst_vector(iris, points):
    backend = {"type": "aer", "shots": 100}
    result = solve({"type": "pca", "dataset": points(iris[0]), "backend": backend, "seed": 0}).document
    worst = np.abs(np.vecdot(result["components"], PCA().fit(iris[0]).components_)).min()
    assert result["metrics"]["smallest_overlap"] == pytest.approx(worst, abs=1e-6)
    assert worst < 0.999


def test_rows_without_variance_are_refused(points):
    with pytest.raises(SpecError, match="no variance"):
        solve({"type": "pca", "dataset": points([[0.1, 3]] * 7)})


def test_a_table_gives_its_numbers_as_they_are_and_says_what_it_left_out(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("size,dose,color\n1.5,10,red\n2.5,10,blue\n,10,green\n20.5,70,red\n21.5,70,blue\n")
    spec = {"type": "kmeans", "dataset": {"id": "t"}, "seed": 0}
    result = solve(spec, {"t": read_table(path, path.name, TableOptions())}).document
    assert result["feature_names"] == ["size", "dose"]
    assert sorted(result["centers"]) == pytest.approx(np.array([[15.5 / 3, 10], [21, 70]]))
    assert ["color" in result["warnings"][0], "mean" in result["warnings"][1]] == [True, True]


@pytest.mark.parametrize("kind", ["kmeans", "pca"])
def test_a_target_changes_no_feature(kind, tmp_path):
    path = tmp_path / "table.csv"
    rows = ["1.5,10,red,cat", "2.5,11,blue,cat", "3,10,green,", "20.5,70,red,dog", "21.5,72,blue,dog"]
    path.write_text("\n".join(["size,dose,color,kind", *rows]))
    inputs = {"t": read_table(path, path.name, TableOptions())}
    plain, judged, named = (
        solve({"type": kind, "dataset": {"id": "t", **more}, "seed": 0}, inputs).document
        for more in ({}, {"target": "kind"}, {"target": "kind", "columns": ["size", "color"]})
    )
    answer = "centers" if kind == "kmeans" else "components"
    assert (judged["feature_names"], judged[answer]) == (["size", "dose"], plain[answer])
    assert "color" in judged["warnings"][0]
    assert len(named["feature_names"]) == 4


@pytest.mark.parametrize(("kind", "answer"), [("kmeans", "centers"), ("pca", "components")])
def test_a_row_with_a_weight_counts_as_that_many_copies(kind, answer, points, tmp_path):
    rows, counts = np.array([[0.5, 1], [1.5, 0.2], [9.5, 7], [8.5, 9.1]]), [1, 4, 2, 3]
    path = tmp_path / "table.csv"
    np.savetxt(path, np.column_stack([rows, counts]), "%g", ",", header="x,y,n", comments="")
    inputs = {"t": read_table(path, path.name, TableOptions())}
    weighted, copied = (
        solve({"type": kind, "dataset": dataset, "seed": 0}, inputs).document
        for dataset in ({"id": "t", "weights": "n"}, points(rows.repeat(counts, axis=0)))
    )
    assert sorted(weighted[answer]) == pytest.approx(np.array(sorted(copied[answer])))
    assert weighted["metrics"] == pytest.approx(copied["metrics"])
