"""The spec and cost of the job `variational_classifier`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from qbm_engine.backends.demand import Demand
from qbm_engine.backends.sampling_spec import Sampling
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import VARYING_DEFAULT, invalid
from qbm_engine.learners.classifiers.feature_map_spec import AutoScaling
from qbm_engine.learners.classifiers.spec import SEARCH_ROWS, ClassifierSpec
from qbm_engine.learners.spec import LearnerCost, OptimizedLearner
from qbm_engine.optimizers.spec import Lbfgs, NaturalGradient, Optimizer, Spsa

BATCH_WITH_SHOTS = 16
TRIAL_EVALUATIONS = 200
"""About how many evaluations the short trainings that choose a scaling take in all."""


class VariationalClassifier(ClassifierSpec, OptimizedLearner):
    """The feature map, a trainable circuit, and a parity that is read with a trained gain and bias."""

    implementation = "qbm_engine.learners.variational_classifier.job:variational_classifier"
    model_loader = "qbm_engine.learners.variational_classifier.readout:VariationalModel.load"

    type: Literal["variational_classifier"] = "variational_classifier"
    layers: Annotated[int, Field(ge=0, le=100)] = 4
    """The number of RZZ ladders, with RZ and RY on every qubit before and after each."""
    optimizer: Annotated[Optimizer, VARYING_DEFAULT] = Lbfgs()
    """How the loss is minimized. The default is `lbfgs`, or `amsgrad` if gradients come from batches. It runs
    for 300 iterations, or for 60 with shots."""
    l2: Annotated[float, Field(ge=0, le=1e6)] = 1e-5
    """Adds l2 · Σ gain² to the loss, which keeps the gain finite when the classes are separable."""
    batch_size: Annotated[int, Field(ge=1)] | None = None
    """The number of rows drawn for each gradient. By default all, or 16 with shots."""

    @property
    def batch(self) -> int | None:
        return self.batch_size or (BATCH_WITH_SHOTS if self.sampled else None)

    def optimizer_defaults(self, chosen: object) -> Json:
        return {"type": "amsgrad" if self.batch else "lbfgs", "max_iterations": 60 if self.sampled else 300}

    @model_validator(mode="after")
    def _check_optimizer(self) -> Self:
        if isinstance(self.optimizer, NaturalGradient):
            raise invalid('natural_gradient is for Gibbs states. Use "lbfgs" or "amsgrad".', "optimizer")
        if self.batch and isinstance(self.optimizer, Lbfgs) and "optimizer" in self.model_fields_set:
            message = 'lbfgs needs exact gradients, and shots or batches make them noisy. Use "amsgrad".'
            raise invalid(message, "optimizer")
        return self

    def cost(self, documents: Documents) -> LearnerCost:
        size, optimizer = self._size(documents), self.optimizer
        seconds, memory = self._shared_cost(size)
        angles = 2 * size.qubits + self.layers * (3 * size.qubits - 1)
        rows, phases = min(size.rows, self.batch or size.rows), (self.layers + 1) << size.qubits
        per_step = 3 if isinstance(optimizer, Spsa) else 1
        evaluations = (1 + optimizer.restarts) * (1 + per_step * optimizer.max_iterations)
        trials = TRIAL_EVALUATIONS * isinstance(self.scaling, AutoScaling)
        for count, seen in (evaluations, rows), (trials, min(size.rows, SEARCH_ROWS) * 2 // 3):
            seconds += count * (2e-4 + (seen + 16) * (5e-8 + 2.7e-10 * phases * (size.qubits + 1)))
        memory += (16 * (size.rows + SEARCH_ROWS + 2 * rows * bool(self.batch)) << size.qubits) + 128 * phases
        shifted, final = rows * (1 + 2 * angles * optimizer.uses_gradient), size.rows + size.test_rows
        demand = Demand(size.qubits, final, 1, size.gates + angles)
        if self.sampled:
            demand += Demand(size.qubits, shifted).times(evaluations + 1 + optimizer.restarts)
        if isinstance(self.backend, Sampling):
            memory += 32 * max(final, shifted * self.sampled) * (2**size.qubits + demand.gates)
        return LearnerCost(seconds, memory, evaluations, demand)
