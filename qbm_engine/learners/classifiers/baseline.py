"""The classifiers' baseline: an SVM with the kernel exp(−γ|x − y|²), with γ and C cross-validated."""

import numpy as np
from scipy.spatial.distance import cdist

from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Figures, Part, Source
from qbm_engine.learners.classifiers.spec import BASELINE_ROWS
from qbm_engine.learners.classifiers.svm import SupportVectors, cross_validate
from qbm_engine.learners.classifiers.task import ClassificationTask
from qbm_engine.simulators.statevector.chunks import CACHED_NUMBERS, chunks

WIDTHS = (0.03, 0.2, 1.0, 5.0, 25.0)
"""The choices of γ, in units of scikit-learn's default."""


class Baseline:
    def __init__(self, task: ClassificationTask) -> None:
        self.task, points = task, task.train.features @ task.standard
        searched, fitted = task.searched, task.sample(BASELINE_ROWS)
        squares = cdist(points[searched], points[searched], "sqeuclidean")
        gammas = (width / float(points.var(axis=0).sum() or 1.0) for width in WIDTHS)
        trial, self.gamma = min(
            (cross_validate(np.exp(-g * squares), task.labels[searched]), g) for g in gammas
        )
        self.svm = SupportVectors.fit(points[fitted], task.labels[fitted], trial.penalty, self.gamma)
        self.support = points[fitted[self.svm.support]]
        self.settings = {"type": "rbf_svm", "C": trial.penalty, "gamma": self.gamma, "rows": len(fitted)}
        self.figures = [Figures({"accuracy": trial.accuracy}, Source.BASELINE, Part.VALIDATION)]
        for part, rows in task.parts.items():
            accuracy = float(np.mean(self.classify(rows.features) == rows.labels))
            self.figures.append(Figures({"accuracy": accuracy}, Source.BASELINE, part))

    def classify(self, features: Array) -> Array:
        points = features @ self.task.standard
        parts = (points[rows] for rows in chunks(len(points), len(self.support), CACHED_NUMBERS))
        kernels = (np.exp(-self.gamma * cdist(part, self.support, "sqeuclidean")) for part in parts)
        margins = np.concatenate([self.svm.margins(kernel) for kernel in kernels])
        return np.asarray(self.task.present[margins.argmax(axis=1)])
