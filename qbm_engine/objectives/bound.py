"""The bound of Amin et al.: L ≤ log Z − Σ w log Tr exp(−Hᵥ), where Hᵥ = ⟨v|H|v⟩ clamps the visible units.

It equals the likelihood where the visible units are classical. Terms that flip them vanish from Hᵥ.
"""

import numpy as np

from qbm_engine.core.paulis import Terms, walsh
from qbm_engine.core.protocol import Array
from qbm_engine.core.structure import independent
from qbm_engine.data.data import Patterns
from qbm_engine.methods.exact.spins import Spins
from qbm_engine.methods.method import Method
from qbm_engine.methods.state import State
from qbm_engine.objectives.base import Loss
from qbm_engine.objectives.likelihood import Likelihood
from qbm_engine.objectives.spec import ObjectiveSpec


class LikelihoodBound(Likelihood):
    def __init__(self, spec: ObjectiveSpec, data: Patterns, terms: Terms, visible: int) -> None:
        super().__init__(spec, data, terms, visible)
        outer, inner = terms.on(0, visible), terms.on(visible, terms.units)
        spectrum = walsh(np.bincount(data.indices, data.weights, 2**visible))
        self.visible_moments = spectrum[outer.signs] * (outer.flips == 0) * (inner.weights == 0)
        """The data's means of the terms that leave the hidden units alone."""

        self.coupling = np.flatnonzero((outer.flips == 0) & (inner.weights > 0))
        monomials, self.monomial_of = outer[self.coupling].distinct()
        self.factors, self.factor_of = inner[self.coupling].distinct()
        self.signs = monomials.values(data.bits)

    def loss(self, state: State) -> Loss:
        coefficients, weights, log_partition = state.coefficients, self.data.weights, state.log_partition()
        table = np.zeros((self.signs.shape[1], len(self.factors)))
        table[self.monomial_of, self.factor_of] = coefficients[self.coupling]
        clamped, slopes = self._clamped(self.signs @ table, state.method)

        def gradient() -> Array:
            gradient = self.visible_moments + log_partition.pull_back(1.0)
            sums = self.signs.T @ (weights[:, None] * slopes)
            gradient[self.coupling] -= sums[self.monomial_of, self.factor_of]
            return np.asarray(gradient)

        return Loss(
            float(log_partition.value + coefficients @ self.visible_moments - weights @ clamped), gradient
        )

    def _clamped(self, fields: Array, method: Method) -> tuple[Array, Array]:
        """log Tr exp(−Hᵥ) for each row, and its gradient. Independent hidden units have a closed form."""
        if independent(self.factors):
            spins = Spins(self.factors)
            return spins.log_partition(fields.T), -spins.expectations(fields.T).T
        clamped = method.for_hidden(self.factors).prepare(fields, differentiable=True).log_partition()
        return clamped.value, clamped.pull_back(np.ones(len(fields)))
