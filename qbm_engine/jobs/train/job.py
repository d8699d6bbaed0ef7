"""The job `train`."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from qbm_engine.core.capabilities import Capability
from qbm_engine.core.events import Event, JobError, Progress
from qbm_engine.core.parsing import adapter_for, parse
from qbm_engine.core.protocol import Array, Bundle, Inputs, Json, Remote, documents
from qbm_engine.data.codec import Codec
from qbm_engine.data.data import Patterns
from qbm_engine.data.loading import Splits, splits_for
from qbm_engine.data.shapes import Shape
from qbm_engine.jobs.train.baselines import Twin, as_baseline
from qbm_engine.jobs.train.minibatches import MinibatchTraining
from qbm_engine.jobs.train.preconditioned import PreconditionedTraining
from qbm_engine.jobs.train.preconditioned_exact import PreconditionedExactTraining
from qbm_engine.jobs.train.preconditioning import is_preconditioned
from qbm_engine.jobs.train.spec import Train
from qbm_engine.jobs.train.training import DECISIONS, Trained, Training
from qbm_engine.jobs.train.twins import has_twin, twin_of
from qbm_engine.methods.auto import Auto
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.method import Task, method_for, opened
from qbm_engine.methods.registry import Preparation
from qbm_engine.models.parameters import Parameters, parameters_for
from qbm_engine.objectives.moment_penalty import noise_tolerance
from qbm_engine.objectives.validation import settled
from qbm_engine.optimizers.epochs import Epochs
from qbm_engine.optimizers.minimization import Minimization
from qbm_engine.optimizers.position import saved_problem
from qbm_engine.optimizers.spec import Moments

REHEARSED_ITERATIONS = 300


def train(spec: Train, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Iterator[Event]:
    shape, inherited = spec.shape(documents(inputs)), spec.inherited_codec(documents(inputs))
    splits = splits_for(spec, inputs, codec=Codec.model_validate(inherited) if inherited else None)
    decided: Json = saved_problem(saved).document.get(DECISIONS, {}) if saved else {}
    if decided and isinstance(spec.preparation, Auto):
        spec = spec.with_method(parse(adapter_for(Preparation), decided["method"]))
    objective = spec.objective.model_copy(update=decided.get("objective", {}))
    if objective.l2 is None and not shape.count:
        objective = objective.model_copy(update={"l2": spec.model.state_l2})
    objective = settled(objective, splits.train, splits.codec, spec.seed)
    spec = spec.resolved(documents(inputs)).model_copy(update={"objective": objective})
    if spec.optimizer.tolerance is None and 0 < spec.tolerance < (enough := noise_tolerance(splits.train)):
        spec = spec.with_optimizer(tolerance=enough)
    twin = Twin(decided["twin"]) if decided.get("twin") else None
    if not twin and has_twin(spec, shape):
        scored = splits.of_rows() if shape.count else splits  # a likelihood has no meaning for quantum data
        twin = yield from trained_twin(twin_of(spec, shape), shape, scored)
    trained = yield from fit(spec, shape, splits, inputs, saved, remote, twin, described=True)
    yield trained.result


def fit(
    spec: Train,
    shape: Shape,
    splits: Splits,
    inputs: Inputs,
    saved: Bundle | None = None,
    remote: Remote | None = None,
    twin: Twin | None = None,
    described: bool = False,
) -> Generator[Progress, None, Trained]:
    """Train on loaded data, with a spec whose method and penalty are decided.

    Only a `described` result has the state's probabilities and matrix, which can take longer than training.
    """
    parameters, problem = parameters_for(spec, shape, splits.codec, inputs), saved and saved_problem(saved)
    if problem:
        problem = replace(problem, document={k: v for k, v in problem.document.items() if k != DECISIONS})
    sampled = isinstance(splits.train, Patterns) and splits.train.count > 0
    if isinstance(spec.optimizer, Moments) and not spec.optimizer.epsilon and sampled:
        spec = spec.with_optimizer(epsilon=spec.preparation.epsilon(shape.units))
    work, rehearse = spec.workload(shape, parameters.terms), partial(_rehearsal, spec, splits, parameters)
    with opened(spec.preparation, Task(work, spec.seed, remote, problem, rehearse)) as method:
        minibatches = work.needs == Capability.MINIBATCH_GRADIENTS
        kind = MinibatchTraining if minibatches else _full_batch_training(spec, shape, parameters)
        training = kind(spec, splits, parameters, method, twin)
        best, summary = yield from _loop(Epochs if minibatches else Minimization, training, saved).run()
        yield from training.read_out(best)
        return training.finished(best, summary, described)


def _full_batch_training(spec: Train, shape: Shape, parameters: Parameters) -> type[Training]:
    if not is_preconditioned(spec, shape, parameters.terms):
        return Training
    return PreconditionedExactTraining if isinstance(spec.preparation, Exact) else PreconditionedTraining


def _loop(loop: type[Minimization], training: Training, saved: Bundle | None) -> Minimization:
    spec = training.spec
    return loop(
        training,
        spec.optimizer,
        tolerance=spec.tolerance,
        patience=spec.patience,
        seed=spec.seed,
        saved=saved,
        sparse=training.sparse,
        roughness=training.method.spec.roughness,
    )


def trained_twin(spec: Train, shape: Shape, splits: Splits) -> Generator[Progress, None, Twin]:
    """Train the classical twin. A twin that misses its own check does not fail the job that it is for."""
    steps = fit(spec, shape, splits, {})
    try:
        while True:
            yield Progress(
                f"Training the {'classical twin' if shape.count else 'baseline'}. {next(steps).message}", 0.0
            )
    except StopIteration as finished:
        result = finished.value.result
        return Twin(as_baseline(result.document), result.model)
    except JobError as error:
        model = error.best.model if error.best and error.code == "accuracy_not_reached" else None
        return Twin({"parameters": len(spec.model.build(shape.units)), "error": error.message}, model)


def _rehearsal(spec: Train, splits: Splits, parameters: Parameters) -> Array:
    """Hamiltonians that training will meet, at its start and near its end, as found on the exact state."""
    iterations = min(spec.optimizer.max_iterations, REHEARSED_ITERATIONS)
    optimizer = spec.optimizer.model_copy(update={"max_iterations": iterations, "restarts": 0})
    method = method_for(Exact(), parameters.terms, parameters.visible)
    training = Training(spec.model_copy(update={"optimizer": optimizer}), splits, parameters, method)
    deque((loop := _loop(Minimization, training, None)).run(), maxlen=0)
    last = parameters.machine(loop.points["best"].parameters)
    # Long steps of an evolution can land on one Hamiltonian's state by luck, but hardly on those of two.
    weights = parameters.first, 0.75 * last.weights, last.weights
    return np.concatenate([training.strongest(replace(last, weights=each)) for each in weights])
