"""The differential equation ω̇(ω): solving a tape's stages in turn, and going back through them."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array
from qbm_engine.methods.varqite import cholesky, mclachlan, velocity
from qbm_engine.methods.varqite.equations import Equations, EquationSource, Pull
from qbm_engine.methods.varqite.runge_kutta import Tableau, add_rows, rates_cotangent
from qbm_engine.methods.varqite.statevector import StatevectorSource
from qbm_engine.methods.varqite.stepping import ROW, Control, Tape, advance
from qbm_engine.simulators.statevector import vectors
from qbm_engine.simulators.statevector.team import new_crew
from qbm_engine.simulators.statevector.tiles import Tiles

Solve: TypeAlias = Callable[[Equations], velocity.Velocity]


class Flow:
    """Of any source and any solve. A tape has an axis of cases, which the source's angles may lack.

    Unless it `keeps` each stage's solution, the way back solves the stage again.
    """

    def __init__(self, source: EquationSource, shape: tuple[int, ...], solve: Solve, keeps: bool) -> None:
        self.source, self.shape, self.solve, self.keeps = source, shape, solve, keeps
        self.velocities: dict[int, velocity.Velocity] = {}

    def fill(self, tape: Tape, control: Control) -> None:
        """Until the evolution ends, or the tape does."""
        more = True
        while more:
            equations = self._equations(tape, tape.row)
            solution = self.solve(equations)
            if self.keeps:
                self.velocities[tape.row] = solution
            more = advance(tape, control, equations, solution.rates)

    def pull_back(self, tape: Tape, tableau: Tableau, cotangents: Array) -> Array:
        """The gradient in the coefficients, given the cotangent of the last row's angles."""
        gradients = []
        for row in reversed(range(tape.row)):
            solution = self.velocities.pop(row) if self.keeps else self.solve(self._equations(tape, row))
            pulls = solution.pulls(rates_cotangent(tableau, tape.sizes, cotangents, row))
            pulls = [Pull(mu.reshape(self.shape), nu.reshape(self.shape), forced) for mu, nu, forced in pulls]
            in_angles, in_coefficients = self.source.pull_back(tape.angles[row].reshape(self.shape), pulls)
            cotangents[row] += in_angles
            gradients.append(in_coefficients)
        self.velocities.clear()  # adaptive steps solve their last row too
        return np.asarray(np.sum(gradients, axis=0))

    def _equations(self, tape: Tape, row: int) -> Equations:
        found = self.source.equations(tape.angles[row].reshape(self.shape))
        return found if len(self.shape) > 1 else Equations(*(np.asarray(part)[None] for part in found))


class FusedFlow:
    """The same loops for the statevector and a ridge, compiled: a small stage is quicker than Python."""

    def __init__(self, source: StatevectorSource, ridge: Array, differentiable: bool) -> None:
        self.source, self.ridge, self.differentiable = source, ridge, differentiable
        self.factors = np.empty(0)

    def fill(self, tape: Tape, control: Control) -> None:
        rows, cases, size = tape.angles.shape
        earlier = self.factors.ravel()
        self.factors = np.empty((rows if self.differentiable else 1, cases, size, size))
        self.factors.ravel()[: len(earlier)] = earlier
        if not _fill(*self.source.arguments, self.ridge, tape, control, self.factors):
            raise velocity.singular(self.ridge)

    def pull_back(self, tape: Tape, tableau: Tableau, cotangents: Array) -> Array:
        factors, self.factors = self.factors, np.empty(0)
        return self.source.in_coefficients(
            _pull_back(*self.source.arguments, tape, tableau, factors, cotangents)
        )


@kernel
def _fill(
    tables: Tiles,
    start: Array,
    hamiltonian: vectors.Bands,
    room: mclachlan.Room,
    ridge: Array,
    tape: Tape,
    control: Control,
    factors: Array,
) -> bool:
    """Says whether every metric could be factored."""
    while True:
        row = tape.cursor[ROW]
        equations = Equations(
            *mclachlan.equations(new_crew(), tables, start, hamiltonian, room, tape.angles[row])
        )
        factor = factors[row % len(factors)]
        if not cholesky.factor(equations.metric, ridge, factor):
            return False
        if not advance(tape, control, equations, cholesky.solve(factor, equations.force)):
            return True


@kernel
def _pull_back(
    tables: Tiles,
    start: Array,
    hamiltonian: vectors.Bands,
    room: mclachlan.Room,
    tape: Tape,
    tableau: Tableau,
    factors: Array,
    cotangents: Array,
) -> Array:
    """The gradient in the entries of H."""
    entries = np.zeros(hamiltonian.entries.shape)
    for row in range(tape.cursor[ROW] - 1, -1, -1):
        weights = cholesky.solve(factors[row], rates_cotangent(tableau, tape.sizes, cotangents, row))
        pull = Pull(weights, tape.rates[row], 1.0)
        shares = mclachlan.pull_back(
            new_crew(), tables, start, hamiltonian, room, tape.angles[row], pull, entries
        )
        add_rows(cotangents[row], 1.0, np.ones(len(shares)), shares, 0)
    return entries
