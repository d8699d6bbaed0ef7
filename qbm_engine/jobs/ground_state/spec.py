"""The job that trains a Boltzmann machine toward a ground state (Patel, Koch, Patti and Wilde)."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field

from qbm_engine.core.capabilities import Capability, in_words
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import MAX_DENSE_UNITS, MAX_ENUMERATED_UNITS, check_memory, too_large
from qbm_engine.core.parsing import adapter_for, parse
from qbm_engine.core.pauli_fields import PauliSum, Units, leading_part, stated_width
from qbm_engine.core.paulis import Terms, dense, is_identity
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import VARYING_DEFAULT
from qbm_engine.data.shapes import Shape
from qbm_engine.jobs.boltzmann_spec import BoltzmannJob
from qbm_engine.jobs.train.checks import check_optimizer
from qbm_engine.jobs.train.spec import Train
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.spec import MethodSpec, Workload
from qbm_engine.models.registry import Model
from qbm_engine.models.spec import Custom
from qbm_engine.optimizers.spec import Lbfgs, NaturalGradient, Optimizer, Spsa

EXACT_TOLERANCE = 1e-8
"""The gradient at which training on the exact state stops, in units of the largest coefficient."""
FEW_EVALUATIONS, MANY_EVALUATIONS = 30, 300
"""About how many evaluations L-BFGS needs with the default model, and how many other searches need."""


class GroundState(BoltzmannJob):
    """Train a Boltzmann machine to minimize the energy Tr(Hρ) of a Hamiltonian."""

    type: Literal["ground_state"] = "ground_state"
    implementation = "qbm_engine.jobs.ground_state.job:ground_state"
    hamiltonian: PauliSum
    """The Hamiltonian H: an object of real coefficients by Pauli label, a list of [label, coefficient], or
    text such as `ZZI - 0.5 X0`."""
    units: Units | None = None
    """The number of units. It is needed only if the labels are sparse and none names the last unit."""
    model: Model | None = Field(None, exclude_if=lambda model: model is None)
    """The kind of machine to train. By default it has the Hamiltonian's own terms, with which it can always
    reach the ground state."""
    optimizer: Annotated[Optimizer | None, VARYING_DEFAULT] = Field(
        None, exclude_if=lambda optimizer: optimizer is None
    )
    """How the energy is minimized. The default is `lbfgs`, or `amsgrad` if gradients are measured with
    shots."""

    @property
    def width(self) -> int:
        return stated_width(self.hamiltonian, self.units, "/hamiltonian")

    @property
    def acting(self) -> dict[str, float]:
        """The terms without the identity and without those of coefficient 0, by dense labels."""
        units, terms = self.width, self.hamiltonian.items()
        return {dense(label, units): value for label, value in terms if value and not is_identity(label)}

    @property
    def training(self) -> Train:
        """The fields that this job shares with `train`, with none of them left open. It has no data."""
        return Train.model_construct(  # type: ignore[call-arg]
            model=self.model or Custom(terms=list(self.acting)),
            optimizer=self.optimizer or parse(adapter_for(Optimizer), self.preparation.default_optimizer),
            preparation=self.preparation,
            seed=self.seed,
        )

    @property
    def shape(self) -> Shape:
        return Shape("state", self.width, 1)

    @property
    def tolerance(self) -> float:
        if (given := self.training.optimizer.tolerance) is not None:
            return given
        return max(self.preparation.tolerance(convex=True), EXACT_TOLERANCE * (not self.preparation.noisy))

    @property
    def trains_temperature(self) -> bool:
        """Whether the inverse temperature is a parameter too. Only the exact state is cheap at any."""
        return isinstance(self.preparation, Exact) and isinstance(self.training.optimizer, Lbfgs)

    def extended(self, iterations: int) -> Self:
        return self.model_copy(update={"optimizer": self.training.optimizer.extended(iterations)})

    def workload(self, terms: Terms) -> Workload:
        optimizer, hamiltonian = self.training.optimizer, Terms.from_labels(self.acting)
        iterations = optimizer.max_iterations * (3 if isinstance(optimizer, Spsa) else 1)
        if self.tolerance and isinstance(optimizer, Lbfgs | NaturalGradient):
            quick = isinstance(optimizer, Lbfgs) and not self.model
            iterations = min(iterations, FEW_EVALUATIONS if quick else MANY_EVALUATIONS)
        measured = (label.ljust(terms.units, "I") for label in hamiltonian.labels)
        return Workload(
            terms,
            self.width,
            norm=3 * terms.units**0.5,
            evaluations=(1 + optimizer.restarts) * (2 + iterations),
            needs=Capability.PROBABILITIES if hamiltonian.diagonal else Capability.DENSITY_MATRIX,
            gradient=optimizer.wants_gradient,
            observables=(*measured, *self.observed_labels(terms.units)),
        )

    def _training_work(self, documents: Documents) -> Workload:
        self._check_hamiltonian()
        return self.workload(self.training.model.build(self.width))

    def _candidates(self, documents: Documents) -> list[MethodSpec]:
        """A cold state is where VarQITE is slowest and least accurate."""
        return [Exact()]

    def _method_estimate(self, documents: Documents) -> Estimate:
        self._check_hamiltonian()
        training = self.training
        work = self.workload(terms := training.model.build(self.width))
        if work.needs not in self.preparation.differentiates:
            message = (
                f"The energy needs the gradient of {in_words(work.needs)}, which {self.preparation.type}"
            )
            raise SpecError(Fault("/preparation", f'{message} does not give. Use "exact" or "varqite".'))
        if initial := training.model.initial_model_id:
            stored = documents[initial]
            fits = stored["type"] == "boltzmann_machine" and not stored["features"]
            if not (fits and stored["visible"] == self.width and stored["hidden"] <= training.model.hidden):
                message = (
                    f"Expected a Boltzmann machine of {self.width} visible units and no more hidden ones."
                )
                raise SpecError(Fault("/model/initial_model_id", message))
        check_optimizer(training, self.shape, terms)
        estimate = self.preparation.estimate(work)
        baseline = Exact().estimate(Workload(Terms.from_labels(self.acting), self.width))
        memory, seconds = estimate.memory_bytes + baseline.memory_bytes, estimate.seconds + baseline.seconds
        if isinstance(training.optimizer, NaturalGradient) and not terms.diagonal:
            memory += 32 * len(terms) * 4**terms.units
            seconds += work.evaluations * len(terms) * (1e-5 + 5e-10 * 8**terms.units)
        return estimate.model_copy(update={"memory_bytes": check_memory(memory), "seconds": seconds})

    def _check_hamiltonian(self) -> None:
        diagonal = not any(letter in label for label in self.hamiltonian for letter in "XY")
        if self.width > (most := MAX_ENUMERATED_UNITS if diagonal else MAX_DENSE_UNITS):
            raise too_large(
                f"Expected at most {most} units with these terms, got {self.width:,}.", "/hamiltonian"
            )
        if not self.acting:
            message = (
                "Every state has the same energy under this Hamiltonian. Add a term that is not the identity."
            )
            raise SpecError(Fault("/hamiltonian", message))

    def _smaller(self, documents: Documents) -> Iterator[Json]:
        yield from ({"preparation": method} for method in self.preparation.smaller())
        plain = {"preparation": None, "model": None, "optimizer": None}
        yield from ({"preparation": None}, plain)
        for units in range(min(self.width - 1, MAX_ENUMERATED_UNITS), 0, -1):
            if kept := leading_part(self.hamiltonian, units):
                yield plain | {"hamiltonian": kept, "units": None, "observables": None}
