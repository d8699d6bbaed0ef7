import numpy as np
import pytest

from qbm_engine.core.errors import SpecError
from qbm_engine.jobs.registry import parse_job

WIDE = {"type": "points", "features": np.eye(40).tolist(), "labels": [0, 1] * 20}
BARE = {"type": "points", "features": [[0, 1], [2, 3], [1, 1]]}
READOUT = {"type": "aer", "runs": "readout"}


@pytest.mark.parametrize(
    ("spec", "pointer"),
    [
        ({"type": "kernel_svm", "dataset": "bell"}, "/dataset"),
        ({"type": "kernel_svm", "dataset": BARE}, "/dataset"),
        ({"type": "kernel_svm", "dataset": "linear", "components": 3}, "/components"),
        ({"type": "kernel_svm", "dataset": "linear", "feature_map": ["Z", "AB"]}, "/feature_map/paulis/1"),
        ({"type": "kernel_svm", "dataset": "linear", "feature_map": ["ZZZ"]}, "/feature_map/paulis"),
        ({"type": "kernel_svm", "dataset": "linear", "backend": READOUT}, "/backend/runs"),
        ({"type": "kernel_svm", "dataset": "linear", "test_dataset": WIDE}, "/test_dataset"),
        (
            {"type": "variational_classifier", "dataset": "linear", "backend": "aer", "optimizer": "lbfgs"},
            "/optimizer",
        ),
        (
            {"type": "variational_classifier", "dataset": "linear", "optimizer": "natural_gradient"},
            "/optimizer",
        ),
        ({"type": "kmeans", "dataset": BARE, "clusters": 4}, "/clusters"),
        ({"type": "pca", "dataset": BARE, "components": 3}, "/components"),
        ({"type": "gan", "dataset": "linear"}, "/dataset"),
        ({"type": "gan", "dataset": "bell", "optimizer": "lbfgs"}, "/optimizer"),
        (
            {"type": "gan", "dataset": "bell", "generator": "classical", "discriminator": "classical"},
            "/discriminator",
        ),
    ],
)
def test_what_has_no_meaning_is_refused_at_its_field(spec, pointer):
    with pytest.raises(SpecError) as refusal:
        parse_job(spec).estimate({})
    assert (refusal.value.code, refusal.value.faults[0].pointer) == ("invalid_spec", pointer)


@pytest.mark.parametrize(
    "spec",
    [
        {"type": "kernel_svm", "dataset": WIDE},
        {"type": "kernel_svm", "dataset": {"type": "linear", "rows": 100_000}},
        {"type": "kernel_svm", "dataset": "ad_hoc", "backend": "ibm"},
        {"type": "variational_classifier", "dataset": "breast_cancer", "components": 30},
        {
            "type": "variational_classifier",
            "dataset": {"type": "linear", "rows": 20, "test_rows": 20},
            "backend": "ibm",
        },
        {"type": "pca", "dataset": WIDE, "backend": "aer"},
        {"type": "kmeans", "dataset": WIDE, "backend": {"type": "aer", "device": "fake_manila"}},
        {"type": "gan", "dataset": {"type": "ghz", "units": 40}},
        {"type": "gan", "dataset": {"type": "ghz", "units": 9}, "discriminator": "quantum"},
    ],
)
def test_what_cannot_fit_is_refused_with_a_spec_that_can(spec):
    with pytest.raises(SpecError) as refusal:
        parse_job(spec).estimate({})
    assert refusal.value.code == "too_large"
    assert parse_job(refusal.value.suggestion).estimate({}).seconds > 0
