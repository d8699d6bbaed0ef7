"""The state that VarQITE prepared, as estimated from its measurements."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.random import Generator

from qbm_engine.backends.outcomes import Outcomes
from qbm_engine.circuits.shift_circuits import QUARTER_TURN, measurement_bases
from qbm_engine.core.capabilities import Quantity, scalar
from qbm_engine.core.matrices import dagger
from qbm_engine.core.paulis import LETTERS, Terms, parity_signs
from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Report
from qbm_engine.data.data import Patterns
from qbm_engine.methods.shots import kept_shots
from qbm_engine.methods.state import Quality, State, classical_fidelity
from qbm_engine.methods.tabulated import Tabulated
from qbm_engine.methods.varqite.measured.estimator import first_basis_of, supports
from qbm_engine.methods.varqite.state import PreparedState

if TYPE_CHECKING:
    from qbm_engine.methods.varqite.measured.method import MeasuredVarqite

LARGE_BIAS = 0.2
"""Noise that moves an expectation by this much has destroyed a good part of the state."""


@dataclass(frozen=True)
class MeasuredQuality(Quality):
    """The quality of a measured state. Its `fidelity` is that of the noiseless state at the final angles."""

    measured_fidelity: float = 1.0
    """(Σ√(pq))² between the measured and the exact distribution."""


class MeasuredState(Tabulated, State):
    """A state that is known by its `readings`: counts in the Z basis, and in bases that cover the terms.

    A few bases give neither the entropy nor the whole matrix, so those are the `noiseless` state's.
    """

    def __init__(
        self, method: "MeasuredVarqite", noiseless: PreparedState, readings: dict[str, Outcomes]
    ) -> None:
        super().__init__(method, noiseless.coefficients)
        self.estimator, self.noiseless, self.readings = method.estimator, noiseless, readings
        self.runs, self.exact_loss = method.runs, method.exact_loss
        self.angles = noiseless.evolution.angles
        self.strings = readings["Z" * self.terms.units].leading(self.visible)
        self._frequencies = self.strings.probabilities()[0]
        self._probabilities = self._frequencies.clip(1 / (2 * self.strings.shots + 2**self.visible))
        """A string that no shot gave counts as half a shot, so that every loss is finite."""

    @cached_property
    def reference(self) -> State:
        return cast(State, self.noiseless.reference)

    @cached_property
    def quality(self) -> Quality:
        measured = classical_fidelity(self._frequencies, self.reference.probabilities().value)
        return MeasuredQuality(self.noiseless.quality.fidelity, self.noiseless.quality.residual, measured)

    def entropy(self) -> Array:
        return self.noiseless.entropy()

    def entropy_error(self) -> None:
        return None

    def density_matrix(self) -> Array:
        return self.noiseless.density_matrix()

    def expectations(self, terms: Terms) -> Quantity:
        """Terms that are read in one basis share their shots, so their errors go together."""
        (means, errors), basis_of, blocks = self._read(terms), first_basis_of(terms, self.readings), []
        for position, outcomes in enumerate(self.readings.values()):
            own = outcomes.parity_deviations(supports(terms)[basis_of == position])
            blocks.append(np.zeros((len(own), len(terms))))
            blocks[-1][:, basis_of == position] = own
        return Quantity(means, errors, deviations=np.vstack(blocks), resolution=1 / self.strings.shots)

    def log_partition(self) -> Quantity:
        if self.exact_loss:
            return self.reference.log_partition()
        return scalar(self.entropy() - self.coefficients @ self._means[0], lambda: -self._means[0])

    def frequencies(self) -> Quantity:
        return Quantity(self._frequencies, self.strings.probability_errors()[0])

    def probabilities(self) -> Quantity:
        def by_shifts(weights: Array) -> Array:
            (outcomes,) = self.estimator.measure([("Z" * self.visible, self._shifted)])
            return self._by_shifts(outcomes.probabilities() @ weights)

        classical = self.terms.on(0, self.visible).diagonal
        return Quantity(self._probabilities, pull_back=self._by_covariances if classical else by_shifts)

    def visible_matrix(self) -> Quantity:
        """The visible units' state by tomography, with eigenvalues raised to what the shots can resolve."""
        paulis, padded = self._tomography
        values, basis = np.linalg.eigh(paulis.matrix(self._read(padded)[0]) / 2**self.visible)
        values = values.clip(0.5 * (2**self.visible * self.strings.shots) ** -0.5)

        def pull_back(observable: Array) -> Array:
            weights = paulis.traces(observable) / 2**self.visible
            bases, basis_of = measurement_bases(paulis)
            answers = self.estimator.measure([(basis, self._shifted) for basis in bases])
            masks = supports(paulis)
            parts = [o.parities(masks[basis_of == b]) @ weights[basis_of == b] for b, o in enumerate(answers)]
            return self._by_shifts(np.sum(parts, axis=0))

        return Quantity(basis * (values / values.sum()) @ dagger(basis), pull_back=pull_back)

    def samples(self, count: int, given: Patterns, random: Generator) -> Array:
        def again(runs: int, repeat: int) -> Outcomes:
            return self.estimator.measure([("Z" * self.visible, np.tile(self.angles, (runs, 1)))], repeat)[0]

        return kept_shots(self.strings, again, self.reference, count, given, random)

    def report(self, beta: float = 1.0, offset: float = 0.0) -> Report:
        columns = np.vstack([self._means, self.reference.expectations(self.terms).value])
        details = {
            "expectations": {
                label: dict(zip(("measured", "standard_error", "exact"), row, strict=True))
                for label, row in zip(self.terms.labels, columns.T.tolist(), strict=True)
            },
            "counts": {basis: outcomes.counts() for basis, outcomes in self.readings.items()},
        }
        own = Report(warnings=self._noise_warnings(*columns), details=details)
        return self.noiseless.report(beta, offset) + own

    def _noise_warnings(self, measured: Array, errors: Array, exact: Array) -> list[str]:
        """Warn if a mean is off by far more than the 2√(1 − F) that the noiseless fidelity F explains."""
        if self.runs == "feedback":  # the Hamiltonian was chosen for the measured state, and not for its own
            return []
        gaps = np.abs(measured - exact) - 4 * errors
        if gaps[worst := gaps.argmax()] < LARGE_BIAS + 2 * math.sqrt(max(0, 1 - self.quality.fidelity)):
            return []
        return [
            f"The device's noise spoils the state: {self.terms.labels[worst]} reads {measured[worst]:.2f}, "
            f"and should be {exact[worst]:.2f}. "
            "Try another device, fewer terms, or zero_noise_extrapolation."
        ]

    @cached_property
    def _means(self) -> Array:
        return self._read(self.terms)

    @cached_property
    def _tomography(self) -> tuple[Terms, Terms]:
        """Every string on the visible units, and the same as strings on all units."""
        labels = ["".join(letters) for letters in itertools.product(LETTERS, repeat=self.visible)]
        return Terms.from_labels(labels), Terms.from_labels(x.ljust(self.terms.units, "I") for x in labels)

    @property
    def _shifted(self) -> Array:
        """Rows of angles for the parameter-shift rule: each angle raised by π/2, and then each lowered."""
        return np.asarray(self.angles + QUARTER_TURN * np.kron([[1], [-1]], np.eye(len(self.angles))))

    def _by_shifts(self, values: Array) -> Array:
        ahead, behind = values.reshape(2, -1)
        return self.noiseless.evolution.pull_back((ahead - behind) / 2)

    def _by_covariances(self, weights: Array) -> Array:
        """Where H leaves the visible strings alone, ∂p(v)/∂θ = p(v)·(⟨P⟩ − ⟨P⟩ᵥ), with ⟨P⟩ᵥ given v."""
        masks, basis_of = supports(self.terms), first_basis_of(self.terms, self.readings)
        in_logs, gradient = weights * self._probabilities, np.zeros(len(masks))
        for position, outcomes in enumerate(self.readings.values()):
            joint = outcomes.probabilities().reshape(len(in_logs), -1) + 1e-12
            weighted = (in_logs[:, None] * joint / joint.sum(axis=1, keepdims=True)).ravel()
            strings = np.flatnonzero(weighted)
            gradient[basis_of == position] = (
                -parity_signs(masks[basis_of == position, None] & strings) @ weighted[strings]
            )
        return np.asarray(gradient + in_logs.sum() * self._means[0])

    def _read(self, terms: Terms) -> Array:
        """The terms' means and standard errors, after measuring any bases that they lack."""
        if (lacking := first_basis_of(terms, self.readings) < 0).any():
            bases = measurement_bases(terms[lacking])[0]
            answers = self.estimator.read_out([(basis, self.angles[None]) for basis in bases])
            self.readings |= zip(bases, answers, strict=True)
        basis_of, masks, found = (
            first_basis_of(terms, self.readings),
            supports(terms),
            np.zeros((2, len(terms))),
        )
        for position, outcomes in enumerate(self.readings.values()):
            chosen = masks[basis_of == position]
            (means,), (errors,) = outcomes.parities_with_errors(chosen)
            found[:, basis_of == position] = means.clip(-1, 1), errors
        return found
