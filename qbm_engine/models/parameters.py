"""Where training starts, and which weights it may move."""

import numpy as np
from numpy.random import Generator

from qbm_engine.core.paulis import Terms, X
from qbm_engine.core.protocol import Array, Inputs, Json
from qbm_engine.jobs.train.spec import Train
from qbm_engine.models.machine import Machine

TRANSVERSE_FIELD = -0.5
"""A field of 0 is a saddle point of the likelihood, so X starts away from it."""
VISIBLE_SPREAD, HIDDEN_SPREAD, HIDDEN_TOTAL = 0.05, 0.7, 5.0
"""Hidden units with weak couplings are a saddle point too. The total is shared among one unit's terms."""


class Parameters:
    """The weights that move, as the vector that an optimizer sees."""

    def __init__(self, spec: Train, terms: Terms, visible: int, features: int, inputs: Inputs) -> None:
        self.terms, self.visible, self.shape = terms, visible, (1 + features, len(terms))
        self.warnings: list[str] = []
        self.first = self._random(np.random.default_rng([spec.seed, 1]))
        free = np.ones(len(terms), bool)
        if spec.model.frozen:
            free[terms.find(Terms.from_labels(spec.model.frozen, terms.units))] = False
        if spec.objective.type == "likelihood_bound":
            free &= ~(terms.on(0, visible).letters & X).any(axis=1)
        self.free = np.flatnonzero(np.broadcast_to(free, self.shape))
        self.first[:, ~free] = self._unshaken()[:, ~free]
        if spec.model.initial_model_id:
            self._adopt(Machine.load(inputs[spec.model.initial_model_id]))
        if initial := spec.model.initial:
            self.first[0, terms.find(Terms.from_labels(initial, terms.units))] = list(initial.values())

    def start(self, attempt: int, random: Generator) -> Array:
        return (self._random(random) if attempt else self.first).ravel()[self.free]

    def weights(self, parameters: Array) -> Array:
        weights = self.first.copy()
        weights.ravel()[self.free] = parameters
        return weights

    def gradient_document(self, machine: Machine, gradient: Array) -> Json:
        """A gradient by label, with 0 for the weights that are held."""
        slopes = np.zeros(self.shape)
        slopes.ravel()[self.free] = gradient
        by_feature = {"feature_gradient": machine.by_feature(slopes)} if machine.features else {}
        return {"gradient": machine.by_label(slopes[0]), **by_feature}

    def _random(self, random: Generator) -> Array:
        terms = self.terms
        hidden = terms.on(self.visible, terms.units).weights > 0
        share = HIDDEN_TOTAL * (terms.units - self.visible) / max(1, hidden.sum())
        spread = np.where(hidden, min(HIDDEN_SPREAD, share), min(VISIBLE_SPREAD, 1 / terms.units))
        weights = random.normal(size=self.shape) * spread
        weights[1:] /= np.sqrt(max(1, len(weights) - 1))
        unshaken = self._unshaken()
        return np.where(unshaken, unshaken, weights)

    def _unshaken(self) -> Array:
        weights = np.zeros(self.shape)
        weights[0, (self.terms.weights == 1) & (self.terms.letters[:, 0] == X)] = TRANSVERSE_FIELD
        return weights

    def _adopt(self, stored: Machine) -> None:
        found = self.terms.find(stored.terms)
        self.first[:, found[found >= 0]] = stored.weights[:, found >= 0]
        if lost := np.count_nonzero(found < 0):
            self.warnings.append(
                f"{lost} terms of the initial model are not in this model, and were left out."
            )
