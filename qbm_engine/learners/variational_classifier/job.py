"""The job `variational_classifier`: it minimizes the cross-entropy of softmax(gain · parities + bias)."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.random import Generator
from pydantic import TypeAdapter

from qbm_engine.backends.runners import Runner, StatevectorRunner
from qbm_engine.core.events import Progress
from qbm_engine.core.protocol import Array, Bundle, Inputs, Remote
from qbm_engine.core.result import Figures, Report, Result, Summary
from qbm_engine.learners import plots
from qbm_engine.learners.classifiers.feature_map_spec import AutoScaling
from qbm_engine.learners.classifiers.results import ClassifierResults
from qbm_engine.learners.classifiers.svm import ranks
from qbm_engine.learners.classifiers.task import ClassificationTask, FixedScaling
from qbm_engine.learners.running import LearnerProblem, Steps, learner_job, runner_for
from qbm_engine.learners.variational_classifier.readout import Readout, VariationalModel, logits
from qbm_engine.learners.variational_classifier.spec import VariationalClassifier
from qbm_engine.optimizers.minimization import Minimization
from qbm_engine.optimizers.position import saved_problem
from qbm_engine.optimizers.problem import Observation, Point
from qbm_engine.optimizers.spec import MAX_ITERATIONS, Lbfgs
from qbm_engine.simulators.statevector.chunks import chunks, on_cores

GAIN_UNIT = 4.0
"""Gains and biases are parameters times this, since their optimal values are larger than the angles."""
TOLERANCE = 1e-4
FINALISTS, TRIAL_ITERATIONS = 4, 40


@dataclass(eq=False)
class ClassifierTraining(LearnerProblem):
    """The loss for an optimizer. Its parameters are the circuit's angles, then the gains and the biases."""

    spec: VariationalClassifier
    task: ClassificationTask
    scale: FixedScaling
    runner: Runner
    rows: Array
    batch: int | None

    def __post_init__(self) -> None:
        self.embedding = self.task.embedding(self.scale)
        self.readout = Readout(self.embedding.qubits, self.spec.layers, len(self.task.present))
        self.features, self.labels = self.task.train.features[self.rows], self.task.labels[self.rows]
        self.one_hot = 1.0 * (self.labels == np.arange(self.readout.classes)[:, None])
        """Entry [c, i] is 1 if training row i has the class c."""
        self.batched = (self.batch or len(self.rows)) < len(self.rows)
        self.sampled = bool(self.runner.shots) and self.spec.sampled
        self.noisy = self.sampled or self.batched

    @cached_property
    def vectors(self) -> Array:
        return self.embedding.vectors(self.features)

    @cached_property
    def results(self) -> ClassifierResults:
        return ClassifierResults(self.task, self.scale)

    def start(self, attempt: int, random: Generator) -> Array:
        """Initial parameters. The first attempt starts near the identity, where gradients do not vanish."""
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
            parts = chunks(len(self.rows), 2 << self.embedding.qubits)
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
        classes, present = self.task.train.classes, self.task.present
        return VariationalModel(self.embedding, classes, present, *self._unpacked(parameters))

    def result(self, point: Point, summary: Summary) -> Result:
        """An interrupted job's result is scored on the statevector, so a checkpoint costs no shots."""
        features, model = self.task.all_features, self.model(point.parameters)
        if summary.final and self.runner.shots:
            parities = self.readout.measure(model.angles, self.embedding.gates(features), self.runner, False)
            scores = logits(parities.value, model.gains, model.biases)
        else:
            scores = model.logits(features)
        report = Report(
            [Figures({"loss": point.loss})],
            settings={"layers": self.spec.layers, "batch_size": self.batch},
            details={"gain": model.gains.tolist(), "bias": model.biases.tolist()},
        )
        if summary.final:
            report += plots.as_artifact(self.results.drawing(model))
        return self.results.result(model, scores, report + self.runner.report(), summary)

    def save(self) -> Bundle:
        return Bundle({"scale": self.scale.model_dump(), **self.runner.save()})

    def _unpacked(self, parameters: Array) -> tuple[Array, Array, Array]:
        size, others = self.readout.circuit.size, self.readout.classes - 1
        linear = GAIN_UNIT * parameters[size:].reshape(-1, others)
        return parameters[:size], linear[:-1], linear[-1]

    def _sums(self, angles: Array, gains: Array, biases: Array, rows: Array | slice, gradient: bool) -> Array:
        """Sums over some rows: the cross-entropy, the correct predictions, and the former's gradient."""
        if self.sampled:
            prepared = self.embedding.gates(self.features[rows])
            parities = self.readout.measure(angles, prepared, self.runner, gradient)
        else:
            parities = self.readout.simulate(angles, self.vectors[rows])
        scores, own = logits(parities.value, gains, biases).T, self.one_hot[:, rows]
        scores -= scores.max(axis=0)
        probabilities, right = np.exp(scores), (scores * own).sum(axis=0)
        totals = probabilities.sum(axis=0)
        sums = [np.log(totals).sum() - right.sum(), np.count_nonzero(right == 0)]
        if not gradient:
            return np.array(sums)
        errors = probabilities[1:] / totals - own[1:]
        in_angles = parities.pull_back(np.dot(errors.T, gains.T))
        return np.concatenate([sums, in_angles, np.dot(errors, parities.value).T.ravel(), errors.sum(axis=1)])


def _choose_scale(
    spec: VariationalClassifier, task: ClassificationTask, shots: int | None
) -> Steps[FixedScaling]:
    """Shortlist the scalings by their kernels, and choose among those by a short training of the circuit."""
    if not isinstance(spec.scaling, AutoScaling):
        return spec.scaling
    finalists = [scale for _, scale in (yield from task.search(shots))[:FINALISTS]]
    held = ranks(task.labels[task.searched]) % 3 == 2
    kept, held_out, losses = task.searched[~held], task.searched[held], []
    if len(held_out) < 5:
        return finalists[0]
    for number, scale in enumerate(finalists, 1):
        yield Progress(f"Trying scale {number} of {len(finalists)}", 0.0)
        trial = ClassifierTraining(spec, task, scale, StatevectorRunner(), kept, None)
        optimizer = Lbfgs(max_iterations=TRIAL_ITERATIONS)
        brief = Minimization(
            trial, optimizer, tolerance=TOLERANCE, patience=MAX_ITERATIONS, seed=spec.seed, saved=None
        )
        deque(brief.run(), maxlen=0)
        model = trial.model(brief.points["best"].parameters)
        probabilities = model.class_probabilities(task.train.features[held_out])
        right = probabilities[np.arange(len(held_out)), task.train.labels[held_out]]
        losses.append(-np.log(right + 1 / len(held_out)).mean())
    return finalists[int(np.argmin(losses))]


@learner_job
def variational_classifier(
    spec: VariationalClassifier, inputs: Inputs, saved: Bundle | None, remote: Remote | None
) -> Steps[Result]:
    task, own = ClassificationTask(spec, inputs), saved and saved_problem(saved)
    runner = runner_for(spec, inputs, own, remote)
    scale: FixedScaling
    if own:
        scale = TypeAdapter(FixedScaling).validate_python(own.document["scale"])
    else:
        scale = yield from _choose_scale(spec, task, runner.shots)
    problem = ClassifierTraining(spec, task, scale, runner, np.arange(len(task.labels)), spec.batch)
    tolerance = spec.optimizer.tolerance
    if tolerance is None:
        tolerance = 0.0 if problem.noisy else TOLERANCE
    minimization = Minimization(
        problem, spec.optimizer, tolerance=tolerance, patience=MAX_ITERATIONS, seed=spec.seed, saved=saved
    )
    return problem.result(*(yield from minimization.run()))
