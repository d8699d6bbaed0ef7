"""What training and `gibbs` may ask of a preparation that gives samples in place of a state."""

from typing import Protocol

from numpy.random import Generator

from qbm_engine.core.protocol import Array, Bundle, Json, Remote
from qbm_engine.methods.markov_chain import spec as specs
from qbm_engine.methods.markov_chain.chains import Chains
from qbm_engine.methods.markov_chain.network import Network, Wiring


class Sampler(Protocol):
    """Samples are rows of spins of the wiring's front."""

    def restart(self) -> None:
        """Training begins again from other coefficients."""

    def follow(self, coefficients: Array, network: Network, data: Array, random: Generator) -> Array:
        """Samples for one gradient, of a model that has moved little since the last. `data` is the batch."""

    def sample(self, coefficients: Array, base: Array, count: int, random: Generator) -> Array:
        """Samples of any model, as good as the method has. It changes nothing that `follow` will give."""

    @property
    def settings(self) -> Json: ...

    @property
    def metrics(self) -> dict[str, float]: ...

    @property
    def warnings(self) -> list[str]: ...

    def save(self) -> Bundle: ...

    def close(self) -> None: ...


def sampler_for(
    spec: specs.Sampled, wiring: Wiring, seed: int, saved: Bundle | None, remote: Remote | None
) -> Sampler:
    if isinstance(spec, specs.Annealer):
        from qbm_engine.methods.annealer.annealer import Annealer  # which is slow to import

        return Annealer(spec, wiring, seed, saved, remote)
    assert isinstance(spec, specs.MarkovChain)
    return Chains(spec, wiring, saved)
