"""McLachlan's equations from circuits that measure many light cones at once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.random import Generator

from qbm_engine.backends.executor import Executor, Request
from qbm_engine.backends.outcomes import Outcomes, semidefinite
from qbm_engine.circuits import qiskit_form
from qbm_engine.circuits.circuit import Circuit
from qbm_engine.circuits.parallel_shifts import ParallelShifts
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.methods.varqite.banded.measured.cost import parallel_shifts
from qbm_engine.methods.varqite.equations import Equations, ForwardSource
from qbm_engine.methods.varqite.measured.estimator import supports
from qbm_engine.simulators.mps.aer import ALONG_A_LINE
from qbm_engine.simulators.mps.line import line_for

REQUEST_TALLIES = 2**16
"""A request's rows share few outcomes, so its tallies grow as rows² × shots. Each sends its circuit anew."""


class LineEstimator:
    """Measures one ansatz on one backend. Each form of circuit is built, and so transpiled, only once."""

    def __init__(self, executor: Executor, circuit: Circuit, terms: Terms, simulable: bool) -> None:
        self.simulable = simulable
        self.executor, self.circuit, self.terms, self.line = executor, circuit, terms, line_for(terms)
        self._in_bases: dict[str, qiskit_form.QiskitForm] = {}

    @cached_property
    def shifts(self) -> ParallelShifts:
        return parallel_shifts(self.circuit, self.terms)

    def read(self, bases: Sequence[str], angles: Array, repeats: int) -> list[Outcomes]:
        """The state in each basis, with the shots of so many repeats in one row."""
        rows, extrapolated = np.tile(angles, (repeats, 1)), self.executor.spec.zero_noise_extrapolation
        forms = [self._in_basis(basis) for basis in bases]
        requests = [Request(it.circuit, it.values(rows), extrapolated=extrapolated) for it in forms]
        return [_pooled(outcomes) for outcomes in self.executor.run(requests)]

    def equations(self, angles: Array, coefficients: Array) -> tuple[Array, Array, float]:
        """Unbiased estimates of A, C and ⟨H⟩."""
        shifts, size = self.shifts, len(angles)
        kets = angles + shifts.overlaps.shifts(size)
        runs = [(self._overlap, np.hstack([kets, np.broadcast_to(angles, kets.shape)]))]
        for letters, slopes in zip(shifts.bases, shifts.slopes, strict=True):
            runs.append((self._in_basis(letters), np.vstack([angles + slopes.shifts(size), angles])))
        most = max(1, math.isqrt(REQUEST_TALLIES // self.executor.shots))
        requests = [
            Request(form.circuit, form.values(rows[first : first + most]))
            for form, rows in runs
            for first in range(0, len(rows), most)
        ]
        answers = (row for outcomes in self.executor.run(requests) for row in _rows(outcomes))
        metric, force, energy = self._metric(list(islice(answers, len(kets)))), np.zeros(size), 0.0
        masks = supports(self.terms)
        for basis, (stencil, _, _, circuit_of) in enumerate(shifts.slopes):
            own = shifts.basis_of == basis
            means = np.vstack([it.parities(masks[own]) for it in islice(answers, len(runs[1 + basis][1]))])
            moved = means[circuit_of] * shifts.depends[own].T[stencil.first]
            force -= np.bincount(stencil.first, stencil.weight * (moved @ coefficients[own]), size) / 2
            energy += means[-1] @ coefficients[own]
        return metric, force, energy

    def _metric(self, outcomes: list[Outcomes]) -> Array:
        (stencil, firsts, lasts, circuit_of), size = self.shifts.overlaps, self.circuit.size
        bits = self.circuit.qubits - 1 - np.column_stack([self.line.order, self.line.order + len(self.line)])
        fidelities = [
            outcomes[circuit].marginal(bits[first : last + 1].ravel()).zeros().item()
            for first, last, circuit in zip(firsts, lasts, circuit_of, strict=True)
        ]
        upper = np.zeros((size, size))
        np.add.at(upper, (stencil.first, stencil.second), stencil.weight * fidelities)
        return np.asarray(np.eye(size) / 4 + upper + np.triu(upper, 1).T)

    @cached_property
    def _overlap(self) -> qiskit_form.QiskitForm:
        return self._marked(qiskit_form.overlap(self.circuit))

    def _in_basis(self, basis: str) -> qiskit_form.QiskitForm:
        if basis not in self._in_bases:
            self._in_bases[basis] = self._marked(qiskit_form.in_basis(self.circuit, basis))
        return self._in_bases[basis]

    def _marked(self, form: qiskit_form.QiskitForm) -> qiskit_form.QiskitForm:
        form.circuit.metadata[ALONG_A_LINE] = self.simulable
        return form


def _rows(outcomes: Outcomes) -> Iterator[Outcomes]:
    """Each row, with only the strings that it has."""
    for tallies in outcomes.tallies:
        yield replace(outcomes, strings=outcomes.strings[tallies > 0], tallies=tallies[None, tallies > 0])


def _pooled(outcomes: Outcomes) -> Outcomes:
    amplified = None if outcomes.amplified is None else _pooled(outcomes.amplified)
    return replace(outcomes, tallies=outcomes.tallies.sum(axis=0, keepdims=True), amplified=amplified)


class MeasuredLineSource:
    """A simulation, if there is one, gives the stabilizer state at the start, and the variance of H.

    The variance is only shown in results, and does not affect the angles.
    """

    def __init__(
        self, estimator: LineEstimator, coefficients: Array, simulated: ForwardSource | None
    ) -> None:
        self.estimator, self.coefficients, self.simulated = estimator, coefficients, simulated

    def equations(self, angles: Array) -> Equations:
        known = self.simulated.equations(angles) if self.simulated else None
        if known and not angles.any():
            return known
        metric, force, energy = self.estimator.equations(angles, self.coefficients)
        return Equations(
            semidefinite(metric), force, np.array(energy), known.variance if known else np.zeros(())
        )


class RehearsedSource:
    """Simulated equations, with about the noise that so many shots would give them."""

    def __init__(
        self,
        simulated: ForwardSource,
        shifts: ParallelShifts,
        coefficients: Array,
        shots: int,
        random: Generator,
    ) -> None:
        self.simulated, self.random, stencil = simulated, random, shifts.overlaps.stencil
        self.metric_errors = np.zeros((shifts.depends.shape[1],) * 2)
        np.add.at(self.metric_errors, (stencil.first, stencil.second), stencil.weight**2 / (4 * shots))
        self.metric_errors **= 0.5
        self.force_errors = np.sqrt(coefficients**2 @ shifts.depends / (8 * shots))

    def equations(self, angles: Array) -> Equations:
        exact = self.simulated.equations(angles)
        if not angles.any():
            return exact
        upper = self.random.normal(0, self.metric_errors)
        metric = semidefinite(exact.metric + upper + np.triu(upper, 1).T)
        return exact._replace(metric=metric, force=self.random.normal(exact.force, self.force_errors))
