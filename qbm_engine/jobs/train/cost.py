"""What a training job spends besides its Gibbs states. `benchmarks/wide` sets the estimates against jobs."""

from qbm_engine.core.job import Estimate
from qbm_engine.core.paulis import Terms
from qbm_engine.data.shapes import Shape

SETUP_SECONDS, READING_SECONDS = 0.005, 1.5e-8
"""The time to set a job up and to lay out its result, and to read one cell of its data."""
VARQITE_ITERATIONS, EXACT_ITERATIONS = 9, 13
"""The usual number of iterations with the Fisher metric as a preconditioner. VarQITE takes twice as many for
a classical model, which has no twin to start from, and for the likelihood bound or the relative entropy."""
MEASURED_ITERATIONS = 12
"""The usual iterations until the gradient is below the noise of a laboratory's shots."""
ITERATIONS_PER_DIGIT = 5
"""The iterations in which the gradient of a nearly convex loss falls tenfold."""


def open_range(estimate: Estimate) -> tuple[float, float]:
    """The time of VarQITE's training where the data decides its ansatz and its steps.

    Weak correlations take two evaluations, each an eighth of the usual one. Strong ones deepen the ansatz.
    """
    return estimate.evaluation_seconds / 4, 5 * estimate.seconds


def data_seconds(shape: Shape) -> float:
    """The time to load the data, and to score the independent columns on it."""
    return SETUP_SECONDS + READING_SECONDS * shape.cells


def penalty_seconds(shape: Shape) -> float:
    """The time to choose `l2`: about 70 evaluations of a regression on part of the rows, in up to 5 folds."""
    predictions = min(shape.rows, 4_000) * min(shape.units, 48)
    predictions *= 5 if predictions <= 20_000 else 1
    return 70 * (1e-4 + predictions * (1e-8 + 1e-10 * (shape.features or shape.units)))


def lbfgs_seconds(evaluations: int, parameters: int) -> float:
    """The time of the steps themselves, which for a small model can exceed that of its states."""
    pairs = min(200, evaluations / 2, 3 * parameters, max(10, 1e6 / max(1, parameters)))
    return evaluations * (2e-4 + pairs * parameters * (6e-9 + 1e-10 * pairs))


def response_seconds(terms: Terms) -> float:
    """The time to turn the terms, and those that the fit is tested on, into an exact state's eigenbasis."""
    parts = 1 if terms.phases.dtype == float else 4
    return float(3.5e-11 * parts * 8**terms.units * (len(terms) + 10 * terms.units))
