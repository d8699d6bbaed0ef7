"""A classifier's data, and the search for the scaling that turns its features into angles."""

from collections.abc import Sequence

import numpy as np

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.events import Progress
from qbm_engine.core.protocol import Array, Inputs
from qbm_engine.core.result import Part
from qbm_engine.data.data import Examples
from qbm_engine.data.loading import splits_for
from qbm_engine.learners import plots
from qbm_engine.learners.classifiers.feature_map_spec import AutoScaling, NoScaling, StandardScaling
from qbm_engine.learners.classifiers.feature_maps import Embedding, overlaps
from qbm_engine.learners.classifiers.spec import SEARCH_ROWS
from qbm_engine.learners.classifiers.svm import PENALTIES, Validation, cross_validate, distinct_rows, ranks
from qbm_engine.learners.kernel_svm.spec import KernelSvm
from qbm_engine.learners.running import Steps
from qbm_engine.learners.variational_classifier.spec import VariationalClassifier

FixedScaling = NoScaling | StandardScaling
SCALINGS: list[FixedScaling] = [
    NoScaling(),
    *(StandardScaling(factor=factor, center=np.pi) for factor in (0.05, 0.1, 0.2, 0.4, 0.8)),
    *(StandardScaling(factor=factor) for factor in (0.01, 0.025, 0.06, 0.15, 0.4)),
]
"""Centered on π, the zz map's two-qubit angles are nearly 0. Centered on 0, they are nearly linear."""
MAX_ANGLE = 1e6
"""If a feature is larger than this, the scaling `none` is not tried."""


class ClassificationTask:
    def __init__(self, spec: KernelSvm | VariationalClassifier, inputs: Inputs) -> None:
        splits = splits_for(spec, inputs, numeric=True)
        assert isinstance(splits.train, Examples)
        assert splits.codec
        self.spec, self.codec, self.notes, self.train = spec, splits.codec, splits.notes, splits.train
        self.test = splits.test if isinstance(splits.test, Examples) else None
        self.parts = {Part.TRAINING: self.train} | ({Part.TEST: self.test} if self.test else {})
        self.all_features = np.concatenate([part.features for part in self.parts.values()])
        self.present, self.labels = np.unique(self.train.labels, return_inverse=True)
        """The classes that have training rows, and each training row's position among them."""
        if len(self.present) < 2:
            raise SpecError(Fault("/dataset", "Expected two or more classes among the training rows, got 1."))
        features = self.train.features
        self.axes = plots.principal_axes(features, spec.reduced_to) if spec.reduced_to else None
        axes = np.eye(features.shape[1]) if self.axes is None else self.axes
        self.standard = axes / ((features @ axes).std(axis=0).max() or 1.0)
        """Maps the features to one number for each qubit, scaled so that the largest deviation is 1."""
        sampled = self.sample(SEARCH_ROWS)
        self.searched = sampled[distinct_rows(features[sampled], self.labels[sampled])]

    def sample(self, most: int) -> Array:
        """A stratified sample of the training rows, in which every class appears."""
        shuffled = np.random.default_rng([self.spec.seed, 4]).permutation(len(self.labels))
        labels = self.labels[shuffled]
        return shuffled[np.argsort(ranks(labels) / np.bincount(labels)[labels], kind="stable")[:most]]

    def embedding(self, scale: FixedScaling) -> Embedding:
        if isinstance(scale, StandardScaling):
            matrix, offset = scale.factor * self.standard, np.full(self.standard.shape[1], scale.center)
        elif self.axes is None:
            matrix, offset = np.diag(self.codec.scales), np.array(self.codec.centers)
        else:
            matrix, offset = self.axes, np.zeros(self.axes.shape[1])
        return Embedding(self.spec.feature_map, matrix, offset)

    def search(
        self, shots: int | None, penalties: Sequence[float] = PENALTIES
    ) -> Steps[list[tuple[Validation, FixedScaling]]]:
        """Cross-validate the kernel of each scaling, and list the best first. Shot noise is simulated."""
        features, labels = self.train.features[self.searched], self.labels[self.searched]
        scales = [self.spec.scaling] if not isinstance(self.spec.scaling, AutoScaling) else SCALINGS
        if len(scales) > 1 and np.abs(self.codec.unscaled(features)).max() > MAX_ANGLE:
            scales = scales[1:]
        random, trials = np.random.default_rng([self.spec.seed, 5]), []
        for number, scale in enumerate(scales, 1):
            yield Progress(f"Cross-validating scale {number} of {len(scales)}", 0.0)
            kernel = overlaps(self.embedding(scale).vectors(features))
            if shots:
                kernel = np.triu(random.binomial(shots, kernel.clip(0, 1)) / shots, 1)
                kernel += kernel.T + np.eye(len(kernel))
            trials.append((cross_validate(kernel, labels, penalties, sampled=bool(shots)), scale))
        return sorted(trials, key=lambda pair: pair[0].loss)
