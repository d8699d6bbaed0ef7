"""What a list of terms allows to be done cheaply, decided in one place for estimates and for the engine."""

import numpy as np

from qbm_engine.core.paulis import Terms, X
from qbm_engine.core.protocol import Array


def independent(terms: Terms, first: int = 0) -> bool:
    """Whether no term joins two of the units from `first` on."""
    return bool((((terms.letters > 0) & (terms.sites >= first)).sum(axis=1) <= 1).all())


def classical_units(terms: Terms, visible: int) -> int | None:
    """How many leading units must be enumerated for an exact state, or None if it needs diagonalizing.

    Enumerated units meet only I and Z, and given their values the other units are independent.
    """
    if terms.on(0, visible).diagonal and independent(terms, visible):
        return visible
    return terms.units if terms.diagonal else None


def traced_units(terms: Terms, visible: int) -> Array:
    """Which units a Markov chain traces out: hidden ones that are quantum, or have no hidden neighbor."""
    hidden = (terms.letters > 0) & (terms.sites >= visible)
    traced = np.arange(terms.units) >= visible
    traced[terms.sites[hidden & (hidden.sum(axis=1) > 1)[:, None]]] = False
    traced[terms.sites[terms.letters & X > 0]] = True
    return traced


def obstacle_to_sampling(terms: Terms, visible: int) -> str | None:
    """Why no Markov chain of classical spins gives this Gibbs state, and what to do about it."""
    if (terms.sites[terms.letters & X > 0] < visible).any():
        return 'Visible units must be classical. Use the model "ising" or "semi_quantum".'
    if terms.weights.max() > 2:
        return "A term may act on at most two units. Remove those that act on more."
    if (
        not terms.diagonal
        and (((terms.letters > 0) & traced_units(terms, visible)[terms.sites]).sum(1) > 1).any()
    ):
        return 'Quantum units cannot be joined to each other. Use the connectivity "semi_restricted".'
    return None
