"""Dürr and Høyer's minimum finding: search for anything below the best so far, until the budget is spent."""

from collections.abc import Callable
from math import ceil, pi

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.data.encodings import bits_for
from qbm_engine.learners.devices import Device, Measured
from qbm_engine.learners.gates import Gates, diagonal, each

GROWTH = 6 / 5
"""How the range of Grover iterations widens after a miss (Boyer, Brassard, Høyer and Tapp)."""


def grover(marked: Array, iterations: int) -> Gates:
    """For each row of marks: the uniform state, then so many flips of the marked signs and reflections."""
    uniform = each("Y", marked.shape[1].bit_length() - 1, pi / 2)
    reflection = uniform.inverse().then(diagonal(pi * np.eye(1, marked.shape[1])), uniform)
    return uniform.then(*[diagonal(pi * marked), reflection] * iterations)


def amplified(marked: Array, iterations: Array) -> Array:
    """What that circuit reads: a marked string with probability sin²((2j + 1)θ), if sin²θ of them are."""
    size, count = marked.shape[1], marked.sum(axis=1, keepdims=True)
    hit = np.sin((2 * iterations[:, None] + 1) * np.arcsin(np.sqrt(count / size))) ** 2
    return np.asarray(np.where(marked, hit / count.clip(1), (1 - hit) / (size - count).clip(1)))


def find_minima(values: Array, device: Device, random: Generator) -> Array:
    """Where each row is least. A row with nothing below its best cannot change, and is not run again."""
    (rows, count), qubits = values.shape, bits_for(values.shape[1])
    values, root = np.pad(values, [(0, 0), (0, 2**qubits - count)], constant_values=np.inf), 2 ** (qubits / 2)
    odds = _measured(values, count, ceil(root), device) if isinstance(device, Measured) else amplified
    best, reach = np.asarray(random.integers(count, size=rows)), np.ones(rows)
    budget, active = np.full(rows, ceil(22.5 * root + 1.4 * qubits**2)), np.arange(rows)
    while True:
        marked = values[active] < values[active, best[active], None]
        going = marked.any(axis=1) & (budget[active] > 0)
        active, marked = active[going], marked[going]
        if not len(active):
            return best
        iterations = random.integers(np.ceil(reach[active]).astype(np.intp))
        ends = odds(marked, iterations).cumsum(axis=1)
        read = (ends < random.random((len(active), 1)) * ends[:, -1:]).sum(axis=1)
        lower = marked[np.arange(len(active)), read]
        best[active[lower]] = read[lower]
        reach[active] = np.where(lower, 1.0, np.minimum(GROWTH * reach[active], root))
        budget[active] -= iterations + 1


def _measured(values: Array, count: int, reach: int, device: Measured) -> Callable[[Array, Array], Array]:
    """A circuit depends only on its marks and iterations, so all that a search could need run at once."""
    marks = np.unique(
        np.concatenate([np.unique(values < values[:, [c]], axis=0) for c in range(count)]), axis=0
    )
    circuits = [grover(marks, iterations) for iterations in range(reach)]
    table = np.array(
        [np.broadcast_to(odds, marks.shape) for odds in device.distributions(circuits, circuits[0].qubits)]
    )
    places = {row.tobytes(): place for place, row in enumerate(marks)}
    return lambda marked, iterations: table[iterations, [places[row.tobytes()] for row in marked]]
