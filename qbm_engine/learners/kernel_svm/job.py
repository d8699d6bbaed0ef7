"""The job `kernel_svm`: a support vector machine with the kernel K(x, y) = |⟨Φ(x)|Φ(y)⟩|²."""

import time
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from qbm_engine.backends.outcomes import semidefinite
from qbm_engine.backends.runners import ShotRunner
from qbm_engine.core.events import Checkpoint, Progress
from qbm_engine.core.protocol import Array, Bundle, Inputs, Json, Remote
from qbm_engine.core.result import Figures, Part, Report, Result, Stop, Summary, npy
from qbm_engine.learners import plots
from qbm_engine.learners.classifiers.feature_maps import Embedding, overlaps
from qbm_engine.learners.classifiers.model import TrainedClassifier
from qbm_engine.learners.classifiers.results import ClassifierResults
from qbm_engine.learners.classifiers.svm import PENALTIES, SupportVectors
from qbm_engine.learners.classifiers.task import ClassificationTask
from qbm_engine.learners.kernel_svm.spec import KernelSvm, entries_per_checkpoint
from qbm_engine.learners.running import Steps, learner_job, runner_for
from qbm_engine.simulators.statevector.chunks import chunks

HEAT_MAP_ROWS = 128
DOUBLE_PRECISION_ROWS = 4_096
"""A larger kernel is stored in single precision."""


@dataclass(frozen=True, eq=False)
class KernelModel(SupportVectors, TrainedClassifier):
    support_features: Array
    temperature: Array

    @property
    def held_states(self) -> int:
        return len(self.support_features)

    def from_kernel(self, kernel: Array) -> Array:
        return np.asarray(self.temperature * self.margins(kernel))

    def from_states(self, vectors: Array) -> Array:
        return self.from_kernel(overlaps(vectors, self._support_vectors))

    @cached_property
    def _support_vectors(self) -> Array:
        return self.embedding.vectors(self.support_features)


class MeasuredKernel:
    """K(x, y) as the share of shots in which U(y)†U(x)|0…0⟩ reads 0…0. Checkpoints hold every entry."""

    def __init__(self, runner: ShotRunner, embedding: Embedding, saved: Bundle | None) -> None:
        self.runner, self.embedding = runner, embedding
        self.entries = dict(saved.arrays) if saved else {}

    def square(self, features: Array) -> Steps[Array]:
        kernel, (left, right) = np.eye(len(features)), np.triu_indices(len(features), 1)
        entries = yield from self._measure("training", features, features, left, right)
        kernel[left, right] = kernel[right, left] = entries
        return semidefinite(kernel)

    def between(self, features: Array, others: Array) -> Steps[Array]:
        left, right = np.indices((len(features), len(others))).reshape(2, -1)
        entries = yield from self._measure("test", features, others, left, right)
        return entries.reshape(len(features), len(others))

    def _measure(self, part: str, features: Array, others: Array, left: Array, right: Array) -> Steps[Array]:
        forward, backward = self.embedding.gates(features), self.embedding.gates(others).inverse()
        self.entries.setdefault(part, np.empty(0))
        while (done := len(self.entries[part])) < len(left):
            batch = slice(done, done + entries_per_checkpoint(forward.qubits))
            gates = forward.at(forward.angles[left[batch]]).then(backward.at(backward.angles[right[batch]]))
            zeros = self.runner.zeros(gates, gates.qubits).clip(0, 1)
            self.entries[part] = np.concatenate([self.entries[part], zeros])
            share, state = len(self.entries[part]) / len(left), Bundle(self.runner.save(), dict(self.entries))
            checkpoint = partial(Checkpoint, state, None)
            yield Progress(f"Measured {share:.0%} of the {part} kernel", share, checkpoint=checkpoint)
        return self.entries[part]


@learner_job
def kernel_svm(spec: KernelSvm, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Steps[Result]:
    task = ClassificationTask(spec, inputs)
    runner = runner_for(spec, inputs, saved, remote)
    (validation, scale), *_ = yield from task.search(runner.shots, [spec.C] if spec.C else PENALTIES)
    embedding, features = task.embedding(scale), task.train.features
    measured = MeasuredKernel(runner, embedding, saved) if isinstance(runner, ShotRunner) else None

    yield Progress("Computing the kernel")
    computing = time.perf_counter()
    if measured:
        kernel = yield from measured.square(features)
    else:
        kernel = overlaps(embedding.vectors(features))
    compute_seconds = time.perf_counter() - computing

    yield Progress("Solving for the support vectors")
    svm = SupportVectors.fit(kernel, task.labels, validation.penalty)
    support, temperature = features[svm.support], np.array([validation.temperature])
    learned = vars(svm) | {"support_features": support, "temperature": temperature}
    model = KernelModel(embedding, task.train.classes, task.present, **learned)
    parts = chunks(len(kernel), len(support))
    logits = [model.from_kernel(kernel[rows].take(svm.support, axis=1)) for rows in parts]
    if task.test and measured:
        logits.append(model.from_kernel((yield from measured.between(task.test.features, support))))
    elif task.test:
        logits.append(model.logits(task.test.features))

    yield Progress("Fitting the baseline", 1.0)
    results = ClassifierResults(task, scale)
    plot = results.drawing(model) | {"kernel": _heat_map(kernel, task.train.labels)}
    cross_validated = Figures({"accuracy": validation.accuracy}, part=Part.VALIDATION)
    kernel = kernel if len(kernel) <= DOUBLE_PRECISION_ROWS else kernel.astype(np.float32)
    own = Report(
        [cross_validated, Figures({"support_vectors": len(support)})],
        settings={"C": validation.penalty},
        artifacts={"kernel.npy": npy(kernel)},
    )
    summary = Summary(Stop.CONVERGED, 0, 1, compute_seconds, compute_seconds)
    own += plots.as_artifact(plot) + runner.report()
    return results.result(model, np.concatenate(logits), own, summary)


def _heat_map(kernel: Array, labels: Array) -> Json:
    shown = np.argsort(labels, kind="stable")[plots.evenly_spaced(len(kernel), HEAT_MAP_ROWS)]
    values = kernel[np.ix_(shown, shown)].clip(0, 1).round(3)
    return {"values": values.tolist(), "class": labels[shown].tolist()}
