"""What Pauli algebra alone says of an expectation: the angles that it depends on, and whether it vanishes.

Carried back through a circuit, a Pauli string is multiplied by the generators that anticommute with it,
or with one met before: its cone. The circuit starts in a stabilizer state, where only stabilizers have a
mean. So if no product of the string with its cone is a stabilizer, the mean is 0 at every angle.
"""

import numpy as np

from qbm_engine.circuits.algebra import Operators
from qbm_engine.circuits.circuit import CX, Circuit
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array


class LightCones:
    """A string's syndrome has a bit for each generator of the stabilizers, set where the two anticommute."""

    def __init__(self, circuit: Circuit) -> None:
        qubits, pairs = circuit.qubits, circuit.pairs
        bits = 1 << np.arange(qubits - 1, -1, -1)
        both = bits[:pairs] | bits[pairs : 2 * pairs]
        rotations = Terms.from_labels(circuit.generators)
        flips = np.concatenate([both, np.zeros(qubits - pairs, np.int64), rotations.flips])
        signs = np.concatenate([0 * both, both, bits[2 * pairs :], rotations.signs])
        passed = qubits
        for gate in circuit.gates:
            if isinstance(gate, CX):
                Operators(flips, signs, flips).conjugate(gate, qubits, passed)
            else:
                passed += 1
        self.qubits, self._flips, self._signs = qubits, flips, signs
        self.real = bool((np.bitwise_count(rotations.flips & rotations.signs) & 1).all())
        """Whether the state stays real."""
        self.syndromes, self.clashes = self._against(flips[qubits:], signs[qubits:])
        """Of the generators, and which of them anticommute."""

    def of_terms(self, terms: Terms) -> tuple[Array, Array]:
        """The syndromes of strings on the leading qubits, and the generators that each anticommutes with."""
        shift = self.qubits - terms.units
        return self._against(terms.flips << shift, terms.signs << shift)

    def spread(self, clashes: Array, barred: Array | None = None) -> Array:
        """The cone for each row of generators that a string anticommutes with. None has a `barred` member."""
        cones, reached = np.zeros_like(clashes), clashes.copy()
        for gate in reversed(range(clashes.shape[1])):
            cones[:, gate] = reached[:, gate] if barred is None else reached[:, gate] & ~barred[:, gate]
            reached[cones[:, gate], :gate] |= self.clashes[gate, :gate]
        return cones

    def vanish(self, syndromes: Array, cones: Array) -> Array:
        """Whether each syndrome lies outside the span of its cone's, by Gaussian elimination."""
        rows = np.column_stack([cones * self.syndromes, syndromes])
        for bit in range(self.qubits):
            has = rows >> bit & 1
            pivots = (rows[:, :-1] * has[:, :-1]).max(axis=1)
            rows ^= has * pivots[:, None]
        return np.asarray(rows[:, -1] != 0)

    def _against(self, flips: Array, signs: Array) -> tuple[Array, Array]:
        odd = np.bitwise_count(flips[:, None] & self._signs ^ signs[:, None] & self._flips) & 1
        syndromes = odd[:, : self.qubits].astype(np.int64) @ (1 << np.arange(self.qubits))
        return syndromes, odd[:, self.qubits :] > 0
