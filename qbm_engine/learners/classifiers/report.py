"""A trained classifier's result: its metrics and decision regions beside the baseline's, and its model."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from qbm_engine.core.protocol import Array, Json
from qbm_engine.core.result import Figures, Part, Report, Result, Summary
from qbm_engine.data.data import TINY
from qbm_engine.learners import plots
from qbm_engine.learners.classifiers.baseline import Baseline
from qbm_engine.learners.classifiers.classification import Classification, Scale
from qbm_engine.learners.classifiers.feature_map_spec import AutoScaling
from qbm_engine.learners.classifiers.model import Model
from qbm_engine.learners.classifiers.spec import FEWEST_CELLS, MOST_CELLS
from qbm_engine.learners.spec import sweep_bytes
from qbm_engine.models.storing import stored
from qbm_engine.models.usage import Usage

DRAWING_SECONDS = 0.25


class Reporter:
    def __init__(self, task: Classification, scale: Scale) -> None:
        self.task, self.scale, self.baseline = task, scale, Baseline(task)

    def scores(self, logits: Array) -> list[Figures]:
        """From the logits of the training rows, and then of the test rows."""
        task, figures = self.task, []
        for (part, rows), own in zip(task.parts.items(), np.split(logits, [len(task.labels)]), strict=False):
            odds = (softmax(own, axis=1) * (task.present == rows.labels[:, None])).sum(axis=1)
            accuracy = float(np.mean(task.present[own.argmax(axis=1)] == rows.labels))
            log_likelihood = float(np.log(odds.clip(TINY)).mean())
            figures.append(Figures({"accuracy": accuracy, "log_likelihood": log_likelihood}, part=part))
        return figures

    def drawing(self, model: Model) -> Json:
        task, codec, features = self.task, self.task.codec, self.task.train.features
        if task.axes is not None:
            plane = plots.Plane.principal(task.axes)
        elif features.shape[1] > 2:
            plane = plots.Plane.principal(plots.principal_axes(features, 2))
        else:
            plane = plots.Plane.plain(codec.feature_names, np.array(codec.scales), np.array(codec.centers))
        labels = np.concatenate([part.labels for part in task.parts.values()])
        marks = {"class": labels, "test": np.arange(len(labels)) >= len(features)}
        plot = plane.drawing(task.all_features, **marks)
        side = int(np.clip((DRAWING_SECONDS / model.row_seconds) ** 0.5, FEWEST_CELLS, MOST_CELLS))
        regions = partial(plane.regions, plot["axes"], side)
        both = {"model": regions(model.classify), "baseline": regions(self.baseline.classify)}
        return plot | {"classes": codec.classes, "regions": both}

    def result(self, model: Model, logits: Array, own: Report, summary: Summary) -> Result:
        spec, codec, embedding = self.task.spec, self.task.codec, model.embedding
        scores = self.scores(logits)
        accuracies = {f.part: f.values["accuracy"] for f in (*scores, *own.figures) if "accuracy" in f.values}
        report = own + Report(
            [*scores, *self.baseline.figures],
            [*self.task.notes, *self._doubts(accuracies)],
            {"scaling": self.scale.model_dump(), "components": spec.reduced_to},
            {"classes": codec.classes, "baseline": self.baseline.settings},
        )
        memory = sweep_bytes(embedding.qubits, embedding.size) + (16 * model.held_states << embedding.qubits)
        usage = Usage(
            jobs=["predict", "score"],
            units=codec.units,
            qubits=embedding.qubits,
            memory_bytes=memory,
            seconds=0.01,
            row_seconds=model.row_seconds,
        )
        shown = {
            "classes": codec.classes,
            "settings": report.settings,
            "feature_map": embedding.feature_map.model_dump(),
        }
        return Result(report, summary, stored(spec.type, codec, usage, shown, model.arrays()))

    def _doubts(self, accuracies: dict[Part, Any]) -> list[str]:
        """A quantum classifier can fall to chance with no sign of it in training."""
        task = self.task
        part, name = (task.test, Part.TEST) if task.test else (task.train, Part.VALIDATION)
        accuracy = accuracies.get(name, accuracies[Part.TRAINING])
        chance = np.bincount(part.labels).max() / len(part.labels)
        if accuracy is None or accuracy > chance + 0.1 * (1 - chance):
            return []
        advice = "another feature map" if isinstance(task.spec.scaling, AutoScaling) else 'scaling "auto"'
        return [f"An accuracy of {accuracy:.2f} is about that of naming the commonest class. Try {advice}."]
