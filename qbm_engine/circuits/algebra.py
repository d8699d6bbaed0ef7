"""Pauli strings as real signed permutations, and the subspace that they keep a state in.

A complex state is held as a real one with one more bit, the highest, which tells imaginary parts from
real ones. Multiplying by i is then XZ on that bit, and Re⟨a|b⟩ is a dot product. A state that starts on
a subspace of bit strings never leaves its span with the flip masks, so only those amplitudes are held:
a real problem drops the extra bit, and a diagonal model drops its ancillas as well.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from qbm_engine.circuits.circuit import CX, Circuit
from qbm_engine.core.paulis import Terms, place_values
from qbm_engine.core.protocol import Array


def as_masks(values: Any, bits: int) -> Array:
    """Bit masks in a type that holds that many bits: Python's integers once int64 would overflow."""
    return np.asarray(values, np.int64 if bits < 64 else object)


def parities(masks: Array) -> Array:
    """1 where a mask has an odd number of ones, and 0 elsewhere."""
    return np.asarray(np.bitwise_count(masks) & 1, np.int64)


def packed(bits: Array) -> Array:
    """Rows of bits as masks, with the first column as the lowest bit."""
    return np.asarray(as_masks(bits, bits.shape[1]) @ place_values(bits.shape[1])[::-1])


class Operators(NamedTuple):
    """Oₖ|b⟩ = scales[k] · (−1)^(signs[k]·b) |b ⊕ flips[k]⟩."""

    flips: Array
    signs: Array
    scales: Array

    @classmethod
    def of(cls, terms: Terms, qubits: int, power_of_i: int = 0) -> Self:
        """The terms, on the first of that many qubits, times a power of i."""
        power = (np.bitwise_count(terms.flips & terms.signs).astype(np.int64) + power_of_i) % 4
        flips, signs, odd = (as_masks(mask, qubits + 1) for mask in (terms.flips, terms.signs, power & 1))
        imaginary, shift = odd << qubits, qubits - terms.units
        return cls(flips << shift | imaginary, signs << shift | imaginary, 1.0 - (power & 2))

    def take(self, chosen: slice) -> "Operators":
        return Operators(*(column[chosen] for column in self))


def without_cx(circuit: Circuit) -> tuple[Operators, Operators]:
    """The same circuit with every CX moved to its start: the stabilizers there, and −iP for each rotation.

    The generators of the stabilizers are XX on each Bell pair, ZZ on each, and Z on each other qubit.
    """
    qubits, pairs = circuit.qubits, circuit.pairs
    bits = as_masks(place_values(qubits), qubits + 1)
    both = bits[:pairs] | bits[pairs : 2 * pairs]
    rotations = Operators.of(Terms.from_labels(circuit.generators, qubits), qubits, power_of_i=-1)
    flips = np.concatenate([both, 0 * bits[pairs:], rotations.flips])
    signs = np.concatenate([0 * both, both, bits[2 * pairs :], rotations.signs])
    passed = qubits
    for gate in circuit.gates:
        if isinstance(gate, CX):  # each earlier operator O becomes CX·O·CX
            control, target = qubits - 1 - gate.control, qubits - 1 - gate.target
            flips[:passed] ^= (flips[:passed] >> control & 1) << target
            signs[:passed] ^= (signs[:passed] >> target & 1) << control
        else:
            passed += 1
    moved = Operators(flips, signs, np.concatenate([np.ones(qubits), rotations.scales]))
    return moved.take(slice(qubits)), moved.take(slice(qubits, None))


class Subspace(NamedTuple):
    """A set of bit strings closed under ⊕. Its basis is sorted and in reduced row echelon form."""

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
        members = np.zeros(2**self.dimension, self._basis.dtype)
        for position, member in enumerate(self.basis):
            members[1 << position : 2 << position] = members[: 1 << position] ^ member
        return members

    def coordinates(self, masks: Array) -> Array:
        """The coordinates of each member: a mask of the basis vectors whose ⊕ gives it."""
        return packed(masks[:, None] >> np.array(self.top_bits, np.int64) & 1)

    def restrict(self, operators: Operators) -> Operators:
        """The operators as they act on coordinates. Their flips must be members."""
        signs = packed(parities(operators.signs[:, None] & self._basis))
        return Operators(self.coordinates(operators.flips), signs, operators.scales)

    @property
    def _basis(self) -> Array:
        return as_masks(self.basis, max(self.basis, default=0).bit_length())
