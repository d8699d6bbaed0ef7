"""The variational classifier's circuit: parities of W(θ)|Φ(x)⟩, their gradient, and the logits they give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qbm_engine.backends.runners import Runner
from qbm_engine.circuits.batch import CircuitBatch
from qbm_engine.circuits.library import ising_layers
from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.paulis import parity_signs, walsh
from qbm_engine.core.protocol import Array
from qbm_engine.learners.classifiers.model import TrainedClassifier
from qbm_engine.simulators.statevector.ising_layers import layer_means, pull_back_layers


@dataclass(frozen=True, eq=False)
class Readout:
    """The trained circuit and the parities read from it: that of all qubits, and one more per extra class."""

    qubits: int
    layers: int
    classes: int

    @cached_property
    def circuit(self) -> CircuitBatch:
        return ising_layers(self.qubits, self.layers)

    @cached_property
    def signs(self) -> Array:
        """A row for each parity, with its value on each string."""
        masks = np.arange(2**self.qubits - 1, 0, -1)[: self.classes - 1]
        return parity_signs(masks[:, None] & np.arange(2**self.qubits))

    @cached_property
    def _phase_masks(self) -> Array:
        """The bit mask of the qubits of each RZZ and RZ in a layer, in the order of their angles."""
        bits = 1 << np.arange(self.qubits)[::-1]
        return np.concatenate([bits[:-1] | bits[1:], bits])

    def simulate(self, angles: Array, vectors: Array) -> Quantity:
        """A row of parities for each state vector. The pull-back is in the circuit's angles."""
        missing, masks = self.qubits - 1, self._phase_masks  # the first layer has no RZZ
        halves = np.concatenate([np.zeros(missing), angles / 2]).reshape(self.layers + 1, -1)
        spectra = np.zeros((len(halves), 2**self.qubits))
        spectra[:, masks] = halves[:, : len(masks)]
        phases, ry = np.exp(-1j * walsh(spectra)), np.exp(1j * halves[:, len(masks) :])
        values, finals = layer_means(phases, ry, vectors, self.signs)

        def pull_back(weights: Array) -> Array:
            phase_slopes, ry_slopes = pull_back_layers(phases, ry, finals, self.signs, weights)
            return np.hstack([-walsh(phase_slopes)[:, masks] / 2, ry_slopes / 2]).ravel()[missing:]

        return Quantity(values, pull_back=pull_back)

    def measure(self, angles: Array, prepared: CircuitBatch, runner: Runner, gradient: bool) -> Quantity:
        found = runner.run(prepared.then(self.circuit.at(angles)), self.qubits, len(angles) * gradient)
        return Quantity(
            found.value @ self.signs.T, pull_back=lambda weights: found.pull_back(weights @ self.signs)
        )


def warm_up() -> None:
    """Compile the layers' kernels without running a job, whose baseline would import scikit-learn."""
    readout = Readout(qubits=2, layers=1, classes=2)
    parities = readout.simulate(np.zeros(readout.circuit.size), np.eye(4, dtype=complex))
    parities.pull_back(parities.value)


def logits(parities: Array, gains: Array, biases: Array) -> Array:
    """The logits, as rows × classes, with 0 for the first class. They are column-major for fast sums."""
    scores = np.zeros((len(biases) + 1, len(parities)))
    scores[1:] = np.dot(gains.T, parities.T) + biases[:, None]
    return scores.T


@dataclass(frozen=True, eq=False)
class VariationalModel(TrainedClassifier):
    angles: Array
    gains: Array
    biases: Array

    @cached_property
    def readout(self) -> Readout:
        """The circuit. Its depth follows from its angles: 2n on n qubits, and 3n − 1 for each layer."""
        qubits = self.embedding.qubits
        return Readout(qubits, (len(self.angles) - 2 * qubits) // (3 * qubits - 1), len(self.present))

    @property
    def gates(self) -> int:
        return self.embedding.size + len(self.angles)

    def from_states(self, vectors: Array) -> Array:
        return logits(self.readout.simulate(self.angles, vectors).value, self.gains, self.biases)
