"""The job `pca`: the principal components as the eigenvectors of ρ = covariance / its trace."""

import time

import numpy as np

from qbm_engine.backends.runners import ShotRunner
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.events import Progress
from qbm_engine.core.protocol import Array, Bundle, Inputs, Remote
from qbm_engine.core.result import Figures, Report, Result, Stop, Summary
from qbm_engine.data.encodings import bits_for
from qbm_engine.learners import plots
from qbm_engine.learners.pca import phase_estimation
from qbm_engine.learners.pca.spec import DEFAULT_COMPONENTS, Pca
from qbm_engine.learners.running import Steps, learner_job, runner_for
from qbm_engine.learners.unsupervised.rows import NumericRows, VectorModel

EQUAL_RATIOS = 1e-12
"""Variance ratios this close count as equal."""


class Projection(VectorModel):
    def predict(self, features: Array) -> Array:
        return np.asarray((features * self.units) @ self.vectors.T)


@learner_job
def pca(spec: Pca, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Steps[Result]:
    from sklearn.decomposition import PCA

    rows, runner = NumericRows(spec, inputs), runner_for(spec, inputs, None, remote)
    if not np.ptp(rows.vectors[rows.weights > 0], axis=0).any():
        raise SpecError(Fault("/dataset", "All rows are equal, so the data has no variance to analyze."))
    yield Progress("Estimating the phases", 0.0)
    computing, bits, unweighted = time.perf_counter(), spec.precision_bits, rows.unweighted()
    covariance = unweighted.T @ unweighted
    matrix = covariance / covariance.trace()
    count = spec.components or min(DEFAULT_COMPONENTS, *rows.vectors.shape)
    if isinstance(runner, ShotRunner):
        vectors, joint = phase_estimation.measure(matrix, bits, runner)
    else:
        vectors, joint = phase_estimation.closed_form(matrix, bits)
    ratios = phase_estimation.eigenvalues(joint, runner.shots)
    kept = np.lexsort((-joint.sum(axis=1), -ratios))[:count]
    ratios, components = ratios[kept], vectors.T[kept]
    components *= np.sign(components[np.arange(count), np.abs(components).argmax(axis=1)])[:, None]
    compute_seconds = time.perf_counter() - computing
    baseline = PCA(svd_solver="covariance_eigh").fit(unweighted)
    exact = baseline.explained_variance_ratio_
    shown = {
        "explained_variance_ratio": ratios.tolist(),
        "resolution": 2.0**-bits,
        "components": components.tolist(),
    }
    metrics = {
        "largest_error": float(np.abs(ratios - exact[:count]).max()),
        "smallest_overlap": float(_overlaps(components, baseline.components_, exact).min()),
    }
    details = shown | {
        "spectrum": joint.sum(axis=0).tolist(),
        "baseline_explained_variance_ratio": exact[:count].tolist(),
        "baseline": {"type": "pca"},
    }
    report = rows.report() + Report([Figures(metrics)], _warnings(ratios), {"components": count}, details)
    summary = Summary(Stop.CONVERGED, 0, 1, compute_seconds, compute_seconds)
    plot = plots.Plane.principal(components.T).drawing(rows.vectors)
    model = rows.model(spec.type, bits + 2 * bits_for(len(matrix)), shown, components)
    return Result(report + runner.report() + plots.as_artifact(plot), summary, model)


def _overlaps(components: Array, vectors: Array, ratios: Array) -> Array:
    """Each component's overlap with the baseline's eigenspace of the same rank, which may be degenerate."""
    shares = np.square(components @ vectors.T)
    shares = np.column_stack([shares, 1 - shares.sum(axis=1)])  # the rest has a variance of 0
    alike = np.abs(ratios[: len(components), None] - np.append(ratios, 0)) < EQUAL_RATIOS
    return np.asarray(np.sqrt((shares * alike).sum(axis=1).clip(0, 1)))


def _warnings(ratios: Array) -> list[str]:
    if not (tied := np.flatnonzero(ratios[1:] == ratios[:-1])).size:
        return []
    pair = f"components {tied[0] + 1} and {tied[0] + 2}"
    return [f"The variances of {pair} are equal at this resolution. Raise precision_bits to separate them."]
