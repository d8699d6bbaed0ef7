"""What the methods that draw samples share. A subclass says how the samples are drawn."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import NOTHING, Capability
from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns
from qbm_engine.methods.markov_chain.contrast import ContrastiveDivergence
from qbm_engine.methods.markov_chain.network import Network, Wiring
from qbm_engine.methods.markov_chain.spec import Sampled
from qbm_engine.methods.markov_chain.state import SampledState
from qbm_engine.methods.method import Method, Task

SCORING, SAMPLING = 11, 12
"""In training, measurements draw from random streams of their own, so that they change no later step."""


class Sampler(Method):
    """A sample is a row of spins, one for each unit that is not traced out."""

    spec: Sampled

    def __init__(self, spec: Sampled, task: Task) -> None:
        super().__init__(spec, task.work.terms, task.work.visible)
        self.task, self.wiring = task, Wiring(self.terms, self.visible)
        self.base = task.model_arrays.get("base", np.zeros(self.wiring.size))
        """The fields of the independent spins that annealing starts from."""

    @abstractmethod
    def follow(self, coefficients: Array, network: Network, data: Array, random: Generator) -> Array:
        """Samples for one gradient, of a model that has moved little since the last. `data` is the batch."""

    @abstractmethod
    def sample(self, coefficients: Array, count: int, random: Generator) -> Array:
        """Samples of any model, as good as the method has. This changes nothing that `follow` will give."""

    def restart(self) -> None:
        """Training begins again from other coefficients."""

    def sampling_warnings(self, state: SampledState) -> list[str]:
        """Warnings about samples that have no reference to be checked against."""
        return []

    @property
    def offers(self) -> Capability:
        """A histogram of all strings is worth making only where the reference can list them too."""
        return self.spec.offers | (Capability.PROBABILITIES if self.reference else NOTHING)

    @property
    def model_arrays(self) -> Mapping[str, Array]:
        return {"base": self.base}

    def stream(self, number: int) -> Generator:
        return np.random.default_rng([self.task.seed, number])

    def prepare(self, coefficients: Array, differentiable: bool = False) -> SampledState:
        effort, work = self.spec.final_effort(self.visible), self.task.work
        if work.training:
            return SampledState(self, coefficients, effort, self.stream(SCORING), self.stream(SAMPLING))
        random = np.random.default_rng(self.task.seed)
        state = SampledState(self, coefficients, effort, random, random)
        if work.described:
            state.draw()
        return state

    def minibatch_gradients(self, data: Patterns, free: Array, l2: float) -> ContrastiveDivergence:
        gradients = ContrastiveDivergence(self, data, free, l2)
        self.base = gradients.rows.base
        return gradients
