"""The job `gan` (Lloyd and Weedbrook, 2018)."""

from collections.abc import Iterator
from math import ceil
from typing import Annotated, Literal, NamedTuple, Self, TypeAlias

from pydantic import Field, model_validator

from qbm_engine.backends.spec import Demand
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import Choice, Spec, invalid
from qbm_engine.data.spec import (
    Dataset,
    DensityMatrix,
    Shape,
    Thermal,
    check_compatible,
    check_fractions,
)
from qbm_engine.learners.spec import Optimized, Tested, Work, check_count, sweep_bytes, sweep_seconds
from qbm_engine.optimizers.spec import MAX_ITERATIONS, Adam, GradientDescent, Moments, Optimizer

MAX_UNITS = 16
MAX_QUANTUM_UNITS = 6
MAX_DEFAULT_LAYERS = 24
PACE = Adam(learning_rate=0.02, beta1=0.5)
RESPONSE_STEPS = 5
"""Steps of the discriminator's network for each of the generator."""

Layers = Annotated[int, Field(ge=0, le=500)]


class CircuitGenerator(Spec):
    """RY on every qubit, with ladders of CX between. Against a quantum discriminator, RZ as well."""

    type: Literal["circuit"] = "circuit"
    layers: Layers | None = None
    """Ladders. By default enough for about twice the angles that the data could need, up to 24."""
    ancillas: Annotated[int, Field(ge=0, le=MAX_QUANTUM_UNITS)] | None = None
    """Unread qubits, which let the state be mixed. By default as many as the data's rank needs, if the
    discriminator is quantum."""


class ClassicalGenerator(Spec):
    """A trained probability for each bit string."""

    type: Literal["classical"] = "classical"


class Network(Spec):
    hidden: Annotated[int, Field(ge=1, le=1_024)] = 64
    """Units in the hidden layer of the network that judges a measured string."""
    learning_rate: Annotated[float, Field(gt=0, le=1e3)] = 0.01
    """Of the discriminator's own Adam."""


class ClassicalDiscriminator(Network):
    """A network that judges bit strings."""

    type: Literal["classical"] = "classical"


class QuantumDiscriminator(Network):
    """A trained circuit that chooses the basis to measure in, and a network that judges the outcome."""

    type: Literal["quantum"] = "quantum"
    layers: Layers | None = None
    """Ladders of RZZ between RZ and RY. By default enough for any basis, up to 24."""


GeneratorSpec: TypeAlias = Annotated[CircuitGenerator | ClassicalGenerator, Choice()]
DiscriminatorSpec: TypeAlias = Annotated[ClassicalDiscriminator | QuantumDiscriminator, Choice()]


class Circuits(NamedTuple):
    """The sizes of a game's circuits."""

    ancillas: int
    generator_layers: int
    discriminator_layers: int


class Gan(Tested, Optimized):
    """A generator that learns the data by trying to pass for it before a discriminator."""

    implementation = "qbm_engine.learners.adversarial.gan:gan"
    model_loader = "qbm_engine.learners.adversarial.game:Imitation.load"

    type: Literal["gan"] = "gan"
    dataset: Dataset
    """Bit strings, a table without a target, or a state."""
    generator: GeneratorSpec = CircuitGenerator()
    """What makes the imitation."""
    discriminator: DiscriminatorSpec | None = None
    """By default `quantum` for a state or a classical generator, and else `classical`."""
    optimizer: Optimizer = Adam()
    """The generator's: by default 1,000 iterations of `adam`, or 200 with shots."""
    patience: Annotated[int, Field(ge=1, le=MAX_ITERATIONS)] = 300
    """On the statevector, stop after this many iterations that come no nearer to the data."""

    @property
    def opponent(self) -> ClassicalDiscriminator | QuantumDiscriminator:
        quantum = isinstance(self.dataset, DensityMatrix | Thermal) or self.generator.type == "classical"
        return self.discriminator or (QuantumDiscriminator() if quantum else ClassicalDiscriminator())

    def optimizer_defaults(self, chosen: object) -> Json:
        """A circuit must move slowly enough for a quantum discriminator to keep finding what is amiss."""
        slow = self.generator.type == "circuit" and self.opponent.type == "quantum"
        rate = (0.005 if slow else PACE.learning_rate) * (2 if self.sampled else 1)
        pace = {"learning_rate": rate, "beta1": PACE.beta1} if chosen in (None, "adam", "amsgrad") else {}
        return {"type": "adam", "max_iterations": 200 if self.sampled else 1000, **pace}

    @model_validator(mode="after")
    def _check_pairing(self) -> Self:
        if self.generator.type == self.opponent.type:
            message = (
                "Expected a circuit on at least one side. Two classical players are every result's baseline."
            )
            raise invalid(message, "discriminator")
        if self.generator.type == "classical" and self.backend.type != "statevector" and not self.sampled:
            raise invalid(
                "A classical generator has no circuit to read out. Leave this out.", "backend", "runs"
            )
        if not isinstance(self.optimizer, Moments | GradientDescent):
            message = f"Expected adam, amsgrad or gradient_descent, got {self.optimizer.type}."
            raise invalid(f"{message} The loss moves with the discriminator.", "optimizer")
        return self

    def circuits(self, units: int, rank: int) -> Circuits:
        """What is left open follows from the number of real parameters in data of that rank."""
        opponent, generator = self.opponent, self.generator
        quantum, ancillas, layers, lens = isinstance(opponent, QuantumDiscriminator), 0, 0, 0
        if isinstance(generator, CircuitGenerator):
            ancillas = (rank - 1).bit_length() * quantum if generator.ancillas is None else generator.ancillas
            qubits = units + ancillas
            layers = _depth(generator.layers, 2 * 2 ** (qubits if quantum else units) / qubits)
        if isinstance(opponent, QuantumDiscriminator):
            lens = _depth(opponent.layers, 4**units / (3 * units - 1) - 1)
        return Circuits(ancillas, layers, lens)

    def _check_data(self, documents: Documents) -> Shape:
        shape = self.dataset.shape(documents, "/dataset")
        if shape.kind in ("examples", "expectations"):
            found = "rows with a target" if shape.kind == "examples" else "expectation values"
            raise SpecError(Fault("/dataset", f"Expected bit strings, a table or a state, got {found}."))
        quantum = isinstance(self.opponent, QuantumDiscriminator)
        if quantum and shape.missing:
            message = 'Rows with missing cells are no state to measure. Use a "classical" discriminator.'
            raise SpecError(Fault("/discriminator", message))
        most = MAX_QUANTUM_UNITS if quantum else MAX_UNITS
        check_count(
            shape.units, most, f"units for a {self.opponent.type} discriminator", "/dataset", "Use fewer."
        )
        check_fractions(shape, self.test_fraction, None)
        if self.test_dataset:
            other = check_compatible(self.test_dataset, documents, "/test_dataset", self.dataset)
            if other.kind != "patterns":
                raise SpecError(Fault("/test_dataset", "Expected rows to test on, got quantum data."))
        return shape

    def work(self, documents: Documents) -> Work:
        shape, quantum = self._check_data(documents), isinstance(self.opponent, QuantumDiscriminator)
        units, strings = shape.units, 2**shape.units
        rank = strings if shape.kind == "state" else min(shape.rows, strings)
        ancillas, layers, lens_layers = self.circuits(units, rank)
        made = (layers + 1) * (units + ancillas) * (1 + quantum)
        lens = (2 * units + lens_layers * (3 * units - 1)) * quantum
        gates, fakes = made + lens, 1 if isinstance(self.generator, CircuitGenerator) else strings
        evaluations = (1 + self.optimizer.restarts) * (1 + self.optimizer.max_iterations)
        network = RESPONSE_STEPS * (6e-5 + 5e-9 * strings * self.opponent.hidden)
        sweeps = 24 * sweep_seconds(units + ancillas, gates) + 6 * rank * sweep_seconds(units, lens) * quantum
        seconds = evaluations * (5e-4 + 2 * network + sweeps) + 1e-7 * shape.cells
        memory = sweep_bytes(units + ancillas, gates) + 48 * strings * self.opponent.hidden + 24 * shape.cells
        circuits = fakes * (1 + 2 * gates) + rank * (1 + 2 * lens) * quantum
        demand = Demand(units + ancillas, 1, 1, gates)
        if self.sampled:
            each = Demand(units, circuits, 1 + quantum)
            demand += each.times(evaluations + 1 + self.optimizer.restarts)
            memory += 32 * circuits * (strings + gates)
        return Work(seconds, memory, evaluations, demand)

    def _smaller(self, documents: Documents) -> Iterator[Json]:
        yield from super()._smaller(documents)
        for units in range(MAX_UNITS, 0, -1):
            if dataset := self.dataset.narrowed(units, documents):
                written = dataset.model_dump(mode="json", exclude_unset=True) | {"type": dataset.type}
                yield {"dataset": written, "test_dataset": None}


def _depth(given: int | None, needed: float) -> int:
    return min(MAX_DEFAULT_LAYERS, ceil(needed)) if given is None else given
