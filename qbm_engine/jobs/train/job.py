"""The job `train`."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from qbm_engine.core.capabilities import Capability
from qbm_engine.core.events import Event
from qbm_engine.core.protocol import Array, Bundle, Inputs, Remote, documents
from qbm_engine.data.codec import Codec
from qbm_engine.data.loading import Splits, splits_for
from qbm_engine.jobs.train.minibatches import MinibatchTraining
from qbm_engine.jobs.train.spec import Train
from qbm_engine.jobs.train.training import Training
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.method import Task, method_for, opened
from qbm_engine.models.parameters import Parameters
from qbm_engine.optimizers.epochs import Epochs
from qbm_engine.optimizers.minimization import Minimization
from qbm_engine.optimizers.position import saved_problem

REHEARSED_ITERATIONS = 300


def train(spec: Train, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Iterator[Event]:
    shape, inherited = spec.shape(documents(inputs)), spec.inherited_codec(documents(inputs))
    splits = splits_for(spec, inputs, codec=Codec.model_validate(inherited) if inherited else None)
    parameters = Parameters(spec, shape, splits.codec, inputs)
    work, rehearse = spec.workload(shape, parameters.terms), partial(_rehearsal, spec, splits, parameters)
    task = Task(work, spec.seed, remote, saved and saved_problem(saved), rehearse)
    with opened(spec.preparation, task) as method:
        minibatches = work.needs == Capability.MINIBATCH_GRADIENTS
        training = (MinibatchTraining if minibatches else Training)(spec, splits, parameters, method)
        loop = (Epochs if minibatches else Minimization)(
            training,
            spec.optimizer,
            tolerance=spec.tolerance,
            patience=spec.patience,
            seed=spec.seed,
            saved=saved,
        )
        best, summary = yield from loop.run()
        yield training.result(best, summary)


def _rehearsal(spec: Train, splits: Splits, parameters: Parameters) -> Array:
    """Hamiltonians that training will meet, at its start and near its end, as found on the exact state."""
    iterations = min(spec.optimizer.max_iterations, REHEARSED_ITERATIONS)
    optimizer = spec.optimizer.model_copy(update={"max_iterations": iterations, "restarts": 0})
    training = Training(spec, splits, parameters, method_for(Exact(), parameters.terms, parameters.visible))
    loop = Minimization(
        training, optimizer, tolerance=spec.tolerance, patience=spec.patience, seed=spec.seed, saved=None
    )
    deque(loop.run(), maxlen=0)
    last = parameters.machine(loop.points["best"].parameters)
    # Long steps of an evolution can land on one Hamiltonian's state by luck, but hardly on those of two.
    weights = parameters.first, 0.75 * last.weights, last.weights
    return np.concatenate([training.strongest(replace(last, weights=each)) for each in weights])
