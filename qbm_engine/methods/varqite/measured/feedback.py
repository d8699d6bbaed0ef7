"""Training with the device in the loop.

A round measures the state, and then minimizes the loss that `CorrectedVarqite` predicts, within a short
distance of where it measured. All gradients come from the statevector, so a round is one submission.
"""

import math
from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from qbm_engine.backends.executor import Executor
from qbm_engine.core.events import Progress
from qbm_engine.core.protocol import Array, Json
from qbm_engine.methods.method import TrainingProblem
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.varqite.measured.candidates import shallow_ansatzes
from qbm_engine.methods.varqite.measured.corrected import Anchor, CorrectedVarqite
from qbm_engine.methods.varqite.measured.cost import measures_loss, needs_tomography, readout_demand
from qbm_engine.methods.varqite.measured.estimator import gate_error
from qbm_engine.methods.varqite.measured.method import MeasuredVarqite
from qbm_engine.methods.varqite.measured.planning import Planner
from qbm_engine.methods.varqite.method import StatevectorVarqite
from qbm_engine.methods.varqite.settings import VarqiteSettings, first_settings
from qbm_engine.methods.varqite.spec import Varqite

GIBBS_WEIGHT = 0.05
"""The weight of the loss of the Hamiltonian's own Gibbs state, beside the measured one. Of the Hamiltonians
that suit the device about equally, it picks the one that is the best model without it."""
FIRST_REACH, REACH, SHRINKING = 2.0, 0.5, 0.6
"""How far a coefficient may move: before the first round, in it, and as a share of the round before."""
ITERATIONS, LOSS_TOLERANCE = 30, 2e-5
WORTHWHILE_LOSS = 0.002
"""A deeper ansatz is taken only if it is predicted to lower the loss by this many nats."""


class Start(NamedTuple):
    """An ansatz, its best parameters under the device's error rates, and the loss that they predict."""

    settings: VarqiteSettings
    parameters: Array
    loss: float = math.inf


def choose_start(
    spec: Varqite, executor: Executor, work: Workload, problem: TrainingProblem, parameters: Array
) -> Start:
    """Deepen the ansatz for as long as it gains more than its gates' errors lose."""
    if not measures_loss(work, executor.spec):
        final = replace(work, evaluations=1, gradient=False)
        planner = Planner(spec, executor, final, problem.hamiltonians(parameters), shots=None)
        return Start(planner.choose().settings, parameters)
    best, first = None, first_settings(spec, work.terms)
    for ansatz in shallow_ansatzes(spec, work.terms):
        settings = first.model_copy(update={"ansatz": ansatz})
        simulation = StatevectorVarqite(spec, settings, work.terms, work.visible)
        mixed = gate_error(executor, simulation.simulator.circuit)
        model = CorrectedVarqite(simulation, mixed, needs_tomography(work, executor.spec))
        start = Start(settings, *_minimum(problem, model, parameters, FIRST_REACH))
        if best and start.loss > best.loss - WORTHWHILE_LOSS:
            break
        best = start
    assert best
    return best


def feed_back(
    method: MeasuredVarqite, problem: TrainingProblem, parameters: Array, rounds: int, name: str
) -> Generator[Progress, None, Array]:
    """The parameters after the rounds. Each round's are journaled, so a replay asks for the same circuits."""
    executor, simulation = method.executor, method.stand_in
    circuit, bases = simulation.simulator.circuit, method.bases[:1]

    def run_round() -> Json:
        coefficients = problem.coefficients(parameters)
        anchor = Anchor(method.measure(coefficients, bases), simulation.prepare(coefficients))
        model = CorrectedVarqite(simulation, gate_error(executor, circuit), method.prefers_matrix, anchor)
        loss = problem.loss_under(model, parameters)[0]
        reached = _minimum(problem, model, parameters, REACH * SHRINKING**number)[0]
        last = not executor.fits(
            readout_demand(method.work, executor.spec, circuit, rounds=1), executor.shots
        )
        needed = list(getattr(anchor.measured, "readings", bases))
        return {"loss": loss, "values": reached.tolist(), "bases": needed, "last": last}

    for number in range(rounds):
        found = executor.decide_once(f"feedback {number} {name}", run_round)
        parameters, bases = np.array(found["values"]), found["bases"]
        method.feedback_losses.append(found["loss"])
        yield Progress(f"Feedback {number + 1} of {rounds}: measured loss {found['loss']:.6f}")
        if found["last"]:
            break
    return parameters


def _minimum(
    problem: TrainingProblem, model: CorrectedVarqite, start: Array, reach: float
) -> tuple[Array, float]:
    """Under `l1`, a coefficient keeps its sign, and one at 0 stays there."""
    exact = model.reference
    assert exact

    def loss(parameters: Array) -> tuple[float, Array]:
        predicted, own = (problem.loss_under(method, parameters) for method in (model, exact))
        return predicted[0] + GIBBS_WEIGHT * own[0], predicted[1] + GIBBS_WEIGHT * own[1]

    if not len(start):  # every term is frozen
        return start, loss(start)[0]
    lowest, highest = start - reach, start + reach
    if problem.sparse is not None:
        lowest = np.where(problem.sparse & (start >= 0), lowest.clip(min=0), lowest)
        highest = np.where(problem.sparse & (start <= 0), highest.clip(max=0), highest)
    options = {"maxiter": ITERATIONS, "maxfun": 2 * ITERATIONS, "ftol": LOSS_TOLERANCE}
    found = minimize(loss, start, jac=True, bounds=np.column_stack([lowest, highest]), options=options)
    return found.x, float(found.fun)
