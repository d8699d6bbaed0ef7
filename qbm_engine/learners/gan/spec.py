"""The spec and cost of the job `gan` (Lloyd and Weedbrook, 2018)."""

from collections.abc import Iterator
from math import ceil
from typing import Annotated, Literal, NamedTuple, Self, TypeAlias

from pydantic import Field, model_validator

from qbm_engine.backends.demand import Demand
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import Choice, Spec, as_written, invalid
from qbm_engine.data.quantum_spec import DensityMatrix, Thermal
from qbm_engine.data.shapes import Shape
from qbm_engine.data.spec import Dataset, check_compatible, check_fractions
from qbm_engine.learners.spec import (
    LearnerCost,
    OptimizedLearner,
    TestedLearner,
    check_count,
    sweep_bytes,
    sweep_seconds,
)
from qbm_engine.optimizers.spec import MAX_ITERATIONS, Adam, GradientDescent, Moments, Optimizer

MAX_UNITS = 16
MAX_QUANTUM_UNITS = 6
MAX_DEFAULT_LAYERS = 24
GENERATOR_ADAM = Adam(learning_rate=0.02, beta1=0.5)
DISCRIMINATOR_STEPS = 5
"""The discriminator's network takes this many steps for each step of the generator."""

Layers = Annotated[int, Field(ge=0, le=500)]


class CircuitGenerator(Spec):
    """RY on every qubit, with ladders of CX between. Against a quantum discriminator, RZ as well."""

    type: Literal["circuit"] = "circuit"
    layers: Layers | None = None
    """The number of CX ladders. By default, enough for twice as many angles as the data needs, up to 24."""
    ancillas: Annotated[int, Field(ge=0, le=MAX_QUANTUM_UNITS)] | None = None
    """Unmeasured qubits, which let the state be mixed. By default as many as the data's rank needs, if the
    discriminator is quantum."""


class ClassicalGenerator(Spec):
    """A trained probability for each bit string."""

    type: Literal["classical"] = "classical"


class DiscriminatorNetwork(Spec):
    hidden: Annotated[int, Field(ge=1, le=1_024)] = 64
    """The number of hidden units in the network that classifies a measured string as real or generated."""
    learning_rate: Annotated[float, Field(gt=0, le=1e3)] = 0.01
    """The learning rate of the discriminator, which is trained by Adam."""


class ClassicalDiscriminator(DiscriminatorNetwork):
    """A network that classifies bit strings as real or generated."""

    type: Literal["classical"] = "classical"


class QuantumDiscriminator(DiscriminatorNetwork):
    """A trained circuit that chooses the basis to measure in, and a network that classifies the outcome."""

    type: Literal["quantum"] = "quantum"
    layers: Layers | None = None
    """The number of RZZ ladders between RZ and RY. By default enough for any basis, up to 24."""


GeneratorSpec: TypeAlias = Annotated[CircuitGenerator | ClassicalGenerator, Choice()]
DiscriminatorSpec: TypeAlias = Annotated[ClassicalDiscriminator | QuantumDiscriminator, Choice()]


class CircuitSizes(NamedTuple):
    ancillas: int
    generator_layers: int
    measurement_layers: int


class Gan(TestedLearner, OptimizedLearner):
    """A generator that is trained until a discriminator cannot tell its output from the data."""

    implementation = "qbm_engine.learners.gan.job:gan"
    model_loader = "qbm_engine.learners.generated:Generated.load"

    type: Literal["gan"] = "gan"
    dataset: Dataset
    """Bit strings, a table without a target, or a state."""
    generator: GeneratorSpec = CircuitGenerator()
    """The model that is trained to reproduce the data."""
    discriminator: DiscriminatorSpec | None = None
    """The model that is trained to tell generated data from real data. The default is `quantum` if the data
    is a state or the generator is classical, and otherwise `classical`."""
    optimizer: Optimizer = Adam()
    """How the generator is trained. The default is 1,000 iterations of `adam`, or 200 with shots."""
    patience: Annotated[int, Field(ge=1, le=MAX_ITERATIONS)] = 300
    """On the statevector, stop after this many iterations that bring the generator no closer to the data."""

    @property
    def chosen_discriminator(self) -> ClassicalDiscriminator | QuantumDiscriminator:
        quantum = isinstance(self.dataset, DensityMatrix | Thermal) or self.generator.type == "classical"
        return self.discriminator or (QuantumDiscriminator() if quantum else ClassicalDiscriminator())

    @property
    def quantum(self) -> bool:
        """Whether the discriminator is quantum, so that the generator must learn a whole state."""
        return self.chosen_discriminator.type == "quantum"

    def optimizer_defaults(self, chosen: object) -> Json:
        """A circuit learns more slowly against a quantum discriminator, so that this can keep up."""
        slow = self.generator.type == "circuit" and self.quantum
        rate = (0.005 if slow else GENERATOR_ADAM.learning_rate) * (2 if self.sampled else 1)
        defaults = {"type": "adam", "max_iterations": 200 if self.sampled else 1000}
        adam = {"learning_rate": rate, "beta1": GENERATOR_ADAM.beta1}
        return defaults | adam if chosen in (None, "adam", "amsgrad") else defaults

    @model_validator(mode="after")
    def _check_pairing(self) -> Self:
        if self.generator.type == self.chosen_discriminator.type:
            message = "The generator and the discriminator are both classical. Make one of them a circuit."
            raise invalid(message, "discriminator")
        if self.generator.type == "classical" and self.backend.type != "statevector" and not self.sampled:
            message = "A classical generator has no circuit to read out. Leave `runs` out."
            raise invalid(message, "backend", "runs")
        if not isinstance(self.optimizer, Moments | GradientDescent):
            message = f"Expected adam, amsgrad or gradient_descent, got {self.optimizer.type}."
            raise invalid(f"{message} The others need a loss that stays the same between steps.", "optimizer")
        return self

    def circuits(self, units: int, rank: int) -> CircuitSizes:
        """The circuits' sizes, by default from the number of real parameters in a state of that rank."""
        discriminator, generator = self.chosen_discriminator, self.generator
        quantum, ancillas, layers, measurement = self.quantum, 0, 0, 0
        if isinstance(generator, CircuitGenerator):
            ancillas = (rank - 1).bit_length() * quantum if generator.ancillas is None else generator.ancillas
            qubits = units + ancillas
            layers = _depth(generator.layers, 2 * 2 ** (qubits if quantum else units) / qubits)
        if isinstance(discriminator, QuantumDiscriminator):
            measurement = _depth(discriminator.layers, 4**units / (3 * units - 1) - 1)
        return CircuitSizes(ancillas, layers, measurement)

    def _check_data(self, documents: Documents) -> Shape:
        shape = self.dataset.shape(documents, "/dataset")
        if shape.kind in ("examples", "expectations", "measurements"):
            found = "rows with a target" if shape.kind == "examples" else "measurements or expectations"
            raise SpecError(Fault("/dataset", f"Expected bit strings, a table or a state, got {found}."))
        if self.quantum and shape.missing:
            message = 'A quantum discriminator cannot measure rows with missing cells. Use a "classical" one.'
            raise SpecError(Fault("/discriminator", message))
        most = MAX_QUANTUM_UNITS if self.quantum else MAX_UNITS
        what = f"units for a {self.chosen_discriminator.type} discriminator"
        check_count(shape.units, most, what, "/dataset", "Use fewer columns or units.")
        check_fractions(shape, self.test_fraction, None)
        if self.test_dataset:
            other = check_compatible(self.test_dataset, documents, "/test_dataset", self.dataset)
            if other.kind != "patterns":
                raise SpecError(Fault("/test_dataset", "Expected rows to test on, got quantum data."))
        return shape

    def cost(self, documents: Documents) -> LearnerCost:
        shape, quantum, hidden = self._check_data(documents), self.quantum, self.chosen_discriminator.hidden
        units, strings = shape.units, 2**shape.units
        rank = strings if shape.kind == "state" else min(shape.rows, strings)
        ancillas, layers, measurement_layers = self.circuits(units, rank)
        generating = (layers + 1) * (units + ancillas) * (1 + quantum)
        measurement = (2 * units + measurement_layers * (3 * units - 1)) * quantum
        gates, runs = generating + measurement, 1 if isinstance(self.generator, CircuitGenerator) else strings
        evaluations = (1 + self.optimizer.restarts) * (1 + self.optimizer.max_iterations)
        network = DISCRIMINATOR_STEPS * (6e-5 + 5e-9 * strings * hidden)
        sweeps = 24 * sweep_seconds(units + ancillas, gates)
        sweeps += 6 * rank * sweep_seconds(units, measurement) * quantum
        seconds = evaluations * (5e-4 + 2 * network + sweeps) + 1e-7 * shape.cells
        memory = sweep_bytes(units + ancillas, gates) + 48 * strings * hidden + 24 * shape.cells
        circuits = runs * (1 + 2 * gates) + rank * (1 + 2 * measurement) * quantum
        demand = Demand(units + ancillas, 1, 1, gates)
        if self.sampled:
            step = Demand(units, circuits, 1 + quantum)
            demand += step.times(evaluations + 1 + self.optimizer.restarts)
            memory += 32 * circuits * (strings + gates)
        return LearnerCost(seconds, memory, evaluations, demand)

    def _smaller(self, documents: Documents) -> Iterator[Json]:
        yield from super()._smaller(documents)
        for units in range(MAX_UNITS, 0, -1):
            if dataset := self.dataset.narrowed(units, documents):
                yield {"dataset": as_written(dataset), "test_dataset": None}


def _depth(given: int | None, needed: float) -> int:
    return min(MAX_DEFAULT_LAYERS, ceil(needed)) if given is None else given
