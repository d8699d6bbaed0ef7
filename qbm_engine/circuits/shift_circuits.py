"""Which circuits give McLachlan's equations and their derivatives, all by parameter shifts.

The force is C = −½ ∂⟨H⟩/∂ω. The metric is Aᵢⱼ = −½ ∂ᵢ∂ⱼF, where F = |⟨ψ(ω)|ψ(ω + shift)⟩|² is the chance
that the shifted circuit, followed by the inverse of the unshifted one, reads all 0. No extra qubit is needed.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from qbm_engine.circuits.circuit import Circuit
from qbm_engine.circuits.light_cones import LightCones
from qbm_engine.core.paulis import LETTERS, Terms, Z
from qbm_engine.core.protocol import Array

QUARTER = np.pi / 2
MAX_MEASURED_ANGLES = 150
"""Past this, one step would take tens of thousands of circuits."""


def grouped(terms: Terms, computational: bool = False) -> tuple[list[str], Array]:
    """Bases in which terms that commute letter by letter are read together, and each term's basis.

    With `computational`, the first basis is Z on every unit.
    """
    grid = terms.grid()
    bases, homes = np.full((int(computational), terms.units), Z, np.uint8), np.zeros(len(terms), int)
    for term in np.argsort(-terms.weights, kind="stable"):
        fits = ((bases == grid[term]) | (bases == 0) | (grid[term] == 0)).all(axis=1)
        if not fits.any():
            bases, fits = np.vstack([bases, grid[term]]), np.append(fits, True)
        homes[term] = fits.argmax()
        bases[homes[term]] |= grid[term]
    return ["".join(LETTERS[letter or Z] for letter in basis) for basis in bases], homes


def shift_rule(frequencies: int) -> tuple[Array, Array]:
    """Shifts and weights that give the slope of a trigonometric polynomial (Wierichs et al., 2022)."""
    turns = np.arange(2 * frequencies)
    shifts = (2 * turns + 1) * QUARTER / frequencies
    return shifts, (-1.0) ** turns / (4 * frequencies * np.sin(shifts / 2) ** 2)


class Stencil(NamedTuple):
    """A circuit in each row: it shifts two angles, and counts by its weight toward their entry."""

    first: Array
    second: Array
    first_shift: Array
    second_shift: Array
    weight: Array

    @classmethod
    def of(cls, *parts: tuple[Array, Array, list[tuple[float, float, float]]]) -> "Stencil":
        """From pairs of angles, each with its rows of two shifts in quarter turns and a weight."""
        columns = [
            (first, second, *(np.full(len(first), value) for value in (a * QUARTER, b * QUARTER, weight)))
            for first, second, rows in parts
            for a, b, weight in rows
        ]
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    def shifts(self, size: int) -> Array:
        shifts, rows = np.zeros((len(self.first), size)), np.arange(len(self.first))
        shifts[rows, self.first] += self.first_shift
        shifts[rows, self.second] += self.second_shift
        return shifts


def _corners(scale: float) -> list[tuple[float, float, float]]:
    return [(a, b, scale * a * b) for a in (1, -1) for b in (1, -1)]


class ShiftCircuits:
    """The circuits for one ansatz and one list of terms. What algebra gives in advance has none."""

    def __init__(self, circuit: Circuit, terms: Terms) -> None:
        self.size, self._cones = circuit.size, (cones := LightCones(circuit))
        syndromes, clashes = cones.of_terms(terms)
        self.moves = cones.spread(clashes)
        """Whether each term's mean depends on each angle."""
        imaginary = np.bitwise_count(terms.flips & terms.signs) & 1 > 0
        self.moves[cones.vanish(syndromes, self.moves) | cones.real & imaginary] = False
        self.bases, self.homes = grouped(terms)

    def slopes(self, basis: int) -> Stencil:
        """For ∂⟨P⟩/∂ω of the terms in a basis."""
        angles = np.flatnonzero(self.moves[self.homes == basis].any(axis=0))
        return Stencil.of((angles, angles, [(1, 0, 0.5), (-1, 0, -0.5)]))

    def curvatures(self, basis: int) -> Stencil:
        """For ∂²⟨P⟩/∂ωᵢ∂ωⱼ with i ≤ j. The rows that shift nothing are one circuit."""
        moves = self.moves[self.homes == basis]
        (first, second), angles = np.nonzero(np.triu(moves.T @ moves, 1)), np.flatnonzero(moves.any(axis=0))
        return Stencil.of((first, second, _corners(0.25)), (angles, angles, [(2, 0, 0.5), (0, 0, -0.5)]))

    @cached_property
    def overlaps(self) -> tuple[Stencil, Array, Array]:
        """For A − I/4, with i ≤ j; each row's highest frequency in an angle; and the angles that it has.

        4Aᵢⱼ = Re⟨PᵢPⱼ⟩ − ⟨Pᵢ⟩⟨Pⱼ⟩. Where both means vanish, as in a real state, two circuits are enough.
        """
        cones, gates = self._cones, np.arange(self.size)
        own = cones.spread(np.tril(cones.clashes, -1))
        centered = cones.real | cones.vanish(cones.syndromes, own)
        i, j = np.triu_indices(self.size, 1)
        before, between = gates < i[:, None], (gates > i[:, None]) & (gates < j[:, None])
        clashes = cones.clashes[j] & between | (cones.clashes[i] ^ cones.clashes[j]) & before
        joint = cones.spread(clashes, barred=gates == i[:, None])
        opposed = cones.clashes[i, j] & ~(joint & between & cones.clashes[i]).any(axis=1)
        empty = opposed | cones.vanish(cones.syndromes[i] ^ cones.syndromes[j], joint)
        plain = centered[i] & centered[j] & ~empty
        general = ~(centered[i] & centered[j]) & ~(empty & (centered[i] | centered[j]))
        lone = np.flatnonzero(~centered)
        stencil = Stencil.of(
            (i[plain], j[plain], [(1, 1, -0.25), (1, -1, 0.25)]),
            (i[general], j[general], _corners(-0.125)),
            (lone, lone, [(2, 0, -0.25)]),
        )
        moved = np.concatenate([*[joint[plain]] * 2, *[(joint | own[i] | own[j])[general]] * 4, own[lone]])
        return stencil, 1 + (np.arange(len(moved)) >= 2 * plain.sum()), moved

    @cached_property
    def stage_circuits(self) -> int:
        """For the equations at some angles."""
        slopes = sum(len(self.slopes(basis).first) for basis in range(len(self.bases)))
        return slopes + len(self.overlaps[0].first)

    @cached_property
    def pull_circuits(self) -> int:
        """For their derivatives in the angles."""
        stencils = [self.curvatures(basis) for basis in range(len(self.bases))]
        curvatures = sum(int((s.first_shift != 0).sum() + (s.first_shift == 0).any()) for s in stencils)
        _, frequencies, moved = self.overlaps
        return curvatures + int(2 * frequencies @ moved.sum(axis=1))
