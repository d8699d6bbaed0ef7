"""The job `kmeans`: Lloyd's algorithm on distances from swap tests."""

import time
import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np
from numpy.random import Generator
from scipy.sparse import csc_array
from threadpoolctl import threadpool_limits

from qbm_engine.core.protocol import Array, Bundle, Checkpoint, Event, Inputs, Json, Progress, Remote, Result
from qbm_engine.data.encodings import bits_for
from qbm_engine.learners import plots
from qbm_engine.learners.batching import CACHED_NUMBERS, batches
from qbm_engine.learners.devices import Exact, device_for
from qbm_engine.learners.unsupervised.grover import find_minima
from qbm_engine.learners.unsupervised.rows import Rows
from qbm_engine.learners.unsupervised.spec import Kmeans
from qbm_engine.learners.unsupervised.swap_test import Encoded, squared_distances
from qbm_engine.optimizers.problem import Stop, Summary

TOLERANCE = 1e-4
"""A start has converged once Σ(a center's move)² is below this share of a feature's mean variance
within the clusters. The whole variance would not do: one far row can make it as large as it likes."""
ROUNDING = 1e-16
"""An inertia below this share of the whole is lost in rounding."""


@dataclass(frozen=True, eq=False)
class Centers:
    """A stored clustering."""

    units: Array
    vectors: Array

    def predict(self, features: Array) -> Array:
        centers = Encoded.of(self.vectors)
        parts = (Encoded.of(features[r] * self.units) for r in batches(len(features), len(self.vectors)))
        return np.concatenate([squared_distances(p, centers, Exact()).argmin(axis=0) for p in parts])


@dataclass
class Counters:
    start: int = 0
    step: int = 0
    """Within the start."""
    iterations: int = 0
    inertia: float | None = None
    """Of the best start that has ended."""
    converged: bool = False
    compute_seconds: float = 0.0
    total_seconds: float = 0.0


def _agreement(first: Array, second: Array, weights: Array) -> float:
    """The adjusted Rand index of two labelings, in which each row counts by its weight."""
    joint = first.astype(np.intp) * (second.max() + 1) + second
    sizes = (np.bincount(labels, weights) for labels in (joint, first, second, np.zeros_like(first)))
    both, in_first, in_second, pairs = (float(size @ (size - 1)) for size in sizes)
    expected = in_first * in_second / pairs if pairs else 0.0
    room = (in_first + in_second) / 2 - expected
    return (both - expected) / room if room > 1e-12 * pairs else 1.0


class Clustering:
    def __init__(self, spec: Kmeans, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> None:
        self.counters = Counters(**saved.document["counters"]) if saved else Counters()
        self.began = time.perf_counter() - self.counters.total_seconds
        self.arrays = dict(saved.arrays) if saved else {}
        """The `current` centers; the `centers` and `labels` of the best start."""
        self.spec, self.rows, self.device = spec, Rows(spec, inputs), device_for(spec, inputs, saved, remote)
        self.vectors, self.encoded = self.rows.vectors, Encoded.of(self.rows.vectors)
        self.weights = np.ones(len(self.vectors)) if self.rows.weights is None else self.rows.weights
        self.total = float(self.weights @ np.square(self.encoded.norms))

    def events(self) -> Iterator[Event]:
        counters, starts = self.counters, self.spec.limits[0]
        while counters.start < starts:
            began, start = time.perf_counter(), counters.start + 1
            inertia = self._iterate(np.random.default_rng([self.spec.seed, 8, counters.start, counters.step]))
            counters.compute_seconds += time.perf_counter() - began
            row = {"iteration": counters.iterations, "loss": inertia, "start": start}
            yield Progress(
                f"Start {start}: inertia {inertia:.6g}", counters.start / starts, row, self._checkpoint
            )
        yield self._final()

    def _iterate(self, random: Generator) -> float:
        """Assign the rows and move the centers. A start ends with the centers that its labels came from."""
        counters, arrays = self.counters, self.arrays
        centers = arrays["current"] if counters.step else self._seeded(random)
        labels, count = self._nearest(centers, random), len(self.vectors)
        members = csc_array((self.weights, labels, np.arange(count + 1)), (len(centers), count))
        sums, sizes = members @ self.vectors, np.bincount(labels, self.weights, len(centers))
        inertia = max(0.0, self.total + float(np.vdot(sizes[:, None] * centers - 2 * sums, centers)))
        moved = sums / np.where(sizes > 0, sizes, 1)[:, None]
        if empty := np.count_nonzero(sizes == 0):
            moved[sizes == 0] = self.vectors[np.argsort(self._squares(centers, labels))[-empty:]]
        allowed = TOLERANCE * max(inertia, ROUNDING * self.total) / (sizes.sum() * centers.shape[1])
        converged = bool(np.square(moved - centers).sum() <= allowed)
        arrays["current"] = moved
        counters.step += 1
        counters.iterations += 1
        if converged or counters.step >= self.spec.limits[1]:
            counters.start, counters.step = counters.start + 1, 0
            if counters.inertia is None or inertia < counters.inertia:
                arrays["centers"], arrays["labels"] = centers, labels
                counters.inertia, counters.converged = inertia, converged
        return inertia

    def _seeded(self, random: Generator) -> Array:
        from sklearn.cluster import kmeans_plusplus

        squares, seed = np.square(self.encoded.norms), int(random.integers(2**32))
        centers, _ = kmeans_plusplus(
            self.vectors,
            self.spec.clusters,
            sample_weight=self.weights,
            x_squared_norms=squares,
            random_state=seed,
        )
        return np.asarray(centers)

    def _nearest(self, centers: Array, random: Generator) -> Array:
        encoded, labels, grover = Encoded.of(centers), [], self.spec.nearest == "grover"
        parts = batches(len(self.vectors), len(centers), CACHED_NUMBERS)
        for rows in [slice(None)] if self.device.shots else parts:
            part = Encoded(self.encoded.states[rows], self.encoded.norms[rows])
            squares = squared_distances(part, encoded, self.device)
            labels.append(find_minima(squares.T, self.device, random) if grover else squares.argmin(axis=0))
        return np.concatenate(labels)

    def _squares(self, centers: Array, labels: Array) -> Array:
        """What each row adds to the inertia."""
        return np.asarray(self.weights * np.square(self.vectors - centers[labels]).sum(axis=1))

    def _checkpoint(self) -> Checkpoint:
        best = self._result(Stop.INTERRUPTED, {}) if "labels" in self.arrays else None
        self.counters.total_seconds = time.perf_counter() - self.began
        return Checkpoint(
            Bundle({"counters": asdict(self.counters), **self.device.save()}, dict(self.arrays)), best
        )

    def _result(self, stop: Stop, comparison: Json, artifacts: dict[str, bytes] | None = None) -> Result:
        centers, labels = self.arrays["centers"], self.arrays["labels"]
        counters, rows = self.counters, self.rows
        shown = {
            "centers": rows.codec.unscaled(centers / rows.units).tolist(),
            "feature_names": rows.codec.feature_names,
        }
        sizes, (starts, iterations) = np.bincount(labels, self.weights, len(centers)), self.spec.limits
        empty = [] if sizes.all() else [f"Only {np.count_nonzero(sizes)} clusters have rows. Ask for fewer."]
        seconds = counters.compute_seconds, time.perf_counter() - self.began
        document = {
            "labels": labels.tolist(),
            **shown,
            "sizes": sizes.round().astype(int).tolist(),
            "metrics": {"inertia": float(self._squares(centers, labels).sum()), **comparison},
            "baseline": {"type": "kmeans", "starts": starts},
            "settings": {"starts": starts, "max_iterations": iterations},
            "warnings": rows.notes + empty,
            **Summary(stop, counters.iterations, counters.iterations, *seconds).document(),
            **self.device.document(),
        }
        qubits = 2 * bits_for(centers.shape[1] + 1) + 1
        return Result(document, artifacts or {}, rows.model(self.spec.type, qubits, shown, centers))

    def _final(self) -> Result:
        from scipy.optimize import linear_sum_assignment
        from sklearn.cluster import KMeans

        labels, clusters, classed = self.arrays["labels"], self.spec.clusters, self.rows.labels >= 0
        baseline = KMeans(clusters, n_init=self.spec.limits[0], random_state=self.spec.seed % 2**32)
        with threadpool_limits(1, "openmp"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Number of distinct clusters")
            theirs = baseline.fit(self.vectors, sample_weight=self.weights).labels_
        metrics = {
            "baseline_inertia": baseline.inertia_,
            "baseline_agreement": _agreement(theirs, labels, self.weights),
        }
        for prefix, found in ("", labels), ("baseline_", theirs):
            if classed.any():
                metrics[f"{prefix}class_agreement"] = _agreement(
                    self.rows.labels[classed], found[classed], self.weights[classed]
                )
        shared = np.bincount(theirs * clusters + labels, minlength=clusters**2).reshape(clusters, clusters)
        plane = self.rows.plane()
        plot = plane.drawing(
            self.vectors, cluster=labels, baseline_cluster=linear_sum_assignment(-shared)[1][theirs]
        )
        artifacts = plots.artifact(plot | {"centers": plane.places(self.arrays["centers"])})
        stop = Stop.CONVERGED if self.counters.converged else Stop.MAX_ITERATIONS
        return self._result(stop, {name: float(value) for name, value in metrics.items()}, artifacts)
