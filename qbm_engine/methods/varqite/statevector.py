"""The statevector as a source of McLachlan's equations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from qbm_engine.circuits.algebra import Operators
from qbm_engine.circuits.circuit import Circuit
from qbm_engine.core.paulis import Terms, parity_signs
from qbm_engine.core.protocol import Array
from qbm_engine.core.threads import kernel_threads
from qbm_engine.methods.varqite import mclachlan
from qbm_engine.methods.varqite.equations import Equations, Pull
from qbm_engine.simulators.statevector import vectors
from qbm_engine.simulators.statevector.lanes import LANES, blocks
from qbm_engine.simulators.statevector.team import together
from qbm_engine.simulators.statevector.tiles import TiledCircuit, Tiles

THREADED_ENTRIES, MAX_THREADS = 300_000, 8
"""A smaller Jacobian is done before a second thread has woken."""
SMALL_METRIC = 2**15
"""The most entries of a stage's metrics for which a whole evolution is one compiled call."""
GRAM_SHARE = 2048
"""The fewest rows that are worth a task of their own."""
STAGGER = 264
"""Spare rows after each block, so that blocks do not all fall on the same sets of the cache."""


class AnsatzSimulator:
    """One circuit and one list of terms, compiled for any angles and coefficients.

    The units are the circuit's first qubits, so a state is a matrix whose rows the terms act on.
    Coefficients and angles may have a leading axis, for a batch of Hamiltonians.
    """

    def __init__(self, circuit: Circuit, terms: Terms) -> None:
        operators = Operators.of(terms, circuit.qubits)
        self.circuit, self.terms = circuit, terms
        self.program = program = TiledCircuit.compile(circuit, operators.flips)
        # Unless the imaginary bit can flip alone, iψ lies outside the subspace, and no angle turns the phase.
        self.imaginary = len(program.start) // 2 if 1 << circuit.qubits in program.space.basis else 0

        ancillas = circuit.qubits - terms.units
        column_bits = sum(bit < ancillas for bit in program.space.top_bits)
        flips, signs, scales = program.space.restrict(operators)
        self.band_flips, self.bands = np.unique(flips >> column_bits, return_inverse=True)
        rows = np.arange(len(program.start) >> column_bits)
        self.entries = scales[:, None] * parity_signs(signs[:, None] >> column_bits & rows)
        """Of each term, on its band."""
        self._on_band = 1.0 * (self.bands == np.arange(len(self.band_flips))[:, None])

        count = (circuit.size + 1) // LANES + 1
        shares = min(max(len(program.start) // GRAM_SHARE, 1), MAX_THREADS)
        self.most_threads = shares if len(program.start) * circuit.size > THREADED_ENTRIES else 1
        self.room = mclachlan.Room(
            states=blocks(count + 2, -(-len(program.start) // LANES)),
            columns=blocks(count, len(program.start) + STAGGER),
            sums=blocks(shares * count * (count + 1) // 2, LANES).reshape(shares, -1, LANES, LANES),
            energy=np.zeros(1),
        )
        self.room.states.fill(0)
        self.block = self.room.columns[0, : len(program.start)]

    def source(self, coefficients: Array) -> "StatevectorSource":
        entries = (_cases(coefficients)[:, None] * self._on_band) @ self.entries
        return StatevectorSource(self, vectors.Bands(self.band_flips, entries, self.imaginary))

    @property
    def diagonal(self) -> bool:
        """Whether the ancillas stay copies of the units."""
        return self.circuit.pairs == self.program.space.dimension == self.terms.units

    def is_small(self, angles: Array) -> bool:
        """Whether a stage needs no threads, and its metrics little memory."""
        return self.most_threads == 1 and angles.size * self.circuit.size <= SMALL_METRIC

    def tangent(self, angles: Array, rates: Array) -> tuple[Array, Array]:
        """ψ and J·rates."""
        program, shape = self.program, (*angles.shape[:-1], -1)
        psi, motion = mclachlan.motions(
            program.tables, program.start, _cases(angles), _cases(rates), self.block
        )
        return psi.reshape(shape), motion.reshape(shape)

    def amplitudes(self, angles: Array) -> Array:
        return self.tangent(angles, angles)[0]

    def pull_back_amplitudes(self, angles: Array, amplitudes: Array, cotangent: Array) -> Array:
        """The gradient of cotangent·ψ in the angles."""
        arguments = _cases(angles), _cases(amplitudes), _cases(cotangent)
        shares = mclachlan.pull_back_state(self.program.tables, *arguments, self.block)
        return np.asarray(shares.sum(axis=0).reshape(angles.shape))


@dataclass(frozen=True, eq=False)
class StatevectorSource:
    simulator: AnsatzSimulator
    hamiltonian: vectors.Bands

    @property
    def arguments(self) -> tuple[Tiles, Array, vectors.Bands, mclachlan.Room]:
        """Those that the kernels begin with."""
        program = self.simulator.program
        return program.tables, program.start, self.hamiltonian, self.simulator.room

    def equations(self, angles: Array) -> Equations:
        found = together(self._threads, mclachlan.equations, *self.arguments, _cases(angles))[0]
        return Equations(*(found if angles.ndim > 1 else (part[0] for part in found)))

    def pull_back(self, angles: Array, pulls: Sequence[Pull]) -> tuple[Array, Array]:
        entries, shares = np.zeros(self.hamiltonian.entries.shape), []
        for weights, rates, forced in pulls:
            arguments = *self.arguments, _cases(angles), Pull(_cases(weights), _cases(rates), forced), entries
            shares.append(reduce(add, together(self._threads, mclachlan.pull_back, *arguments)))
        in_angles = reduce(add, shares).sum(axis=0).reshape(angles.shape)
        return in_angles, self.in_coefficients(entries).reshape(*angles.shape[:-1], -1)

    def in_coefficients(self, in_entries: Array) -> Array:
        """From a gradient in the entries of H, for each case."""
        return np.asarray(np.vecdot(in_entries.take(self.simulator.bands, axis=1), self.simulator.entries))

    def apply(self, amplitudes: Array) -> Array:
        """Hψ."""
        pushed = [vectors.apply(self.hamiltonian, *case) for case in enumerate(_cases(amplitudes))]
        return np.reshape(pushed, amplitudes.shape)

    @property
    def _threads(self) -> int:
        most = self.simulator.most_threads if len(self.hamiltonian.entries) == 1 else 1
        return min(most, kernel_threads()) if most > 1 else 1


def _cases(values: Array) -> Array:
    return values if values.ndim > 1 else values[None]
