"""A transverse-field Hamiltonian as a graph, and the moves of its paths."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.core.threads import in_parallel
from qbm_engine.methods.markov_chain.network import independent_draws
from qbm_engine.methods.quantum_monte_carlo import sweeps
from qbm_engine.methods.quantum_monte_carlo.clusters import flip_clusters
from qbm_engine.methods.quantum_monte_carlo.cost import THINNING
from qbm_engine.methods.quantum_monte_carlo.independent import draw_paths, fields_for, log_diagonal
from qbm_engine.methods.quantum_monte_carlo.paths import SPIN, Graph
from qbm_engine.methods.sampling.annealing import streams
from qbm_engine.methods.sampling.columns import ANY_STRING, Columns
from qbm_engine.methods.sampling.network import ALL_FREE

TASK_PATHS, MAX_TASKS = 1500, 4
"""A sweep is split among threads only into tasks of at least this many paths, which take about 0.1 ms."""
CLUSTER_INTERVAL = 4
"""Annealing makes a cluster move at every so many temperatures."""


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

    def annealing(self, base: Array, spins: Array, free: Array, random: Generator) -> "PathAnnealing":
        return PathAnnealing(self, base, spins, free, random)

    def spins(self, chains: Array) -> Array:
        return chains[:, :, SPIN]

    def exact_sums(self, spins: Array, free: Array, operations: float) -> Array:
        return np.full(len(spins), np.nan)

    def sweep(self, chains: Array, random: Generator, free: Array = ALL_FREE) -> None:
        none = np.zeros((1, chains.shape[1]))
        self.redraw(chains, free, none, 1.0, random)
        if self.takes_clusters(free):
            _in_tasks(
                chains, random, lambda rows, own: flip_clusters(chains[rows], self.graph, none[0], 1.0, own)
            )

    def takes_clusters(self, free: Array) -> bool:
        return self.clustered and not self.columns and not len(free)

    def redraw(self, chains: Array, free: Array, bases: Array, share: float, random: Generator) -> Array:
        """One sweep of single paths, which returns each chain's change in S − Σ baseᵢ ∫zᵢ dτ."""
        columns, changes = self.columns, np.empty(len(chains))
        loose = columns.loose(free if len(free) else np.ones(chains.shape[:2], bool)) if columns else free

        def run(rows: slice, random: Generator) -> None:
            weighing = self.graph, bases[rows] if len(bases) > 1 else bases, share
            changes[rows] = sweeps.sweep(chains[rows], loose[rows], *weighing, random)
            if columns:
                codes = columns.table, columns.values
                changes[rows] += sweeps.sweep_columns(chains[rows], free[rows], *weighing, *codes, random)

        _in_tasks(chains, random, run)
        return changes

    def excess_actions(self, chains: Array, bases: Array, random: Generator) -> Array:
        return sweeps.excess_actions(chains, self._shared, bases, random)

    def local_fields(self, means: Array) -> Array:
        """The field on each unit, for each row of the units' means."""
        graph = self.graph
        if len(graph.matrix):
            return np.asarray(graph.fields + means.astype(np.float32) @ graph.matrix)
        entries = np.pad(means, [(0, 0), (0, 1)], constant_values=1)[:, graph.partners].prod(axis=2)
        sums = np.pad(np.cumsum(entries * graph.couplings, axis=1), [(0, 0), (1, 0)])
        return np.asarray(graph.fields + np.diff(sums[:, graph.starts]))

    @cached_property
    def _shared(self) -> Graph:
        graph = self.graph
        return graph._replace(couplings=graph.couplings / (1 + (graph.partners >= 0).sum(axis=1)))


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
        self.chains = draw_paths(drawn, self.bases, transverse, network.capacity, random)
        self.excess = network.excess_actions(self.chains, self.bases, random)

    def cool(self, before: float, after: float, random: Generator) -> None:
        network = self.network
        self.log_weights += (after - before) * self.excess
        self.excess += network.redraw(self.chains, self.free, self.bases, after, random)
        self.steps += 1
        if network.takes_clusters(self.free) and self.steps % CLUSTER_INTERVAL == 0:
            flip_clusters(self.chains, network.graph, self.bases[0], after, random)
            self.excess = network.excess_actions(self.chains, self.bases, random)

    def keep(self, positions: Array) -> None:
        self.chains, self.excess = self.chains[positions], self.excess[positions]


def _in_tasks(chains: Array, random: Generator, work: Callable[[slice, Generator], None]) -> None:
    count = min(MAX_TASKS, max(1, len(chains) * chains.shape[1] // TASK_PATHS // 2 * 2), len(chains))
    rows = [slice(len(chains) * task // count, len(chains) * (task + 1) // count) for task in range(count)]
    in_parallel(lambda task: work(*task), list(zip(rows, streams(random, count), strict=True)))
