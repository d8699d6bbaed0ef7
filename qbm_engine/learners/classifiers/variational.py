"""The job `variational_classifier`: the cross-entropy of softmax(gain · parities + bias), minimized."""

import time
from collections import deque
from collections.abc import Generator as Steps
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.random import Generator
from pydantic import TypeAdapter

from qbm_engine.core.events import Event, Progress
from qbm_engine.core.protocol import Array, Bundle, Inputs, Remote
from qbm_engine.core.result import Figures, Report, Result, Stop, Summary
from qbm_engine.learners import plots
from qbm_engine.learners.batching import batches, on_cores
from qbm_engine.learners.classifiers.classification import Classification, Scale
from qbm_engine.learners.classifiers.feature_map_spec import AutoScaling
from qbm_engine.learners.classifiers.readout import Readout, VariationalModel, logits
from qbm_engine.learners.classifiers.report import Reporter
from qbm_engine.learners.classifiers.spec import VariationalClassifier
from qbm_engine.learners.classifiers.svm import ranks
from qbm_engine.learners.devices import Device, Exact, device_for
from qbm_engine.learners.training import Plain, timed, with_one_blas_thread
from qbm_engine.optimizers.minimization import Minimization
from qbm_engine.optimizers.position import saved_problem
from qbm_engine.optimizers.problem import Observation, Point
from qbm_engine.optimizers.spec import MAX_ITERATIONS, Lbfgs

GAIN_UNIT = 4.0
"""Gains and biases move this much farther than angles in a step, since they have farther to go."""
TOLERANCE = 1e-4
FINALISTS, TRIAL_ITERATIONS = 4, 40


@dataclass(eq=False)
class Training(Plain):
    """The parameters are the angles, then the gains and biases."""

    spec: VariationalClassifier
    task: Classification
    scale: Scale
    device: Device
    rows: Array
    batch: int | None

    def __post_init__(self) -> None:
        self.embedding = self.task.embedding(self.scale)
        self.readout = Readout(self.embedding.qubits, self.spec.layers, len(self.task.present))
        self.features, self.labels = self.task.train.features[self.rows], self.task.labels[self.rows]
        self.own = 1.0 * (self.labels == np.arange(self.readout.classes)[:, None])
        """A row for each class, with a 1 for each of its own rows."""
        self.batched = (self.batch or len(self.rows)) < len(self.rows)
        self.sampled = bool(self.device.shots) and self.spec.sampled
        self.noisy = self.sampled or self.batched

    @cached_property
    def vectors(self) -> Array:
        return self.embedding.vectors(self.features)

    @cached_property
    def reporter(self) -> Reporter:
        return Reporter(self.task, self.scale)

    def start(self, attempt: int, random: Generator) -> Array:
        """Near the identity at first, where gradients do not vanish with the number of qubits."""
        angles = random.normal(0, 1.0 if attempt else 0.3, self.readout.circuit.size)
        others = self.readout.classes - 1
        return np.concatenate([angles, np.eye(len(self.readout.signs), others).ravel(), np.zeros(others)])

    def evaluate(self, parameters: Array, random: Generator, gradient: bool) -> Point:
        parts: Sequence[Array | slice]
        if self.batched:
            parts = [random.choice(len(self.rows), self.batch, replace=False)]
        elif self.sampled:
            parts = [slice(None)]
        else:
            parts = batches(len(self.rows), 2 << self.embedding.qubits)
        angles, gains, biases = self._unpacked(parameters)
        sums = on_cores(partial(self._sums, angles, gains, biases, gradient=gradient), parts)
        means = np.sum(sums, axis=0) / min(len(self.rows), self.batch or len(self.rows))
        loss, accuracy, slopes = means[0] + self.spec.l2 * np.vdot(gains, gains), means[1], means[2:]
        if gradient:
            slopes[len(angles) : -len(biases)] += 2 * self.spec.l2 * gains.ravel()
            slopes[len(angles) :] *= GAIN_UNIT
        return Point(parameters, float(loss), slopes, float(accuracy))

    def observe(self, point: Point) -> Observation:
        return Observation({} if point.state is None else {"accuracy": point.state})

    def model(self, parameters: Array) -> VariationalModel:
        task = self.task
        return VariationalModel(
            self.embedding, task.present, task.train.classes, self.readout, *self._unpacked(parameters)
        )

    def result(self, point: Point, summary: Summary) -> Result:
        """An interrupted job is scored on the statevector, so that a checkpoint costs no shots."""
        features, final = self.task.all_features, summary.stop != Stop.INTERRUPTED
        model = self.model(point.parameters)
        if final and self.device.shots:
            parities = self.readout.measure(model.angles, self.embedding.gates(features), self.device, False)
            scores = logits(parities.values, model.gains, model.biases)
        else:
            scores = model.logits(features)
        report = Report(
            [Figures({"loss": point.loss})],
            settings={"layers": self.spec.layers, "batch_size": self.batch},
            details={"gain": model.gains.tolist(), "bias": model.biases.tolist()},
        )
        if final:
            report += plots.as_artifact(self.reporter.drawing(model))
        return self.reporter.result(model, scores, report + self.device.report(), summary)

    def save(self) -> Bundle:
        return Bundle({"scale": self.scale.model_dump(), **self.device.save()})

    def _unpacked(self, parameters: Array) -> tuple[Array, Array, Array]:
        size, others = self.readout.circuit.size, self.readout.classes - 1
        linear = GAIN_UNIT * parameters[size:].reshape(-1, others)
        return parameters[:size], linear[:-1], linear[-1]

    def _sums(self, angles: Array, gains: Array, biases: Array, rows: Array | slice, gradient: bool) -> Array:
        """Over some rows: the cross-entropy, the right answers and, if asked for, the former's gradient."""
        if self.sampled:
            prepared = self.embedding.gates(self.features[rows])
            parities = self.readout.measure(angles, prepared, self.device, gradient)
        else:
            parities = self.readout.simulate(angles, self.vectors[rows])
        scores, own = logits(parities.values, gains, biases).T, self.own[:, rows]
        scores -= scores.max(axis=0)
        odds, right = np.exp(scores), (scores * own).sum(axis=0)
        totals = odds.sum(axis=0)
        sums = [np.log(totals).sum() - right.sum(), np.count_nonzero(right == 0)]
        if not gradient:
            return np.array(sums)
        errors = odds[1:] / totals - own[1:]
        turning = parities.pull_back(np.dot(errors.T, gains.T))
        return np.concatenate([sums, turning, np.dot(errors, parities.values).T.ravel(), errors.sum(axis=1)])


def _choose_scale(
    spec: VariationalClassifier, task: Classification, shots: int | None
) -> Steps[Progress, None, Scale]:
    """The kernel says which scales can part the classes. A short training says which the circuit can use."""
    if not isinstance(spec.scaling, AutoScaling):
        return spec.scaling
    finalists = [scale for _, scale in (yield from task.search(shots))[:FINALISTS]]
    held = ranks(task.labels[task.searched]) % 3 == 2
    kept, judged, losses = task.searched[~held], task.searched[held], []
    if len(judged) < 5:
        return finalists[0]
    for number, scale in enumerate(finalists, 1):
        yield Progress(f"Trying scale {number} of {len(finalists)}", 0.0)
        trial = Training(spec, task, scale, Exact(), kept, None)
        brief = Minimization(
            trial,
            Lbfgs(max_iterations=TRIAL_ITERATIONS),
            tolerance=TOLERANCE,
            patience=MAX_ITERATIONS,
            seed=spec.seed,
            saved=None,
        )
        deque(brief.run(), maxlen=0)
        odds = trial.model(brief.points["best"].parameters).class_probabilities(task.train.features[judged])
        right = odds[np.arange(len(judged)), task.train.labels[judged]]
        losses.append(-np.log(right + 1 / len(judged)).mean())
    return finalists[int(np.argmin(losses))]


@with_one_blas_thread
def variational_classifier(
    spec: VariationalClassifier, inputs: Inputs, saved: Bundle | None, remote: Remote | None
) -> Iterator[Event]:
    began = time.perf_counter()
    task, own = Classification(spec, inputs), saved and saved_problem(saved)
    device = device_for(spec, inputs, own, remote)
    scale: Scale
    if own:
        scale = TypeAdapter(Scale).validate_python(own.document["scale"])
    else:
        scale = yield from _choose_scale(spec, task, device.shots)
    problem = Training(spec, task, scale, device, np.arange(len(task.labels)), spec.batch)
    tolerance = spec.optimizer.tolerance
    if tolerance is None:
        tolerance = 0.0 if problem.noisy else TOLERANCE
    minimization = Minimization(
        problem, spec.optimizer, tolerance=tolerance, patience=MAX_ITERATIONS, seed=spec.seed, saved=saved
    )
    prepared = time.perf_counter() - began
    yield timed(problem.result(*(yield from minimization.run())), minimization, prepared)
