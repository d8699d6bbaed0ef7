"""The classifiers' baseline: an SVM with the kernel exp(−γ|x − y|²), tuned as the quantum kernel is."""

import numpy as np
from scipy.spatial.distance import cdist

from qbm_engine.exchange import Array
from qbm_engine.learners.classifiers.svm import SupportVectors, cross_validate
from qbm_engine.learners.simulation import batches

WIDTHS = (0.03, 0.2, 1.0, 5.0, 25.0)
"""The choices of γ, in units of scikit-learn's default."""


class RbfSvm:
    def __init__(self, points: Array, labels: Array, searched: Array, fitted: Array) -> None:
        """γ and C are chosen on the `searched` rows, and the machine is trained on the `fitted` ones."""
        squares = cdist(points[searched], points[searched], "sqeuclidean")
        gammas = (width / float(points.var(axis=0).sum() or 1.0) for width in WIDTHS)
        trials = ((cross_validate(np.exp(-gamma * squares), labels[searched]), gamma) for gamma in gammas)
        self.trial, self.gamma = min(trials)
        points, labels, penalty = points[fitted], labels[fitted], self.trial.penalty
        self.machine = SupportVectors.fit(points, labels, penalty, kernel="rbf", gamma=self.gamma)
        self.support = points[self.machine.support]
        self.settings = {"type": "rbf_svm", "C": penalty, "gamma": self.gamma, "rows": len(fitted)}

    def classify(self, points: Array) -> Array:
        parts = (points[rows] for rows in batches(len(points), len(self.support)))
        kernels = (np.exp(-self.gamma * cdist(part, self.support, "sqeuclidean")) for part in parts)
        return np.concatenate([self.machine.margins(kernel).argmax(axis=1) for kernel in kernels])
