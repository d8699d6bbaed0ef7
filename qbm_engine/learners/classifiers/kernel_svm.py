"""The job `kernel_svm`: a support vector machine with the kernel K(x, y) = |⟨Φ(x)|Φ(y)⟩|²."""

import time
from collections.abc import Generator, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from qbm_engine.backends.outcomes import semidefinite
from qbm_engine.core.events import Checkpoint, Event, Progress
from qbm_engine.core.protocol import Array, Bundle, Inputs, Json, Remote
from qbm_engine.core.result import Figures, Part, Report, Stop, Summary, npy
from qbm_engine.learners import plots, simulation
from qbm_engine.learners.batching import batches
from qbm_engine.learners.classifiers.classification import Classification
from qbm_engine.learners.classifiers.feature_maps import Embedding
from qbm_engine.learners.classifiers.model import Model
from qbm_engine.learners.classifiers.report import Reporter
from qbm_engine.learners.classifiers.spec import KernelSvm, kernel_batch
from qbm_engine.learners.classifiers.svm import PENALTIES, SupportVectors
from qbm_engine.learners.devices import Measured, device_for
from qbm_engine.learners.spec import sweep_seconds
from qbm_engine.learners.training import with_one_blas_thread

HEAT_MAP_ROWS = 128
DOUBLE_ROWS = 4_096
"""A larger kernel is stored in single precision."""


@dataclass(frozen=True, eq=False)
class KernelModel(Model):
    machine: SupportVectors
    support_features: Array
    temperature: float

    @classmethod
    def load(cls, stored: Bundle) -> Self:
        arrays = stored.arrays
        own = SupportVectors.load(arrays), arrays["support_features"], arrays["temperature"].item()
        return cls(*cls.loaded(stored), *own)

    def arrays(self) -> dict[str, Array]:
        own = {"support_features": self.support_features, "temperature": np.array([self.temperature])}
        return super().arrays() | asdict(self.machine) | own

    @property
    def held_states(self) -> int:
        return len(self.support_features)

    @property
    def row_seconds(self) -> float:
        qubits = self.embedding.qubits
        return float(
            sweep_seconds(qubits, self.embedding.size) + self.held_states * (1e-8 + 2e-10 * 2**qubits)
        )

    def from_kernel(self, kernel: Array) -> Array:
        return self.temperature * self.machine.margins(kernel)

    def from_states(self, vectors: Array) -> Array:
        return self.from_kernel(simulation.overlaps(vectors, self._support_vectors))

    @cached_property
    def _support_vectors(self) -> Array:
        return self.embedding.vectors(self.support_features)


class MeasuredKernel:
    """K(x, y) as the share of shots in which U(y)†U(x)|0…0⟩ reads 0…0. A checkpoint has all that is read."""

    def __init__(self, device: Measured, embedding: Embedding, saved: Bundle | None) -> None:
        self.device, self.embedding = device, embedding
        self.read = dict(saved.arrays) if saved else {}

    def square(self, features: Array) -> Generator[Progress, None, Array]:
        kernel, (left, right) = np.eye(len(features)), np.triu_indices(len(features), 1)
        entries = yield from self._entries("training", features, features, left, right)
        kernel[left, right] = kernel[right, left] = entries
        return semidefinite(kernel)

    def between(self, features: Array, others: Array) -> Generator[Progress, None, Array]:
        left, right = np.indices((len(features), len(others))).reshape(2, -1)
        entries = yield from self._entries("test", features, others, left, right)
        return entries.reshape(len(features), len(others))

    def _entries(
        self, part: str, features: Array, others: Array, left: Array, right: Array
    ) -> Generator[Progress, None, Array]:
        forward, backward = self.embedding.gates(features), self.embedding.gates(others).inverse()
        self.read.setdefault(part, np.empty(0))
        while (done := len(self.read[part])) < len(left):
            batch = slice(done, done + kernel_batch(forward.qubits))
            gates = forward.at(forward.angles[left[batch]]).then(backward.at(backward.angles[right[batch]]))
            zeros = self.device.zeros(gates, gates.qubits).clip(0, 1)
            self.read[part] = np.concatenate([self.read[part], zeros])
            share, state = len(self.read[part]) / len(left), Bundle(self.device.save(), dict(self.read))
            checkpoint = partial(Checkpoint, state, None)
            yield Progress(f"Measured {share:.0%} of the {part} kernel", share, checkpoint=checkpoint)
        return self.read[part]


@with_one_blas_thread
def kernel_svm(
    spec: KernelSvm, inputs: Inputs, saved: Bundle | None, remote: Remote | None
) -> Iterator[Event]:
    began, task = time.perf_counter(), Classification(spec, inputs)
    device = device_for(spec, inputs, saved, remote)
    (trial, scale), *_ = yield from task.search(device.shots, [spec.C] if spec.C else PENALTIES)
    embedding, features = task.embedding(scale), task.train.features
    measured = MeasuredKernel(device, embedding, saved) if isinstance(device, Measured) else None

    yield Progress("Computing the kernel")
    computing = time.perf_counter()
    if measured:
        kernel = yield from measured.square(features)
    else:
        kernel = simulation.overlaps(embedding.vectors(features))
    compute_seconds = time.perf_counter() - computing

    yield Progress("Solving for the support vectors")
    machine = SupportVectors.fit(kernel, task.labels, trial.penalty)
    support = features[machine.support]
    model = KernelModel(embedding, task.present, task.train.classes, machine, support, trial.temperature)
    parts = batches(len(kernel), len(support))
    logits = [model.from_kernel(kernel[rows].take(machine.support, axis=1)) for rows in parts]
    if task.test and measured:
        logits.append(model.from_kernel((yield from measured.between(task.test.features, support))))
    elif task.test:
        logits.append(model.logits(task.test.features))

    yield Progress("Fitting the baseline", 1.0)
    reporter = Reporter(task, scale)
    plot = reporter.drawing(model) | {"kernel": _heat_map(kernel, task.train.labels)}
    own = Report(
        [
            Figures({"accuracy": trial.accuracy}, part=Part.VALIDATION),
            Figures({"support_vectors": len(support)}),
        ],
        settings={"C": trial.penalty},
        artifacts={"kernel.npy": npy(kernel if len(kernel) <= DOUBLE_ROWS else kernel.astype(np.float32))},
    )
    summary = Summary(Stop.CONVERGED, 0, 1, compute_seconds, time.perf_counter() - began)
    yield reporter.result(
        model, np.concatenate(logits), own + plots.as_artifact(plot) + device.report(), summary
    )


def _heat_map(kernel: Array, labels: Array) -> Json:
    shown = np.argsort(labels, kind="stable")[plots.spread(len(kernel), HEAT_MAP_ROWS)]
    values = kernel[np.ix_(shown, shown)].clip(0, 1).round(3)
    return {"values": values.tolist(), "class": labels[shown].tolist()}
