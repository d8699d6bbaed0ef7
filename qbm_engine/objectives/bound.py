"""The bound of Amin et al.: L ≤ log Z − Σ w log Tr exp(−Hᵥ), where Hᵥ = ⟨v|H|v⟩ clamps the visible units.

It equals the likelihood where the visible units are classical. Terms that flip them vanish from Hᵥ.
"""

import numpy as np

from qbm_engine.core.paulis import Terms, walsh
from qbm_engine.core.protocol import Array
from qbm_engine.core.structure import independent
from qbm_engine.data.data import Patterns
from qbm_engine.methods.exact.spins import Spins
from qbm_engine.methods.state import Preparation, State
from qbm_engine.objectives.base import Loss
from qbm_engine.objectives.likelihood import Likelihood


class LikelihoodBound(Likelihood):
    def __init__(self, data: Patterns, terms: Terms) -> None:
        super().__init__(data)
        visible = data.bits.shape[1]
        outer, inner = terms.on(0, visible), terms.on(visible, terms.units)
        spectrum = walsh(np.bincount(self.strings, self.weights, 2**visible))
        self.moments = spectrum[outer.signs] * (outer.flips == 0) * (inner.weights == 0)
        """The data's means of the terms that leave the hidden units alone."""

        self.coupling = np.flatnonzero((outer.flips == 0) & (inner.weights > 0))
        monomials, self.monomial_of = outer[self.coupling].distinct()
        self.factors, self.factor_of = inner[self.coupling].distinct()
        self.signs = monomials.values(data.bits)

    def loss(self, weights: Array, state: State, preparation: Preparation) -> Loss:
        table = np.zeros((self.signs.shape[1], len(self.factors)))
        table[self.monomial_of, self.factor_of] = weights[0, self.coupling]
        clamped, slopes = self._clamped(self.signs @ table, preparation)

        def gradient() -> Array:
            gradient = self.moments + state.log_partition_gradient()
            sums = self.signs.T @ (self.weights[:, None] * slopes)
            gradient[self.coupling] -= sums[self.monomial_of, self.factor_of]
            return np.asarray(gradient)

        return Loss(float(state.log_partition + weights[0] @ self.moments - self.weights @ clamped), gradient)

    def _clamped(self, fields: Array, preparation: Preparation) -> tuple[Array, Array]:
        """log Tr exp(−H) of the hidden units for each row, and its gradient in the fields."""
        if independent(self.factors):
            spins = Spins(self.factors)
            return spins.log_partition(fields.T), -spins.expectations(fields.T).T
        states = preparation.on(self.factors).prepare(fields, differentiable=True)
        return states.log_partition, states.log_partition_gradient()
