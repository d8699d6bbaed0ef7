"""What shots do to McLachlan's equations, and an imitation of it that costs no circuits."""

from collections.abc import Sequence

import numpy as np

from qbm_engine.backends.outcomes import semidefinite
from qbm_engine.circuits.shift_circuits import ShiftCircuits
from qbm_engine.core.protocol import Array
from qbm_engine.methods.varqite.equations import AdjointTerm, Equations, EquationSource

OVERLAP_VARIANCE = 3 / 16
"""Of one shot, where two quarter turns leave an overlap of about 1/4."""


class NoisySource:
    """The statevector's equations, with normal errors of about the size that so many shots would leave."""

    def __init__(
        self, known: EquationSource, shift_circuits: ShiftCircuits, coefficients: Array, shots: int, seed: int
    ) -> None:
        self.known, self.random, self.started = known, np.random.default_rng(seed), False
        stencil, variances = shift_circuits.overlaps[0], np.zeros((shift_circuits.size, shift_circuits.size))
        np.add.at(variances, (stencil.first, stencil.second), stencil.weight**2 * OVERLAP_VARIANCE)
        self.metric_errors = np.sqrt(variances / shots)
        self.force_errors = np.sqrt(coefficients**2 @ shift_circuits.depends / (8 * shots))

    def equations(self, angles: Array) -> Equations:
        known, started, self.started = self.known.equations(angles), self.started, True
        if not started:  # the first stage is known in advance
            return known
        upper = self.metric_errors * self.random.standard_normal(self.metric_errors.shape)
        force = known.force + self.force_errors * self.random.standard_normal(len(angles))
        return known._replace(metric=semidefinite(known.metric + upper + upper.T), force=force)

    def pull_back(self, angles: Array, adjoint_terms: Sequence[AdjointTerm]) -> tuple[Array, Array]:
        return self.known.pull_back(angles, adjoint_terms)
