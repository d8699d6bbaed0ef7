"""The settings that planning tries for circuits: ansätze, fixed steps, ridges and cutoffs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qbm_engine.circuits.shift_circuits import Stencil
from qbm_engine.core.paulis import Terms
from qbm_engine.methods.varqite import settings_spec as varqite
from qbm_engine.methods.varqite import spec as preparations
from qbm_engine.methods.varqite.settings import VarqiteSettings, first_settings

RIDGES = (0.5, 0.15, 0.05)
"""The ridges to try, in units of √(measured entries in a row of A / shots). In those units the noise in A
has a norm of about 0.3. A weaker ridge amplifies that noise, and a stronger one slows the evolution."""
CUTOFF_PER_RIDGE, MAX_CUTOFF = 4, 0.5
"""A cutoff is relative to A's largest eigenvalue, which is about its diagonal of 1/4, and must keep that."""
STEP_COUNTS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64)
"""The numbers of fixed steps to try. They grow about geometrically, which keeps the search short."""
LAYERED = [
    varqite.HamiltonianAnsatz(layers=layers, commutators=bool(commutators))
    for layers, commutators in ((1, 0), (2, 0), (1, 1), (3, 0), (4, 0), (2, 1), (3, 1), (4, 1))
]
"""The ansatzes to try, up to four layers: a measured stage takes about angles² circuits."""


class PlanCandidate(NamedTuple):
    settings: VarqiteSettings
    error: float
    """The expected infidelity, for the worst of the Hamiltonians. Along a line it is −log of the fidelity,
    which grows in proportion to the length."""
    stages: int
    noise: float = 0.0
    """The further infidelity from the errors of a device's gates."""

    @property
    def total(self) -> float:
        return self.error + self.noise


def shallow_ansatzes(
    spec: preparations.Varqite, terms: Terms, most_angles: int = varqite.MAX_ANGLES
) -> Iterator[varqite.Ansatz]:
    """The shallow ansatzes that the spec allows, the smallest first."""
    found = [first_settings(spec, terms).ansatz]
    match spec.ansatz:
        case varqite.AutoAnsatz() | varqite.HamiltonianAnsatz(layers=None, commutators=None):
            found = [each for each in LAYERED if not (each.commutators and terms.diagonal)]
        case varqite.HamiltonianAnsatz(layers=None, commutators=commutators):
            found = [each for each in LAYERED if each.commutators == commutators]
        case varqite.HardwareEfficientAnsatz(layers=None):
            found = [varqite.HardwareEfficientAnsatz(layers=layers) for layers in range(1, 5)]
    first, *others = sorted(found, key=lambda ansatz: ansatz.size(terms))
    yield first
    yield from (ansatz for ansatz in others if ansatz.size(terms) <= most_angles)


def fixed_steps(asked: varqite.Integrator, most_stages: int | None) -> list[varqite.Integrator]:
    """Fixed steps, the cheapest first: of both kinds up to `most_stages`, or else of the kind asked for."""
    options = [kind(steps=steps) for kind in (varqite.Euler, varqite.RungeKutta4) for steps in STEP_COUNTS]
    options.sort(key=lambda option: option.stages)
    return [
        each for each in options if (each.stages <= most_stages if most_stages else each.type == asked.type)
    ]


def ridges_and_cutoffs(
    overlaps: Stencil, shots: int
) -> tuple[list[varqite.Ridge], list[varqite.PseudoInverse]]:
    """Regularizations that suit the noise which so many shots leave in A, the strongest first."""
    entries = np.bincount(np.unique([overlaps.first, overlaps.second], axis=1).ravel()).max(initial=1)
    strengths = [float(f"{ridge * (entries / shots) ** 0.5:.2g}") for ridge in RIDGES]
    cutoffs = [varqite.PseudoInverse(cutoff=min(CUTOFF_PER_RIDGE * it, MAX_CUTOFF)) for it in strengths]
    return [varqite.Ridge(strength=strength) for strength in strengths], cutoffs
