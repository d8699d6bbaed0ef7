"""Holding out rows, with every class in proportion."""

import numpy as np

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Array
from qbm_engine.data.spec import held_out


def split(
    strata: Array, seed: int, test_fraction: float | None, validation_fraction: float | None
) -> tuple[Array, Array, Array]:
    """The positions of the training, test and validation rows. Rows of stratum −1 are in none.

    The test rows do not depend on whether some are held out for validation, and every stratum keeps a
    training row.
    """
    rows = np.flatnonzero(strata >= 0)
    if not test_fraction and not validation_fraction:
        return rows, rows[:0], rows[:0]
    random = np.random.default_rng([seed, 3])
    shuffled = random.permutation(rows)
    groups = [shuffled[strata[shuffled] == stratum] for stratum in np.unique(strata[rows])]
    parts = []
    for name, fraction in ("test_fraction", test_fraction), ("validation_fraction", validation_fraction):
        sizes, wanted = np.array([len(group) for group in groups]), held_out(len(rows), fraction)
        if wanted > (sizes - 1).sum():
            message = f"Holding out so much of {len(rows)} rows leaves too few to train on. Hold out less."
            raise SpecError(Fault(f"/{name}", message))
        shares = _apportion(wanted, sizes)
        parts.append(np.concatenate([group[:share] for group, share in zip(groups, shares, strict=True)]))
        groups = [group[share:] for group, share in zip(groups, shares, strict=True)]
    return np.sort(np.concatenate(groups)), np.sort(parts[0]), np.sort(parts[1])


def _apportion(total: int, sizes: Array) -> Array:
    """Whole shares of the total by largest remainder, none of which takes a whole group."""
    quotas = total * sizes / sizes.sum()
    shares = np.minimum(quotas.astype(np.intp), sizes - 1)
    for _ in range(total - shares.sum()):
        shares[np.where(shares < sizes - 1, quotas - shares, -np.inf).argmax()] += 1
    return np.asarray(shares)
