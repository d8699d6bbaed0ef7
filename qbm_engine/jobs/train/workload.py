"""The work that a training job asks of its method."""

import json
import math
from typing import TYPE_CHECKING

import numpy as np

from qbm_engine.backends.spec import runs_circuits
from qbm_engine.core.capabilities import Capability, in_words
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.paulis import Terms
from qbm_engine.data.shapes import Shape
from qbm_engine.jobs.train import cost
from qbm_engine.jobs.train.preconditioning import is_preconditioned
from qbm_engine.methods.auto import Auto
from qbm_engine.methods.registry import METHODS
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.varqite.spec import Varqite
from qbm_engine.objectives.spec import Likelihood, LikelihoodBound, RelativeEntropy
from qbm_engine.optimizers.spec import Lbfgs, Moments, NaturalGradient, Spsa

if TYPE_CHECKING:
    from qbm_engine.jobs.train.spec import Train


def workload_of(job: "Train", shape: Shape, terms: Terms) -> Workload:
    return Workload(
        terms,
        shape.units,
        norm=_norm(job, shape, terms),
        evaluations=_evaluations(job, shape, terms),
        states=job.objective.states(shape, terms),
        held_out=shape.held_out,
        needs=_needs(job, shape, terms),
        by_matrix=isinstance(job.objective, RelativeEntropy) and not shape.by_moments,
        rows=1 if shape.kind == "measurements" else shape.rows,
        gaps=shape.gaps,
        gradient=job.optimizer.wants_gradient,
        observables=job.observed_labels(terms.units),
    )


def _norm(job: "Train", shape: Shape, terms: Terms) -> float:
    """Measured training may be cut very short. An Adam step moves a weight by about the learning rate."""
    model, optimizer = job.model, job.optimizer
    initial = float(np.linalg.norm(list((model.initial or {}).values())))
    strong = optimizer.max_iterations or (shape.features and model.hidden)  # from the start
    usual = max(initial, terms.units**0.5 * (1.4 if strong else 0.5))
    weak_start = not (model.hidden or model.initial_model_id)
    if not (weak_start and isinstance(optimizer, Moments) and runs_circuits(job.preparation)):
        return usual
    reach = optimizer.max_iterations * optimizer.learning_rate * (1 + shape.features)
    return min(usual, initial + reach * math.sqrt(len(terms)))


def _needs(job: "Train", shape: Shape, terms: Terms) -> Capability:
    """The first of the objective's ways to its gradient that the method can take."""
    ways = job.objective.needs(shape, terms)
    if usable := [way for way in ways if way in job.preparation.differentiates]:
        return usable[0]
    able = [
        name
        for name, spec in METHODS.members.items()
        if spec is not Auto and any(way in spec.differentiates for way in ways)
    ]
    choices = " or ".join(map(json.dumps, able))
    if shape.kind == "patterns" and not isinstance(job.objective, Likelihood):
        choices += ', or the objective "likelihood"'
    message = (
        f"Here {job.objective.type} needs the gradient of {in_words(ways[0])}, which "
        f"{job.preparation.type} does not give. Use the preparation {choices}."
    )
    raise SpecError(Fault("/preparation", message))


def _evaluations(job: "Train", shape: Shape, terms: Terms) -> int:
    optimizer = job.optimizer
    iterations = optimizer.max_iterations
    if job.tolerance and isinstance(optimizer, Lbfgs | NaturalGradient):
        iterations = min(iterations, _converging_iterations(job, shape, terms))
    averaged = job.preparation.noisy and iterations > 3
    return (1 + optimizer.restarts) * (1 + averaged + iterations * (3 if isinstance(optimizer, Spsa) else 1))


def _converging_iterations(job: "Train", shape: Shape, terms: Terms) -> int:
    """About how many iterations reach the tolerance. In a long valley they grow with the terms."""
    objective, open_tolerance = job.objective, job.optimizer.tolerance is None
    in_a_valley = (10 + len(terms)) * (6 if job.tolerance < 1e-5 else 2)
    if isinstance(job.preparation, Varqite):
        if open_tolerance and is_preconditioned(job, shape, terms):
            far = terms.diagonal or isinstance(objective, LikelihoodBound | RelativeEntropy)
            return cost.VARQITE_ITERATIONS * (2 if far else 1)
        convex = open_tolerance and objective.is_convex(job.model.hidden)
        return 10 + len(terms) // 2 if convex and isinstance(job.optimizer, Lbfgs) else in_a_valley
    if is_preconditioned(job, shape, terms):
        return cost.EXACT_ITERATIONS
    if shape.kind == "measurements":
        return cost.MEASURED_ITERATIONS
    quantum_likelihood = isinstance(objective, Likelihood) and not terms.diagonal
    if quantum_likelihood or job.model.hidden or job.model.every_string:
        return in_a_valley
    return cost.ITERATIONS_PER_DIGIT * max(1, round(-math.log10(job.tolerance)))
