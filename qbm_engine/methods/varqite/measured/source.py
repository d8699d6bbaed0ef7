"""Measured circuits as a source of McLachlan's equations, and of their pull-back."""

from collections.abc import Sequence

import numpy as np

from qbm_engine.backends.outcomes import semidefinite
from qbm_engine.circuits.shift_circuits import Stencil, shift_rule
from qbm_engine.core.protocol import Array
from qbm_engine.methods.varqite.equations import AdjointTerm, Equations, EquationSource
from qbm_engine.methods.varqite.measured.estimator import Estimator, Measurement, supports


class MeasuredSource:
    """Measures A and C with circuits. `simulated` is the statevector's source for the same Hamiltonian.

    That answers at the circuit's start, a stabilizer state that is known in advance. Elsewhere it gives only
    the energy and variance, which are shown in results and do not affect the angles.
    """

    def __init__(self, estimator: Estimator, coefficients: Array, simulated: EquationSource) -> None:
        self.estimator, self.circuits = estimator, estimator.shift_circuits
        self.coefficients, self.simulated = coefficients, simulated
        self._jacobians: dict[bytes, Array] = {}

    def equations(self, angles: Array) -> Equations:
        simulated = self.simulated.equations(angles)
        if self._at_start(angles):
            return simulated
        metric, force = self.measure(angles)
        return simulated._replace(metric=semidefinite(metric), force=force)

    def measure(self, angles: Array) -> tuple[Array, Array]:
        """Unbiased estimates of A and C, from one submission."""
        circuits, size, overlaps = self.circuits, len(angles), self.circuits.overlaps[0]
        slopes = [circuits.slopes(basis) for basis in range(len(circuits.bases))]
        bras = np.broadcast_to(angles, (len(overlaps.first), size))
        means, fidelities = self._measure(angles, slopes, overlaps.second, bras + overlaps.shifts(size), bras)
        jacobian, upper = np.zeros((size, len(self.coefficients))), np.zeros((size, size))
        for stencil, values in zip(slopes, means, strict=True):
            np.add.at(jacobian, stencil.first, stencil.weight[:, None] * values)
        np.add.at(upper, (overlaps.first, overlaps.second), overlaps.weight * fidelities)
        self._jacobians[angles.tobytes()] = jacobian
        return np.eye(size) / 4 + upper + np.triu(upper, 1).T, -0.5 * jacobian @ self.coefficients

    def pull_back(self, angles: Array, terms: Sequence[AdjointTerm]) -> tuple[Array, Array]:
        if self._at_start(angles):
            return self.simulated.pull_back(angles, terms)
        circuits, size = self.circuits, len(angles)
        curvatures = [circuits.curvatures(basis) for basis in range(len(circuits.bases))]
        overlaps, (rows, moved, shifts, weights) = circuits.overlaps[0], self._overlap_slopes()
        bras = angles + shifts[:, None] * np.eye(size)[moved]
        kets = bras + overlaps.shifts(size)[rows]
        means, fidelities = self._measure(angles, curvatures, overlaps.second[rows], kets, bras)

        upper = np.zeros((size, size))
        for stencil, values in zip(curvatures, means, strict=True):
            np.add.at(upper, (stencil.first, stencil.second), stencil.weight * (values @ self.coefficients))
        mu = sum((term.mu for term in terms if term.force_weight), np.zeros(size))
        products = sum((np.outer(term.mu, term.nu) for term in terms), np.zeros((size, size)))
        cotangents = (products + np.tril(products, -1).T)[overlaps.first, overlaps.second] * overlaps.weight
        metric_part = np.bincount(moved, cotangents[rows] * weights * fidelities, size)
        force_part = -0.5 * (upper + np.triu(upper, 1).T) @ mu
        return force_part - metric_part, -0.5 * mu @ self._jacobians[angles.tobytes()]

    def _at_start(self, angles: Array) -> bool:
        return np.array_equal(angles, self.estimator.circuit.initial_angles)

    def _overlap_slopes(self) -> tuple[Array, ...]:
        """For each circuit: its row among the overlaps, the angle that it moves, how far, and its weight."""
        _, frequencies, depends = self.circuits.overlaps
        columns = []
        for frequency in 1, 2:
            rows, moved = np.nonzero(depends & (frequencies == frequency)[:, None])
            for shift, weight in zip(*shift_rule(frequency), strict=True):
                columns.append((rows, moved, np.full(len(rows), shift), np.full(len(rows), weight)))
        return tuple(map(np.concatenate, zip(*columns, strict=True)))

    def _measure(
        self, angles: Array, stencils: list[Stencil], last_angles: Array, kets: Array, bras: Array
    ) -> tuple[list[Array], Array]:
        """For each basis, the terms' means in each row of its stencil; and each pair of states' overlap.

        A term that a row's angles cannot move would add only noise, and is given as 0.
        """
        circuits, masks = self.circuits, supports(self.estimator.terms)
        used = [basis for basis, stencil in enumerate(stencils) if len(stencil.first)]
        distinct = [np.unique(stencils[b].shifts(len(angles)), axis=0, return_inverse=True) for b in used]
        measurements: list[Measurement] = [
            (circuits.bases[b], angles + d[0]) for b, d in zip(used, distinct, strict=True)
        ]
        depths = np.unique(last_angles).tolist()
        measurements += [(last + 1, np.hstack([kets, bras])[last_angles == last]) for last in depths]
        answers = self.estimator.measure(measurements)

        means = [np.zeros((len(s.first), len(masks))) for s in stencils]
        fidelities = np.zeros(len(last_angles))
        for basis, (_, rows), outcomes in zip(used, distinct, answers, strict=False):
            stencil, terms = stencils[basis], circuits.basis_of == basis
            depends = circuits.depends[terms].T
            moving = depends[stencil.first] & depends[stencil.second]
            means[basis][:, terms] = outcomes.parities(masks[terms])[rows] * moving
        for last, outcomes in zip(depths, answers[len(used) :], strict=True):
            fidelities[last_angles == last] = outcomes.zeros()
        return means, fidelities
