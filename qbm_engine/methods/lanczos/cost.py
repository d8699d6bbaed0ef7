"""What the Lanczos method may spend, and what it is expected to."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from qbm_engine.core.paulis import Terms

MAX_UNITS = 22
MAX_NORM = 1e4
"""The largest β·√Σθ². Past it, single precision blurs the weights of the lowest levels."""
FIRST_VECTORS, FEWEST_VECTORS, MOST_VECTORS = 16, 64, 2**14
"""A state starts with the first number of vectors. It may always take the second, whatever they cost, and
never more than the third."""
SMALL_DIMENSION = 256
"""Up to this dimension the trace is taken over a whole basis, and has no sampling error."""
STATE_WORK, TRAINING_WORK = 8e9, 6e8
"""With no target_error, vectors are added up to this many passes over 16 amplitudes in one evaluation."""
GROUP = 8
"""The vectors that are made together, and that one thread takes at a time."""
ROW_STRINGS, SAMPLED_STRINGS = 32, 256
"""The most strings of one row, and of a distribution to sample from, that get Krylov spaces of their own."""
BASIS_BYTES, THREADED_BYTES, DEFLATED_BYTES = 2**32, 2**30, 2**29
"""The memory of one Krylov basis, of all threads' bases if there are several, and of deflated vectors."""
PASS_SECONDS = 1e-9
DEFLATED_SHARE = 0.4
"""A job with open vectors usually takes this share of the time that a warm state needs."""


def most_deflated(amplitudes: int) -> int:
    """Past 256 vectors, projecting them out would cost more than the Lanczos steps."""
    return min(256, DEFLATED_BYTES // (4 * amplitudes))


@dataclass(frozen=True)
class ProductSize:
    """The size of one product of the Hamiltonian with a vector."""

    amplitudes: int
    pairs: int
    """The passes that the off-diagonal terms take. Two that flip the same bits share one."""

    @classmethod
    def of(cls, terms: Terms) -> Self:
        counts = np.unique(terms.flips[terms.flips != 0], return_counts=True)[1]
        return cls(2**terms.units * (1 if terms.phases.dtype == float else 2), int(((counts + 1) // 2).sum()))

    def work(self, steps: float) -> float:
        """The passes over 16 amplitudes for one vector, with what Python costs counted in the same unit."""
        return 6e5 + steps * self.amplitudes / 16 * (self.pairs + 10)


def expected_steps(terms: Terms, norm: float, training: bool) -> int:
    """The spectrum reaches about √units norms from its center, and the steps go as the root of that."""
    return round(6 + 3.6 * math.sqrt((2 if training else 1) * norm * terms.units**0.5))
