"""Dürr and Høyer's minimum finding: Grover searches for a value below the best so far, within a budget."""

from collections.abc import Callable
from math import ceil, pi

import numpy as np
from numpy.random import Generator

from qbm_engine.backends.runners import Runner, ShotRunner
from qbm_engine.circuits.batch import CircuitBatch
from qbm_engine.circuits.library import diagonal, on_each_qubit
from qbm_engine.core.protocol import Array
from qbm_engine.data.encodings import bits_for

GROWTH = 6 / 5
"""The factor by which the range of Grover iterations grows after a miss (Boyer, Brassard, Høyer and Tapp)."""


def grover(marked: Array, iterations: int) -> CircuitBatch:
    """For each row of `marked`: the uniform state, and then the oracle and the reflection in turn."""
    uniform = on_each_qubit("Y", marked.shape[1].bit_length() - 1, pi / 2)
    reflection = uniform.inverse().then(diagonal(pi * np.eye(1, marked.shape[1])), uniform)
    return uniform.then(*[diagonal(pi * marked), reflection] * iterations)


def amplified(marked: Array, iterations: Array) -> Array:
    """The outcome probabilities of `grover` in closed form. The statevector backend draws from these.

    If a fraction sin²θ of the strings is marked, j iterations find one with probability sin²((2j + 1)θ).
    """
    size, count = marked.shape[1], marked.sum(axis=1, keepdims=True)
    hit = np.sin((2 * iterations[:, None] + 1) * np.arcsin(np.sqrt(count / size))) ** 2
    return np.asarray(np.where(marked, hit / count.clip(1), (1 - hit) / (size - count).clip(1)))


def find_minima(values: Array, runner: Runner, random: Generator) -> Array:
    """The position of each row's minimum. A row whose minimum has been found is not searched again."""
    (rows, count), qubits = values.shape, bits_for(values.shape[1])
    values, root = np.pad(values, [(0, 0), (0, 2**qubits - count)], constant_values=np.inf), 2 ** (qubits / 2)
    outcomes = _measured(values, count, ceil(root), runner) if isinstance(runner, ShotRunner) else amplified
    best, reach = np.asarray(random.integers(count, size=rows)), np.ones(rows)
    budget, active = np.full(rows, ceil(22.5 * root + 1.4 * qubits**2)), np.arange(rows)
    while True:
        marked = values[active] < values[active, best[active], None]
        going = marked.any(axis=1) & (budget[active] > 0)
        active, marked = active[going], marked[going]
        if not len(active):
            return best
        iterations = random.integers(np.ceil(reach[active]).astype(np.intp))
        ends = outcomes(marked, iterations).cumsum(axis=1)
        read = (ends < random.random((len(active), 1)) * ends[:, -1:]).sum(axis=1)
        lower = marked[np.arange(len(active)), read]
        best[active[lower]] = read[lower]
        reach[active] = np.where(lower, 1.0, np.minimum(GROWTH * reach[active], root))
        budget[active] -= iterations + 1


def _measured(values: Array, count: int, reach: int, runner: ShotRunner) -> Callable[[Array, Array], Array]:
    """Run every Grover circuit that could be needed at once, and return a lookup of their probabilities."""
    marks = np.unique(
        np.concatenate([np.unique(values < values[:, [c]], axis=0) for c in range(count)]), axis=0
    )
    circuits = [grover(marks, iterations) for iterations in range(reach)]
    found = runner.distributions(circuits, circuits[0].qubits)
    table = np.array([np.broadcast_to(each, marks.shape) for each in found])
    places = {row.tobytes(): place for place, row in enumerate(marks)}
    return lambda marked, iterations: table[iterations, [places[row.tobytes()] for row in marked]]
