"""Independent units in closed form, and exact draws of their paths. Annealing starts from these.

In the fields f and Γ, with r = √(f² + Γ²), ⟨z|exp(fZ + ΓX)|z⟩ = cosh r + z (f/r) sinh r. The paths are those
of a Markov process that leaves the favored spin at the rate r − |f| and the other at r + |f|, given that it
ends where it began.
"""

from typing import Any

import numpy as np

from qbm_engine.core.compiled import kernel, kernel_step
from qbm_engine.core.lane_blocks import read_rows
from qbm_engine.core.lane_math import exp, exponential, uniform
from qbm_engine.core.lanes import (
    SINGLE_LANES,
    any_lane,
    load,
    maximum,
    single_block,
    single_splat,
    store,
    where,
)
from qbm_engine.core.protocol import Array
from qbm_engine.methods.quantum_monte_carlo.paths import (
    COUNT,
    SPIN,
    TIMES,
    Batch,
    empty_batch,
    pad,
    write_batch,
)


def log_diagonal(fields: Array, transverse: Array) -> Array:
    """log ⟨+|exp(fZ + ΓX)|+⟩, written so that a strong field loses no digits."""
    radius = np.sqrt(fields**2 + transverse**2).clip(1e-100)
    large = radius + np.abs(fields)
    small, decay = transverse**2 / large, np.exp(-2 * radius)
    weight = np.where(fields >= 0, large + small * decay, small + large * decay) / (large + small)
    return np.where(transverse > 1e-100, radius + np.log(weight.clip(1e-300)), fields)


@kernel
def fields_for(means: Array, transverse: Array) -> Array:
    """The fields under which independent units have these means of Z, which are (f/r) tanh r.

    That is concave in |f|, so Newton's method rises to the answer from the one for Γ = 0.
    """
    fields = np.zeros(len(means))
    for unit in range(len(means)):
        wanted, gamma = abs(means[unit]), transverse[unit]
        field = np.arctanh(wanted)
        for _ in range(100 if gamma and wanted else 0):
            radius = np.hypot(field, gamma)
            along, polarization = field / radius, np.tanh(radius)
            lacking = wanted - along * polarization
            if lacking < 1e-12:
                break
            field += lacking / (
                (gamma / radius) ** 2 * polarization / radius + along**2 * (1 - polarization**2)
            )
        fields[unit] = field if means[unit] > 0 else -field
    return fields


@kernel
def draw_paths(spins: Array, bases: Array, transverse: Array, capacity: int, noise: Array) -> Array:
    """A chain for each row of spins, whose paths start and end at those."""
    units = spins.shape[1]
    chains, batch = np.zeros((len(spins), units, capacity), np.float32), empty_batch(units, capacity, 0)
    spin_rows, base_rows, rates = single_block(units), single_block(units), single_block(1)
    for first in range(0, len(spins), SINGLE_LANES):
        read_rows(spins, first, spin_rows)
        read_rows(bases, first, base_rows)
        for unit in range(units):
            spin, gamma = load(spin_rows, unit), np.float32(transverse[unit])
            for lane in range(SINGLE_LANES):
                field = base_rows[unit, lane]
                rates[0, lane] = np.sqrt(field * field + gamma * gamma) + abs(field)
            fast, against = maximum(load(rates, 0), gamma + 1e-20), spin * load(base_rows, unit) < 0
            store(batch.paths, unit * batch.stride + SPIN, spin)
            _draw_flips(batch, unit, gamma / fast * gamma, fast, against, noise)
        write_batch(batch, chains, first)
    return chains


@kernel_step
def _draw_flips(batch: Batch, unit: int, slow: Any, fast: Any, against: Any, noise: Array) -> None:
    """Run the process until it is on the favored spin at the end, which it is about every other time.

    A path that starts `against` its field either never flips, or has a last flip that is drawn first.
    """
    paths, row = batch.paths, unit * batch.stride
    steady = where(slow > 0, 1 / (1 + slow / fast * exp(fast)), 1)
    slow = maximum(slow, 1e-30)
    first_wait, second_wait = 1 / where(against, fast, slow), 1 / where(against, slow, fast)
    counts = single_splat(-1)
    while any_lane(counts < 0):
        counts = where((counts < 0) & against & (uniform(noise) < steady), 0, counts)
        waiting, end = counts < 0, where(against, 1 - exponential(noise) / fast, 1)
        time = where(waiting, 0, 1)
        for flip in range(0, batch.stride - TIMES - 1, 2):
            running = time < end
            if not any_lane(running):
                break
            leaves = time + exponential(noise) * first_wait
            time = leaves + exponential(noise) * second_wait
            away = leaves < end
            stopped = where(
                away, where(time < end, -1, where(against, flip + 2, -1)), where(against, -1, flip)
            )
            counts = where(running, stopped, counts)
            place = row + TIMES + flip
            store(paths, place, where(waiting, leaves, load(paths, place)))
            store(paths, place + 1, where(waiting, where(time < end, time, end), load(paths, place + 1)))
    store(paths, row + COUNT, counts)
    pad(batch, unit)
