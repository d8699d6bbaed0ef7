"""A method and an objective that are written outside the package, each in this one file."""

from typing import Literal

import numpy as np
import orjson
import pytest
from scipy.linalg import expm, expm_frechet

from qbm_engine import solve
from qbm_engine.core.capabilities import Capability, Quantity
from qbm_engine.core.errors import SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.protocol import Bundle
from qbm_engine.jobs.registry import parse_job
from qbm_engine.methods.method import Method
from qbm_engine.methods.registry import METHODS
from qbm_engine.methods.spec import MethodSpec
from qbm_engine.methods.state import State
from qbm_engine.methods.tabulated import TABULATED, Tabulated
from qbm_engine.objectives.base import Loss, Objective
from qbm_engine.objectives.spec import OBJECTIVES, ObjectiveSpec
from tests.support import plain


class MatrixExponential(MethodSpec):
    """The Gibbs state by SciPy's `expm`, for models without hidden units."""

    type: Literal["matrix_exponential"] = "matrix_exponential"
    offers = differentiates = TABULATED

    def implemented(self, task):
        return Exponentiation(self, task.work.terms, task.work.visible)

    def estimate(self, work):
        return Estimate(
            qubits=work.terms.units, memory_bytes=4**work.terms.units, seconds=1, evaluation_seconds=1
        )


class Exponentiation(Method):
    def prepare(self, coefficients, differentiable=False):
        return Exponential(self, coefficients)


class Exponential(Tabulated, State):
    def probabilities(self):
        exponent = -self.terms.matrix(self.coefficients)
        weights = expm(exponent).diagonal()

        def pull_back(cotangent):
            centered = np.diag(cotangent - cotangent @ weights / weights.sum()) / weights.sum()
            return -self.terms.traces(expm_frechet(exponent, centered)[1])

        return Quantity(weights / weights.sum(), pull_back=pull_back)


class SquaredError(ObjectiveSpec):
    """Σ (p − q)² between the model's and the data's distributions."""

    type: Literal["squared_error"] = "squared_error"

    def implemented(self, *arguments):
        return SquaredDistance(self, *arguments)

    def check(self, shape, terms, pointer):
        self.require_data(shape, pointer, "patterns", complete=True)

    def needs(self, shape, terms):
        return [Capability.PROBABILITIES]


class SquaredDistance(Objective):
    def loss(self, state):
        model = state.probabilities()
        difference = model.value - np.bincount(self.data.indices, self.data.weights, len(model.value))
        return Loss(float(difference @ difference), lambda: model.pull_back(2 * difference))


@pytest.fixture(autouse=True, scope="module")
def registered():
    METHODS.add(MatrixExponential)
    OBJECTIVES.add(SquaredError)
    yield
    METHODS.remove(MatrixExponential)
    OBJECTIVES.remove(SquaredError)


DATA = {"00": 0.5, "01": 0.1, "10": 0.15, "11": 0.25}
TRAIN = {"dataset": {"type": "distribution", "probabilities": DATA}, "seed": 1}


@pytest.mark.parametrize(
    ("preparation", "objective", "reader"),
    [
        ("matrix_exponential", "likelihood", "matrix_exponential"),
        ("matrix_exponential", "squared_error", "matrix_exponential"),
        ("varqite", "squared_error", "exact"),
    ],
)
def test_it_trains_stores_and_samples(preparation, objective, reader):
    result = solve(TRAIN | {"preparation": preparation, "objective": objective})
    learned = plain.gibbs(result.document["hamiltonian"]).diagonal().real
    np.testing.assert_allclose(learned, list(DATA.values()), atol=0.01)
    assert (result.document["method"], result.model.document["method"]) == (preparation, {"type": reader})

    stored = {"m": Bundle(orjson.loads(orjson.dumps(result.model.document)), result.model.arrays)}
    samples = solve({"type": "sample", "model_id": "m", "count": 4000, "seed": 1}, stored).document["samples"]
    assert {string: samples.count(string) / 4000 for string in DATA} == pytest.approx(DATA, abs=0.03)
    scored = solve({"type": "score", "model_id": "m", "dataset": TRAIN["dataset"]}, stored).document
    assert scored["metrics"]["kl_divergence"] < 1e-3


@pytest.mark.parametrize(
    ("spec", "lacking"),
    [
        (TRAIN | {"preparation": "markov_chain", "objective": "squared_error"}, '"matrix_exponential"'),
        (TRAIN | {"preparation": "matrix_exponential", "objective": "likelihood_bound"}, "log partition"),
        (TRAIN | {"preparation": "matrix_exponential", "optimizer": "natural_gradient"}, "density matrix"),
        ({"type": "gibbs", "hamiltonian": "Z", "preparation": "matrix_exponential"}, "expectations"),
    ],
)
def test_what_a_method_does_not_offer_is_refused_at_submission(spec, lacking):
    with pytest.raises(SpecError, match=lacking) as refusal:
        parse_job(spec).estimate({})
    assert refusal.value.faults[0].pointer == "/preparation"
