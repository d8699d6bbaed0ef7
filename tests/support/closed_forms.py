"""Hamiltonians whose Gibbs states are known at any size, each with its energy and its log Z."""

import itertools

import numpy as np
from scipy.special import logsumexp


def free_fermion_chain(units, beta, random):
    """The open chain −ΣJZZ − ΣhX. Its modes are the singular values of the matrix with h and J above it."""
    fields, couplings = random.uniform(0.5, 1.5, units), random.uniform(0.5, 1.5, units - 1)
    hamiltonian = {f"X{unit}": -field for unit, field in enumerate(fields)}
    hamiltonian |= {f"Z{unit} Z{unit + 1}": -coupling for unit, coupling in enumerate(couplings)}
    modes = np.linalg.svd(np.diag(fields) + np.diag(couplings, 1), compute_uv=False)
    return hamiltonian, -modes @ np.tanh(beta * modes), np.logaddexp(beta * modes, -beta * modes).sum()


def independent_blocks(blocks, size, beta, random, glass):
    """Fully joined blocks of classical spins in weak fields: ferromagnets, or glasses with random signs."""
    spins = np.array(list(itertools.product([1, -1], repeat=size)))
    hamiltonian, energy, log_partition = {}, 0.0, 0.0
    for first in range(0, blocks * size, size):
        fields = random.normal(0, 0.05, size)
        couplings = np.triu(
            random.normal(0, size**-0.5, (size, size)) if glass else np.full((size, size), -0.5), 1
        )
        hamiltonian |= {f"Z{first + unit}": field for unit, field in enumerate(fields)}
        hamiltonian |= {f"Z{first + i} Z{first + j}": couplings[i, j] for i, j in np.argwhere(couplings)}
        energies = spins @ fields + np.vecdot(spins @ couplings, spins)
        log_partition += (own := logsumexp(-beta * energies))
        energy += np.exp(-beta * energies - own) @ energies
    return hamiltonian, energy, log_partition
