"""Markov chains of classical spins as a source of a model's samples."""

from numpy.random import Generator

from qbm_engine.core.protocol import Array, Bundle
from qbm_engine.data.data import Patterns
from qbm_engine.methods.markov_chain.completion import likeliest
from qbm_engine.methods.markov_chain.index import SpinIndex
from qbm_engine.methods.markov_chain.jumps import AnchoredNetwork, jump
from qbm_engine.methods.markov_chain.network import SpinNetwork
from qbm_engine.methods.markov_chain.rows import SpinRows
from qbm_engine.methods.markov_chain.spec import MarkovChain
from qbm_engine.methods.method import Task
from qbm_engine.methods.sampling.chains import Chains
from qbm_engine.methods.sampling.partition import Partition
from qbm_engine.methods.sampling.sampler import Sampler

WEIGHTED_JUMPS = 50
"""Weights already keep the modes' shares. So until a check has asked for more, weighted chains make at most
this many jumps in a step, on average."""


class SpinSampler(Sampler):
    """What Markov chains share with annealers."""

    index: SpinIndex

    def data_phase(self, data: Patterns) -> SpinRows:
        return SpinRows(self.index, data, self.task.saved.arrays["rows"] if self.task.saved else None)

    def likeliest(self, partition: Partition, spins: Array, free: Array) -> Array:
        return likeliest(partition, spins, free)


class SpinChains(Chains, SpinSampler):
    spec: MarkovChain

    def __init__(self, spec: MarkovChain, task: Task) -> None:
        super().__init__(spec, task, SpinIndex(task.work.terms, task.work.visible))
        self.jumping = spec.persistent and spec.jumps and task.work.rows > 0
        self.acceptance: float = task.saved.document["acceptance"] if task.saved else 1.0

    def restart(self) -> None:
        super().restart()
        self.acceptance = 1.0

    def checked_network(self, coefficients: Array) -> SpinNetwork:
        network = self.index.network(coefficients)
        anchors = self.anchors(network)
        if not (len(anchors) and self.spec.jumps):
            return network
        return AnchoredNetwork(**vars(network), anchors=anchors.copy())

    def advance(self, network: SpinNetwork, data: Array | None, random: Generator) -> None:
        if self.jumping and data is not None and random.random() < self._jump_rate:
            self.acceptance += (jump(network, self.chains, data, random) - self.acceptance) / 10
        super().advance(network, data, random)

    @property
    def _jump_rate(self) -> float:
        """Jumps cost several sweeps, so where few are accepted, few are tried."""
        most = WEIGHTED_JUMPS / self.count if self.weighted and not self.checks else 1.0
        return min(most, max(0.1, 10 * self.acceptance))

    @property
    def metrics(self) -> dict[str, float]:
        return {"jump_acceptance": self.acceptance} if self.jumping else {}

    def save(self) -> Bundle:
        saved = super().save()
        return Bundle(saved.document | {"acceptance": self.acceptance}, saved.arrays)
