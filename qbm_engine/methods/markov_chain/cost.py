"""How much work the sampling methods do. The engine and the estimates both take it from here.

What a job does is decided by sizes and counts of operations alone. Only the functions named `…_seconds`
hold timings, which `benchmarks/sampling.py` fits on one core, and only estimates call those.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from qbm_engine.core.limits import MAX_ENUMERATED_UNITS
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.core.structure import classical_units, traced_units

SAMPLING_TEMPERATURES = 500
THINNING = 10
"""Sweeps between two samples of one chain."""
WATCHED_ROWS = 2_000
"""An iteration's loss is measured on at most so many rows of each dataset. The result's is on all."""
FOLLOWING_JUMPS, REBALANCING_ROUNDS = 2, 12
"""That correct an annealer's reads: for one gradient, and for a result."""
MAX_REFERENCE_OPERATIONS = 400_000_000
"""The exact state is a reference while its strings, times 2 plus their fields, number at most this."""
OPERATION_SECONDS = 6e-10


def within_exact_reach(terms: Terms, visible: int) -> bool:
    classical = classical_units(terms, visible)
    if classical is None or classical > MAX_ENUMERATED_UNITS:
        return False
    fields = len(terms.on(classical, terms.units).distinct()[0])
    return bool(2**classical * (2 + fields) <= MAX_REFERENCE_OPERATIONS)


@dataclass(frozen=True)
class Effort:
    """What one measurement of the likelihood may spend."""

    exact_operations: float
    """On exact sums, as `enumeration_operations` counts them. Larger sums are annealed."""
    runs: int
    temperatures: tuple[int, ...]
    """Tried in turn, until the error of log Z is within the tolerance."""
    tolerance: float
    row_sweeps: int
    """Shared among the rows that have unknown spins."""

    @classmethod
    def monitoring(cls, batches: int, batch_size: int, terms: int) -> Self:
        """For the measurement after each epoch, which should cost less than the epoch does."""
        operations = max(2**24, batches * (2**16 + batch_size * terms // 4))
        return cls(operations, 32, (min(max(2 * batches, 200), 1000),), np.inf, 20_000)

    @classmethod
    def final(cls, visible: int, runs: int = 100, temperatures: int | None = None) -> Self:
        ladder = (temperatures,) if temperatures else (1000, 5000)
        return cls(2**34, runs, ladder, max(0.02, 5e-4 * visible), 1_000_000)

    def for_rows(self, rows: int) -> tuple[int, int]:
        """The annealing runs, and their temperatures, that each of so many rows gets."""
        runs = int(np.clip(np.sqrt(self.row_sweeps / rows / 5), 2, 40))
        return runs, 5 * runs

    def allowance(self, rows: int, sweeps: int, front: int) -> float:
        """The operations for one row's exact sum: its share of the effort, or what annealing would take."""
        return max(self.exact_operations / rows, sweeps * float(enumeration_operations(0, front)))


def enumeration_operations(units: Array | float, fields: Array | int) -> Array:
    """For a sum over every string of some units: one for each traced-out field, and 32 for the rest."""
    strings = np.where(units <= MAX_ENUMERATED_UNITS, 2.0 ** np.minimum(units, 99), np.inf)
    return np.asarray(strings * (32 + fields))


def tracing_operations(layer: float, unknown: Array | int) -> Array:
    """For one row's sum over every string of the layer, with its unknown units traced out."""
    return 80_000 + enumeration_operations(layer, unknown)


def population(count: int, couplings: int) -> int:
    """How many chains are annealed to give so many samples."""
    return min(max(count, 250), max(1000, 2**21 // (500 + couplings)))


@dataclass(frozen=True)
class Size:
    """Of a model as a network."""

    terms: int
    visible: int
    front: int
    depth: int
    """The components of all the layer's fields."""
    joined: bool
    quantum: bool

    @classmethod
    def of(cls, terms: Terms, visible: int) -> Self:
        traced, quantum = traced_units(terms, visible), not terms.diagonal
        joined = bool((((terms.letters > 0) & ~traced[terms.sites]).sum(axis=1) > 1).any())
        return cls(
            len(terms),
            visible,
            int((~traced).sum()),
            int(traced.sum()) * (3 if quantum else 1),
            joined,
            quantum,
        )

    @property
    def couplings(self) -> int:
        return self.front * (self.depth + self.front * self.joined)

    def product_seconds(self, rows: float) -> float:
        """For one matrix product with all the couplings, and what is done to each unit around it."""
        return rows * (1.5e-11 * self.couplings + 6e-10 * (self.front + self.depth)) + 1e-10 * self.couplings

    def sweep_seconds(self, chains: float) -> float:
        in_turn = self.front * (8e-9 + 2e-11 * self.front) * self.joined
        in_turn += self.front * (3e-8 + 5e-10 * self.depth) * self.quantum
        return 1.5e-5 + 2 * self.product_seconds(chains) + chains * in_turn

    def jump_seconds(self, chains: int) -> float:
        return 3e-5 + self.product_seconds(200 + 2 * chains) + 200 * chains * (1e-9 + 1.5e-11 * self.front)

    def annealing_seconds(self, runs: float, temperatures: float) -> float:
        return temperatures * (2e-5 + self.sweep_seconds(runs) + self.product_seconds(runs) + 4e-8 * runs)

    def sampling_seconds(self, count: int, temperatures: int) -> float:
        chains = population(count, self.couplings)
        rounds = -(-count // chains)
        return self.annealing_seconds(chains, temperatures) + rounds * THINNING * self.sweep_seconds(chains)

    def step_seconds(self, rows: int) -> float:
        """For the gradient from so many rows of data and samples, and the optimizer's step."""
        return 4e-5 + 7e-9 * self.terms + 2 * self.product_seconds(rows)

    def partition_seconds(self, effort: Effort) -> float:
        layer = np.inf if self.joined or self.quantum else self.depth
        exact = min(
            float(enumeration_operations(*way)) for way in [(self.front, self.depth), (layer, self.front)]
        )
        if exact <= effort.exact_operations:
            return OPERATION_SECONDS * exact
        fewest, most = effort.temperatures[0], sum(effort.temperatures)
        return self.annealing_seconds(effort.runs, (fewest * most) ** 0.5)

    def rows_seconds(self, rows: int, gaps: float, effort: Effort, summed: bool = True) -> float:
        """To score rows with so many missing bits on average or, unless `summed`, to complete them.

        The gaps are taken to fall at random.
        """
        counts = np.arange(self.visible + 1)
        shares = np.exp(np.cumsum(np.log(np.append(1, max(gaps, 1e-9) / counts[1:]))) - gaps)
        unknown = counts + self.front - self.visible
        shares = shares / shares.sum() * (unknown > 0)
        sharing = max(1, round(rows * shares.sum()))
        runs, temperatures = effort.for_rows(sharing)
        layer = self.depth if summed and not (self.joined or self.quantum) else np.inf
        exact = np.minimum(enumeration_operations(unknown, self.depth), tracing_operations(layer, unknown))
        few = exact <= effort.allowance(sharing, runs * temperatures, self.front)
        annealed = rows * shares[~few].sum()
        seconds = (
            3e-4 + 4 * self.product_seconds(rows) + OPERATION_SECONDS * rows * float(shares[few] @ exact[few])
        )
        return seconds + (self.annealing_seconds(annealed * runs, temperatures) if annealed > 0.5 else 0)

    def memory(self, chains: int, samples: int) -> int:
        """For the matrices, the chains, and the samples while they are averaged."""
        width = self.front + self.depth
        return 2**21 + 30 * self.couplings + 30 * chains * width + samples * (self.front + 2 * width)
