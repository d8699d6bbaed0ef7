"""Bit masks past 63 qubits. Idle qubits must change nothing that is said of a circuit."""

import numpy as np
import pytest

from qbm_engine.circuits import ansatz
from qbm_engine.circuits.algebra import Operators, Subspace
from qbm_engine.circuits.shift_circuits import ShiftCircuits
from qbm_engine.core.paulis import Terms
from qbm_engine.simulators.statevector.tiles import TiledCircuit

LABELS = ["ZZI", "IZZ", "XII", "IYZ", "IIX"]


@pytest.mark.parametrize("qubits", [62, 63, 64, 200])
def test_operators_keep_their_highest_bits(qubits):
    operators = Operators.of(Terms.from_labels(["XI", "YZ"]), qubits)
    first, imaginary = 2 ** (qubits - 1), 2**qubits
    assert operators.flips.tolist() == [first, imaginary + first]
    assert operators.signs.tolist() == [0, imaginary + first + first // 2]
    space = Subspace().including(operators.flips)
    assert space.members()[space.restrict(operators).flips].tolist() == operators.flips.tolist()


@pytest.mark.parametrize("units", [31, 32, 70])
@pytest.mark.parametrize("pad", [str.ljust, str.rjust])
def test_idle_units_change_no_shift_circuit(units, pad):
    narrow, wide = (
        ShiftCircuits(ansatz.from_hamiltonian(terms, 2, False), terms)
        for terms in (Terms.from_labels(pad(label, width, "I") for label in LABELS) for width in (3, units))
    )
    assert 0 < narrow.depends.mean() < 1
    np.testing.assert_array_equal(wide.depends, narrow.depends)
    np.testing.assert_array_equal(wide.overlaps[0], narrow.overlaps[0])
    assert wide.pull_back_circuits == narrow.pull_back_circuits


def test_a_statevector_that_is_too_large_to_index_is_refused():
    with pytest.raises(ValueError, match=r"at most 2\^32 numbers, got 2\^40"):
        TiledCircuit.compile(ansatz.from_generators(["Y0 X40"], 40))
