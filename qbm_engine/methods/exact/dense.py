"""The Gibbs state of any Hamiltonian, from one eigendecomposition."""

import numpy as np

from qbm_engine.core.matrices import dagger, entropy, visible_rows
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array, Json
from qbm_engine.methods.exact import kernels
from qbm_engine.methods.exact.base import ExactMethod
from qbm_engine.methods.state import Quality

FEW_BANDS = 256
"""Past this, a whole matrix product is quicker than its entries on the terms' bands."""


class Diagonalization(ExactMethod):
    @property
    def numbers(self) -> int:
        """About how many one state takes."""
        return int(4**self.terms.units)

    def prepare(self, coefficients: Array, differentiable: bool = False) -> "DenseState":
        return DenseState(self.terms, self.visible, coefficients)


class DenseState:
    """ρ = U diag(w) U†, where H = U diag(E) U† and w = exp(−E)/Z. Leading axes are a batch."""

    quality = Quality()

    def __init__(self, terms: Terms, visible: int, coefficients: Array) -> None:
        self.terms, self.visible, self.batch = terms, visible, coefficients.shape[:-1]
        self._energies, self._basis = np.linalg.eigh(terms.matrix(coefficients.reshape(-1, len(terms))))
        self._weights, log_partition, probabilities = kernels.populate(
            self._energies, self._basis, 2**visible
        )
        self.log_partition = log_partition.reshape(self.batch)
        self.probabilities = probabilities.reshape(*self.batch, -1)

    @property
    def root(self) -> Array:
        root = self._basis * np.sqrt(self._weights[:, None])
        return np.asarray(root.reshape(*self.batch, *root.shape[1:]))

    @property
    def entropy(self) -> Array:
        return entropy(self._weights).reshape(self.batch)

    def density_matrix(self) -> Array:
        root = self.root
        return np.asarray(root @ dagger(root))

    def visible_matrix(self) -> Array:
        root = visible_rows(self.root, self.visible)
        return np.asarray(root @ dagger(root))

    def expectations(self, terms: Terms) -> Array:
        return self._traces(terms, self._basis * self._weights[:, None])

    def log_partition_gradient(self) -> Array:
        return -self.expectations(self.terms)

    def pull_back(self, weights: Array) -> Array:
        """Only the strings that have a weight take part, which for a likelihood are those in the data."""
        conjugates, weighed = kernels.weighed_rows(self._basis, weights.reshape(len(self._basis), -1))
        return self._pull_back(conjugates.mT @ weighed)

    def pull_back_matrix(self, observable: Array) -> Array:
        applied = observable @ visible_rows(self._basis, self.visible)
        return self._pull_back(dagger(self._basis) @ applied.reshape(self._basis.shape))

    def _pull_back(self, observable: Array) -> Array:
        """For O in the eigenbasis, d Tr(Oρ) = Tr(dH · (⟨O⟩ρ − L∘O)), with L the logarithmic means of w."""
        kernels.respond(observable, self._energies, self._weights)
        return self._traces(self.terms, self._basis @ observable)

    def _traces(self, terms: Terms, left: Array) -> Array:
        """Tr(P · left · U†) for each term."""
        if len(terms.partners) > FEW_BANDS:
            return terms.traces(left @ dagger(self._basis)).reshape(*self.batch, -1)
        entries = kernels.product_entries(left, self._basis, terms.partners)
        return terms.band_traces(entries).reshape(*self.batch, -1)

    def details(self) -> Json:
        return {}
