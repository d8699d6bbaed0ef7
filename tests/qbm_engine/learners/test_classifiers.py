import io
import json
from functools import partial

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import load_wine
from sklearn.svm import SVC

from qbm_engine import solve
from qbm_engine.backends.runners import StatevectorRunner
from qbm_engine.jobs.registry import parse_job
from qbm_engine.learners.classifiers.feature_map_spec import StandardScaling
from qbm_engine.learners.classifiers.svm import SupportVectors
from qbm_engine.learners.classifiers.task import ClassificationTask
from qbm_engine.learners.variational_classifier import job as variational
from qbm_engine.learners.variational_classifier.job import ClassifierTraining
from qbm_engine.simulators.statevector import chunks

BOTH = pytest.mark.parametrize("kind", ["kernel_svm", "variational_classifier"])
SMALL = {"type": "ad_hoc", "rows": 30, "test_rows": 30}


def kernel_of(result):
    return np.load(io.BytesIO(result.artifacts["kernel.npy"]))


def test_the_kernel_has_the_known_values_for_every_row_in_order(points):
    dataset = points([[0.1, 0.7], [1.3, 2.1], [3, 0.4], [0.1, 0.7]], [0, 1, 1, 0])
    kernel = kernel_of(solve({"type": "kernel_svm", "dataset": dataset, "scaling": "none"}))
    known = [0.1549458796470639, 0.23925998617943814, 0.9453657917313933, 1]
    assert kernel[[0, 0, 1, 0], [1, 2, 2, 3]] == pytest.approx(known, abs=1e-9)


@BOTH
@pytest.mark.parametrize(("dataset", "least"), [("ad_hoc", 0.99), ("linear", 0.95), ("breast_cancer", 0.9)])
def test_defaults_learn_the_standard_sets(kind, dataset, least):
    result = solve({"type": kind, "dataset": dataset, "seed": 0}).document
    assert result["metrics"]["test_accuracy"] >= least
    assert result["metrics"]["baseline_test_accuracy"] >= (0.7 if dataset == "ad_hoc" else 0.9)
    assert (result["settings"]["scaling"]["type"] == "none") == (dataset == "ad_hoc")
    assert not result["warnings"]


def test_a_poor_scale_is_at_chance_and_says_so_where_auto_is_not(points):
    features, labels = load_wine(return_X_y=True)
    spec = {
        "type": "kernel_svm",
        "dataset": points(features[:, [0, 6, 9, 12]], labels),
        "test_fraction": 0.3,
        "seed": 0,
    }
    poor, auto = (solve(spec | {"scaling": scaling}).document for scaling in ("none", "auto"))
    assert poor["metrics"]["test_accuracy"] < 0.5 < 0.9 < auto["metrics"]["test_accuracy"]
    assert "commonest class" in poor["warnings"][0]


@BOTH
def test_test_rows_take_no_part_in_any_choice(kind, points, iris):
    features, labels = iris
    spec = {"type": kind, "dataset": points(features[::3], labels[::3]), "components": 2, "seed": 0}
    first, second = (
        solve(spec | {"test_dataset": points(features[1::3] * by, labels[1::3])}) for by in (1, -9)
    )
    assert first.document["metrics"]["test_accuracy"] > 0.85 > second.document["metrics"]["test_accuracy"]
    assert all(np.array_equal(array, second.model.arrays[name]) for name, array in first.model.arrays.items())


def test_copies_of_rows_do_not_reward_learning_by_heart(points):
    features, labels = load_wine(return_X_y=True)
    features = features[:, [0, 6, 9, 12]]
    copied = points(features[::2].repeat(3, axis=0), labels[::2].repeat(3))
    spec = {"type": "kernel_svm", "dataset": copied, "test_dataset": points(features[1::2], labels[1::2])}
    metrics = solve(spec | {"seed": 0}).document["metrics"]
    assert min(metrics["test_accuracy"], metrics["baseline_test_accuracy"]) > 0.92
    assert metrics["validation_accuracy"] < 1


def test_rows_that_fill_their_grid_are_learned_by_heart(points):
    cells = np.tile(np.indices((5, 5)).reshape(2, -1).T, (5, 1))
    spec = {"type": "kernel_svm", "dataset": points(cells, cells.sum(axis=1) % 2), "seed": 0}
    metrics = solve(spec).document["metrics"]
    assert metrics["accuracy"] == metrics["baseline_accuracy"] == metrics["validation_accuracy"] == 1


def test_scales_are_tried_on_two_thirds_of_every_class(points, iris, monkeypatch):
    trained, prepare = [], ClassifierTraining.__post_init__

    def watch(training):
        prepare(training)
        trained.append(np.bincount(training.labels).tolist())

    monkeypatch.setattr(ClassifierTraining, "__post_init__", watch)
    dataset = points(iris[0][:, 2:] + np.arange(150)[:, None] / 1e4, iris[1])
    solve({"type": "variational_classifier", "dataset": dataset, "layers": 1, "seed": 4})
    assert trained == [[34, 34, 34]] * 4 + [[50, 50, 50]]


@pytest.mark.parametrize("classes", [2, 4])
def test_margins_are_scikit_learns_decisions(classes):
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(60, 5)), np.arange(60) % classes
    kernel, machine = rows @ rows.T, SupportVectors.fit(rows @ rows.T, labels, 1.0)
    pairs = (
        SVC(kernel="precomputed", decision_function_shape="ovo").fit(kernel, labels).decision_function(kernel)
    )
    decisions = np.full((60, classes, classes), np.inf)
    first, second = np.triu_indices(classes, 1)
    decisions[:, first, second] = -pairs[:, None] if classes == 2 else pairs
    decisions[:, second, first] = -decisions[:, first, second]
    assert machine.margins(kernel[:, machine.support]) == pytest.approx(decisions.min(axis=2))


def test_the_variational_gradient_is_the_slope_of_the_loss_in_batches_on_two_cores(points, iris, monkeypatch):
    spec = parse_job({"type": "variational_classifier", "dataset": points(*iris), "layers": 1, "l2": 0.01})
    problem = ClassifierTraining(
        spec,
        ClassificationTask(spec, {}),
        StandardScaling(factor=0.2),
        StatevectorRunner(),
        np.arange(150),
        None,
    )
    random = np.random.default_rng(0)
    at = random.normal(size=len(problem.start(0, random))) / 2
    slope = approx_fprime(at, lambda parameters: problem.evaluate(parameters, random, False).loss, 1e-7)
    monkeypatch.setattr(variational, "chunks", partial(chunks.chunks, numbers=1))
    monkeypatch.setattr(chunks, "kernel_threads", lambda: 2)
    assert problem.evaluate(at, random, True).gradient == pytest.approx(slope, abs=1e-5)


@BOTH
def test_a_stored_model_predicts_and_scores_as_its_job_did(kind, points, iris, use):
    features, names = iris[0], np.array(["setosa", "versicolor", "virginica"])[iris[1]]
    tested = points(features[1::2], names[1::2])
    result = solve(
        {"type": kind, "dataset": points(features[::2], names[::2]), "test_dataset": tested, "seed": 0}
    )
    metrics, predicted = result.document["metrics"], use("predict", result, dataset=points(features[1::2]))
    assert np.mean(predicted["predictions"] == names[1::2]) == metrics["test_accuracy"] > 0.9
    scored = use("score", result, dataset=tested)["metrics"]
    assert scored["test_log_likelihood"] == pytest.approx(metrics["test_log_likelihood"])


@BOTH
def test_the_regions_are_the_models_answers_in_the_features_units(kind, points, use):
    result = solve({"type": kind, "dataset": {"type": "linear", "rows": 60, "test_rows": 20}, "seed": 0})
    plot = json.loads(result.artifacts["plot.json"])
    side = len(plot["regions"]["model"])
    x, y = np.meshgrid(*(np.linspace(axis["low"], axis["high"], 2 * side + 1)[1::2] for axis in plot["axes"]))
    answers = use("predict", result, dataset=points(np.column_stack([x.ravel(), y.ravel()])))["predictions"]
    assert answers == np.ravel(plot["regions"]["model"]).tolist()
    assert np.mean(plot["regions"]["baseline"] == (y > 0.6 * x - 0.2)) > 0.9
    shown = {name: np.array(values) for name, values in plot["points"].items()}
    assert np.array_equal(shown["class"], shown["y"] > 0.6 * shown["x"] - 0.2)
    assert shown["test"].sum() == 20


@pytest.mark.parametrize(("qubits", "side"), [(2, 96), (10, 78)])
def test_the_grid_of_regions_follows_from_the_size_of_the_circuit(qubits, side, points):
    """On 10 qubits a cell takes 170 gates on 2¹⁰ amplitudes, and 78² such cells fit into 2³⁰ operations."""
    rows = np.random.default_rng(0).normal(size=(4, qubits))
    spec = {"type": "variational_classifier", "dataset": points(rows, [0, 1, 0, 1]), "scaling": "none"}
    result = solve(spec | {"layers": 0, "optimizer": {"max_iterations": 0}})
    assert len(json.loads(result.artifacts["plot.json"])["regions"]["model"]) == side


@BOTH
@pytest.mark.parametrize(
    ("features", "labels"),
    [
        ([[0.0], [1.0]], ["a", "b"]),
        ([[1.0, 1.0]] * 6, [0, 1] * 3),
        ([[1e90, None, 3], [2e90, 1, 3], [-1e90, 2, 3], [0, 3, 3]], [0, 1, 2, 2]),
    ],
)
def test_degenerate_rows_give_a_finite_result(kind, features, labels):
    result = solve(
        {"type": kind, "dataset": {"type": "points", "features": features, "labels": labels}, "seed": 0}
    )
    json.dumps([result.document, result.model.document], allow_nan=False)
    assert result.document["metrics"]["accuracy"] >= 0.5


def test_a_kernel_from_shots_is_near_the_exact_one_and_positive():
    spec = {"type": "kernel_svm", "dataset": SMALL, "scaling": "none", "seed": 0}
    exact, measured = solve(spec), solve(spec | {"backend": "aer"})
    assert 1e-3 < np.abs(kernel_of(exact) - kernel_of(measured)).max() < 0.03
    assert np.linalg.eigvalsh(kernel_of(measured)).min() > -1e-12
    metrics = measured.document["metrics"]
    assert metrics["test_accuracy"] >= 0.9
    assert measured.document["usage"]["circuits"] == 30 * 29 // 2 + 30 * metrics["support_vectors"]


def test_the_classifier_trains_on_aer_with_the_circuits_that_were_estimated():
    spec = {
        "type": "variational_classifier",
        "dataset": {"type": "linear", "rows": 40},
        "backend": "aer",
        "seed": 0,
    }
    job = parse_job(spec | {"layers": 1, "batch_size": 8})
    result = solve(job).document
    assert result["metrics"]["test_accuracy"] >= 0.85
    assert result["usage"]["circuits"] == job.estimate({}).circuits


def test_readout_runs_only_the_trained_circuit():
    backend = {"type": "aer", "runs": "readout", "device": "fake_manila"}
    result = solve(
        {"type": "variational_classifier", "dataset": SMALL, "scaling": "none", "backend": backend, "seed": 0}
    )
    assert result.document["usage"]["circuits"] == 30 + 30 + 2
    assert result.document["metrics"]["accuracy"] >= 0.9


@pytest.mark.parametrize(
    "spec",
    [
        {"type": "kernel_svm", "backend": "aer", "scaling": "none"},
        {"type": "variational_classifier"},
        {
            "type": "variational_classifier",
            "scaling": "none",
            "layers": 1,
            "backend": "aer",
            "optimizer": {"type": "spsa", "max_iterations": 6},
        },
    ],
)
def test_a_resumed_classifier_ends_the_same(spec, check_resume):
    check_resume({"dataset": SMALL, **spec}, after=0 if spec["type"] == "kernel_svm" else 4)
