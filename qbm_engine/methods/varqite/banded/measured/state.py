"""The state of a wide circuit, as estimated from its shots."""

import json
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from qbm_engine.circuits.algebra import parities
from qbm_engine.circuits.shift_circuits import measurement_bases
from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Figures, Report, Source
from qbm_engine.methods.state import Quality
from qbm_engine.methods.varqite.banded.state import BandedState
from qbm_engine.methods.varqite.equations import Equations
from qbm_engine.methods.varqite.evolution import Evolution
from qbm_engine.methods.varqite.measured.estimator import first_basis_of, supports
from qbm_engine.methods.varqite.state import evolution_report

if TYPE_CHECKING:
    from qbm_engine.methods.varqite.banded.measured.method import MeasuredLine

CORRELATED_SHOTS = 1000
"""The correlations between the terms' errors come from this many shots, which gives a sum's error to 2%."""
LARGE_BIAS = 0.2
"""An expectation that is off by this much, beyond its shot noise, gets a warning."""


class MeasuredLineState(BandedState):
    """Expectations come from counts. The fidelity is that of the noiseless state at the same angles."""

    method: "MeasuredLine"

    def __init__(self, method: "MeasuredLine", coefficients: Array, evolution: Evolution) -> None:
        super().__init__(method, coefficients, evolution)
        answers = method.estimator.read(method.bases, evolution.angles, method.repeats)
        self.readings = dict(zip(method.bases, answers, strict=True))

    @cached_property
    def quality(self) -> Quality | None:
        return super().quality if self.method.simulable else None

    def expectations(self, terms: Terms) -> Quantity:
        return self._measured if terms is self.terms else self._read(terms)

    def entropy(self) -> Array:
        """That of the noiseless state, since a few bases cannot show what noise has added."""
        if not self.method.simulable:
            return super().entropy()
        return BandedState(self.method, self.coefficients, self.evolution).entropy()

    def entropy_error(self) -> None:
        return None

    def report(self, beta: float = 1.0, offset: float = 0.0) -> Report:
        found = self._measured
        exact = self.reference.expectations(self.terms).value if self.reference else None
        columns = {"measured": found.value, "standard_error": found.error, "exact": exact}
        by_term = {
            label: {name: float(values[term]) for name, values in columns.items() if values is not None}
            for term, label in enumerate(self._labels)
        }
        counts = {basis: outcomes.counts() for basis, outcomes in self.readings.items()}
        own = Report(
            details={"expectations": by_term}, artifacts={"counts.json": json.dumps(counts).encode()}
        )
        if exact is not None:
            deviation = {"measured_deviation": float(np.sqrt(np.mean((found.value - exact) ** 2)))}
            own += Report([Figures(deviation, Source.ACCURACY_CHECK)], self._bias_warnings(exact))
        if self.method.simulable:
            return super().report(beta, offset) + own
        energy = float(self.energy(self.coefficients).value)
        path = evolution_report(self.evolution, AtRest(energy), self.method.simulator.circuit, beta, offset)
        del path.details["evolution"]["residual"]  # it needs the variance of H, which no circuit measured
        return path + self._checked(beta, offset) + own

    def _bias_warnings(self, exact: Array) -> list[str]:
        found = self._measured
        gaps = np.abs(found.value - exact) - 4 * found.error
        if gaps[worst := int(gaps.argmax())] < LARGE_BIAS:
            return []
        label = self._labels[worst]
        return [
            f"The measured state is far from the Gibbs state: {label} reads {found.value[worst]:.2f}, and "
            f"should be {exact[worst]:.2f}. Try a lower beta, another ansatz, or zero_noise_extrapolation."
        ]

    @property
    def _labels(self) -> list[str]:
        """The terms' labels, as results show them."""
        return list(self.terms.by_label(self.coefficients) or ())

    @cached_property
    def _measured(self) -> Quantity:
        return self._read(self.terms)

    def _read(self, terms: Terms) -> Quantity:
        """The terms' means with their errors, after measuring any bases that they lack."""
        if (lacking := first_basis_of(terms, self.readings) < 0).any():
            bases = measurement_bases(terms[lacking])[0]
            answers = self.method.estimator.read(bases, self.evolution.angles, self.method.repeats)
            self.readings |= zip(bases, answers, strict=True)
        reading_of, masks, random = (
            first_basis_of(terms, self.readings),
            supports(terms),
            np.random.default_rng(0),
        )
        (means, errors), signs = np.zeros((2, len(terms))), np.zeros((CORRELATED_SHOTS, len(terms)))
        for position, outcomes in enumerate(self.readings.values()):
            if (own := reading_of == position).any():
                [means[own]], [errors[own]] = outcomes.parities_with_errors(masks[own])
                shots = np.resize(outcomes.samples(random), CORRELATED_SHOTS)
                signs[:, own] = parities(shots[:, None] & masks[own])
        signs -= signs.mean(axis=0)
        deviations = signs * errors / np.linalg.norm(signs, axis=0).clip(1e-9)
        least = 1 / min(outcomes.shots for outcomes in self.readings.values())
        return Quantity(means.clip(-1, 1), errors, deviations=deviations, resolution=least)


class AtRest:
    """Equations that only carry a measured energy, for the end of a path that was not simulated."""

    def __init__(self, energy: float) -> None:
        self.energy = energy

    def equations(self, angles: Array) -> Equations:
        return Equations(np.eye(len(angles)), np.zeros(len(angles)), np.array(self.energy), np.zeros(()))
