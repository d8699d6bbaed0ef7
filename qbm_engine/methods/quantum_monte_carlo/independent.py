"""Independent units in closed form, and exact draws of their paths. Annealing starts from these.

In the fields f and Γ, with r = √(f² + Γ²), ⟨z|exp(fZ + ΓX)|z⟩ = cosh r + z (f/r) sinh r. The paths are those
of a Markov process that leaves the favored spin at the rate r − |f| and the other at r + |f|, given that it
ends where it began.
"""

import numpy as np
from numpy.random import Generator

from qbm_engine.core.compiled import kernel, kernel_step
from qbm_engine.core.protocol import Array
from qbm_engine.methods.quantum_monte_carlo.paths import COUNT, SPIN, TIMES


def log_diagonal(fields: Array, transverse: Array) -> Array:
    """log ⟨+|exp(fZ + ΓX)|+⟩, written so that a strong field loses no digits."""
    radius = np.hypot(fields, transverse).clip(1e-100)
    large = radius + np.abs(fields)
    with np.errstate(divide="ignore"):
        favored, other = np.log(large / (2 * radius)), np.log(transverse**2 / large / (2 * radius))
    top, bottom = np.where(fields >= 0, favored, other), np.where(fields >= 0, other, favored)
    return np.where(transverse > 0, np.logaddexp(top + radius, bottom - radius), fields)


def fields_for(means: Array, transverse: Array) -> Array:
    """The fields under which independent units have these means of Z, by bisection."""
    wanted = np.arctanh(np.abs(means))
    low, high = wanted, (1 + transverse) * np.exp(wanted) + wanted
    for _ in range(30):
        middle = (low + high) / 2
        short = log_diagonal(middle, transverse) - log_diagonal(-middle, transverse) < 2 * wanted
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return np.asarray(np.sign(means) * low)


@kernel
def draw_paths(spins: Array, bases: Array, transverse: Array, capacity: int, random: Generator) -> Array:
    """A chain for each row of spins, whose paths start and end at those. Each try succeeds about every other
    time."""
    chains = np.zeros((len(spins), spins.shape[1], capacity), np.float32)
    for number in range(len(spins)):
        for unit in range(spins.shape[1]):
            path, field, gamma = chains[number, unit], bases[number % len(bases), unit], transverse[unit]
            path[SPIN], flips = spins[number, unit], -1 if gamma else 0
            fast = np.hypot(field, gamma) + abs(field)
            slow = gamma * gamma / fast if gamma else 0.0
            while flips < 0:
                if path[SPIN] * field >= 0:
                    flips = _excursions(path, 0, 0.0, 1.0, slow, fast, random)
                elif random.random() * (1 + slow / fast * np.exp(min(fast, 700.0))) < 1:
                    flips = 0
                else:
                    leaves, returns = (
                        random.standard_exponential() / fast,
                        1 - random.standard_exponential() / fast,
                    )
                    flips = (
                        _excursions(path, 1, leaves, returns, slow, fast, random) if leaves < returns else -1
                    )
                    if flips > 0:
                        path[TIMES], path[TIMES + flips] = leaves, returns
                        flips += 1
            path[COUNT] = flips
    return chains


@kernel_step
def _excursions(
    path: Array, flips: int, time: float, end: float, slow: float, fast: float, random: Generator
) -> int:
    """Run the process from the favored spin. It gives the number of flips, or −1 unless it ends on that
    spin."""
    leaves = time + random.standard_exponential() / slow
    while leaves < end:
        time = leaves + random.standard_exponential() / fast
        if time >= end or TIMES + flips + 3 >= len(path):
            return -1
        path[TIMES + flips], path[TIMES + flips + 1] = leaves, time
        flips, leaves = flips + 2, time + random.standard_exponential() / slow
    return flips
