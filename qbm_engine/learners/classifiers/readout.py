"""The variational classifier's circuit: parities of W(θ)|Φ(x)⟩, their gradient, and the logits they give."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from qbm_engine.core.paulis import parity_signs, walsh
from qbm_engine.core.protocol import Array, Bundle
from qbm_engine.learners.classifiers import layers
from qbm_engine.learners.classifiers.model import Model
from qbm_engine.learners.devices import Device
from qbm_engine.learners.gates import Gates, ising_layers
from qbm_engine.learners.spec import sweep_seconds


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
        """A row for each parity, with its value on each string."""
        masks = np.arange(2**self.qubits - 1, 0, -1)[: self.classes - 1]
        return parity_signs(masks[:, None] & np.arange(2**self.qubits))

    @cached_property
    def _phase_masks(self) -> Array:
        """The qubits of a layer's RZZ and RZ, in their order."""
        bits = 1 << np.arange(self.qubits)[::-1]
        return np.concatenate([bits[:-1] | bits[1:], bits])

    def simulate(self, angles: Array, vectors: Array) -> Parities:
        missing, masks = self.qubits - 1, self._phase_masks  # the first layer has no RZZ
        halves = np.concatenate([np.zeros(missing), angles / 2]).reshape(self.layers + 1, -1)
        spectra = np.zeros((len(halves), 2**self.qubits))
        spectra[:, masks] = halves[:, : len(masks)]
        phases, turns = np.exp(-1j * walsh(spectra)), np.exp(1j * halves[:, len(masks) :])
        values, finals = layers.expect(phases, turns, vectors, self.signs)

        def pull_back(weights: Array) -> Array:
            phase_slopes, turn_slopes = layers.pull_back(phases, turns, finals, self.signs, weights)
            return np.hstack([-walsh(phase_slopes)[:, masks] / 2, turn_slopes / 2]).ravel()[missing:]

        return Parities(values, pull_back)

    def measure(self, angles: Array, prepared: Gates, device: Device, gradient: bool) -> Parities:
        odds = device.run(prepared.then(self.circuit.at(angles)), self.qubits, len(angles) * gradient)
        return Parities(
            odds.probabilities @ self.signs.T, lambda weights: odds.pull_back(weights @ self.signs)
        )


def warm_up() -> None:
    """Without a job, which would import scikit-learn for its baseline."""
    readout = Readout(qubits=2, layers=1, classes=2)
    parities = readout.simulate(np.zeros(readout.circuit.size), np.eye(4, dtype=complex))
    parities.pull_back(parities.values)


def logits(parities: Array, gains: Array, biases: Array) -> Array:
    """The first class's is 0. They lie class by class in memory, where sums over classes are quick."""
    scores = np.zeros((len(biases) + 1, len(parities)))
    scores[1:] = np.dot(gains.T, parities.T) + biases[:, None]
    return scores.T


@dataclass(frozen=True, eq=False)
class VariationalModel(Model):
    readout: Readout
    angles: Array
    gains: Array
    biases: Array

    @classmethod
    def load(cls, stored: Bundle) -> Self:
        embedding, present, classes = cls.loaded(stored)
        readout = Readout(embedding.qubits, stored.document["settings"]["layers"], len(present))
        trained = (stored.arrays[name] for name in ("angles", "gains", "biases"))
        return cls(embedding, present, classes, readout, *trained)

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"angles": self.angles, "gains": self.gains, "biases": self.biases}

    @property
    def row_seconds(self) -> float:
        return sweep_seconds(self.embedding.qubits, self.embedding.size + len(self.angles))

    def from_states(self, vectors: Array) -> Array:
        return logits(self.readout.simulate(self.angles, vectors).values, self.gains, self.biases)
