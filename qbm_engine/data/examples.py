"""Generating the rows of the built-in datasets for classification."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from qbm_engine.core.paulis import parity_signs, walsh
from qbm_engine.core.protocol import Array
from qbm_engine.data.example_spec import AdHoc, ExampleSet, Linear

BATCH = 4096


def example_rows(dataset: ExampleSet, seed: int, draw: int) -> Array:
    """Rows of features followed by the class. `seed` fixes the rule, and each `draw` gives other rows."""
    random = np.random.default_rng([seed, 2, draw])
    match dataset:
        case AdHoc(gap=gap):
            return _balanced(dataset.rows, (0, 2 * np.pi), _random_parity(seed), gap, random)
        case Linear():
            return _balanced(dataset.rows, (-1, 1), lambda p: p[:, 1] - (0.6 * p[:, 0] - 0.2), 0, random)
    from sklearn.datasets import load_breast_cancer

    return np.column_stack(load_breast_cancer(return_X_y=True))


def _balanced(
    rows: int, ends: tuple[float, float], rule: Callable[[Array], Array], gap: float, random: Generator
) -> Array:
    """Uniform points, half of class 1, where the rule exceeds `gap`, and half of class 0, below −`gap`."""
    parts, wanted = [], [rows - rows // 2, rows // 2]
    while any(wanted):
        points = random.uniform(*ends, (BATCH, 2))
        values = rule(points)
        for label, sign in enumerate((-1, 1)):
            kept = points[sign * values > gap][: wanted[label]]
            parts.append(np.column_stack([kept, np.full(len(kept), label)]))
            wanted[label] -= len(kept)
    return random.permutation(np.concatenate(parts))


def _random_parity(seed: int) -> Callable[[Array], Array]:
    """x ↦ ⟨Φ(x)|V†·ZZ·V|Φ(x)⟩ for the zz feature map Φ and a Haar-random V."""
    real, imaginary = np.random.default_rng([seed, 1]).normal(size=(2, 4, 4))
    basis = np.linalg.qr(real + 1j * imaginary).Q
    signs = parity_signs(np.arange(1, 4)[:, None] & np.arange(4))

    def rule(points: Array) -> Array:
        phases = np.exp(-1j * np.column_stack([points, (np.pi - points).prod(axis=1)]) @ signs)
        return np.asarray(np.abs((phases * walsh(phases) / 4) @ basis) ** 2 @ signs[-1])

    return rule
