"""What a result says of a Gibbs state that is known by its samples."""

from functools import cached_property

import numpy as np

from qbm_engine.core.paulis import Terms, basis_indices
from qbm_engine.core.protocol import Array, Json
from qbm_engine.methods.markov_chain.network import Wiring

CHUNK_CELLS = 2**18
FIDELITY_SHORTFALL = 0.01
"""Beyond the luck of the draw, this much is worth a warning."""
ENERGY_ERRORS = 5


class Ensemble:
    """Samples of the front. The layer's units enter by their means, which leaves less noise."""

    def __init__(self, wiring: Wiring, coefficients: Array, spins: Array) -> None:
        self.wiring, self.spins, self.network = wiring, spins, wiring.network(coefficients)
        self.chunks = np.array_split(spins, min(len(spins), 1 + len(spins) * wiring.one // CHUNK_CELLS))

    @cached_property
    def energy(self) -> dict[str, float]:
        """The error is that of independent samples."""
        network, energies = self.network, []
        for chunk in self.chunks:
            fields = network.fields(chunk)
            energies.append(-network.front_weight(chunk) - np.vecdot(fields, network.means(fields)))
        every = np.concatenate(energies)
        return {"energy": float(every.mean()), "energy_error": float(every.std(ddof=1) / len(every) ** 0.5)}

    def expectations(self, terms: Terms) -> Array:
        network, total = self.network, np.zeros(len(terms))
        for chunk in self.chunks:
            means = network.means(network.fields(chunk))
            total += len(chunk) * self.wiring.expectations(chunk.astype(float), means, terms)
        return total / len(self.spins)

    @cached_property
    def probabilities(self) -> Array:
        strings = basis_indices(self.wiring.bits(self.spins))
        return np.bincount(strings, minlength=2**self.wiring.visible) / len(strings)

    def quality(self, exact: Array) -> Json:
        """The fidelity of the visible units' histogram, and what as many perfect samples would reach."""
        fidelity = min(1.0, float(np.sqrt(self.probabilities * exact).sum() ** 2))
        perfect = np.random.default_rng(0).multinomial(len(self.spins), exact / exact.sum()) / len(self.spins)
        attainable = min(1.0, float(np.sqrt(perfect * exact).sum() ** 2))
        return {"fidelity": fidelity, "attainable_fidelity": attainable, "samples": len(self.spins)}


def sampling_warnings(quality: Json | None) -> list[str]:
    if not quality:
        return []
    attainable, samples = quality["attainable_fidelity"], quality["samples"]
    luck = 5 * ((1 - attainable + 4 / samples) / samples) ** 0.5
    if quality["fidelity"] >= attainable - FIDELITY_SHORTFALL - luck:
        return []
    return [
        f"The samples' fidelity to the exact Gibbs state is {quality['fidelity']:.3g}, where as many perfect "
        f"samples would reach {quality['attainable_fidelity']:.3g}. Give the sampler more sweeps."
    ]


def freezing_warnings(reads: Ensemble, chains: Ensemble) -> list[str]:
    """Reads that froze on the way down lie higher than slowly annealed chains do."""
    found, expected = reads.energy, chains.energy
    error = np.hypot(found["energy_error"], expected["energy_error"]) + 1e-9 * abs(expected["energy"])
    if (excess := found["energy"] - expected["energy"]) <= ENERGY_ERRORS * error:
        return []
    return [
        f"The reads' energy is {excess:.3g} above that of Markov chains, so the annealer froze before it "
        'reached this Gibbs state. Give it more sweeps, or use the preparation "markov_chain".'
    ]


def annealing_warnings(error: float, tolerance: float) -> list[str]:
    if error <= max(1.0, 2 * tolerance):
        return []
    return [f"log Z is uncertain by {error:.2g} or more, and is likely too low. Raise ais.temperatures."]
