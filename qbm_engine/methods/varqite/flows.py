"""The differential equation ω̇(ω): solving a tape's stages in turn, and going back through them."""

from typing import cast

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.precompiling import compiled_beside
from qbm_engine.core.protocol import Array
from qbm_engine.methods.varqite import cholesky
from qbm_engine.methods.varqite.equations import AdjointTerm, Equations, EquationSource, ForwardSource
from qbm_engine.methods.varqite.runge_kutta import Tableau, add_rows, rates_cotangent
from qbm_engine.methods.varqite.settings_spec import Regularization, Ridge
from qbm_engine.methods.varqite.statevector import StatevectorSource, stage_equations, stage_pull_back
from qbm_engine.methods.varqite.stepping import ROW, StepControl, Tape, advance
from qbm_engine.methods.varqite.velocity import Velocity, singular_metric, velocity
from qbm_engine.simulators.statevector.jacobian import Workspace
from qbm_engine.simulators.statevector.team import new_team
from qbm_engine.simulators.statevector.vectors import Bands

FUSED_METRIC_ENTRIES = 2**15
"""The most entries in a stage's metrics for which a whole evolution is one compiled call."""
NO_FACTORS = np.empty((0, 0, 0, 0))


def flow_for(
    source: ForwardSource,
    angles: Array,
    regularization: Regularization,
    differentiable: bool,
    low_memory: bool,
) -> "Flow | FusedFlow":
    if (
        isinstance(source, StatevectorSource)
        and isinstance(regularization, Ridge)
        and source.simulator.max_threads == 1
        and angles.size * angles.shape[-1] <= FUSED_METRIC_ENTRIES
    ):
        return FusedFlow(source, np.array([regularization.strength], float), differentiable)
    return Flow(source, angles.shape, regularization, keeps=differentiable and not low_memory)


class Flow:
    """Solves the stages in Python, for any source and regularization. A tape always has an axis of cases.

    Unless the flow `keeps` each stage's solution, its pull-back solves the stage again.
    """

    def __init__(
        self, source: ForwardSource, shape: tuple[int, ...], regularization: Regularization, keeps: bool
    ) -> None:
        self.source, self.shape, self.regularization, self.keeps = source, shape, regularization, keeps
        self.kept: dict[int, Velocity] = {}

    def fill(self, tape: Tape, control: StepControl) -> None:
        """Solve stages until the evolution ends or the tape is full."""
        more = True
        while more:
            equations, solution = self._solve(tape, tape.row)
            if self.keeps:
                self.kept[tape.row] = solution
            more = advance(tape, control, equations, solution.rates)

    def pull_back(self, tape: Tape, tableau: Tableau, cotangents: Array) -> Array:
        """The gradient in the coefficients, given the cotangent of the last row's angles."""
        gradients, shape = [], self.shape
        for row in reversed(range(tape.row)):
            solution = self.kept.pop(row) if self.keeps else self._solve(tape, row)[1]
            terms = solution.adjoint_terms(rates_cotangent(tableau, tape.sizes, cotangents, row))
            terms = [AdjointTerm(mu.reshape(shape), nu.reshape(shape), f) for mu, nu, f in terms]
            in_angles, in_coefficients = cast(EquationSource, self.source).pull_back(
                tape.angles[row].reshape(shape), terms
            )
            cotangents[row] += in_angles
            gradients.append(in_coefficients)
        self.kept.clear()  # adaptive steps solve their last row too
        return np.asarray(np.sum(gradients, axis=0))

    def _solve(self, tape: Tape, row: int) -> tuple[Equations, Velocity]:
        equations = self.source.equations(tape.angles[row].reshape(self.shape))
        if len(self.shape) == 1:
            equations = Equations(*(np.asarray(part)[None] for part in equations))
        return equations, velocity(equations, self.regularization)


class FusedFlow:
    """`Flow` compiled, for the statevector and a ridge. On a few units, Python's overhead would dominate."""

    def __init__(self, source: StatevectorSource, ridge: Array, differentiable: bool) -> None:
        self.simulator, self.hamiltonian = source.simulator, source.hamiltonian
        self.ridge, self.differentiable, self.factors = ridge, differentiable, NO_FACTORS

    def fill(self, tape: Tape, control: StepControl) -> None:
        rows, cases, size = tape.angles.shape
        earlier = self.factors.ravel()
        self.factors = np.empty((rows if self.differentiable else 1, cases, size, size))
        self.factors.ravel()[: len(earlier)] = earlier
        if not _fill(self.simulator.workspace, self.hamiltonian, self.ridge, tape, control, self.factors):
            raise singular_metric(self.ridge)

    def pull_back(self, tape: Tape, tableau: Tableau, cotangents: Array) -> Array:
        factors, self.factors = self.factors, NO_FACTORS
        in_entries = _pull_back(
            self.simulator.workspace, self.hamiltonian, tape, tableau, factors, cotangents
        )
        return self.simulator.pull_back_entries(in_entries)


@kernel
@compiled_beside("qbm_engine.methods.varqite.precompile")
def _fill(
    workspace: Workspace, hamiltonian: Bands, ridge: Array, tape: Tape, control: StepControl, factors: Array
) -> bool:
    """`Flow.fill` in one kernel. Returns whether every metric could be factored."""
    while True:
        row = tape.cursor[ROW]
        equations = stage_equations(new_team(), workspace, hamiltonian, tape.angles[row])
        factor = factors[row % len(factors)]
        if not cholesky.factor(equations.metric, ridge, factor):
            return False
        if not advance(tape, control, equations, cholesky.solve(factor, equations.force)):
            return True


@kernel
def _pull_back(
    workspace: Workspace, hamiltonian: Bands, tape: Tape, tableau: Tableau, factors: Array, cotangents: Array
) -> Array:
    """The gradient in the entries of H."""
    in_entries = np.zeros(hamiltonian.entries.shape)
    for row in range(tape.cursor[ROW] - 1, -1, -1):
        mu = cholesky.solve(factors[row], rates_cotangent(tableau, tape.sizes, cotangents, row))
        term = AdjointTerm(mu, tape.rates[row], 1.0)
        by_task = stage_pull_back(new_team(), workspace, hamiltonian, tape.angles[row], term, in_entries)
        add_rows(cotangents[row], 1.0, np.ones(len(by_task)), by_task, 0)
    return in_entries
