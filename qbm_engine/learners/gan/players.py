"""The generator and the discriminator of a GAN."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

from qbm_engine.circuits.batch import CircuitBatch
from qbm_engine.circuits.library import on_each_qubit
from qbm_engine.core.paulis import bit_rows
from qbm_engine.core.protocol import Array
from qbm_engine.learners.gan.spec import DISCRIMINATOR_STEPS, DiscriminatorNetwork
from qbm_engine.optimizers.spec import Adam
from qbm_engine.optimizers.steps import first_order, owned
from qbm_engine.simulators.statevector.batch import state_vectors

PARTS = NETWORK, MEASUREMENT = "network", "lens"
"""The keys in a checkpoint of the discriminator's network and of its measurement circuit."""
LEAK = 0.2
"""The slope of the network's leaky ReLU below 0."""
LOGIT_UNIT = 4.0
"""A classical generator's logits are its parameters times this, so that one learning rate suits both."""


class Mixture(NamedTuple):
    """A mixed state, as runs of a circuit with a probability for each."""

    gates: CircuitBatch
    weights: Array

    @classmethod
    def of_strings(cls, strings: Array, weights: Array, units: int) -> "Mixture":
        return cls(on_each_qubit("Y", units).at(np.pi * bit_rows(strings, units)), weights)

    def root(self, units: int) -> Array:
        """Ψ, where ΨΨ† is the state of the leading qubits."""
        vectors = state_vectors(self.gates) * np.sqrt(self.weights)[:, None]
        return vectors.reshape(len(vectors), 2**units, -1).swapaxes(0, 1).reshape(2**units, -1)


@dataclass(frozen=True, eq=False)
class GanGenerator:
    """A GAN's generator: a circuit or, if `circuit` is None, a softmax over all strings."""

    units: int
    circuit: CircuitBatch | None

    def start(self, random: Generator) -> Array:
        """Start near the uniform distribution, so that the discriminator sees every string."""
        if not self.circuit:
            return np.asarray(random.normal(0, 0.01, 2**self.units))
        angles = random.normal(0, 0.1, self.circuit.size)
        angles[: self.circuit.qubits] += np.pi / 2
        return np.asarray(angles)

    def classical_probabilities(self, parameters: Array) -> Array:
        return np.asarray(softmax(LOGIT_UNIT * parameters))

    def mixture(self, parameters: Array) -> Mixture:
        if self.circuit:
            return Mixture(self.circuit.at(parameters), np.ones(1))
        return Mixture.of_strings(
            np.arange(2**self.units), self.classical_probabilities(parameters), self.units
        )


class Discriminator:
    """A network that gives each outcome the logit that it came from the data p and not the generator q.

    Adam maximizes Σ p·log σ(logit) + Σ q·log σ(−logit). A quantum discriminator also has a `measurement`
    circuit, which rotates the state before it is measured and is trained to maximize Σ (p − q)·logit.
    """

    def __init__(
        self,
        spec: DiscriminatorNetwork,
        units: int,
        measurement: CircuitBatch | None,
        saved: Mapping[str, Array],
    ) -> None:
        self.hidden, self.measurement = spec.hidden, measurement
        self.weights = {part: saved[part] for part in PARTS if saved}
        self.memories = {
            part: {name.split(".")[1]: saved[name].copy() for name in saved if name.startswith(f"{part}.")}
            for part in PARTS
        }
        self.adam = Adam(learning_rate=spec.learning_rate, beta1=0.5)
        self.inputs = np.column_stack([1.0 - 2 * bit_rows(np.arange(2**units), units), np.ones(2**units)])

    def start(self, random: Generator) -> None:
        width = self.inputs.shape[1]
        weights = np.concatenate([random.normal(0, width**-0.5, width * self.hidden), np.zeros(self.hidden)])
        self.memories = {part: {} for part in PARTS}
        angles = random.uniform(-np.pi, np.pi, self.measurement.size if self.measurement else 0)
        self.weights = {NETWORK: weights, MEASUREMENT: angles}

    def train_network(self, real: Array, fake: Array) -> Array:
        """Take a few steps on these two distributions of outcomes, and return each outcome's logit."""
        for step in range(DISCRIMINATOR_STEPS + 1):
            weights = self.weights[NETWORK]
            first, last = weights[: -self.hidden].reshape(-1, self.hidden), weights[-self.hidden :]
            sums = self.inputs @ first
            slopes = np.where(sums > 0, 1.0, LEAK)
            sums *= slopes
            logits = np.asarray(sums @ last)
            if step < DISCRIMINATOR_STEPS:
                errors = (real + fake) * expit(logits) - real
                inner = (self.inputs.T * errors) @ slopes * last
                self.descend(NETWORK, np.concatenate([inner.ravel(), errors @ sums]))
        return logits

    def descend(self, part: str, gradient: Array, factor: float = 1.0) -> None:
        direction = first_order(self.adam, gradient, self.memories[part])
        self.weights[part] = self.weights[part] - factor * self.adam.learning_rate * direction

    def save(self) -> dict[str, Array]:
        memories = {f"{part}.{name}": array for part in PARTS for name, array in self.memories[part].items()}
        return self.weights | owned(memories)
