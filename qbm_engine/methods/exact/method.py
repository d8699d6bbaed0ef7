"""Exact Gibbs states, by the cheapest method that the terms allow."""

from qbm_engine.core.paulis import Terms
from qbm_engine.core.structure import classical_units
from qbm_engine.methods.exact.dense import Diagonalization
from qbm_engine.methods.exact.enumerated import Enumeration


def exact(terms: Terms, visible: int) -> Diagonalization | Enumeration:
    classical = classical_units(terms, visible)
    return Diagonalization(terms, visible) if classical is None else Enumeration(terms, visible, classical)
