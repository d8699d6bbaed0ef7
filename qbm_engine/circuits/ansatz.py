"""The circuits whose angles VarQITE evolves: n units and n ancillas, which start as Bell pairs."""

from collections.abc import Iterable

import numpy as np

from qbm_engine.circuits.circuit import CX, Circuit
from qbm_engine.core.paulis import Terms, X, Z, dense

PIVOTS = {"Z": ("Y", "X"), "X": ("Y", "Z"), "Y": ("Z", "X")}
"""For a letter P on a unit, the letters G on it and its ancilla with iG|Bell⟩ = ±P|Bell⟩."""


def from_generators(labels: Iterable[str], units: int) -> Circuit:
    gates = tuple(dense(label, 2 * units) for label in labels)
    return Circuit(2 * units, units, gates, np.zeros(len(gates)))


def term_rotations(terms: Terms, layer: int) -> list[str]:
    """A rotation for each term that moves the Bell pairs as it does. The pivot changes with the layer.

    The first step of an evolution is then exact, where a generic ansatz may stall. qbmkit does this too.
    """
    rotations = []
    for label in terms.labels:
        sites = [site for site, letter in enumerate(label) if letter != "I"]
        pivot, letters = sites[layer % len(sites)], [*label, *"I" * terms.units]
        letters[pivot], letters[pivot + terms.units] = PIVOTS[label[pivot]]
        rotations.append("".join(letters))
    return rotations


def commutators(terms: Terms) -> Terms:
    """The Pauli strings of i[Pₐ, P_b]. Rotating the units by them undoes the effect of the gates' order."""
    grid = terms.grid()
    x_on_z = (grid & X > 0).astype(np.float32) @ (grid & Z > 0).T
    a, b = np.nonzero(np.triu((x_on_z + x_on_z.T) % 2))
    products = grid[a] ^ grid[b]
    firsts = np.unique(products.view(f"V{terms.units}").ravel(), return_index=True)[1]
    return Terms.from_grid(products[np.sort(firsts)])


def from_hamiltonian(terms: Terms, layers: int, with_commutators: bool) -> Circuit:
    extra = [label + "I" * terms.units for label in commutators(terms).labels] if with_commutators else []
    labels = (label for layer in range(layers) for label in term_rotations(terms, layer) + extra)
    return from_generators(labels, terms.units)


def hardware_efficient(units: int, layers: int) -> Circuit:
    """RY and RZ on every qubit of |0…0⟩, with a ring of CX between layers, then a CX to each ancilla.

    Each unit's last RY starts at π/2, which makes the Bell pairs. The ring runs backward, so that a
    rotation reaches only its neighbor: run forward, it spreads over every qubit and the evolution stalls.
    """
    qubits = 2 * units
    rotations = ["I" * q + letter + "I" * (qubits - q - 1) for letter in "YZ" for q in range(qubits)]
    ring = [CX(q, (q + 1) % qubits) for q in reversed(range(qubits if qubits > 2 else 1))]
    layer: list[str | CX] = [*ring, *rotations]
    gates = (*rotations, *layer * (layers - 1), *(CX(q, q + units) for q in range(units)))
    angles = np.zeros((layers, len(rotations)))
    angles[-1, :units] = np.pi / 2
    return Circuit(qubits, 0, gates, angles.ravel())
