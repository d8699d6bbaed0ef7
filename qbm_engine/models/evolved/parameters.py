"""The evolved machine: ρ = e^(−iH(φ)) e^(−G(θ)) e^(iH(φ))/Z.

That is the Gibbs state of UGU†, with U = e^(−iH). So the machine is a map from (θ, φ) to the coefficients of
UGU† in every Pauli string, and objectives, methods and stored models treat it as they treat any other.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from numpy.random import Generator

from qbm_engine.core.matrices import dagger
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array, Bundle, Inputs, Json
from qbm_engine.data.codec import Codec
from qbm_engine.data.shapes import Shape
from qbm_engine.jobs.train.spec import Train
from qbm_engine.models.evolved.spec import Evolved
from qbm_engine.models.machine import Machine
from qbm_engine.models.parameters import Parameters

FIRST_SPREAD, RESTART_SPREAD = 0.05, 0.3
"""The standard deviations of φ at the first start and at a restart."""


class Conjugation(NamedTuple):
    """U = W e^(−i·levels) W†, and the product UG."""

    levels: Array
    basis: Array
    unitary: Array
    product: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class EvolvedMachine(Machine):
    """Its own terms and weights are those of UGU†."""

    gibbs: Machine
    evolution: Machine
    conjugation: Conjugation

    def document(self) -> Json:
        parts = {"gibbs": self.gibbs, "evolution": self.evolution}
        return super().document() | {
            "evolved": {name: it.by_label(it.weights[0]) for name, it in parts.items()}
        }


class EvolvedParameters(Parameters):
    """The parameters of G, as those of a plain machine, followed by φ."""

    def __init__(self, spec: Train, shape: Shape, codec: Codec | None, inputs: Inputs) -> None:
        model = cast(Evolved, spec.model)
        self.terms, self.evolution = model.build(shape.units), model.evolution(shape.units)
        self.visible, self.shape, self.codec = shape.units, (1, len(self.terms)), codec
        self.free = np.arange(len(self.terms))  # the evolution can move the weight of every string
        random = np.random.default_rng([spec.seed, 2])
        self.angles = random.normal(0, FIRST_SPREAD, len(self.evolution))
        if name := model.initial_model_id:
            parts, self.angles = inputs[name].document.get("evolved"), 0 * self.angles
            if parts:
                inputs = {name: _with_hamiltonian(inputs[name], parts["gibbs"])}
                self._start_at(parts["evolution"])
        self._start_at(model.initial_evolution or {})
        self.gibbs = Parameters(spec.model_copy(update={"model": model.plain}), shape, codec, inputs)
        self.first, self.warnings = self.machine(self.start(0, random)).weights, self.gibbs.warnings

    @property
    def identifiable(self) -> bool:
        return False

    @property
    def count(self) -> int:
        return self.gibbs.count + len(self.evolution)

    def start(self, attempt: int, random: Generator, suggested: Array | float = np.nan) -> Array:
        """`suggested` is for G, and has an entry for every Pauli string."""
        own = np.broadcast_to(suggested, len(self.terms))[self.terms.find(self.gibbs.terms)]
        angles = random.normal(0, RESTART_SPREAD, len(self.angles)) if attempt else self.angles
        return np.concatenate([self.gibbs.start(attempt, random, own), angles])

    def machine(self, parameters: Array) -> EvolvedMachine:
        split = len(self.gibbs.free)
        gibbs, angles = self.gibbs.machine(parameters[:split]), parameters[split:]
        levels, basis = np.linalg.eigh(self.evolution.matrix(angles))
        unitary = basis * np.exp(-1j * levels) @ dagger(basis)
        product = unitary @ gibbs.terms.matrix(gibbs.weights[0])
        return EvolvedMachine(
            self.terms,
            self.visible,
            self.terms.traces(product @ dagger(unitary))[None] / len(levels),
            self.codec,
            gibbs=gibbs,
            evolution=Machine(self.evolution, self.visible, angles[None]),
            conjugation=Conjugation(levels, basis, unitary, product),
        )

    def pull_back(self, gradient: Array, machine: Machine | None = None) -> Array:
        return np.asarray(self._pulled_back(gradient, cast(EvolvedMachine, machine))[0])

    def metric(self, metric: Array, machine: Machine) -> Array:
        jacobian = self._pulled_back(np.eye(len(metric)), cast(EvolvedMachine, machine))
        return np.asarray(jacobian.T @ metric @ jacobian)

    def gradient_document(self, machine: Machine, gradient: Array) -> Json:
        evolved, split = cast(EvolvedMachine, machine), len(self.gibbs.free)
        in_angles = {"evolution_gradient": evolved.evolution.by_label(gradient[split:])}
        return self.gibbs.gradient_document(evolved.gibbs, gradient[:split]) | in_angles

    def _pulled_back(self, gradients: Array, machine: EvolvedMachine) -> Array:
        """For each row, the loss changes by Tr(C d(UGU†)) with a Hermitian C.

        In the eigenbasis of H, dU is dH times the divided differences of e^(−ix) at its levels.
        """
        levels, basis, unitary, product = machine.conjugation
        cotangents, halves = self.terms.matrix(gradients) / len(levels), np.exp(-0.5j * levels)
        differences = -1j * np.outer(halves, halves) * np.sinc((levels[:, None] - levels) / (2 * np.pi))
        in_unitary = dagger(product @ basis) @ cotangents @ basis
        in_angles = 2 * self.evolution.traces(basis @ (differences * in_unitary) @ dagger(basis))
        in_gibbs = self.gibbs.terms.traces(dagger(unitary) @ cotangents @ unitary)
        return np.hstack([in_gibbs @ self._gibbs_jacobian, in_angles])

    @cached_property
    def _gibbs_jacobian(self) -> Array:
        return np.array([self.gibbs.pull_back(row) for row in np.eye(len(self.gibbs.terms))])

    def _start_at(self, angles: dict[str, float]) -> None:
        if angles:
            found = self.evolution.find(Terms.from_labels(angles))
            self.angles[found[found >= 0]] = np.array(list(angles.values()))[found >= 0]


def _with_hamiltonian(stored: Bundle, hamiltonian: dict[str, float]) -> Bundle:
    terms, weights = Terms.from_labels(hamiltonian), np.array([list(hamiltonian.values())])
    return Bundle(stored.document, {"sites": terms.sites, "letters": terms.letters, "weights": weights})
