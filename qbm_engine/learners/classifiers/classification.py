"""What the two classifiers share: their rows, the choice of a scale, the baseline and the report."""

from collections.abc import Generator, Sequence
from functools import cached_property, partial

import numpy as np
from scipy.special import softmax

from qbm_engine.datasets.data import Examples
from qbm_engine.datasets.loading import load_splits
from qbm_engine.exchange import Array, Inputs, Json, Progress, Result
from qbm_engine.learners import plots, simulation
from qbm_engine.learners.classifiers.baseline import RbfSvm
from qbm_engine.learners.classifiers.feature_maps import Embedding
from qbm_engine.learners.classifiers.svm import (
    PENALTIES,
    Trial,
    cross_validate,
    nearest_kernel,
    originals,
    ranks,
)
from qbm_engine.learners.models import Model, stored
from qbm_engine.specs.classifiers import BASELINE_ROWS, SEARCH_ROWS, Classifier
from qbm_engine.specs.errors import Fault, SpecError
from qbm_engine.specs.feature_maps import AutoScaling, NoScaling, StandardScaling
from qbm_engine.specs.learners import sweep_bytes
from qbm_engine.specs.using import Usage

Scale = NoScaling | StandardScaling
SCALES: list[Scale] = [
    NoScaling(),
    *(StandardScaling(factor=factor, center=np.pi) for factor in (0.05, 0.1, 0.2, 0.4, 0.8)),
    *(StandardScaling(factor=factor) for factor in (0.01, 0.025, 0.06, 0.15, 0.4)),
]
"""Around π the products of the zz map vanish, and around 0 they turn each qubit by its neighbors."""
DRAWING_SECONDS = 0.25


class Classification:
    def __init__(self, spec: Classifier, inputs: Inputs) -> None:
        splits = load_splits(
            spec.dataset,
            inputs,
            spec.seed,
            test_dataset=spec.test_dataset,
            test_fraction=spec.test_fraction,
            numeric=True,
        )
        assert isinstance(splits.train, Examples)
        assert splits.codec
        self.spec, self.codec, self.notes, self.train = spec, splits.codec, splits.notes, splits.train
        self.test = splits.test if isinstance(splits.test, Examples) else None
        self.present, self.labels = np.unique(self.train.labels, return_inverse=True)
        if len(self.present) < 2:
            raise SpecError(Fault("/dataset", "Expected two or more classes among the training rows, got 1."))
        features = self.train.features
        self.axes = plots.principal_axes(features, spec.reduced_to) if spec.reduced_to else None
        self.standard = np.eye(features.shape[1]) if self.axes is None else self.axes
        self.standard = self.standard / ((features @ self.standard).std(axis=0).max() or 1.0)
        sampled = self.sample(SEARCH_ROWS)
        self.searched = sampled[originals(features[sampled], self.labels[sampled])]

    def sample(self, most: int) -> Array:
        """Training rows at random, with the classes in proportion and none left out."""
        shuffled = np.random.default_rng([self.spec.seed, 4]).permutation(len(self.labels))
        labels = self.labels[shuffled]
        return shuffled[np.argsort(ranks(labels) / np.bincount(labels)[labels], kind="stable")[:most]]

    def embedding(self, scale: Scale) -> Embedding:
        if isinstance(scale, StandardScaling):
            matrix, offset = scale.factor * self.standard, np.full(self.standard.shape[1], scale.center)
        elif self.axes is None:
            matrix, offset = np.diag(self.codec.scales), np.array(self.codec.centers)
        else:
            matrix, offset = self.axes, np.zeros(self.axes.shape[1])
        return Embedding(self.spec.feature_map, matrix, offset)

    def search(
        self, shots: int | None, penalties: Sequence[float] = PENALTIES
    ) -> Generator[Progress, None, list[tuple[Trial, Scale]]]:
        """Each scale with how its kernel cross-validates, the best first. Shots are simulated."""
        features, labels = self.train.features[self.searched], self.labels[self.searched]
        scales = [self.spec.scaling] if not isinstance(self.spec.scaling, AutoScaling) else SCALES
        if len(scales) > 1 and np.abs(self.codec.unscaled(features)).max() > 1e6:
            scales = scales[1:]
        random, trials = np.random.default_rng([self.spec.seed, 5]), []
        for number, scale in enumerate(scales, 1):
            yield Progress(f"Cross-validating scale {number} of {len(scales)}", 0.0)
            kernel = simulation.overlaps(self.embedding(scale).vectors(features))
            if shots:
                kernel = np.triu(random.binomial(shots, kernel.clip(0, 1)) / shots, 1)
                kernel += kernel.T + np.eye(len(kernel))
            trials.append(
                (cross_validate(kernel, labels, penalties, nearest_kernel if shots else np.asarray), scale)
            )
        return sorted(trials, key=lambda pair: pair[0].loss)

    @cached_property
    def baseline(self) -> RbfSvm:
        return RbfSvm(
            self.train.features @ self.standard, self.labels, self.searched, self.sample(BASELINE_ROWS)
        )

    def _baseline_classes(self, features: Array) -> Array:
        return np.asarray(self.present[self.baseline.classify(features @ self.standard)])

    @cached_property
    def _baseline_metrics(self) -> Json:
        parts = {"baseline_accuracy": self.train, "baseline_test_accuracy": self.test}
        return {"baseline_validation_accuracy": self.baseline.trial.accuracy} | {
            name: float(np.mean(self._baseline_classes(part.features) == part.labels))
            for name, part in parts.items()
            if part
        }

    def metrics(self, logits: Array, test_logits: Array | None) -> Json:
        metrics = {}
        for prefix, part, scores in ("", self.train, logits), ("test_", self.test, test_logits):
            if part and scores is not None:
                own = self.present == part.labels[:, None]
                odds = (softmax(scores, axis=1) * own).sum(axis=1)
                metrics[f"{prefix}accuracy"] = float(own[np.arange(len(own)), scores.argmax(axis=1)].mean())
                metrics[f"{prefix}log_likelihood"] = float(np.log(odds.clip(1e-300)).mean())
        return metrics | self._baseline_metrics

    def result(
        self, kind: str, model: Model, scale: Scale, document: Json, artifacts: dict[str, bytes]
    ) -> Result:
        """`document` has the job's own metrics, settings and summary."""
        embedding = model.embedding
        settings = {"scaling": scale.model_dump(), "components": self.spec.reduced_to, **document["settings"]}
        shared = {"classes": self.codec.classes, "settings": settings}
        warnings = [*self.notes, *self._doubts(document["metrics"])]
        document = document | shared | {"baseline": self.baseline.settings, "warnings": warnings}
        memory = sweep_bytes(embedding.qubits, embedding.feature_map.gates(embedding.qubits))
        usage = Usage(
            jobs=["predict", "score"],
            units=self.codec.units,
            qubits=embedding.qubits,
            memory_bytes=memory + (16 * model.held_states << embedding.qubits),
            seconds=0.01,
            row_seconds=model.row_seconds,
        )
        own = shared | {"feature_map": embedding.feature_map.model_dump()}
        arrays = {"matrix": embedding.matrix, "offset": embedding.offset, "present": self.present}
        return Result(document, artifacts, stored(kind, self.codec, usage, own, arrays | model.arrays()))

    def drawing(self, model: Model) -> Json:
        features, parts = self.train.features, [self.train, *([self.test] if self.test else [])]
        if self.axes is None and features.shape[1] <= 2:
            plane = plots.Plane.plain(
                self.codec.feature_names, np.array(self.codec.scales), np.array(self.codec.centers)
            )
        else:
            plane = plots.Plane.principal(
                plots.principal_axes(features, 2) if self.axes is None else self.axes
            )
        labels = np.concatenate([part.labels for part in parts])
        marks = {"class": labels, "test": np.arange(len(labels)) >= len(features)}
        plot = plane.drawing(np.concatenate([part.features for part in parts]), **marks)
        side = int(np.clip((DRAWING_SECONDS / model.row_seconds) ** 0.5, 16, 96))
        regions = partial(plane.regions, plot["axes"], side)
        own = regions(lambda grid: self.present[model.logits(grid).argmax(axis=1)])
        return plot | {
            "classes": self.codec.classes,
            "regions": {"model": own, "baseline": regions(self._baseline_classes)},
        }

    def _doubts(self, metrics: Json) -> list[str]:
        """A quantum classifier can fall to chance with no sign of it in training."""
        part, name = (self.test, "test_accuracy") if self.test else (self.train, "validation_accuracy")
        accuracy = metrics.get(name, metrics["accuracy"])
        chance = np.bincount(part.labels).max() / len(part.labels)
        if accuracy is None or accuracy > chance + 0.1 * (1 - chance):
            return []
        advice = "another feature map" if isinstance(self.spec.scaling, AutoScaling) else 'scaling "auto"'
        return [f"An accuracy of {accuracy:.2f} is about that of naming the commonest class. Try {advice}."]
