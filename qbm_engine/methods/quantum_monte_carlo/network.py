"""A transverse-field Hamiltonian as a graph, and the moves of its paths."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.random import Generator

from qbm_engine.core.lane_math import seeded
from qbm_engine.core.protocol import Array
from qbm_engine.methods.markov_chain.network import independent_draws
from qbm_engine.methods.quantum_monte_carlo import sweeps
from qbm_engine.methods.quantum_monte_carlo.clusters import flip_clusters
from qbm_engine.methods.quantum_monte_carlo.cost import CLUSTER_INTERVAL, SWEEPS_PER_CLUSTER, THINNING
from qbm_engine.methods.quantum_monte_carlo.independent import draw_paths, fields_for, log_diagonal
from qbm_engine.methods.quantum_monte_carlo.paths import SPIN, Graph
from qbm_engine.methods.sampling.columns import ANY_STRING, Columns
from qbm_engine.methods.sampling.network import ALL_FREE, Annealing
from qbm_engine.methods.sampling.tasks import in_tasks

TASK_PATHS = 3000
"""A sweep is split among threads only into tasks of at least this many paths, which take 0.1 ms or more."""


@dataclass(frozen=True, eq=False)
class PathNetwork:
    graph: Graph
    signed_transverse: Array
    """The coefficient of each unit's X."""
    capacity: int
    clustered: bool
    """Whether the terms suit cluster moves."""
    columns: Columns = ANY_STRING

    def within(self, columns: Columns) -> Self:
        return replace(self, columns=columns) if columns else self

    def single(self) -> Self:
        return self

    @property
    def chain_size(self) -> int:
        return len(self.graph.fields) * self.capacity

    @property
    def thinning(self) -> int:
        return 1 if self.clustered and not self.columns else THINNING

    @property
    def strength(self) -> float:
        graph = self.graph
        return float(
            np.sqrt((graph.fields @ graph.fields + graph.couplings @ graph.couplings) / len(graph.fields))
        )

    def annealing(self, base: Array, spins: Array, free: Array, random: Generator) -> Annealing:
        return PathAnnealing(self, base, spins, free, random)

    def spins(self, chains: Array) -> Array:
        return chains[:, :, SPIN]

    def exact_sums(self, spins: Array, free: Array, operations: float) -> Array:
        return np.full(len(spins), np.nan)

    def sweep(self, chains: Array, random: Generator, free: Array = ALL_FREE, repeats: int = 1) -> None:
        none = np.zeros((1, chains.shape[1]))
        clustered = self.takes_clusters(free)
        for _ in range(repeats):
            self.redraw(chains, free, none, 1.0, random, SWEEPS_PER_CLUSTER if clustered else 1)
            if clustered:
                self.flip_clusters(chains, none[0], 1.0, random)

    def flip_clusters(self, chains: Array, base: Array, share: float, random: Generator) -> None:
        _in_tasks(
            chains, random, lambda rows, noise: flip_clusters(chains[rows], self.graph, base, share, noise)
        )

    def takes_clusters(self, free: Array) -> bool:
        return self.clustered and not self.columns and not len(free)

    def redraw(
        self, chains: Array, free: Array, bases: Array, share: float, random: Generator, repeats: int = 1
    ) -> Array:
        """Sweeps of single paths, which return each chain's change in S − Σ baseᵢ ∫zᵢ dτ."""
        columns, changes = self.columns, np.empty(len(chains))
        free = free if len(free) else np.ones((1, chains.shape[1]), bool)
        loose = columns.loose(free) if columns else free

        def run(rows: slice, noise: Array) -> None:
            weighing = self.graph, _part(bases, rows), share
            changes[rows] = sweeps.sweep(chains[rows], _part(loose, rows), *weighing, repeats, noise)
            if columns:
                codes = columns.table, columns.values
                changes[rows] += sweeps.sweep_columns(
                    chains[rows], _part(free, rows), *weighing, *codes, noise
                )

        _in_tasks(chains, random, run)
        return changes

    def excess_actions(self, chains: Array, bases: Array) -> Array:
        return sweeps.excess_actions(chains, self.graph, bases)

    def local_fields(self, means: Array) -> Array:
        """The field on each unit, for each row of the units' means."""
        graph = self.graph
        if len(graph.matrix):
            return np.asarray(graph.fields + means.astype(np.float32) @ graph.matrix)
        entries = np.pad(means, [(0, 0), (0, 1)], constant_values=1)[:, graph.partners].prod(axis=2)
        sums = np.pad(np.cumsum(entries * graph.couplings, axis=1), [(0, 0), (1, 0)])
        return np.asarray(graph.fields + np.diff(sums[:, graph.starts]))


class PathAnnealing:
    """Γ is at its full strength from the start. A free unit starts in a field that gives it the mean
    tanh(base), and a pinned one in the field that the other units' means put on it."""

    def __init__(
        self, network: PathNetwork, base: Array, spins: Array, free: Array, random: Generator
    ) -> None:
        self.network, self.free, self.steps = network, ALL_FREE if free.all() else free, 0
        transverse, means = network.graph.transverse, np.tanh(base)
        fields = fields_for(means, transverse) if free.any() else np.zeros(len(base))
        self.bases = fields[None]
        if len(self.free):
            self.bases = np.where(free, fields, network.local_fields(np.where(free, means, spins)))
        up, down = log_diagonal(fields, transverse), log_diagonal(-fields, transverse)
        odds = (up - down) / 2
        drawn, logs = independent_draws(network.columns, odds, spins, free, random)
        self.log_weights = logs + free @ ((up + down) / 2)
        if len(self.free):
            self.log_weights += (~free * (log_diagonal(spins * self.bases, transverse) - spins * odds)).sum(
                axis=1
            )
        self.chains = draw_paths(
            drawn.astype(float), self.bases, transverse, network.capacity, seeded(random)
        )
        self.excess = network.excess_actions(self.chains, self.bases)

    def cool(self, shares: Array, random: Generator) -> None:
        network = self.network
        for before, after in pairwise(shares):
            self.log_weights += (after - before) * self.excess
            self.excess += network.redraw(self.chains, self.free, self.bases, after, random)
            self.steps += 1
            if network.takes_clusters(self.free) and self.steps % CLUSTER_INTERVAL == 0:
                network.flip_clusters(self.chains, self.bases[0], after, random)
                self.excess = network.excess_actions(self.chains, self.bases)

    def keep(self, positions: Array) -> None:
        self.chains, self.excess = self.chains[positions], self.excess[positions]


def _part(values: Array, rows: slice) -> Array:
    return values[rows] if len(values) > 1 else values


def _in_tasks(chains: Array, random: Generator, work: Callable[[slice, Array], None]) -> None:
    in_tasks(len(chains), TASK_PATHS / chains.shape[1], random, work)
