"""The jobs `kernel_svm` and `variational_classifier` (Havlíček et al., 2019)."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from qbm_engine.backends.spec import Demand, Sampling
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import invalid
from qbm_engine.data.example_spec import BreastCancer, Drawn
from qbm_engine.data.spec import Known, NumericDataset, check_compatible, check_fractions, held_out
from qbm_engine.learners.classifiers.feature_map_spec import AutoScaling, FeatureMap, Scaling, Zz
from qbm_engine.learners.spec import (
    MAX_QUBITS,
    Optimized,
    Tested,
    Work,
    check_count,
    sweep_bytes,
    sweep_seconds,
)
from qbm_engine.optimizers.spec import Lbfgs, NaturalGradient, Optimizer, Spsa

MAX_CLASSES = 64
MAX_GATES = 20_000
MAX_KERNEL_ROWS = 15_000
MAX_MEASURED_ROWS = 2_000
SEARCH_ROWS = 400
"""The scaling and C are chosen on so many of the training rows."""
BASELINE_ROWS = 15_000
NOISY_BATCH = 16
FEWEST_CELLS, MOST_CELLS = 16, 96
"""On a side of a drawing's grid."""
TRIAL_EVALUATIONS = 200
"""About how many the brief trainings take that choose a scale."""


def kernel_batch(qubits: int) -> int:
    """Entries of a kernel that are measured between checkpoints."""
    return min(10_000, 2**23 >> qubits)


class Size(NamedTuple):
    rows: int
    test_rows: int
    features: int
    qubits: int
    classes: int
    gates: int
    """Of the feature map."""


class Classifier(Tested):
    dataset: NumericDataset
    """Rows of features, each with its class."""
    feature_map: FeatureMap = Zz()
    """The circuit that turns a row into a state, with a qubit for each feature."""
    scaling: Scaling = AutoScaling()
    """How features become angles. A poor scale leaves the classifier at chance."""
    components: Annotated[int, Field(ge=1, le=5_000)] | None = None
    """Reduce the standardized features to so many principal components first. For `breast_cancer`, 2."""

    @property
    def reduced_to(self) -> int | None:
        return self.components or (2 if isinstance(self.dataset, BreastCancer) else None)

    def _size(self, documents: Documents) -> Size:
        layout, shape = self.dataset.view(documents, "/dataset", numeric=True)
        if not layout.target:
            raise SpecError(
                Fault("/dataset", "Expected rows with classes, got none. Add `target` or `labels`.")
            )
        shape.check_size("/dataset")
        shape = shape.repeated("/dataset")
        check_fractions(shape, self.test_fraction, None)
        test, fraction = self.test_dataset, self.test_fraction
        if isinstance(self.dataset, Known) and not (test or fraction):
            test, fraction = self.dataset.own_test
        rows = shape.count - (test_rows := held_out(shape.count, fraction))
        if test:
            test_shape = check_compatible(test, documents, "/test_dataset", layout, labeled=True)
            test_rows = test_shape.repeated("/test_dataset").count
        qubits = self.reduced_to or shape.features
        if qubits > shape.features:
            message = f"Expected at most one component for each of {shape.features} features, got {qubits}."
            raise SpecError(Fault("/components", message))
        check_count(
            qubits, MAX_QUBITS, "features, one a qubit", "/components", "Reduce them by `components`."
        )
        check_count(shape.classes, MAX_CLASSES, "classes", "/dataset", "Merge some.")
        if all(len(string) > qubits for string in self.feature_map.strings):
            message = f"Expected a string of at most {qubits} letters, one for each feature, got none."
            raise SpecError(Fault("/feature_map/paulis", message))
        gates = self.feature_map.gates(qubits)
        check_count(gates, MAX_GATES, "gates", "/feature_map", "Use shorter strings or fewer features.")
        return Size(rows, test_rows, shape.features, qubits, shape.classes, gates)

    def _shared_cost(self, size: Size) -> tuple[float, float]:
        """The seconds and bytes of the searches, the baseline and the drawing."""
        searched, rows = min(size.rows, SEARCH_ROWS), size.rows + size.test_rows
        scalings = 12 if isinstance(self.scaling, AutoScaling) else 1
        kernel = searched * (sweep_seconds(size.qubits, size.gates) + searched * 2**size.qubits * 1e-10)
        baseline = 5e-9 * min(size.rows, BASELINE_ROWS) * rows
        seconds = 0.1 + scalings * (kernel + 1e-7 * searched**2) + 5e-7 * searched**2 + baseline
        seconds += FEWEST_CELLS**2 * sweep_seconds(size.qubits, size.gates)
        states = 16 * searched * 2**size.qubits + sweep_bytes(size.qubits, size.gates)
        return seconds, states + 48 * rows * (size.features + size.classes) + 2**28

    def _smaller(self, documents: Documents) -> Iterator[Json]:
        yield from super()._smaller(documents)
        shape = self.dataset.view(documents, "/dataset", numeric=True)[1].repeated("/dataset")
        narrower: list[Json] = [
            {"components": n} for n in (8, 6, 4, 2) if n < (self.reduced_to or shape.features)
        ]
        yield from narrower
        for rows in 10_000, 1_000, 200, 50:
            if rows >= shape.count:
                continue
            fewer: Json = {"test_dataset": None, "test_fraction": 1 - rows / shape.count}
            if isinstance(self.dataset, Drawn):
                fewer = {"dataset": self.dataset.model_dump(mode="json") | {"rows": rows}}
            yield from (fewer | change for change in [{}, *narrower])


class KernelSvm(Classifier):
    """A support vector machine whose kernel is the overlap of two rows' states."""

    type: Literal["kernel_svm"] = "kernel_svm"
    C: Annotated[float, Field(ge=1e-6, le=1e9)] | None = None
    """The penalty on rows within the margin. Left open, it is chosen with the scaling."""

    def work(self, documents: Documents) -> Work:
        size = self._size(documents)
        most = MAX_MEASURED_ROWS if self.sampled else MAX_KERNEL_ROWS
        check_count(size.rows, most, "training rows", "/dataset", "Hold out more, or use fewer.")
        seconds, memory = self._shared_cost(size)
        entries = size.rows * (size.rows - 1) // 2 + size.rows * size.test_rows
        seconds += (size.rows + size.test_rows) * sweep_seconds(size.qubits, size.gates)
        seconds += entries * (4e-8 + 2**size.qubits * 2e-10)
        memory += size.rows * (24 * size.rows + 16 * 2**size.qubits)
        batches = 2 + entries // kernel_batch(size.qubits)
        return Work(seconds, memory, 1, Demand(size.qubits, entries, batches, 2 * size.gates))


class VariationalClassifier(Classifier, Optimized):
    """The feature map, a trainable circuit, and a parity that is read with a trained gain and bias."""

    type: Literal["variational_classifier"] = "variational_classifier"
    layers: Annotated[int, Field(ge=0, le=100)] = 4
    """Ladders of RZZ, with RZ and RY on every qubit before and after each."""
    optimizer: Optimizer = Lbfgs()
    """By default `lbfgs`, or `amsgrad` in batches; 300 iterations, or 60 with shots."""
    l2: Annotated[float, Field(ge=0, le=1e6)] = 1e-5
    """The loss gains l2 · Σ gain², which keeps the gain finite where the classes can be told apart."""
    batch_size: Annotated[int, Field(ge=1)] | None = None
    """Rows that are drawn for each gradient. By default all, or 16 with shots."""

    @property
    def batch(self) -> int | None:
        return self.batch_size or (NOISY_BATCH if self.sampled else None)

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

    def work(self, documents: Documents) -> Work:
        size, optimizer = self._size(documents), self.optimizer
        seconds, memory = self._shared_cost(size)
        angles = 2 * size.qubits + self.layers * (3 * size.qubits - 1)
        rows, phases = min(size.rows, self.batch or size.rows), (self.layers + 1) << size.qubits
        probes = 3 if isinstance(optimizer, Spsa) else 1
        evaluations = (1 + optimizer.restarts) * (1 + probes * optimizer.max_iterations)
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
        return Work(seconds, memory, evaluations, demand)
