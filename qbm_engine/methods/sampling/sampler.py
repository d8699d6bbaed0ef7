"""What the methods that draw samples share. A subclass says how the samples are drawn."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import NOTHING, Capability
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns
from qbm_engine.methods.method import Method, Task
from qbm_engine.methods.sampling.contrast import ContrastiveDivergence
from qbm_engine.methods.sampling.data_phase import DataPhase, Moments
from qbm_engine.methods.sampling.effort import MAX_CHAIN_NUMBERS, POPULATIONS, Effort
from qbm_engine.methods.sampling.ensemble import Ensemble
from qbm_engine.methods.sampling.network import Network, TermIndex
from qbm_engine.methods.sampling.partition import Partition
from qbm_engine.methods.sampling.spec import Sampled
from qbm_engine.methods.sampling.state import SampledState
from qbm_engine.methods.state import State

SCORING, SAMPLING = 11, 12
"""In training, measurements draw from random streams of their own, so that they change no later step."""
ANNEALING_PER_SAMPLE = 10
"""A `gibbs` job with open `samples` makes at least one sweep for samples to this many of annealing."""


class Sampler(Method):
    spec: Sampled

    def __init__(self, spec: Sampled, task: Task, index: TermIndex[Any]) -> None:
        super().__init__(spec, task.work.terms, task.work.visible)
        self.task, self.index, self.size = task, index, spec.size(task.work)
        self.base = task.model_arrays.get("base", np.zeros(index.size))
        """The fields of the independent spins that annealing starts from."""

    @abstractmethod
    def follow(
        self, coefficients: Array, network: Any, data: Array | None, random: Generator
    ) -> tuple[Array, Array]:
        """Chains for one gradient, and their weights, from a model that has moved little since the last.

        `data` holds the minibatch's chains, unless training is on moments.
        """

    @abstractmethod
    def data_phase(self, data: Patterns) -> DataPhase: ...

    @abstractmethod
    def likeliest(self, partition: Partition, spins: Array, free: Array) -> Array:
        """The rows of spins, with the likeliest values in their free places."""

    def ensemble(self, state: SampledState, observed: Terms) -> Ensemble:
        """Where annealing was long, further samples add little to its time, and lower the errors."""
        partition, count = state.partition, self.sample_count
        if self.task.work.described and not self.spec.samples:
            chains, sweeps = (
                partition.populations.chains.shape[1] * POPULATIONS,
                partition.effort.temperatures,
            )
            worthwhile = chains * sweeps // (ANNEALING_PER_SAMPLE * partition.network.thinning)
            count = max(count, min(worthwhile, MAX_CHAIN_NUMBERS // self.visible))
        return Ensemble.of_chains(self.index, partition, count, state.sampling, observed)

    def checked_network(self, coefficients: Array) -> Network:
        """The network of a state that must pass its checks, where finding every mode is worth more work."""
        network: Network = self.index.network(coefficients)
        return network

    @cached_property
    def kept_bits(self) -> Array:
        """The chains that a stored model with sharp modes has kept from its training. Others have none."""
        packed = self.task.model_arrays.get("chains", np.empty((0, 1), np.uint8))
        return np.unpackbits(packed, axis=1, count=self.index.size)

    def restart(self) -> None:
        """Training begins again from other coefficients."""

    def reweigh(self, state: SampledState | None) -> None:
        """From now on, train with chains that carry weights: this state's, or else new ones."""

    def take_over(self, arrays: Mapping[str, Array], theirs: Array, own: Array, random: Generator) -> None:
        """Train on with the chains that a model near this one has kept among its arrays."""

    @property
    def pace(self) -> float:
        """The share of the learning rate that the chains can follow."""
        return 1.0

    def sampling_warnings(self, state: SampledState) -> list[str]:
        """Warnings about samples that have no reference to be checked against."""
        return []

    @property
    def offers(self) -> Capability:
        """A histogram of all strings is worth making only where the reference can list them too."""
        return self.spec.offers | (Capability.PROBABILITIES if self.reference else NOTHING)

    @property
    def binding(self) -> bool:
        return not self.spec.pinned

    def why_not_refined(self, state: State) -> str:
        advice = "Raise l2, or use fewer units." if self.task.work.training else self.spec.advice
        return f"More chains and slower annealing did not help. {advice}"

    @property
    def model_arrays(self) -> Mapping[str, Array]:
        return {"base": self.base}

    @cached_property
    def observed(self) -> Terms:
        labels = self.task.work.observables
        return Terms.from_labels(labels, self.terms.units) if labels else self.terms[:0]

    @cached_property
    def sample_count(self) -> int:
        return self.spec.sample_count(self.task.work)

    @property
    def effort(self) -> Effort:
        """A stored model that is only scored needs no samples, and so fewer chains."""
        work = self.task.work
        return self.spec.final_effort(self.size, self.sample_count if work.described or work.training else 0)

    def chains_for(self, samples: int) -> int:
        return self.spec.final_effort(self.size, samples).chains

    def stream(self, number: int) -> Generator:
        return np.random.default_rng([self.task.seed, number])

    def prepare(self, coefficients: Array, differentiable: bool = False) -> SampledState:
        state = SampledState(self, coefficients, self.effort, self.stream(SCORING), self.stream(SAMPLING))
        if self.task.work.described:
            _ = state.ensemble  # the job times this call, so the work is done here
        return state

    def minibatch_gradients(
        self,
        data: Patterns | Array,
        free: Array,
        penalty: Callable[[Array], Array],
        tied: Callable[[Array], Array],
    ) -> ContrastiveDivergence:
        phase = self.data_phase(data) if isinstance(data, Patterns) else Moments(self.index, data)
        self.base = phase.base
        return ContrastiveDivergence(self, phase, free, penalty, tied)
