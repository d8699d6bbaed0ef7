"""Pauli strings as real signed permutations, and the subspace that they keep a state in.

A complex state is held as a real one with one more bit, the highest, which tells imaginary parts from
real ones. Multiplying by i is then XZ on that bit, and Re⟨a|b⟩ is a dot product. A state that starts on
a subspace of bit strings never leaves its span with the flip masks, so only those amplitudes are held:
a real problem drops the extra bit, and a diagonal model drops its ancillas as well.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from qbm_engine.circuits.circuit import CX
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array


class Operators(NamedTuple):
    """Oₖ|b⟩ = scales[k] · (−1)^(signs[k]·b) |b ⊕ flips[k]⟩."""

    flips: Array
    signs: Array
    scales: Array

    @classmethod
    def of(cls, terms: Terms, qubits: int, power_of_i: int = 0) -> Self:
        """The terms, on the first of that many qubits, times a power of i."""
        power = (np.bitwise_count(terms.flips & terms.signs).astype(np.int64) + power_of_i) % 4
        imaginary, shift = (power & 1) << qubits, qubits - terms.units
        return cls(terms.flips << shift | imaginary, terms.signs << shift | imaginary, 1.0 - (power & 2))

    def conjugate(self, gate: CX, qubits: int, count: int) -> None:
        """Replace each of the first `count` operators O by CX·O·CX."""
        control, target = qubits - 1 - gate.control, qubits - 1 - gate.target
        self.flips[:count] ^= (self.flips[:count] >> control & 1) << target
        self.signs[:count] ^= (self.signs[:count] >> target & 1) << control


class Subspace(NamedTuple):
    """Bit strings closed under ⊕. The basis ascends, and no other member of it has a member's top bit."""

    basis: tuple[int, ...] = ()

    def including(self, masks: Iterable[int]) -> "Subspace":
        basis = self.basis
        for mask in map(int, masks):
            for member in basis:
                mask = min(mask, mask ^ member)
            if mask:
                basis = (*(min(member, member ^ mask) for member in basis), mask)
        return Subspace(tuple(sorted(basis)))

    @property
    def dimension(self) -> int:
        return len(self.basis)

    @property
    def top_bits(self) -> list[int]:
        return [member.bit_length() - 1 for member in self.basis]

    def members(self) -> Array:
        """Every bit string, in the order of its coordinates."""
        members = np.zeros(2**self.dimension, np.int64)
        for position, member in enumerate(self.basis):
            members[1 << position : 2 << position] = members[: 1 << position] ^ member
        return members

    def coordinates(self, masks: Array) -> Array:
        return _packed(masks[:, None] >> np.array(self.top_bits, np.int64))

    def restrict(self, operators: Operators) -> Operators:
        """The operators as they act on coordinates. Their flips must be members."""
        signs = _packed(np.bitwise_count(operators.signs[:, None] & np.array(self.basis, np.int64)))
        return Operators(self.coordinates(operators.flips), signs, operators.scales)


def _packed(bits: Array) -> Array:
    return np.asarray((bits & 1).astype(np.int64) @ (1 << np.arange(bits.shape[1])))
