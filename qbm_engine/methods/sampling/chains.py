"""Markov chains that follow a model through training."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array, Bundle, Json
from qbm_engine.methods.method import Task
from qbm_engine.methods.sampling.annealing import anneal, anneal_populations, resampled
from qbm_engine.methods.sampling.data_phase import SETTLING_TEMPERATURES
from qbm_engine.methods.sampling.effort import Effort
from qbm_engine.methods.sampling.network import Network, TermIndex
from qbm_engine.methods.sampling.sampler import Sampler
from qbm_engine.methods.sampling.spec import MOST_CHAINS, ChainSpec
from qbm_engine.methods.sampling.state import SampledState

SLOWDOWN, RECOVERY = 0.7, 1.002
"""Once a check has been missed, the pace is multiplied by the first when half of the chains have lost their
weight, and by the second in every other step."""
BRIDGE_STEPS = 20
"""Chains of one model are carried over to a model near it in this many steps."""


class Chains(Sampler):
    """Persistent contrastive divergence (Tieleman, 2008).

    Chains seldom cross between sharp modes, so their shares of those lag behind the model's. Weighted chains
    make up for that: each carries the product of its weight's changes along the training path, which by
    Jarzynski's equality gives every mode its share (Carbone et al., 2023).
    """

    spec: ChainSpec

    def __init__(self, spec: ChainSpec, task: Task, index: TermIndex[Any]) -> None:
        super().__init__(spec, task, index)
        saved = task.saved or Bundle({})
        self.count: int = saved.document.get("count", spec.first_chains(self.size))
        self.weighted: bool = saved.document.get("weighted", spec.has_weights and not task.saved)
        self._pace: float = saved.document.get("pace", 1.0)
        self.checks: int = saved.document.get("checks", 0)
        self.checking: list[int] | None = saved.document.get("checking", _annealing(task.model_arrays))
        """The chains and temperatures that the last check needed, which the next one starts with."""
        self.chains = self.unpacked(saved.arrays["chains"]) if task.saved else np.empty(0, np.float32)
        self.log_weights = saved.arrays.get("log_weights", np.zeros(len(self.chains))).copy()
        self.followed = saved.arrays.get("followed", np.empty(0))
        """The coefficients that the weights belong to."""
        self._network = index.network(self.followed, np.float32) if len(self.followed) else None

    def restart(self) -> None:
        self.chains, self._pace = self.chains[:0], 1.0

    def reweigh(self, state: SampledState | None) -> None:
        self.weighted, self._pace, self.checks = self.spec.has_weights, 1.0, self.checks + 1
        if state is None:
            self.count, self.checking = 2 * self.spec.first_chains(self.size), None
            return
        effort = state.partition.effort
        self.count = max(self.count, min(effort.chains, self.spec.most_chains))
        self.checking = [min(effort.chains, MOST_CHAINS), effort.temperatures]
        self.chains = state.partition.populations.drawn(self.count, state.sampling)
        self.log_weights, self.followed = np.zeros(self.count), state.coefficients
        self._network = self.index.network(self.followed, np.float32)

    def take_over(self, arrays: Mapping[str, Array], theirs: Array, own: Array, random: Generator) -> None:
        """The chains' weights follow a straight line from the other model's coefficients to these."""
        bits = np.unpackbits(arrays["chains"], axis=1, count=self.visible)
        self.count, self.checking, self.checks = len(bits), _annealing(arrays), self.checks + 1
        first, *rest = np.linspace(theirs, own, BRIDGE_STEPS + 1)[1:]
        self.weighted, self.followed, self._network = True, first, self.index.network(first, np.float32)
        rows = self.index.rows(bits, np.ones(bits.shape, bool))
        self.chains = anneal(self._network, self.base, *rows, SETTLING_TEMPERATURES, random).chains
        self.log_weights = np.zeros(self.count)
        for coefficients in rest:
            self.follow(coefficients, self.index.network(coefficients, np.float32), None, random)

    @property
    def effort(self) -> Effort:
        if not self.checking:
            return super().effort
        return replace(
            super().effort, chains=self.checking[0], temperatures=self.checking[1], tolerance=np.inf
        )

    def anchors(self, network: Network) -> Array:
        """Spins in the model's modes, if any are known: from training, or kept by a stored model."""
        return network.spins(self.chains) if len(self.chains) else 1 - 2 * self.kept_bits.astype(np.float32)

    def stream(self, number: int) -> Generator:
        """A check must not meet the chains of the one before it, which training has since been fitted to."""
        return np.random.default_rng([self.task.seed, number, self.checks])

    @property
    def pace(self) -> float:
        return self._pace

    def follow(
        self, coefficients: Array, network: Any, data: Array | None, random: Generator
    ) -> tuple[Array, Array]:
        if not len(self.chains) or not self.spec.persistent:
            self.chains, self.log_weights = self._first_chains(network, data, random), np.zeros(self.count)
        elif self.weighted:
            self.log_weights += self.index.log_ratios(network, self._network, self.chains)
        weights = np.exp(self.log_weights - self.log_weights.max())
        if self.weighted:
            self._network, self.followed = network, coefficients.copy()
            degenerate = 2 * weights.sum() ** 2 < self.count * (weights @ weights)
            if self.checks:
                self._pace = min(1.0, self._pace * (SLOWDOWN if degenerate else RECOVERY))
            if degenerate:
                self.chains = self.chains[resampled(weights, self.count, random)]
                self.log_weights[:], weights[:] = 0, 1
        self.advance(network, data, random)
        return self.chains, (weights / weights.sum()).astype(np.float32)

    def advance(self, network: Any, data: Array | None, random: Generator) -> None:
        """Move the chains in a way that leaves the network's distribution as it is."""
        network.sweep(self.chains, random, repeats=self.spec.steps)

    def _first_chains(self, network: Any, data: Array | None, random: Generator) -> Array:
        """Weights are right only for chains that start in equilibrium. Others start at the data."""
        if data is not None and not self.weighted:
            return np.resize(data, (self.count, *data.shape[1:]))
        sizes = self.index.all_free, self.count, self.spec.sampling_temperatures
        return anneal_populations(network, self.base, *sizes, random).drawn(self.count, random)

    @property
    def model_arrays(self) -> Mapping[str, Array]:
        if not (self.checking and self._network):
            return super().model_arrays
        kept = resampled(np.exp(self.log_weights - self.log_weights.max()), self.count, self.stream(0))
        return {
            **super().model_arrays,
            "chains": np.packbits(self._network.spins(self.chains)[kept] < 0, axis=1),
            "annealing": np.array(self.checking),
        }

    def packed(self) -> Array:
        """The chains in the compact form that a checkpoint holds."""
        return self.chains.astype(np.int8)

    def unpacked(self, packed: Array) -> Array:
        return packed.astype(np.float32)

    @property
    def settings(self) -> Json:
        return {"chains": self.count, "weighted": self.weighted} if self.task.work.training else {}

    def save(self) -> Bundle:
        arrays = {"chains": self.packed(), "log_weights": self.log_weights.copy(), "followed": self.followed}
        settings = {"count": self.count, "weighted": self.weighted, "pace": self._pace}
        return Bundle(settings | {"checks": self.checks, "checking": self.checking}, arrays)


def _annealing(model_arrays: Mapping[str, Array]) -> list[int] | None:
    """The chains and temperatures that it took to weigh the modes of a model that has sharp ones."""
    return model_arrays["annealing"].tolist() if "annealing" in model_arrays else None
