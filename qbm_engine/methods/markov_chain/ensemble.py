"""Averages over samples. Traced-out units enter by their conditional means, which leaves less noise."""

import numpy as np

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.methods.markov_chain.network import Network, Wiring

CHUNK_CELLS = 2**18


class Ensemble:
    """The errors are those of independent samples."""

    def __init__(self, wiring: Wiring, spins: Array) -> None:
        self.wiring, self.spins = wiring, spins
        self.chunks = np.array_split(spins, min(len(spins), 1 + len(spins) * wiring.one // CHUNK_CELLS))

    def energy(self, network: Network) -> Quantity:
        parts = []
        for chunk in self.chunks:
            fields = network.fields(chunk)
            parts.append(-network.front_weight(chunk) - np.vecdot(fields, network.means(fields)))
        energies = np.concatenate(parts)
        return Quantity(energies.mean(), energies.std(ddof=1) / len(energies) ** 0.5)

    def expectations(self, network: Network, terms: Terms) -> Quantity:
        sums = sum(
            self.wiring.moments(chunk.astype(float), network.means(network.fields(chunk)), terms)
            for chunk in self.chunks
        )
        mean, square = np.divide(sums, len(self.spins))
        return Quantity(mean, np.sqrt(np.maximum(square - mean**2, 0) / (len(self.spins) - 1)))
