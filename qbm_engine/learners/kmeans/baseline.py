"""A clustering beside that of scikit-learn's k-means: their agreement, and a drawing of both."""

import warnings

import numpy as np
from scipy.optimize import linear_sum_assignment
from threadpoolctl import threadpool_limits

from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Figures, Report, Source
from qbm_engine.learners import plots
from qbm_engine.learners.kmeans.spec import Kmeans
from qbm_engine.learners.unsupervised.rows import NumericRows


def compare(spec: Kmeans, rows: NumericRows, centers: Array, labels: Array) -> Report:
    from sklearn.cluster import KMeans

    clusters, weights = spec.clusters, rows.weights
    baseline = KMeans(clusters, n_init=spec.limits[0], random_state=spec.seed % 2**32)
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        classical = baseline.fit(rows.vectors, sample_weight=weights).labels_
    metrics = {"inertia": float(baseline.inertia_), "agreement": _agreement(classical, labels, weights)}
    figures = [Figures(metrics, Source.BASELINE)]
    if (known := rows.labels >= 0).any():
        for source, found in (Source.MODEL, labels), (Source.BASELINE, classical):
            agreement = _agreement(rows.labels[known], found[known], weights[known])
            figures.append(Figures({"class_agreement": agreement}, source))
    shared = np.bincount(classical * clusters + labels, minlength=clusters**2).reshape(clusters, clusters)
    renumbered = linear_sum_assignment(-shared)[1][classical]
    plane = plots.Plane.through(rows.unweighted(), rows.codec, rows.units)
    plot = plane.drawing(rows.vectors, cluster=labels, baseline_cluster=renumbered)
    return Report(figures) + plots.as_artifact(plot | {"centers": plane.places(centers)})


def _agreement(first: Array, second: Array, weights: Array) -> float:
    """The adjusted Rand index of two labelings, with weights for the rows, which scikit-learn's lacks."""
    joint = first.astype(np.intp) * (second.max() + 1) + second
    sizes = (np.bincount(labels, weights) for labels in (joint, first, second, np.zeros_like(first)))
    both, in_first, in_second, pairs = (float(size @ (size - 1)) for size in sizes)
    expected = in_first * in_second / pairs if pairs else 0.0
    largest_excess = (in_first + in_second) / 2 - expected
    return (both - expected) / largest_excess if largest_excess > 1e-12 * pairs else 1.0
