"""What paths cost. `benchmarks/sampling.py` compares the timings with what jobs take on one core."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from qbm_engine.core.paulis import Terms, X
from qbm_engine.methods.sampling.cost import Size
from qbm_engine.methods.sampling.effort import Effort

MAX_TRANSVERSE_FIELD = 500.0
"""The largest β·|Γ|. A path has about as many flips, and the work on it grows as their square."""
TRAINING_FIELD = 5.0
"""Chains in training have room for at least this Γ."""
THINNING = 4
"""The sweeps between two samples of one chain, unless it makes cluster moves."""
SWEEPS_PER_CLUSTER, CLUSTER_INTERVAL = 6, 16
"""A cluster move follows so many sweeps in sampling, and so many temperatures in annealing."""
CLUSTER_SWEEPS = 5
"""A cluster move takes about as long as this many sweeps."""
ROW_TEMPERATURES, ROW_VISITS = 6, 4
"""In training, a row's path is annealed over the first, and is then in the second number of minibatches."""
COMPLETION_SAMPLES = 1_000_000
"""The samples that the rows of a `predict` job share, as long as each gets from 160 to 2,000."""
TYPICAL_ROW_TEMPERATURES = 12
BATCH_BYTES = 2_500
"""What four threads' batches and pieces use for each number of one chain."""


def capacity_for(transverse: float) -> int:
    """The length of a path's row. A Poisson count of mean Γ overflows it less than once in 10⁸ draws."""
    return 8 * int(np.ceil((transverse + 6 * transverse**0.5 + 9) / 8)) if transverse else 4


def is_dense(terms: Terms) -> bool:
    """Whether the model is pairwise, and a unit has more than six neighbors and a tenth of all units."""
    weights = terms.weights
    return bool(weights.max() == 2 and 2 * (weights == 2).sum() > terms.units * max(6, terms.units / 10))


@dataclass(frozen=True)
class PathSize(Size):
    paths: int
    """The number of units."""
    neighbors: float
    """The mean number of other units that a unit's terms act on."""
    dense: bool
    transverse: float
    """The largest |Γ|."""

    @classmethod
    def of(cls, terms: Terms, visible: int, transverse: float) -> Self:
        weights, quantum = terms.weights, bool((terms.letters == X).any())
        neighbors = float(weights @ (weights - 1)) / terms.units
        return cls(len(terms), visible, terms.units, neighbors, is_dense(terms), transverse * quantum)

    @property
    def units(self) -> int:
        return self.paths

    @property
    def chain_size(self) -> int:
        return self.paths * capacity_for(self.transverse)

    @property
    def row_sweeps(self) -> int:
        return 2_000_000 // self.paths

    def population(self, samples: int) -> int:
        return min(max(samples, 512), max(128, min(4096, 2**15 // self.paths)))

    def draws_for_rows(self, gaps: float) -> bool:
        return True

    def sweep_seconds(self, chains: float) -> float:
        flips = self.transverse + 2 * self.transverse**0.5  # about the most in any lane of a batch
        own, other = 11 + 2.8 * flips + 0.105 * flips**2, 0.17 + 0.097 * flips + 0.024 * flips**2
        return float(5e-5 + 1e-9 * max(chains, 16) * self.paths * (own + self.neighbors * other))

    def annealing_seconds(self, chains: float, temperatures: float) -> float:
        clusters = 0 if self.dense else CLUSTER_SWEEPS / CLUSTER_INTERVAL
        return (temperatures + 2) * self.sweep_seconds(chains) * (1 + clusters)

    def sampling_seconds(self, count: int) -> float:
        return (THINNING if self.dense else SWEEPS_PER_CLUSTER + CLUSTER_SWEEPS) * self.sweep_seconds(count)

    def data_seconds(self, rows: int) -> float:
        return self.sweep_seconds(rows) + self.annealing_seconds(rows, ROW_TEMPERATURES) / ROW_VISITS / 2

    def step_seconds(self, chains: int) -> float:
        return 2e-4 + self.terms * (4e-8 + 1e-10 * chains) + 1e-8 * chains * self.paths

    def rows_seconds(self, rows: int, gaps: float, effort: Effort, summed: bool = True) -> float:
        if not summed:
            gapped = rows * (1 - np.exp(-gaps))
            return self.annealing_seconds(max(8 * gapped, min(100 * gapped, COMPLETION_SAMPLES / 20)), 50)
        runs, temperatures = effort.for_rows(max(1, rows))
        typical = TYPICAL_ROW_TEMPERATURES * (1 + gaps + self.paths - self.visible) ** 0.5
        return self.annealing_seconds(rows * runs, max(temperatures, typical if effort.refinements else 0))

    def memory(self, chains: int, samples: int) -> int:
        return (
            2**24
            + 150 * self.terms
            + 4 * self.paths**2
            + (14 * chains + BATCH_BYTES) * self.chain_size
            + 3 * samples * self.visible
        )
