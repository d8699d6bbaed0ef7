"""A GAN as a problem for an optimizer: each evaluation lets the discriminator answer first."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.matrices import fidelity
from qbm_engine.core.paulis import basis_indices
from qbm_engine.core.protocol import Array, Bundle
from qbm_engine.core.result import Values, flattened
from qbm_engine.data.data import Data, Patterns, QuantumState
from qbm_engine.jobs.inference.models import RowModel
from qbm_engine.learners.adversarial.players import LOGIT_UNIT, Critic, Forger, Mixture
from qbm_engine.learners.devices import Device, Exact, Odds
from qbm_engine.learners.gates import amplitudes
from qbm_engine.learners.training import Plain
from qbm_engine.methods.tabulated import Tabulated
from qbm_engine.optimizers.problem import Observation, Point

NEGLIGIBLE = 1e-9
"""Eigenvalues of the data below this do not count toward its rank."""
LENS_BOOST = 20.0
"""A lens steps this much farther than the network, since each of its steps costs circuits."""


@dataclass(frozen=True, eq=False)
class Imitation(Tabulated, RowModel):
    """What a generator makes. It is also the stored model."""

    table: Array
    root: Array | None = None
    """Ψ with ρ = ΨΨ†, or None if the state is not asked for."""

    @classmethod
    def load(cls, model: Bundle) -> Self:
        return cls(model.arrays["probabilities"], model.arrays.get("root"))

    @property
    def distribution(self) -> Self:
        return self

    def probabilities(self) -> Quantity:
        """Gradients are taken in the probabilities themselves."""
        return Quantity(self.table, pull_back=np.asarray)

    def score_state(self, data: QuantumState) -> Values:
        return Target(data).metrics(self)


class Target:
    """The data: its distribution over strings, and its state."""

    def __init__(self, data: Data) -> None:
        assert isinstance(data, Patterns | QuantumState)
        patterns = data.diagonal if isinstance(data, QuantumState) else data
        self.data, self.rows, self.units = data, patterns, patterns.bits.shape[1]

    @cached_property
    def root(self) -> Array:
        """Ψ with σ = ΨΨ†: the eigenvectors, each times the root of its eigenvalue."""
        assert isinstance(self.data, QuantumState)
        values, vectors = np.linalg.eigh(self.data.matrix)
        return np.asarray(vectors[:, values > NEGLIGIBLE] * np.sqrt(values[values > NEGLIGIBLE]))

    @cached_property
    def mixture(self) -> Mixture:
        if isinstance(self.data, Patterns):
            return Mixture.of_strings(basis_indices(self.data.bits), self.data.weights, self.units)
        return Mixture(amplitudes(self.root.T), np.linalg.norm(self.root, axis=0) ** 2)

    def metrics(self, imitation: Imitation) -> dict[str, float]:
        metrics = flattened(imitation.score(self.rows)[0])
        if isinstance(self.data, QuantumState) and imitation.root is not None:
            metrics["fidelity"] = float(fidelity(self.root, imitation.root))
        return metrics


@dataclass(eq=False)
class Game(Plain):
    """The generator lowers Σ q·log σ(−logit), which the discriminator raises.

    The usual non-saturating loss would drop modes, and ends at a KL of 3 on 3×3 bars and stripes.
    """

    target: Target
    forger: Forger
    critic: Critic
    device: Device

    @property
    def noisy(self) -> bool:
        return bool(self.device.shots)

    def start(self, attempt: int, random: Generator) -> Array:
        self.critic.start(random)
        return self.forger.start(random)

    def evaluate(self, parameters: Array, random: Generator, gradient: bool) -> Point:
        circuit, lens = self.forger.circuit, self.critic.lens
        if circuit or lens:
            forged = self.forger.mixture(parameters)
            shown = self._seen(forged, circuit.size if circuit else 0)
            fake = forged.weights @ shown.probabilities
        else:
            fake = self.forger.shares(parameters)
        if lens:
            genuine = self._seen(self.target.mixture, 0)
            real = self.target.mixture.weights @ genuine.probabilities
        else:
            rows, positive = self.target.rows, fake + 1e-30
            real = positive * Imitation(positive).log_probabilities(rows).pull_back(rows.weights)
        logits = self.critic.respond(real, fake)
        if_real, if_fake = np.logaddexp(0, -logits), np.logaddexp(0, logits)
        if circuit:
            slopes = shown.pull_back(-if_fake[None])[: circuit.size]
        else:
            shares, gains = self.forger.shares(parameters), shown.probabilities @ if_fake if lens else if_fake
            slopes = LOGIT_UNIT * shares * (shares @ gains - gains)
        if lens:
            contrast = logits / (logits.std() or 1.0)  # or the lens would stall where it sees little
            turning = shown.pull_back(np.outer(forged.weights, contrast))[-lens.size :]
            turning -= genuine.pull_back(np.outer(self.target.mixture.weights, contrast))
            self.critic.descend("lens", turning, LENS_BOOST)
        loss = float(-fake @ if_fake)
        return Point(parameters, loss, slopes, {"discriminator_loss": float(real @ if_real) - loss})

    def imitation(self, parameters: Array, whole: bool = True) -> Imitation:
        """What the generator makes, by the statevector. If `whole` and the data is a state, its state too."""
        forger, units = self.forger, self.target.units
        if whole and isinstance(self.target.data, QuantumState):
            root = forger.mixture(parameters).root(units)
            return Imitation(np.square(np.abs(root)).sum(axis=1), root)
        if forger.circuit:
            return Imitation(Exact().run(forger.circuit.at(parameters), units).probabilities[0])
        return Imitation(forger.shares(parameters))

    def observe(self, point: Point) -> Observation:
        """The adversaries' losses say little, so the best iterate is the one nearest to the data."""
        metrics = self.target.metrics(self.imitation(point.parameters, whole=bool(self.critic.lens)))
        distance = 1 - metrics["fidelity"] if "fidelity" in metrics else metrics["kl_divergence"]
        return Observation(metrics | (point.state or {}), None if self.noisy else distance)

    def _seen(self, mixture: Mixture, trained: int) -> Odds:
        gates, units = mixture.gates, self.target.units
        if lens := self.critic.lens:
            gates = gates.then(lens.at(self.critic.weights["lens"]).on(range(units), gates.qubits))
            trained += lens.size
        return self.device.run(gates, units, trained)
