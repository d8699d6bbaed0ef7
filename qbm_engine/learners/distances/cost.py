"""The circuits that distances and searches ask of a backend."""

from math import ceil

from qbm_engine.backends.demand import Demand
from qbm_engine.data.encodings import bits_for


def swap_test_qubits(features: int) -> int:
    return 2 * bits_for(features + 1) + 1


def swap_tests(features: int, distances: int) -> Demand:
    register = bits_for(features + 1)
    return Demand(swap_test_qubits(features), distances, 1, 2 * 2**register + 7 * register)


def grover_searches(rows: int, candidates: int) -> Demand:
    """A circuit for each set of marked candidates and each number of iterations."""
    marks, counts = min(rows * candidates, 2**candidates), ceil(2 ** (bits_for(candidates) / 2))
    return Demand(bits_for(candidates), marks * counts, 1, 4 * candidates * counts)


def query_budget(candidates: int) -> int:
    """The oracle queries that Dürr and Høyer allow one search: 22.5√N + 1.4 log₂²N, for N addresses."""
    qubits = bits_for(candidates)
    return ceil(22.5 * 2 ** (qubits / 2) + 1.4 * qubits**2)
