"""What chains of classical spins cost. `benchmarks/sampling.py` fits the timings on one core."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from qbm_engine.core.limits import MAX_ENUMERATED_UNITS
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.core.structure import classical_units, traced_units
from qbm_engine.methods.sampling.cost import Size
from qbm_engine.methods.sampling.effort import Effort

THINNING = 10
"""The sweeps between two samples of one chain."""
FOLLOWING_JUMPS, REBALANCING_ROUNDS = 2, 12
"""The rounds of jumps that correct an annealer's reads: for one gradient, and for a result."""
MAX_REFERENCE_OPERATIONS = 400_000_000
"""The exact state is a reference while its strings, times 2 plus their fields, number at most this."""
OPERATION_SECONDS = 6e-10


def within_exact_reach(terms: Terms, visible: int, operations: float = MAX_REFERENCE_OPERATIONS) -> bool:
    classical = classical_units(terms, visible)
    if classical is None or classical > MAX_ENUMERATED_UNITS:
        return False
    fields = len(terms.on(classical, terms.units).distinct()[0])
    return bool(2**classical * (2 + fields) <= operations)


def enumeration_operations(units: Array | float, fields: Array | int) -> Array:
    """The cost of a sum over every string of some units: for each, 32 and one for each traced-out field."""
    strings = np.where(units <= MAX_ENUMERATED_UNITS, 2.0 ** np.minimum(units, 99), np.inf)
    return np.asarray(strings * (32 + fields))


def tracing_operations(layer: float, unknown: Array | int) -> Array:
    """The cost of one row's sum over every string of the hidden layer, with its unknown units traced out."""
    return 80_000 + enumeration_operations(layer, unknown)


@dataclass(frozen=True)
class SpinSize(Size):
    front: int
    """The number of sampled units."""
    depth: int
    """The number of components of the fields on the units that are traced out."""
    joined: bool
    """Whether any edge joins two sampled units."""
    quantum: bool

    @classmethod
    def of(cls, terms: Terms, visible: int) -> Self:
        traced, quantum = traced_units(terms, visible), not terms.diagonal
        joined = bool((((terms.letters > 0) & ~traced[terms.sites]).sum(axis=1) > 1).any())
        depth = int(traced.sum()) * (3 if quantum else 1)
        return cls(len(terms), visible, int((~traced).sum()), depth, joined, quantum)

    @property
    def units(self) -> int:
        return self.front

    @property
    def chain_size(self) -> int:
        return self.front + self.depth

    @property
    def row_sweeps(self) -> int:
        return 1_000_000

    @property
    def couplings(self) -> int:
        return self.front * (self.depth + self.front * self.joined)

    def population(self, samples: int) -> int:
        return min(max(samples, 512), max(1024, 2**21 // (500 + self.couplings)))

    def draws_for_rows(self, gaps: float) -> bool:
        return gaps > 0 or self.front > self.visible

    def product_seconds(self, rows: float) -> float:
        """The time of one matrix product with all the couplings, and of the work on each unit around it."""
        return rows * (1.5e-11 * self.couplings + 6e-10 * (self.front + self.depth)) + 1e-10 * self.couplings

    def sweep_seconds(self, chains: float) -> float:
        in_turn = self.front * (1e-9 + 1e-11 * self.front) * self.joined
        in_turn += self.front * (6e-9 + 1.5e-10 * self.depth) * self.quantum
        return 8e-6 + 2 * self.product_seconds(chains) + chains * in_turn

    def jump_seconds(self, chains: int) -> float:
        return 3e-5 + self.product_seconds(200 + 2 * chains) + 200 * chains * (1e-9 + 1.5e-11 * self.front)

    def annealing_seconds(self, chains: float, temperatures: float) -> float:
        return temperatures * (
            1e-5 + self.sweep_seconds(chains) + self.product_seconds(chains) / 2 + 1e-8 * chains
        )

    def sampling_seconds(self, count: int) -> float:
        return THINNING * self.sweep_seconds(count)

    def data_seconds(self, rows: int) -> float:
        return self.sweep_seconds(rows)

    def step_seconds(self, chains: int) -> float:
        return 4e-5 + 9e-9 * self.terms + 2 * self.product_seconds(chains)

    def exact_partition_seconds(self, effort: Effort) -> float:
        layer = np.inf if self.joined or self.quantum else self.depth
        exact = min(enumeration_operations(self.front, self.depth), enumeration_operations(layer, self.front))
        return OPERATION_SECONDS * float(exact) if exact <= effort.exact_operations else 0.0

    def rows_seconds(self, rows: int, gaps: float, effort: Effort, summed: bool = True) -> float:
        """The gaps are taken to fall at random."""
        counts = np.arange(self.visible + 1)
        shares = np.exp(np.cumsum(np.log(np.append(1, max(gaps, 1e-9) / counts[1:]))) - gaps)
        unknown = counts + self.front - self.visible
        shares = shares / shares.sum() * (unknown > 0)
        sharing = max(1, round(rows * shares.sum()))
        runs, temperatures = effort.typical_for_rows(sharing)
        layer = self.depth if summed and not (self.joined or self.quantum) else np.inf
        exact = np.minimum(enumeration_operations(unknown, self.depth), tracing_operations(layer, unknown))
        few = exact <= effort.exact_row_operations(sharing, self.front)
        annealed, operations = rows * shares[~few].sum(), rows * float(shares[few] @ exact[few])
        seconds = 3e-4 + 4 * self.product_seconds(rows) + OPERATION_SECONDS * operations
        return seconds + (self.annealing_seconds(annealed * runs, temperatures) if annealed > 0.5 else 0)

    def memory(self, chains: int, samples: int) -> int:
        return 2**21 + 30 * self.couplings + 30 * chains * self.chain_size + 3 * samples * self.visible
