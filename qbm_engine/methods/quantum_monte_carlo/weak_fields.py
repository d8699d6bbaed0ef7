"""Annealing for a model whose transverse fields are weak: as classical spins first, and then as paths.

Spins are swept several times as fast as paths, and can jump between modes, so they find the narrow modes that
paths would miss. Raising weak fields afterwards changes the modes' weights only a little.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.methods.markov_chain.jumps import AnchoredNetwork
from qbm_engine.methods.quantum_monte_carlo.network import PathNetwork
from qbm_engine.methods.quantum_monte_carlo.paths import COUNT, SPIN
from qbm_engine.methods.sampling.network import Annealing

WEAK = 16.0
"""Fields are weak while ΣΓ² is at most this. A chain then has fewer flips than that on average."""
TEMPERATURES_PER_STEP = 16
"""The fields are raised in one step for so many temperatures, times 1 + ΣΓ². Each flip adds to the variance
of the weights, and each step lowers it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class WeakFieldNetwork(PathNetwork):
    classical: AnchoredNetwork
    """The same model without its transverse fields."""

    def annealing(self, base: Array, spins: Array, free: Array, random: Generator) -> Annealing:
        if self.columns or not free.all():
            return super().annealing(base, spins, free, random)
        return FieldAnnealing(self, self.classical.annealing(base, spins, free, random))


def anchored(network: PathNetwork, anchors: Array) -> PathNetwork:
    """The network, with annealing that jumps toward these spins if it is dense and its fields are weak."""
    graph = network.graph
    if not len(anchors) or not len(graph.matrix) or graph.transverse @ graph.transverse > WEAK:
        return network
    biases, no_layer = graph.fields.astype(np.float32), np.empty((len(graph.fields), 0), np.float32)
    classical = AnchoredNetwork(biases, graph.matrix, no_layer[0], no_layer, anchors=anchors.copy())
    return WeakFieldNetwork(**vars(network), classical=classical)


class FieldAnnealing:
    """The chains are spins until the last temperature, at which the transverse fields are raised."""

    def __init__(self, network: PathNetwork, classical: Annealing) -> None:
        self.network, self.classical, self.temperatures = network, classical, 0
        self.chains, self.log_weights = classical.chains, classical.log_weights

    def cool(self, shares: Array, random: Generator) -> None:
        self.classical.cool(shares, random)
        self.temperatures += len(shares) - 1
        if shares[-1] == 1:
            self._raise_fields(random)

    def keep(self, positions: Array) -> None:
        self.chains = self.classical.chains = self.chains[positions]

    def _raise_fields(self, random: Generator) -> None:
        """Each flip has the weight Γ. The first step is tiny, since paths with flips cannot precede it."""
        network, spins = self.network, self.classical.chains
        self.chains = np.zeros((*spins.shape, network.capacity), np.float32)
        self.chains[:, :, SPIN] = spins
        squares = network.graph.transverse @ network.graph.transverse
        steps = math.ceil((1 + squares) * self.temperatures / TEMPERATURES_PER_STEP)
        shares = (np.arange(1, steps + 1) / steps) ** 1.5
        for share, growth in zip(shares, np.diff(np.log(shares), prepend=0), strict=True):
            self.log_weights += growth * self.chains[:, :, COUNT].sum(axis=1)
            graph = network.graph._replace(transverse=share * network.graph.transverse)
            replace(network, graph=graph).sweep(self.chains, random)
