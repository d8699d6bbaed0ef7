"""Markov chains as a source of a model's samples."""

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array, Bundle, Json
from qbm_engine.methods.markov_chain.annealing import anneal, resampled
from qbm_engine.methods.markov_chain.cost import THINNING, population
from qbm_engine.methods.markov_chain.jumps import jump
from qbm_engine.methods.markov_chain.network import ALL_FREE, Network, Wiring
from qbm_engine.methods.markov_chain.spec import MarkovChain


def equilibrium(
    network: Network,
    base: Array,
    count: int,
    temperatures: int,
    random: Generator,
    given: tuple[Array, Array] | None = None,
) -> Array:
    """Samples of a network, or of its free spins `given` the others.

    A chain seldom crosses between a trained model's modes. So many are annealed, and then copied in
    proportion to their importance weights, which gives each mode its share.
    """
    shape = population(count, network.couplings.size + network.lateral.size), len(base)
    row, free = given or (np.ones(shape[1]), np.ones(shape[1], bool))
    spins, free = np.tile(row.astype(np.float32), (shape[0], 1)), np.tile(free, (shape[0], 1))
    logs = anneal(network, base, spins, free, temperatures, random)
    weights, samples = np.exp(logs - logs.max()), np.empty((count, shape[1]), np.int8)
    spins, free = spins[resampled(weights, len(spins), random)], ALL_FREE if free.all() else free
    for start in range(0, count, len(spins)):
        for _ in range(THINNING):
            network.sweep(spins, random, free)
        samples[start : start + len(spins)] = spins[: count - start]
    return samples


class Chains:
    """Contrastive divergence (Hinton, 2002), or its persistent form (Tieleman, 2008)."""

    def __init__(self, spec: MarkovChain, wiring: Wiring, saved: Bundle | None) -> None:
        self.spec, self.wiring, self.jumping = spec, wiring, spec.persistent and spec.jumps
        self.acceptance: float = saved.document["acceptance"] if saved else 1.0
        self.spins = saved.arrays["chains"].astype(np.float32) if saved else np.empty((0, 0), np.float32)

    def restart(self) -> None:
        self.spins, self.acceptance = self.spins[:0], 1.0

    def follow(self, coefficients: Array, network: Network, data: Array, random: Generator) -> Array:
        if not self.spec.persistent or not len(self.spins):
            self.spins = np.resize(data, (self.spec.chains or len(data), data.shape[1]))
        # Jumps cost more than a sweep, so where few are accepted, few are tried.
        if self.jumping and random.random() < max(0.1, 10 * self.acceptance):
            self.acceptance += (jump(network, self.spins, data, random) - self.acceptance) / 10
        for _ in range(self.spec.steps):
            network.sweep(self.spins, random)
        return self.spins

    def sample(self, coefficients: Array, base: Array, count: int, random: Generator) -> Array:
        network = self.wiring.network(coefficients, np.float32)
        return equilibrium(network, base, count, self.spec.sampling_temperatures, random)

    @property
    def settings(self) -> Json:
        return {"chains": self.spec.chains or self.spec.batch_size}

    @property
    def metrics(self) -> dict[str, float]:
        return {"jump_acceptance": self.acceptance} if self.jumping else {}

    @property
    def warnings(self) -> list[str]:
        return []

    def save(self) -> Bundle:
        return Bundle({"acceptance": self.acceptance}, {"chains": self.spins.astype(np.int8)})

    def close(self) -> None:
        """Chains hold nothing to let go of."""
