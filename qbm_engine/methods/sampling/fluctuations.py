"""The heat capacity from chains, for spins and for paths alike.

With ℓ(s) the logarithm of a chain's weight under sH, C = d² log Z/ds² = Var ℓ′ + ⟨ℓ″⟩ at s = 1.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.protocol import Array
from qbm_engine.methods.sampling.effort import POPULATIONS
from qbm_engine.methods.sampling.network import TermIndex
from qbm_engine.methods.sampling.partition import Partition

STEP = 0.02
"""The step in s of the finite differences."""


def heat_capacity(
    index: TermIndex[Any], coefficients: Array, partition: Partition, count: int, random: Generator
) -> Quantity:
    """From about `count` further samples of the annealed chains, with the jackknife's error."""
    populations, network = partition.populations, partition.single
    chains = populations.chains.reshape(-1, *populations.chains.shape[2:]).copy()
    warmer, own, colder = (index.network(coefficients * s) for s in (1 - STEP, 1, 1 + STEP))
    rounds, sums = -(-count // len(chains)), np.zeros((2, len(chains)))
    center = float(index.log_ratios(colder, warmer, chains).mean()) / (2 * STEP)
    for _ in range(rounds):
        network.sweep(chains, random, repeats=network.thinning)
        up, down = (index.log_ratios(other, own, chains).astype(float) for other in (colder, warmer))
        slopes = (up - down) / (2 * STEP)
        # A path is read at times that depend on its place in the array. In the product of two readings,
        # the errors of those times are independent, and add nothing to the variance.
        order = random.permutation(len(chains))
        again = index.log_ratios(colder, warmer, chains[order])[np.argsort(order)] / (2 * STEP)
        first, second = slopes - center, again - center
        sums += (first + second) / 2, first * second + (up + down) / STEP**2
    means, squares = (sums / rounds).reshape(2, POPULATIONS, -1).mean(axis=2)
    weights = populations.weights * np.vstack([np.ones(POPULATIONS), 1 - np.eye(POPULATIONS)]) + 1e-300
    weights /= weights.sum(axis=1, keepdims=True)
    capacity, *others = weights @ squares - (weights @ means) ** 2
    # An excitation that no sample has shown could still add this much: it costs about log(count).
    unseen = np.log(count) ** 2 / count
    return Quantity(max(capacity, 0.0), np.hypot(np.std(others) * (POPULATIONS - 1) ** 0.5, unseen))
