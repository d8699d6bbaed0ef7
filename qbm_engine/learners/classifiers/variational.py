"""The job `variational_classifier`: the cross-entropy of softmax(gain · parities + bias), minimized."""

import time
from collections import deque
from collections.abc import Generator as Steps
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from pydantic import TypeAdapter

from qbm_engine.exchange import Array, Bundle, Event, Inputs, Progress, Remote, Result
from qbm_engine.learners import plots
from qbm_engine.learners.classifiers.classification import Classification, Scale
from qbm_engine.learners.classifiers.readout import Parities, Readout, VariationalModel, logits
from qbm_engine.learners.classifiers.svm import ranks
from qbm_engine.learners.devices import Device, Exact, device_for
from qbm_engine.learners.training import Plain, timed
from qbm_engine.optimizers.minimization import Minimization
from qbm_engine.optimizers.position import saved_problem
from qbm_engine.optimizers.problem import Observation, Point, Stop, Summary
from qbm_engine.specs.classifiers import VariationalClassifier
from qbm_engine.specs.feature_maps import AutoScaling
from qbm_engine.specs.optimizers import MAX_ITERATIONS, Lbfgs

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
        self.batched = (self.batch or len(self.rows)) < len(self.rows)
        self.sampled = bool(self.device.shots) and self.spec.sampled
        self.noisy = self.sampled or self.batched

    @cached_property
    def states(self) -> Array:
        return self.embedding.states(self.features)

    def start(self, attempt: int, random: Generator) -> Array:
        """Near the identity at first, where gradients do not vanish with the number of qubits."""
        angles = random.normal(0, 1.0 if attempt else 0.3, self.readout.circuit.size)
        others = self.readout.classes - 1
        return np.concatenate([angles, np.eye(self.readout.signs.shape[1], others).ravel(), np.zeros(others)])

    def evaluate(self, parameters: Array, random: Generator, gradient: bool) -> Point:
        angles, gains, biases = self._parts(parameters)
        rows = random.choice(len(self.rows), self.batch, replace=False) if self.batched else slice(None)
        parities, labels = self._parities(angles, rows, gradient), self.labels[rows]
        scores = np.ascontiguousarray(logits(parities.values, gains, biases).T)
        own = labels, np.arange(len(labels))
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        totals = odds.sum(axis=0)
        loss = float(np.mean(np.log(totals) - scores[own]) + self.spec.l2 * np.vdot(gains, gains))
        accuracy = float(np.mean(scores[own] == 0))
        if not gradient:
            return Point(parameters, loss, np.empty(0), accuracy)
        odds /= totals
        odds[own] -= 1
        errors = odds[1:].T / len(labels)
        slopes = [(parities.values.T @ errors + 2 * self.spec.l2 * gains).ravel(), errors.sum(axis=0)]
        turning = parities.pull_back(np.dot(errors, gains.T))
        return Point(
            parameters, loss, np.concatenate([turning, GAIN_UNIT * np.concatenate(slopes)]), accuracy
        )

    def observe(self, point: Point) -> Observation:
        return Observation({} if point.state is None else {"accuracy": point.state})

    def model(self, parameters: Array) -> VariationalModel:
        task = self.task
        return VariationalModel(
            self.embedding, task.present, task.train.classes, self.readout, *self._parts(parameters)
        )

    def result(self, point: Point, summary: Summary) -> Result:
        """An interrupted job is scored on the statevector, so that a checkpoint costs no shots."""
        task, model, final = self.task, self.model(point.parameters), summary.stop != Stop.INTERRUPTED
        features = np.concatenate([task.train.features, *([task.test.features] if task.test else [])])
        if final and self.device.shots:
            parities = self.readout.measure(model.angles, self.embedding.gates(features), self.device, False)
            scores = logits(parities.values, model.gains, model.biases)
        else:
            scores = model.logits(features)
        metrics = task.metrics(*np.split(scores, [len(task.labels)]))
        document = {
            "metrics": {"loss": point.loss, **metrics},
            "gain": model.gains.tolist(),
            "bias": model.biases.tolist(),
            "settings": {"layers": self.spec.layers, "batch_size": self.batch},
            **summary.document(),
            **self.device.document(),
        }
        artifacts = plots.artifact(task.drawing(model)) if final else {}
        return task.result(self.spec.type, model, self.scale, document, artifacts)

    def save(self) -> Bundle:
        return Bundle({"scale": self.scale.model_dump(), **self.device.save()})

    def _parts(self, parameters: Array) -> tuple[Array, Array, Array]:
        size, others = self.readout.circuit.size, self.readout.classes - 1
        linear = GAIN_UNIT * parameters[size:].reshape(-1, others)
        return parameters[:size], linear[:-1], linear[-1]

    def _parities(self, angles: Array, rows: Array | slice, gradient: bool) -> Parities:
        if self.sampled:
            return self.readout.measure(
                angles, self.embedding.gates(self.features[rows]), self.device, gradient
            )
        return self.readout.simulate(angles, self.states[rows])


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
        losses.append(
            -np.log(odds[np.arange(len(judged)), task.train.labels[judged]] + 1 / len(judged)).mean()
        )
    return finalists[int(np.argmin(losses))]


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
