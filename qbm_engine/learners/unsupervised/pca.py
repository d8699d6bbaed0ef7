"""The job `pca`: the principal components as the eigenvectors of ρ = covariance / its trace."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Array, Event, Inputs, Progress, Remote, Result
from qbm_engine.data.encodings import bits_for
from qbm_engine.learners import plots
from qbm_engine.learners.devices import Measured, device_for
from qbm_engine.learners.unsupervised import phase_estimation
from qbm_engine.learners.unsupervised.rows import Rows
from qbm_engine.learners.unsupervised.spec import DEFAULT_COMPONENTS, Pca
from qbm_engine.optimizers.problem import Stop, Summary

EQUAL_RATIOS = 1e-12


@dataclass(frozen=True, eq=False)
class Projection:
    """Stored components."""

    units: Array
    vectors: Array

    def predict(self, features: Array) -> Array:
        return np.asarray((features * self.units) @ self.vectors.T)


def pca(spec: Pca, inputs: Inputs, remote: Remote | None) -> Iterator[Event]:
    from sklearn.decomposition import PCA

    began, rows, device = time.perf_counter(), Rows(spec, inputs), device_for(spec, inputs, None, remote)
    if not np.ptp(rows.vectors if rows.weights is None else rows.vectors[rows.weights > 0], axis=0).any():
        raise SpecError(
            Fault("/dataset", "Expected rows that differ, got one row repeated: it has no variance.")
        )
    yield Progress("Estimating the phases", 0.0)
    computing, bits, scatter = time.perf_counter(), spec.precision_bits, rows.scatter()
    covariance = scatter.T @ scatter
    matrix = covariance / covariance.trace()
    count = spec.components or min(DEFAULT_COMPONENTS, *rows.vectors.shape)
    if isinstance(device, Measured):
        vectors, joint = phase_estimation.measure(matrix, bits, device)
    else:
        vectors, joint = phase_estimation.simulate(matrix, bits)
    ratios = phase_estimation.eigenvalues(joint, device.shots)
    kept = np.lexsort((-joint.sum(axis=1), -ratios))[:count]
    ratios, components = ratios[kept], vectors.T[kept]
    components *= np.sign(components[np.arange(count), np.abs(components).argmax(axis=1)])[:, None]
    compute_seconds = time.perf_counter() - computing
    baseline = PCA(svd_solver="covariance_eigh").fit(scatter)
    theirs = baseline.explained_variance_ratio_
    shown = {
        "explained_variance_ratio": ratios.tolist(),
        "resolution": 2.0**-bits,
        "components": components.tolist(),
        "feature_names": rows.codec.feature_names,
    }
    document = {
        **shown,
        "spectrum": joint.sum(axis=0).tolist(),
        "baseline_explained_variance_ratio": theirs[:count].tolist(),
        "metrics": {
            "largest_error": float(np.abs(ratios - theirs[:count]).max()),
            "smallest_overlap": float(_overlaps(components, baseline.components_, theirs).min()),
        },
        "baseline": {"type": "pca"},
        "settings": {"components": count},
        "warnings": rows.notes + _doubts(ratios),
        **Summary(Stop.CONVERGED, 0, 1, compute_seconds, time.perf_counter() - began).document(),
        **device.document(),
    }
    plot = plots.Plane.principal(components.T).drawing(rows.vectors)
    model = rows.model(spec.type, bits + 2 * bits_for(len(matrix)), shown, components)
    yield Result(document, plots.artifact(plot), model)


def _overlaps(components: Array, vectors: Array, ratios: Array) -> Array:
    """Each component's with the span of the vectors of its variance, in which any basis is as good."""
    shares = np.square(components @ vectors.T)
    shares = np.column_stack([shares, 1 - shares.sum(axis=1)])  # what they do not span has no variance
    alike = np.abs(ratios[: len(components), None] - np.append(ratios, 0)) < EQUAL_RATIOS
    return np.asarray(np.sqrt((shares * alike).sum(axis=1).clip(0, 1)))


def _doubts(ratios: Array) -> list[str]:
    if not (tied := np.flatnonzero(ratios[1:] == ratios[:-1])).size:
        return []
    pair = f"components {tied[0] + 1} and {tied[0] + 2}"
    return [f"The resolution does not tell the variances of {pair} apart. More precision_bits may."]
