"""Markov chains as a source of a model's samples."""

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array, Bundle, Json
from qbm_engine.methods.markov_chain.annealing import equilibrium
from qbm_engine.methods.markov_chain.jumps import jump
from qbm_engine.methods.markov_chain.network import Network
from qbm_engine.methods.markov_chain.sampler import Sampler
from qbm_engine.methods.markov_chain.spec import MarkovChain
from qbm_engine.methods.method import Task


class Chains(Sampler):
    """Contrastive divergence (Hinton, 2002), or its persistent form (Tieleman, 2008)."""

    spec: MarkovChain

    def __init__(self, spec: MarkovChain, task: Task) -> None:
        super().__init__(spec, task)
        self.jumping, saved = spec.persistent and spec.jumps, task.saved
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

    def sample(self, coefficients: Array, count: int, random: Generator) -> Array:
        network = self.wiring.network(coefficients, np.float32)
        return equilibrium(network, self.base, count, self.spec.sampling_temperatures, random)

    @property
    def settings(self) -> Json:
        return {"chains": self.spec.chains or self.spec.batch_size}

    @property
    def metrics(self) -> dict[str, float]:
        return {"jump_acceptance": self.acceptance} if self.jumping else {}

    def save(self) -> Bundle:
        return Bundle({"acceptance": self.acceptance}, {"chains": self.spins.astype(np.int8)})
