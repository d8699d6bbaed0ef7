"""The job that asks whether a quantum model helps on some data."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Estimate, Job
from qbm_engine.core.parsing import adapter_for, parse
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import AssetReference, Choice, Spec, as_written, invalid
from qbm_engine.data.bit_spec import BarsAndStripes, Bell, Distribution, Ghz, Parity
from qbm_engine.data.example_spec import ExampleSet
from qbm_engine.data.shapes import Shape
from qbm_engine.data.spec import Dataset, check_fractions
from qbm_engine.jobs.compare.candidates import Candidate, default_candidates, named
from qbm_engine.jobs.train.spec import Fraction, Train
from qbm_engine.models.spec import Custom, Ising, SemiQuantum, TransverseIsing, TwoLocal

TEST_FRACTION, VALIDATION_FRACTION = 0.2, 0.15
FOLDED_ROWS, DEFAULT_FOLDS = 1_000, 3
"""With fewer than FOLDED_ROWS rows, one validation set would be too small, and folds take its place."""
FEWEST_ROWS = 10
TOLERANCE = 1e-4
"""Training stops at this gradient, which is far below the sampling error of any table's moments."""
PENALTY_TRIALS = 3
"""About how many penalties are tried for one model, where the penalty matters."""


class Independent(Spec):
    """The model in which the columns are independent. It takes part even if it is not listed."""

    type: Literal["independent"] = "independent"


Entrant: TypeAlias = Annotated[
    TransverseIsing | Ising | TwoLocal | SemiQuantum | Custom | Independent, Choice()
]


class Compare(Job):
    """Train independent, classical and quantum models of the same rows, and say which fits new rows best."""

    type: Literal["compare"] = "compare"
    implementation = "qbm_engine.jobs.compare.job:compare"
    dataset: Dataset
    """The observed rows that the models learn. A distribution or a quantum state is refused."""
    test_dataset: Dataset | None = None
    """Rows on which the trained models are scored. They have no effect on any choice."""
    test_fraction: Fraction | None = None
    """The share of the rows to hold out for testing, in place of `test_dataset`. If you give neither, and the
    dataset has no test rows of its own, 20% are held out."""
    validation_dataset: Dataset | None = None
    """Rows whose log-likelihood chooses each model's penalty, and then the winner."""
    validation_fraction: Fraction | None = None
    """The share of the rows to hold out for validation, in place of `validation_dataset`."""
    folds: Annotated[int, Field(ge=2, le=20)] | None = None
    """The number of folds of cross-validation, in place of validation rows. If you give neither folds nor
    validation rows, a table of fewer than 1,000 rows gets 3 folds, and a larger one holds out 15% of its
    rows."""
    models: Annotated[list[Entrant], Field(min_length=1, max_length=50)] | None = None
    """The models to compare. By default they are classical and quantum models, with and without hidden units,
    and each quantum model has a classical one with about as many parameters."""
    max_seconds: Annotated[float, Field(gt=0, le=1e7)] = 240.0
    """The time for all the training together, in seconds. A model that would not finish within it is left
    out, and the result has a warning that names it."""

    @model_validator(mode="after")
    def _check_one_of_each(self) -> Self:
        for names in (
            ("test_dataset", "test_fraction"),
            ("validation_dataset", "validation_fraction", "folds"),
        ):
            if len(given := [name for name in names if getattr(self, name)]) > 1:
                raise invalid(f"Expected {given[0]} or {given[1]}, got both.", given[1])
        return self

    def references(self, pointer: str = "") -> Iterator[AssetReference]:
        yield from super().references(pointer)
        for position, model in enumerate(self.models or ()):
            yield from model.references(f"{pointer}/models/{position}")

    def with_held_out(self, shape: Shape) -> Self:
        """The job with its test rows, and its way to validate, decided."""
        update: Json = {}
        own_test = isinstance(self.dataset, ExampleSet) and any(self.dataset.default_test)
        if not (self.test_dataset or self.test_fraction or own_test):
            update["test_fraction"] = TEST_FRACTION
        if not (self.validation_dataset or self.validation_fraction or self.folds):
            few = shape.observations < FOLDED_ROWS
            update |= {"folds": DEFAULT_FOLDS} if few else {"validation_fraction": VALIDATION_FRACTION}
        return self.model_copy(update=update)

    def candidates(self, shape: Shape) -> list[Candidate]:
        """The models to train, each with a name of its own."""
        if not self.models:
            return default_candidates(shape)
        listed, seen = [], Counter[str]()
        for model in self.models:
            if not isinstance(model, Independent):
                candidate = named(as_written(model))
                seen[candidate.name] += 1
                repeat = f" ({seen[candidate.name]})" if seen[candidate.name] > 1 else ""
                listed.append(replace(candidate, name=candidate.name + repeat))
        return listed

    def training(self, candidate: Candidate, shape: Shape) -> Train:
        """The job that trains one model, by the quickest method."""
        written = {
            name: getattr(self, name) for name in ("dataset", "test_dataset", "validation_dataset", "seed")
        }
        written |= {"model": candidate.model, "objective": candidate.objective}
        job: Train = parse(adapter_for(Train), written).quickest(shape)
        if job.preparation.noisy:
            return job.with_method(job.preparation.model_copy(update=candidate.sampling))
        return job.with_optimizer(tolerance=TOLERANCE)

    def estimate(self, documents: Documents) -> Estimate:
        shape = self.dataset.shape(documents, "/dataset")
        self._check_rows(shape)
        job, estimates = self.with_held_out(shape), []
        check_fractions(shape, job.test_fraction, job.validation_fraction)
        if job.folds and job.folds > shape.observations // 2:
            message = f"Expected at most {shape.observations // 2} folds of these rows, got {job.folds}."
            raise SpecError(Fault("/folds", message))
        for candidate in self.candidates(shape) or default_candidates(shape)[:1]:
            try:
                estimates.append(self._fit_estimate(candidate, shape, documents))
            except SpecError as error:
                raise self._pointed(error, candidate) from None
        seconds = sum(each.seconds for each in estimates) * (1 + (job.folds or 0)) * PENALTY_TRIALS
        return Estimate(
            qubits=max(each.qubits for each in estimates),
            memory_bytes=max(each.memory_bytes for each in estimates) + 50 * shape.cells,
            seconds=min(seconds, self.max_seconds),
            evaluation_seconds=max(each.seconds for each in estimates),
        )

    def _fit_estimate(self, candidate: Candidate, shape: Shape, documents: Documents) -> Estimate:
        if candidate.model.get("initial_model_id"):
            message = "A stored model may have seen the test rows, so compare cannot start from one."
            raise SpecError(Fault("/model/initial_model_id", message))
        return self.training(candidate, shape).estimate_alone(documents)

    def _check_rows(self, shape: Shape) -> None:
        if not shape.count or isinstance(self.dataset, Distribution | BarsAndStripes | Bell | Ghz | Parity):
            message = f"Expected observed rows, of which some can be held out, got {self.dataset.type}."
            raise SpecError(Fault("/dataset", f'{message} Use "train" for a distribution or a state.'))
        if shape.observations < FEWEST_ROWS:
            raise SpecError(
                Fault("/dataset", f"Expected at least {FEWEST_ROWS} rows, got {shape.observations}.")
            )

    def _pointed(self, error: SpecError, candidate: Candidate) -> SpecError:
        """A training job's refusal, with its pointers changed to the fields of this job."""
        positions = [at for at, it in enumerate(self.models or ()) if as_written(it) == candidate.model]
        model = f"/models/{positions[0]}" if positions else "/dataset"

        def pointed(fault: Fault) -> Fault:
            if "dataset" in fault.pointer:
                return fault
            in_model = positions and fault.pointer.startswith("/model")
            return Fault(model + (fault.pointer.removeprefix("/model") if in_model else ""), fault.message)

        return SpecError(*map(pointed, error.faults), code=error.code)
