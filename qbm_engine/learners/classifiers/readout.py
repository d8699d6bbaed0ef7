"""The variational classifier's circuit: parities of W(θ)|Φ(x)⟩, their gradient, and the logits they give."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from qbm_engine.exchange import Array
from qbm_engine.learners import simulation
from qbm_engine.learners.classifiers.feature_maps import Embedding
from qbm_engine.learners.devices import Device
from qbm_engine.learners.gates import Gates, ising_layers
from qbm_engine.learners.models import Model
from qbm_engine.paulis import parity_signs
from qbm_engine.specs.learners import sweep_seconds


class Parities(NamedTuple):
    values: Array
    """A row for each state, a column for each parity."""
    pull_back: Callable[[Array], Array]
    """The gradient of Σ weights · values in the circuit's angles."""


@dataclass(frozen=True, eq=False)
class Readout:
    """Two classes need the parity of all qubits. Each further class adds another, of as many as it can."""

    qubits: int
    layers: int
    classes: int

    @cached_property
    def circuit(self) -> Gates:
        return ising_layers(self.qubits, self.layers)

    @cached_property
    def signs(self) -> Array:
        """Each parity's value on each string."""
        masks = np.arange(2**self.qubits - 1, 0, -1)[: self.classes - 1]
        return parity_signs(np.arange(2**self.qubits)[:, None] & masks)

    @cached_property
    def _doubled(self) -> Array:
        return np.vstack([self.signs, self.signs])

    def simulate(self, angles: Array, states: Array) -> Parities:
        """Where states outnumber amplitudes, only a basis goes through the gates, and W is then a matrix."""
        gates, size = self.circuit.at(angles), states.shape[1]
        by_matrix = 2 * size < len(states) and size < 4 * gates.size
        carried = simulation.evolve(gates, np.eye(size) if by_matrix else states.copy())
        finals = states @ carried if by_matrix else carried

        def pull_back(weights: Array) -> Array:
            cotangents = np.dot(2 * weights, self._doubled.T)
            cotangents *= finals
            return simulation.pull_back(gates, carried, states.T @ cotangents if by_matrix else cotangents)

        return Parities(np.square(finals) @ self._doubled, pull_back)

    def measure(self, angles: Array, prepared: Gates, device: Device, gradient: bool) -> Parities:
        odds = device.run(prepared.then(self.circuit.at(angles)), self.qubits, len(angles) * gradient)
        return Parities(
            odds.probabilities @ self.signs, lambda weights: odds.pull_back(weights @ self.signs.T)
        )


def logits(parities: Array, gains: Array, biases: Array) -> Array:
    """The first class's is 0."""
    scores = np.zeros((len(parities), len(biases) + 1))
    scores[:, 1:] = np.dot(parities, gains) + biases
    return scores


@dataclass(frozen=True, eq=False)
class VariationalModel(Model):
    readout: Readout
    angles: Array
    gains: Array
    biases: Array

    @classmethod
    def load(cls, embedding: Embedding, classes: int, layers: int, arrays: Mapping[str, Array]) -> Self:
        readout = Readout(embedding.qubits, layers, len(arrays["present"]))
        return cls(
            embedding,
            arrays["present"],
            classes,
            readout,
            arrays["angles"],
            arrays["gains"],
            arrays["biases"],
        )

    def arrays(self) -> dict[str, Array]:
        return {"angles": self.angles, "gains": self.gains, "biases": self.biases}

    @property
    def row_seconds(self) -> float:
        qubits = self.embedding.qubits
        return sweep_seconds(qubits, self.embedding.feature_map.gates(qubits) + len(self.angles))

    def _logits(self, features: Array) -> Array:
        parities = self.readout.simulate(self.angles, self.embedding.states(features))
        return logits(parities.values, self.gains, self.biases)
