"""The two sides of a GAN. Each shows or sees a mixture: runs of a circuit, with a weight for each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

from qbm_engine.core.paulis import bit_rows
from qbm_engine.core.protocol import Array
from qbm_engine.learners import simulation
from qbm_engine.learners.adversarial.spec import RESPONSE_STEPS, Network
from qbm_engine.learners.gates import Gates, each
from qbm_engine.optimizers.spec import Adam
from qbm_engine.optimizers.steps import first_order, owned

PARTS = "network", "lens"
LEAK = 0.2
LOGIT_UNIT = 4.0
"""A classical generator's logits move this much farther in a step than a circuit's angles."""


class Mixture(NamedTuple):
    gates: Gates
    weights: Array

    @classmethod
    def of_strings(cls, strings: Array, weights: Array, units: int) -> "Mixture":
        return cls(each("Y", units).at(np.pi * bit_rows(strings, units)), weights)

    def root(self, units: int) -> Array:
        """Ψ, where ΨΨ† is the state of the leading qubits."""
        vectors = simulation.vectors(self.gates) * np.sqrt(self.weights)[:, None]
        return vectors.reshape(len(vectors), 2**units, -1).swapaxes(0, 1).reshape(2**units, -1)


@dataclass(frozen=True, eq=False)
class Forger:
    """A generator: a circuit or, with none, a softmax over all strings."""

    units: int
    circuit: Gates | None

    def start(self, random: Generator) -> Array:
        """About the uniform distribution, so that the discriminator is shown every string."""
        if not self.circuit:
            return np.asarray(random.normal(0, 0.01, 2**self.units))
        angles = random.normal(0, 0.1, self.circuit.size)
        angles[: self.circuit.qubits] += np.pi / 2
        return np.asarray(angles)

    def shares(self, parameters: Array) -> Array:
        return np.asarray(softmax(LOGIT_UNIT * parameters))

    def mixture(self, parameters: Array) -> Mixture:
        if self.circuit:
            return Mixture(self.circuit.at(parameters), np.ones(1))
        return Mixture.of_strings(np.arange(2**self.units), self.shares(parameters), self.units)


class Critic:
    """A discriminator: a network that gives each outcome the logit that it came from the data.

    It climbs Σ p·log σ(logit) + Σ q·log σ(−logit) by Adam. A quantum one has a `lens` as well: a circuit
    that turns the state before it is measured, and climbs Σ (p − q)·logit.
    """

    def __init__(self, spec: Network, units: int, lens: Gates | None, saved: Mapping[str, Array]) -> None:
        self.hidden, self.lens = spec.hidden, lens
        self.weights = {part: saved[part] for part in PARTS if saved}
        self.memories = {
            part: owned(
                {name.split(".")[1]: array for name, array in saved.items() if name.startswith(f"{part}.")}
            )
            for part in PARTS
        }
        self.adam = Adam(learning_rate=spec.learning_rate, beta1=0.5)
        self.inputs = np.column_stack([1.0 - 2 * bit_rows(np.arange(2**units), units), np.ones(2**units)])

    def start(self, random: Generator) -> None:
        width = self.inputs.shape[1]
        weights = np.concatenate([random.normal(0, width**-0.5, width * self.hidden), np.zeros(self.hidden)])
        self.memories = {part: {} for part in PARTS}
        self.weights = {
            "network": weights,
            "lens": random.uniform(-np.pi, np.pi, self.lens.size if self.lens else 0),
        }

    def respond(self, real: Array, fake: Array) -> Array:
        """Learn from two distributions of outcomes, and give each outcome's logit."""
        for step in range(RESPONSE_STEPS + 1):
            weights = self.weights["network"]
            first, last = weights[: -self.hidden].reshape(-1, self.hidden), weights[-self.hidden :]
            sums = self.inputs @ first
            slopes = np.where(sums > 0, 1.0, LEAK)
            sums *= slopes
            logits = np.asarray(sums @ last)
            if step < RESPONSE_STEPS:
                errors = (real + fake) * expit(logits) - real
                inner = (self.inputs.T * errors) @ slopes * last
                self.descend("network", np.concatenate([inner.ravel(), errors @ sums]))
        return logits

    def descend(self, part: str, gradient: Array, boost: float = 1.0) -> None:
        direction = first_order(self.adam, gradient, self.memories[part])
        self.weights[part] = self.weights[part] - boost * self.adam.learning_rate * direction

    def save(self) -> dict[str, Array]:
        memories = {
            f"{part}.{name}": array for part in PARTS for name, array in owned(self.memories[part]).items()
        }
        return self.weights | memories
