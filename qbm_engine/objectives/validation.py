"""Choosing `l2` from the training rows, by cross-validation of a cheap classical model.

That model predicts each unit from the other columns, or a class from the features, by logistic regression:
the pseudo-likelihood of a pairwise machine. A penalty is a prior, so the search is over l2 · rows.
"""

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from qbm_engine.core.paulis import bit_rows
from qbm_engine.core.protocol import Array
from qbm_engine.data.codec import Codec
from qbm_engine.data.data import Data, Examples, Patterns
from qbm_engine.data.folds import fold_counts, reweighted
from qbm_engine.objectives.moment_penalty import weak_prior
from qbm_engine.objectives.spec import ObjectiveSpec, RelativeEntropy

SCALES = 2.0 ** np.arange(10, -2, -1)
"""The values of l2 · rows that are tried. The weakest, 1/2, is a prior with a standard deviation of 1."""
HIDDEN = 2.0
"""The largest open l2 · rows for a term on a hidden unit. What those learn, pairs of columns cannot show, so
the validation of a pairwise model says little about them. It is a prior with a standard deviation of 1/2."""
FOLDS, FEWEST_ROWS = 5, 10
"""Fewer rows than the second cannot be validated, and are taken as a distribution."""
MAX_ROWS, MAX_TARGETS, MAX_FOLDED_CELLS = 4_000, 48, 20_000
"""Validation takes a random subset of a larger table. Above the last number of predictions, one fold does."""
LAST_PLATEAU = 16
"""Above this scale, the loss of a small table can be flat and then fall again, so the search goes on."""
ITERATIONS, PATIENCE = 15, 2
"""L-BFGS's iterations for each scale, and how many scales may do worse than the best before the search
ends."""


def settled(spec: ObjectiveSpec, data: Data, codec: Codec | None, seed: int) -> ObjectiveSpec:
    """The objective with no setting left open. `l1` takes the place of the search, if it is given."""
    if isinstance(spec, RelativeEntropy) and spec.l2 is None and (prior := weak_prior(data)):
        limit = spec.max_coefficient or prior.max_coefficient
        spec = spec.model_copy(update={"l2": prior.l2, "max_coefficient": limit})
    rows = data if isinstance(data, Patterns | Examples) and data.count >= FEWEST_ROWS else None
    if spec.l2 is not None or not (rows and codec):
        l2, toward = spec.distribution_l2 if spec.l2 is None else spec.l2, "zero"
    else:
        scale = SCALES[-1] if spec.l1 else best_scale(rows, codec, np.random.default_rng([seed, 4]))
        l2, toward = float(f"{scale / rows.count:.3g}"), "independent_columns"
    toward = spec.shrink_toward or toward
    hidden = min(l2, float(f"{HIDDEN / rows.count:.3g}")) if rows and toward != "zero" else l2
    hidden = hidden if spec.hidden_l2 is None else spec.hidden_l2
    return spec.model_copy(update={"l2": l2, "hidden_l2": hidden, "shrink_toward": toward})


def best_scale(data: Patterns | Examples, codec: Codec, random: Generator) -> float:
    if len(data.weights) > MAX_ROWS:
        chosen = np.isin(np.arange(len(data.weights)), random.choice(len(data.weights), MAX_ROWS, False))
        data = reweighted(data, data.weights * data.count * chosen)
    regression = Regression(data, codec, random)
    held = fold_counts(data, FOLDS, random)
    kept = held.sum(axis=0) - held
    if regression.targets.size > MAX_FOLDED_CELLS:
        held, kept = held[:1], kept[:1]
    scales = SCALES[np.less_equal(SCALES, 4 * data.count)]
    weights, losses = np.zeros((len(held), *regression.mask.shape)), []
    for scale in scales:
        weights = regression.fitted(weights, kept, scale)
        losses.append(regression.losses(weights)[0])
        best = int(np.argmin([np.vdot(held, each) for each in losses]))
        if len(losses) - 1 - best >= PATIENCE and scale <= LAST_PLATEAU:
            break
    excesses = (each - losses[best] for each in losses)
    return next(float(scale) for scale, it in zip(scales, excesses, strict=False) if _within_chance(it, held))


def _within_chance(excess: Array, counts: Array) -> bool:
    """The strongest penalty wins that is within half a standard error of the best, since a weaker one can be
    the best by luck."""
    total = np.vdot(counts, excess)
    return bool(2 * total <= np.sqrt(np.vdot(counts, np.square(excess - total / max(counts.sum(), 1e-300)))))


class Regression:
    """p(z = ±1) = 1/(1 + exp(∓2 w·x)) for each target z, with weights of its own in each fold."""

    def __init__(self, data: Patterns | Examples, codec: Codec, random: Generator) -> None:
        if isinstance(data, Examples):
            inputs, self.targets = data.features, 1.0 - 2 * bit_rows(data.labels, codec.units)
            joined = np.ones((inputs.shape[1], codec.units), bool)
        else:
            spins = (1.0 - 2 * data.bits) * data.observed
            inputs = (
                spins - data.weights @ spins / (data.weights @ data.observed).clip(1e-300)
            ) * data.observed
            widths = [units.stop - units.start for units, _ in codec.columns]
            column_of = np.repeat(np.arange(len(widths)), widths)
            chosen = random.permutation(codec.units)[:MAX_TARGETS]
            self.targets, joined = spins[:, chosen], column_of[:, None] != column_of[chosen]
        self.inputs = np.column_stack([np.ones(len(inputs)), inputs]).astype(np.float32)
        self._signs = (-2 * self.targets).astype(np.float32, order="C")
        self.mask = np.vstack([np.ones(joined.shape[1], bool), joined])
        """Which inputs each target may use. A missing target is 0, and adds a constant to the loss."""

    def losses(self, weights: Array) -> tuple[Array, Array]:
        """Each row's negative log-likelihood in each fold, and its derivative in each target's w·x.

        Single precision, and working in place, make this several times as fast.
        """
        odds = self.inputs @ weights.astype(np.float32)
        odds *= self._signs
        np.exp(odds.clip(-50, 50, out=odds), out=odds)
        totals = 1 + odds
        odds /= totals
        odds *= self._signs
        return (np.log(totals, out=totals) @ np.ones(totals.shape[2], np.float32)).astype(float), odds

    def fitted(self, start: Array, counts: Array, scale: float) -> Array:
        """The search is in coordinates whose curvature is about 1."""
        strengths = np.append(0.15, np.full(len(self.mask) - 1, scale))[:, None]
        spread = counts.mean(axis=0) @ self.inputs**2
        variances = 1.01 - (counts[0] @ self.targets / max(1e-300, counts[0].sum())) ** 2
        units = 1 / np.sqrt(2 * strengths + spread[:, None] * variances)

        def penalized(scaled: Array) -> tuple[float, Array]:
            weights = scaled.reshape(start.shape) * units
            losses, slopes = self.losses(weights)
            slopes *= counts[:, :, None].astype(np.float32)
            loss = np.vdot(counts, losses) + np.vdot(strengths * weights, weights)
            gradient = self.inputs.T @ slopes * self.mask + 2 * strengths * weights
            return loss, (gradient * units).ravel()

        options = {"maxiter": ITERATIONS, "gtol": 0.02}
        found = minimize(penalized, (start / units).ravel(), method="L-BFGS-B", jac=True, options=options)
        return np.asarray(found.x.reshape(start.shape) * units)
