"""The job that trains a Boltzmann machine."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, model_validator

from qbm_engine.backends.spec import runs_circuits
from qbm_engine.core.capabilities import NOTHING, Capability
from qbm_engine.core.errors import SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import check_memory
from qbm_engine.core.parsing import adapter_for, parse
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import VARYING_DEFAULT, invalid
from qbm_engine.data.example_spec import ExampleSet
from qbm_engine.data.measurement_spec import Measurements
from qbm_engine.data.quantum_spec import DensityMatrix, PauliExpectations, Thermal
from qbm_engine.data.shapes import Shape
from qbm_engine.data.spec import Dataset
from qbm_engine.data.stored_spec import Points, Stored
from qbm_engine.jobs.boltzmann_spec import BoltzmannJob, most_telling
from qbm_engine.jobs.train import cost
from qbm_engine.jobs.train.checks import check_data, check_optimizer
from qbm_engine.jobs.train.preconditioning import is_preconditioned
from qbm_engine.jobs.train.shapes import encoded_shape, split_shape
from qbm_engine.jobs.train.smaller import smaller
from qbm_engine.jobs.train.twins import has_twin, twin_of
from qbm_engine.jobs.train.workload import workload_of
from qbm_engine.methods import auto
from qbm_engine.methods.auto import Auto
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.spec import MethodSpec, Workload
from qbm_engine.methods.varqite.spec import Varqite
from qbm_engine.models.registry import Model
from qbm_engine.models.spec import TransverseIsing
from qbm_engine.objectives.spec import Likelihood, ObjectiveChoice
from qbm_engine.optimizers.spec import MAX_ITERATIONS, Lbfgs, NaturalGradient, Optimizer

Fraction = Annotated[float, Field(gt=0, lt=1)]

UNUSED_CODES_COST = 8
"""Ruling out unused codes takes strong couplings, which cost VarQITE about this many times as much."""


class Train(BoltzmannJob):
    """Learn a Hamiltonian whose Gibbs state, at β = 1, fits the data."""

    type: Literal["train"] = "train"
    implementation = "qbm_engine.jobs.train.job:train"
    dataset: Dataset
    """The data to learn: rows, a distribution, a quantum state, or measurements of one."""
    model: Model = TransverseIsing()
    """The kind of machine, which decides which Pauli terms the Hamiltonian has."""
    objective: Annotated[ObjectiveChoice, VARYING_DEFAULT] = Likelihood()
    """The loss to minimize. The default is `relative_entropy` for quantum data, `conditional` for data with a
    target, and `likelihood` for any other."""
    optimizer: Annotated[Optimizer, VARYING_DEFAULT] = Lbfgs()
    """The algorithm that adjusts the coefficients to lower the loss. Leave it out, and the job picks one that
    suits its preparation.

    That is usually `lbfgs`. It is `adam` under the Monte Carlo methods and the annealer, `amsgrad` if the
    gradients are measured with shots, and `natural_gradient` if a small `evolved` model learns a state."""
    test_dataset: Dataset | None = None
    """Data on which the trained model is scored. It takes no part in training."""
    test_fraction: Fraction | None = None
    """The share of the rows to hold out for testing, in place of `test_dataset`. Of measurements, this share
    of the measurement settings is held out."""
    validation_dataset: Dataset | None = None
    """Data whose loss decides when training stops early, and which iteration is kept."""
    validation_fraction: Fraction | None = None
    """The share of the rows to hold out for validation, in place of `validation_dataset`."""
    patience: Annotated[int, Field(ge=1, le=MAX_ITERATIONS)] = 20
    """If there is validation data, training stops after this many iterations that do not lower its loss."""

    @model_validator(mode="wrap")
    @classmethod
    def _suit_defaults(cls, given: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        """The default objective follows from the dataset, and the default optimizer from the preparation."""
        if not isinstance(given, dict):
            return handler(given)
        untyped = [name for name in ("objective", "optimizer") if _lacks_type(given.get(name, {}))]
        job = handler({name: value for name, value in given.items() if name not in untyped})
        suited: Json = {
            "objective": {"type": _objective_for(job.dataset)},
            "optimizer": job.preparation.default_optimizer,
        }
        if "optimizer" in untyped and job.method_is_open:
            first_order = given.get("optimizer", {}).keys() - Lbfgs.model_fields.keys()
            suited["optimizer"] = {"type": "amsgrad" if first_order else "lbfgs"}  # until a method is chosen
        choices = {name: suited[name] | given.get(name, {}) for name in untyped}
        if "optimizer" not in untyped:
            choices["optimizer"] = _with_defaults(job.optimizer, suited["optimizer"])
        parsed = {name: getattr(job, name) for name in job.model_fields_set}
        job = handler(parsed | choices)
        job.model_fields_set.intersection_update(given)  # a suggestion repeats only what the user wrote
        if "optimizer" in untyped:
            job.optimizer.model_fields_set.intersection_update(given.get("optimizer", {}))
        return job

    @model_validator(mode="after")
    def _check_held_out(self) -> Self:
        for part in "test", "validation":
            if getattr(self, f"{part}_dataset") and getattr(self, f"{part}_fraction"):
                raise invalid(f"Expected {part}_dataset or {part}_fraction, got both.", f"{part}_fraction")
        return self

    @property
    def tolerance(self) -> float:
        if self.optimizer.tolerance is not None:
            return self.optimizer.tolerance
        return self.preparation.tolerance(self.objective.is_convex(self.model.hidden))

    def extended(self, iterations: int) -> Self:
        return self.model_copy(update={"optimizer": self.optimizer.extended(iterations)})

    def with_method(self, method: MethodSpec) -> Self:
        """The optimizer takes the method's defaults, and its type too if the user gave none."""
        optimizer, defaults = self.optimizer, method.default_optimizer
        if "type" not in optimizer.model_fields_set:
            with suppress(SpecError):  # that type may lack a field that the user wrote
                optimizer = parse(adapter_for(Optimizer), defaults | optimizer.model_dump(exclude_unset=True))
        return self.model_copy(
            update={"preparation": method, "optimizer": _with_defaults(optimizer, defaults)}
        )

    def resolved(self, documents: Documents) -> Self:
        """Choose the method and, if the user named no optimizer, take the one that the model prefers."""
        job, written = super().resolved(documents), self.optimizer.model_dump(exclude_unset=True)
        open_type = isinstance(job.optimizer, Lbfgs) and "type" not in written
        if not (open_type and (better := self.model.optimizer_for(self.shape(documents)))):
            return job
        return job.model_copy(update={"optimizer": parse(adapter_for(Optimizer), written | {"type": better})})

    def completed(self, documents: Documents) -> Self:
        optimizer = self.resolved(documents).optimizer
        return super().completed(documents).model_copy(update={"optimizer": optimizer})

    def _training_work(self, documents: Documents) -> Workload:
        shape = self.shape(documents)
        return self.workload(shape, self.model.build(shape.units))

    def with_optimizer(self, **changes: float) -> Self:
        return self.model_copy(update={"optimizer": self.optimizer.model_copy(update=changes)})

    def quickest(self, shape: Shape) -> Self:
        """The job under the quickest method that can train its terms."""
        terms, refusals = self.model.build(shape.units), []
        for method in Auto().quickest(terms, shape.units, self._needs_few_exact_states(shape, terms)):
            try:
                method.estimate((job := self.with_method(method)).workload(shape, terms))
                return job
            except SpecError as error:
                refusals.append(error)
        raise most_telling(refusals)

    def _candidates(self, documents: Documents) -> list[MethodSpec]:
        shape = self.shape(documents)
        terms = self.model.build(shape.units)
        check_data(self, shape, terms, documents)
        if self.model.every_string:
            return [Exact()]
        if shape.by_moments or (shape.kind == "state" and not (self.model.hidden or terms.diagonal)):
            # VarQITE's own error, and where it stops, would be as large as a laboratory's error bars.
            measured = shape.kind == "measurements" or getattr(self.dataset, "errors", None)
            first = [] if measured else auto.varqite_for_training(terms)
            return first + auto.for_moments(terms, shape.units)
        states = self.objective.states(shape, terms) * (UNUSED_CODES_COST if shape.unused_codes else 1)
        brief = isinstance(self.objective, Likelihood) and self.optimizer.tolerance is None
        brief = brief and is_preconditioned(self.with_method(Varqite()), shape, terms)
        others = auto.for_rows(terms, shape.units, self._needs_few_exact_states(shape, terms))
        return auto.varqite_for_training(terms, states, brief) + others

    def _needs_few_exact_states(self, shape: Shape, terms: Terms) -> bool:
        return is_preconditioned(self.with_method(Exact()), shape, terms)

    def _method_estimate(self, documents: Documents) -> Estimate:
        estimate, shape = self.estimate_alone(documents), self.shape(documents)
        method, terms, besides = self.preparation, self.model.build(shape.units), cost.data_seconds(shape)
        if shape.count and self.objective.l2 is None and not self.objective.l1:
            besides += cost.penalty_seconds(shape)
        if shape.by_moments and isinstance(method, Exact) and not terms.diagonal:
            besides += cost.response_seconds(terms)
        if has_twin(self, shape):
            job = twin_of(self, shape)
            twin = job._training_estimate(shape, job.model.build(shape.units))
            besides += twin.seconds
            estimate.memory_bytes = max(estimate.memory_bytes, twin.memory_bytes)
        if isinstance(method, Varqite) and not method.pinned and self.optimizer.max_iterations:
            estimate.seconds_range = cost.open_range(estimate)
        estimate.add_seconds(besides)
        return estimate

    def _training_estimate(self, shape: Shape, terms: Terms) -> Estimate:
        """The estimate for the method's states and the optimizer's steps."""
        estimate = self.preparation.estimate(work := self.workload(shape, terms))
        if isinstance(self.optimizer, Lbfgs):
            estimate.seconds += cost.lbfgs_seconds(work.evaluations, len(terms) * (1 + shape.features))
        return estimate

    def estimate_alone(self, documents: Documents) -> Estimate:
        """The estimate without the twin, the choice of the penalty and the coefficients' errors."""
        shape = self.shape(documents)
        terms = self.model.build(shape.units)
        check_data(self, shape, terms, documents)
        check_optimizer(self, shape, terms)
        self.check_offered(Capability.EXPECTATIONS if self.observables else NOTHING)
        estimate = self._training_estimate(shape, terms)
        memory = estimate.memory_bytes + shape.cells * (24 if shape.features or shape.kind == "state" else 6)
        if isinstance(self.optimizer, NaturalGradient):
            entries = len(terms) if terms.diagonal else 4**terms.units
            memory += 32 * len(terms) * entries * self.objective.states(shape, terms)
        return estimate.model_copy(update={"memory_bytes": check_memory(memory)})

    def inherited_codec(self, documents: Documents) -> Json | None:
        """Weights mean something only with the columns, bins and scales that they were learned on."""
        if not self.model.initial_model_id or self.dataset.shape(documents, "/dataset").count == 0:
            return None
        codec: Json | None = documents[self.model.initial_model_id]["codec"]
        return codec if codec and codec["origin"] != "strings" else None

    def shape(self, documents: Documents) -> Shape:
        """The data as the model will see it."""
        shape = encoded_shape(self, documents)
        if shape.kind == "examples" and runs_circuits(self.preparation):
            return split_shape(self, shape, documents)
        return shape

    def workload(self, shape: Shape, terms: Terms) -> Workload:
        return workload_of(self, shape, terms)

    def _smaller(self, documents: Documents) -> Iterator[Json]:
        return smaller(self, documents)


def _lacks_type(choice: object) -> bool:
    return isinstance(choice, dict) and "type" not in choice


def _with_defaults(optimizer: Optimizer, defaults: Json) -> Optimizer:
    """The optimizer with these defaults in the fields that it has and that the user left out."""
    unset = type(optimizer).model_fields.keys() - optimizer.model_fields_set - {"type"}
    return optimizer.model_copy(update={name: defaults[name] for name in unset & defaults.keys()})


def _objective_for(dataset: Dataset) -> str:
    match dataset:
        case DensityMatrix() | Thermal() | PauliExpectations() | Measurements():
            return "relative_entropy"
        case Stored(target=int() | str()) | Points(labels=list()) | ExampleSet():
            return "conditional"
    return "likelihood"
