"""What Pauli algebra alone says of an expectation: the angles that it depends on, and whether it vanishes.

Carried back through a circuit, a Pauli string is multiplied by the generators that anticommute with it,
or with one met before. Those are its light cone. The circuit starts in a stabilizer state, where only
stabilizers have a nonzero mean. So if no product of the string with its cone is a stabilizer, the mean is 0
at every angle.
"""

import numpy as np

from qbm_engine.circuits.algebra import Operators, packed, parities, without_cx
from qbm_engine.circuits.circuit import Circuit
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array


class LightCones:
    """The light cones in one circuit. A string's syndrome marks the stabilizers that it anticommutes with."""

    def __init__(self, circuit: Circuit) -> None:
        self.qubits = circuit.qubits
        self._stabilizers, self._rotations = without_cx(circuit)
        self.real = not (self._rotations.flips >> self.qubits).any()
        """Whether the state stays real."""
        self.syndromes = packed(self._anticommute(self._rotations, self._stabilizers))
        self.anticommuting = self._anticommute(self._rotations, self._rotations)
        """For each pair of rotations, whether their generators anticommute."""

    def of_terms(self, terms: Terms) -> tuple[Array, Array]:
        """The light cone of each string on the leading qubits, and whether its mean is 0 at every angle."""
        strings = Operators.of(terms, self.qubits)
        cones = self.spread(self._anticommute(strings, self._rotations))
        imaginary = strings.flips >> self.qubits > 0
        syndromes = packed(self._anticommute(strings, self._stabilizers))
        return cones, self.vanish(syndromes, cones) | self.real & imaginary

    def spread(self, anticommuting: Array, excluded: Array | None = None) -> Array:
        """The cones of strings, given the generators that each anticommutes with, less those `excluded`."""
        cones, reached = np.zeros_like(anticommuting), anticommuting.copy()
        for gate in reversed(range(anticommuting.shape[1])):
            cones[:, gate] = reached[:, gate] if excluded is None else reached[:, gate] & ~excluded[:, gate]
            reached[cones[:, gate], :gate] |= self.anticommuting[gate, :gate]
        return cones

    def vanish(self, syndromes: Array, cones: Array) -> Array:
        """Whether each syndrome lies outside the span of its cone's, by Gaussian elimination."""
        rows = np.column_stack([cones * self.syndromes, syndromes])
        for bit in range(self.qubits):
            has = rows >> bit & 1
            pivots = (rows[:, :-1] * has[:, :-1]).max(axis=1)
            rows ^= has * pivots[:, None]
        return np.asarray(rows[:, -1] != 0)

    def _anticommute(self, left: Operators, right: Operators) -> Array:
        differing = left.flips[:, None] & right.signs ^ left.signs[:, None] & right.flips
        return parities(differing) > 0  # the imaginary bit is in both masks or in neither, so it cancels
