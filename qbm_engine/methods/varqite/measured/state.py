"""The state that VarQITE prepared, as its shots show it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from qbm_engine.backends.outcomes import Outcomes
from qbm_engine.circuits.probes import QUARTER, grouped
from qbm_engine.core.matrices import dagger
from qbm_engine.core.paulis import LETTERS, Terms, parity_signs
from qbm_engine.core.protocol import Array, Json
from qbm_engine.methods.exact.method import exact
from qbm_engine.methods.state import Quality, State
from qbm_engine.methods.varqite.measured.instrument import Instrument, supports
from qbm_engine.methods.varqite.state import PreparedState


@dataclass(frozen=True)
class MeasuredQuality(Quality):
    """`fidelity` is that of the noiseless state at the final angles."""

    measured_fidelity: float = 1.0
    """(Σ√(pq))² between the measured and the exact distribution."""


class MeasuredState:
    """`readings` are the final circuit's outcomes by basis. One is all Z, and together they cover the terms.

    No few bases give a state's entropy or its whole matrix, so those are the `noiseless` state's.
    """

    def __init__(
        self, instrument: Instrument, noiseless: PreparedState, readings: dict[str, Outcomes]
    ) -> None:
        self.instrument, self.noiseless, self.readings = instrument, noiseless, readings
        self.terms, self.visible, self.angles = noiseless.terms, noiseless.visible, noiseless.evolution.angles
        self.strings = readings["Z" * self.terms.units].leading(self.visible)
        self._frequencies = self.strings.probabilities()[0]
        self.probabilities = self._frequencies.clip(1 / (2 * self.strings.shots + 2**self.visible))
        """A string that no shot gave counts as half a shot, so that every loss is finite."""

    @cached_property
    def quality(self) -> Quality:
        overlap = np.sqrt(self._frequencies * self._exact.probabilities).sum()
        noiseless = self.noiseless.quality
        return MeasuredQuality(noiseless.fidelity, noiseless.residual, min(1.0, float(overlap**2)))

    @property
    def entropy(self) -> Array:
        return self.noiseless.entropy

    @property
    def log_partition(self) -> Array:
        return np.asarray(self.entropy - self.noiseless.coefficients @ self._means[0])

    def log_partition_gradient(self) -> Array:
        return np.asarray(-self._means[0])

    def density_matrix(self) -> Array:
        return self.noiseless.density_matrix()

    def expectations(self, terms: Terms) -> Array:
        return np.asarray(self._read(terms)[0])

    def pull_back(self, weights: Array) -> Array:
        if self.terms.on(0, self.visible).diagonal:
            return self._by_covariances(weights)
        (outcomes,) = self.instrument.measure([("Z" * self.visible, self._shifted)])
        return self._by_shifts(outcomes.probabilities() @ weights)

    def visible_matrix(self) -> Array:
        """By tomography. Eigenvalues too small for the shots to tell are raised to what they can."""
        paulis, padded = self._tomography
        values, basis = np.linalg.eigh(paulis.matrix(self.expectations(padded)) / 2**self.visible)
        values = values.clip(0.5 * (2**self.visible * self.strings.shots) ** -0.5)
        return np.asarray(basis * (values / values.sum()) @ dagger(basis))

    def pull_back_matrix(self, observable: Array) -> Array:
        paulis = self._tomography[0]
        weights, (bases, homes) = paulis.traces(observable) / 2**self.visible, grouped(paulis)
        answers = self.instrument.measure([(basis, self._shifted) for basis in bases])
        masks = supports(paulis)
        parts = [o.parities(masks[homes == b]) @ weights[homes == b] for b, o in enumerate(answers)]
        return self._by_shifts(np.sum(parts, axis=0))

    def details(self) -> Json:
        columns = *self._means, self._exact.expectations(self.terms)
        rows = zip(self.terms.labels, np.transpose(columns).tolist(), strict=True)
        return self.noiseless.details() | {
            "expectations": {
                label: dict(zip(("measured", "standard_error", "exact"), row, strict=True))
                for label, row in rows
            },
            "counts": {basis: outcomes.counts() for basis, outcomes in self.readings.items()},
        }

    def frequencies(self) -> tuple[Array, Array]:
        return self._frequencies, self.strings.probability_errors()[0]

    def qasm(self) -> str:
        return self.noiseless.qasm()

    @cached_property
    def _exact(self) -> State:
        return exact(self.terms, self.visible).prepare(self.noiseless.coefficients)

    @cached_property
    def _means(self) -> Array:
        return self._read(self.terms)

    @cached_property
    def _tomography(self) -> tuple[Terms, Terms]:
        """Every string on the visible units, and the same as strings on all units."""
        labels = ["".join(letters) for letters in product(LETTERS, repeat=self.visible)]
        return Terms.from_labels(labels), Terms.from_labels(x.ljust(self.terms.units, "I") for x in labels)

    @property
    def _shifted(self) -> Array:
        """Each angle a quarter turn ahead, and then each behind."""
        return np.asarray(self.angles + QUARTER * np.kron([[1], [-1]], np.eye(len(self.angles))))

    def _by_shifts(self, values: Array) -> Array:
        ahead, behind = values.reshape(2, -1)
        return self.noiseless.evolution.pull_back((ahead - behind) / 2)

    def _by_covariances(self, weights: Array) -> Array:
        """Where H leaves the visible strings alone, ∂p(v)/∂θ = p(v)·(⟨P⟩ − ⟨P⟩ᵥ), with ⟨P⟩ᵥ given v."""
        masks, homes = supports(self.terms), self._homes(self.terms)
        stakes, gradient = weights * self.probabilities, np.zeros(len(masks))
        for home, outcomes in enumerate(self.readings.values()):
            joint = outcomes.probabilities().reshape(len(stakes), -1) + 1e-12
            weighted = (stakes[:, None] * joint / joint.sum(axis=1, keepdims=True)).ravel()
            strings = np.flatnonzero(weighted)
            gradient[homes == home] = -parity_signs(masks[homes == home, None] & strings) @ weighted[strings]
        return np.asarray(gradient + stakes.sum() * self._means[0])

    def _homes(self, terms: Terms) -> Array:
        """The first reading that suits each term, or −1."""
        grid, bases = terms.grid()[:, None], Terms.from_labels(self.readings).grid()
        suits = ((grid == bases) | (grid == 0)).all(axis=2)
        return np.where(suits.any(axis=1), suits.argmax(axis=1), -1)

    def _read(self, terms: Terms) -> Array:
        """The terms' means and standard errors, after measuring any bases that they lack."""
        if (lacking := self._homes(terms) < 0).any():
            bases = grouped(terms[lacking])[0]
            answers = self.instrument.measure([(basis, self.angles[None]) for basis in bases])
            self.readings |= zip(bases, answers, strict=True)
        homes, masks, found = self._homes(terms), supports(terms), np.zeros((2, len(terms)))
        for home, outcomes in enumerate(self.readings.values()):
            chosen = masks[homes == home]
            found[:, homes == home] = (
                outcomes.parities(chosen)[0].clip(-1, 1),
                outcomes.parity_errors(chosen)[0],
            )
        return found
