"""The classical twin that a training job is compared with, as a job of its own."""

import math
from typing import TYPE_CHECKING

from qbm_engine.backends.spec import runs_circuits
from qbm_engine.data.shapes import Shape
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.objectives.spec import (
    Conditional,
    Likelihood,
)
from qbm_engine.optimizers.spec import Lbfgs

if TYPE_CHECKING:
    from qbm_engine.jobs.train.spec import Train

BASELINE_TOLERANCE = 1e-5


def has_twin(job: "Train", shape: Shape) -> bool:
    """Whether the job trains a classical twin beside its own model, or on quantum data its baseline."""
    if not shape.count:
        return bool(job.optimizer.max_iterations and job.model.state_baseline)
    inexact = job.preparation.approximate or runs_circuits(job.preparation)
    differs = inexact or not job.model.build(shape.units).diagonal
    return bool(job.optimizer.max_iterations and differs)


def twin_of(job: "Train", shape: Shape) -> "Train":
    """The job that trains the classical twin on the same data, by the quickest method.

    A job that is cut short on minibatches gives its twin the same share of the usual iterations.
    """
    if not shape.count:
        baseline = {"model": job.model.state_baseline, "optimizer": Lbfgs(tolerance=BASELINE_TOLERANCE)}
        return job.model_copy(update=baseline | {"preparation": Exact(), "observables": None})
    penalty = job.objective.penalty
    objective = Conditional(**penalty) if isinstance(job.objective, Conditional) else Likelihood(**penalty)
    model = job.model.classical(shape.units)
    twin = job.model_copy(
        update={"model": model, "objective": objective, "observables": None, "optimizer": Lbfgs()}
    )
    twin = twin.quickest(shape)
    if twin.preparation.noisy and job.preparation.noisy:
        share = min(1, job.optimizer.max_iterations / job.preparation.default_optimizer["max_iterations"])
        twin = twin.with_optimizer(max_iterations=math.ceil(share * twin.optimizer.max_iterations))
    return twin
