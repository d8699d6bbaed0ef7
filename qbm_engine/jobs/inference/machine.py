"""A stored Boltzmann machine at work, on the exact Gibbs state of its Hamiltonian."""

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Data, Patterns, QuantumState
from qbm_engine.methods.exact.method import exact
from qbm_engine.methods.tabulated import ListedModel
from qbm_engine.models.machine import Machine
from qbm_engine.objectives.conditional import class_probabilities
from qbm_engine.objectives.fit import Fit
from qbm_engine.objectives.relative_entropy import RelativeEntropy

BATCH_NUMBERS = 2**20
"""States for rows of features are prepared so many numbers at a time."""


class ExactMachine(ListedModel):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine.visible, machine.codec)
        self.machine, self.preparation = machine, exact(machine.terms, machine.visible)

    def string_probabilities(self) -> Array:
        return np.asarray(self.preparation.prepare(self.machine.weights[0]).probabilities)

    def score(self, data: Data, random: Generator) -> tuple[dict[str, float], Array | None]:
        if isinstance(data, Patterns):
            return self.listing.score(data)
        assert isinstance(data, QuantumState)
        objective = RelativeEntropy.of_matrix(data.matrix, self.machine.terms)
        return Fit.of(objective, self.preparation, self.machine.weights).metrics, None

    def class_probabilities(self, features: Array) -> Array:
        weights, codec = self.machine.weights, self.machine.codec
        assert codec
        size = max(1, BATCH_NUMBERS // self.preparation.numbers)
        batches = (
            weights[0] + features[row : row + size] @ weights[1:] for row in range(0, len(features), size)
        )
        return np.concatenate(
            [class_probabilities(self.preparation.prepare(b), len(codec.classes)) for b in batches]
        )
