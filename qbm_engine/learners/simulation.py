"""Batches of circuits on the statevector. A state is a row: its real parts, then any imaginary ones."""

from functools import lru_cache

import numpy as np

from qbm_engine.circuits.circuit import Circuit
from qbm_engine.core.protocol import Array
from qbm_engine.learners import kernels
from qbm_engine.learners.batching import CACHED_NUMBERS, batches, on_cores
from qbm_engine.learners.gates import Gates
from qbm_engine.simulators.statevector.tiles import TiledCircuit


@lru_cache(16)
def _program(circuit: Circuit) -> TiledCircuit:
    """On every amplitude, in their own order."""
    return TiledCircuit.compile(circuit, [1 << qubit for qubit in range(circuit.qubits)])


def prepare(gates: Gates) -> Array:
    """The state that each run makes of |0…0⟩."""
    program = _program(gates.circuit)
    return kernels.prepare(program.tables, _plain(gates.angles), program.start)


def vectors(gates: Gates) -> Array:
    """The same as complex vectors."""
    states, size = prepare(gates), 2**gates.qubits
    found = states[:, :size].astype(complex)
    if states.shape[1] > size:
        found.imag = states[:, size:]
    return found


def pull_back(gates: Gates, states: Array, cotangents: Array, begin: int) -> Array:
    tables = _program(gates.circuit).tables
    return kernels.pull_back(tables, _plain(gates.angles), states, _plain(cotangents), begin)


def _plain(array: Array) -> Array:
    """Any other layout would have the kernels compiled again."""
    return np.require(array, float, ["C", "W"])


def overlaps(left: Array, right: Array | None = None) -> Array:
    """|⟨a|b⟩|² for rows of complex vectors. Of one set with itself, only half is computed."""
    others = left if right is None else right
    squares = np.empty((len(left), len(others)))

    def fill(rows: slice) -> None:
        conjugates, width = left[rows].conj(), rows.stop if right is None else len(others)
        for columns in batches(width, 128, CACHED_NUMBERS):
            products = conjugates @ others[columns].T
            np.add(products.real**2, products.imag**2, out=squares[rows, columns])
        if right is None:
            squares[rows, rows] = (squares[rows, rows] + squares[rows, rows].T) / 2
            squares[: rows.start, rows] = squares[rows, : rows.start].T

    on_cores(fill, batches(len(left), 1, 128))
    return squares
