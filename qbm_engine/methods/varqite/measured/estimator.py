"""Measuring one ansatz on one backend. Each form of measurement circuit is built only once."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from qbm_engine.backends.executor import Executor, Request
from qbm_engine.backends.outcomes import Outcomes
from qbm_engine.circuits import qiskit_form
from qbm_engine.circuits.circuit import Circuit
from qbm_engine.circuits.shift_circuits import ShiftCircuits
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array

Measurement = tuple[str | int, Array]
"""A basis with rows of angles, or an overlap's number of rotations with rows of both its sets of angles."""
LAYOUTS = 8
"""How many layouts are tried for a final state. The many circuits of an evolution get one each."""
MIXING = 0.5
"""About this share of the gates' errors reach the units' outcomes, as if they had left a random state."""


class Estimator:
    def __init__(self, executor: Executor, circuit: Circuit, terms: Terms, evolving: bool = True) -> None:
        self.executor, self.circuit, self.terms = executor, circuit, terms
        self.layouts = 1 if evolving else LAYOUTS
        self._forms: dict[str | int, qiskit_form.QiskitForm] = {}

    @cached_property
    def shift_circuits(self) -> ShiftCircuits:
        return ShiftCircuits(self.circuit, self.terms)

    def read_out(self, measurements: Sequence[Measurement]) -> list[Outcomes]:
        """Measure final states, whose expectations are extrapolated to zero noise if the spec asks for it."""
        return self.measure(measurements, extrapolated=self.executor.spec.zero_noise_extrapolation)

    def measure(
        self, measurements: Sequence[Measurement], repeat: int = 0, extrapolated: bool = False
    ) -> list[Outcomes]:
        """The outcomes of each measurement, all from one submission."""
        forms = [self._form(kind) for kind, _ in measurements]
        requests = [
            Request(f.circuit, f.values(rows), self.layouts, extrapolated)
            for f, (_, rows) in zip(forms, measurements, strict=True)
        ]
        return self.executor.run(requests, repeat)

    def _form(self, kind: str | int) -> qiskit_form.QiskitForm:
        if kind not in self._forms:
            self._forms[kind] = (
                qiskit_form.in_basis(self.circuit, kind)
                if isinstance(kind, str)
                else qiskit_form.overlap(self.circuit, kind)
            )
        return self._forms[kind]


def gate_error(executor: Executor, circuit: Circuit) -> float:
    """The share of the maximally mixed state that the device's error rates predict in the units' state."""
    if not executor.spec.noisy:
        return 0.0
    form = qiskit_form.in_basis(circuit, "Z" * (circuit.qubits // 2))
    return 1 - math.pow(1 - executor.gate_error(Request(form.circuit, np.empty(0), LAYOUTS)), MIXING)


def supports(terms: Terms) -> Array:
    """The bits whose parity is each term's value, when measured in its basis."""
    return np.asarray(terms.flips | terms.signs)


def first_basis_of(terms: Terms, bases: Iterable[str]) -> Array:
    """For each term, the position of the first of the bases that measures it, or −1."""
    grid = terms.grid()[:, None]
    suits = ((grid == Terms.from_labels(bases).grid()) | (grid == 0)).all(axis=2)
    return np.where(suits.any(axis=1), suits.argmax(axis=1), -1)
