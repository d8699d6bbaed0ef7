"""Independent units in closed form: in a field f, Tr exp(−f·σ) = 2 cosh‖f‖ and ⟨σ⟩ = −f tanh‖f‖ / ‖f‖."""

import numpy as np

from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array


class Spins:
    """Units under distinct terms that each act on one of them at most.

    Fields have an axis of terms followed by an axis of cases: each case is one Hamiltonian.
    """

    def __init__(self, terms: Terms) -> None:
        self.constant = np.flatnonzero(terms.weights == 0)
        self.acting = np.flatnonzero(terms.weights)
        units, self.unit_of = np.unique(terms.sites[self.acting, 0], return_inverse=True)
        letters = terms.letters[self.acting, 0]
        self.axes = [(self.unit_of[letters == axis], self.acting[letters == axis]) for axis in set(letters)]
        self.count = len(units)
        self.idle = (terms.units - len(units)) * np.log(2)

    def log_partition(self, fields: Array) -> Array:
        norms = self._norms(fields)
        # One logarithm serves all units: each factor is at most 2, and there are at most a thousand.
        excess = np.log(np.prod(1 + np.exp(-2 * norms), axis=-2))
        return np.asarray(
            norms.sum(axis=-2) + excess + self.idle - fields[..., self.constant, :].sum(axis=-2)
        )

    def expectations(self, fields: Array) -> Array:
        """The expectation value of each term, in each case."""
        norms, expectations = self._norms(fields), np.ones_like(fields)
        responses = np.tanh(norms) / -norms
        expectations[..., self.acting, :] = fields[..., self.acting, :] * responses[..., self.unit_of, :]
        return expectations

    def entropy(self, fields: Array) -> Array:
        norms = self._norms(fields)
        odds = np.exp(-2 * norms)
        return np.asarray((np.log1p(odds) + 2 * norms * odds / (1 + odds)).sum(axis=-2) + self.idle)

    def _norms(self, fields: Array) -> Array:
        squares = np.full((*fields.shape[:-2], self.count, fields.shape[-1]), 1e-300)
        for units, terms in self.axes:
            squares[..., units, :] += np.square(fields[..., terms, :])
        return np.asarray(np.sqrt(squares, out=squares))
