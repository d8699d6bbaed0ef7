"""The settings of VarQITE. One that is null is open: the engine chooses it, and refines it as needed."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from qbm_engine.circuits import ansatz, lines
from qbm_engine.circuits.circuit import Circuit
from qbm_engine.core.pauli_fields import Labels
from qbm_engine.core.paulis import Terms
from qbm_engine.core.spec import Choice, Spec

DEFAULT_FIDELITY = 0.999
FIRST_LAYERS, FIRST_STEPS, FIRST_TOLERANCE = 2, 10, 1e-3
"""The values that open settings start from, before any refinement."""
MAX_LAYERS, MAX_STEPS, MAX_ANGLES = 100, 10_000, 3_000

LayerCount = Annotated[int, Field(ge=1, le=MAX_LAYERS)]


class Setting(Spec):
    @property
    def pinned(self) -> bool:
        """Whether the user chose a value, which then runs as given."""
        return any(value is not None for name, value in self if name != "type")


class AnsatzSetting(Setting):
    @property
    def grows(self) -> bool:
        """Whether refinement may make it larger."""
        return not (isinstance(self, GeneratorsAnsatz) or getattr(self, "layers", None))

    def circuit(self, terms: Terms) -> Circuit:
        """The circuit, with each open field at the value that refinement starts from."""
        return ansatz.from_hamiltonian(terms, FIRST_LAYERS, with_commutators=False)

    def size(self, terms: Terms) -> int:
        """The circuit's angles, counted without building it."""
        return FIRST_LAYERS * len(terms)


class AutoAnsatz(AnsatzSetting):
    """The cheapest ansatz that the engine finds to meet the target fidelity."""

    type: Literal["auto"] = "auto"


class HamiltonianAnsatz(AnsatzSetting):
    """Layers with one rotation for each term, which moves the Bell pairs as imaginary time under it would."""

    type: Literal["hamiltonian"] = "hamiltonian"
    layers: LayerCount | None = None
    """The number of layers. By default the job adds layers until it meets the target fidelity."""
    commutators: bool | None = None
    """Whether each layer also has rotations by the commutators of the terms. If you leave out both this and
    `layers`, the job may add them to meet the target fidelity. Otherwise the default is false."""

    def circuit(self, terms: Terms) -> Circuit:
        return ansatz.from_hamiltonian(terms, self.layers or FIRST_LAYERS, bool(self.commutators))

    def size(self, terms: Terms) -> int:
        counted = self.commutators and len(terms) <= MAX_ANGLES
        extra = len(ansatz.commutators(terms)) if counted else 0
        return (self.layers or FIRST_LAYERS) * (len(terms) + extra)


class DecimationAnsatz(AnsatzSetting):
    """An ansatz for chains whose depth does not grow with the length of the chain.

    It rotates by the fields, then by the couplings of each level, and then by the fields again.
    """

    type: Literal["decimation"] = "decimation"
    levels: Annotated[int, Field(ge=1, le=4)] = 3
    """The number of levels of couplings. The first couples neighbors, and each further level couples every
    second unit of the level before it."""
    dressed: bool = False
    """Whether to add a rotation by the product of a field with the two couplings that meet at its unit. It is
    added on every second unit."""

    @property
    def grows(self) -> bool:
        return False

    def circuit(self, terms: Terms) -> Circuit:
        return lines.decimation(terms, self.levels, self.dressed)

    def size(self, terms: Terms) -> int:
        return self.circuit(terms).size if len(terms) <= MAX_ANGLES else len(terms)


class StaircaseAnsatz(AnsatzSetting):
    """An ansatz for chains and ladders that rotates by the couplings one after another, along the line.

    Its depth grows with the length of the line.
    """

    type: Literal["staircase"] = "staircase"
    layers: LayerCount = 1
    """The number of sweeps along the line. They alternate in direction."""

    def circuit(self, terms: Terms) -> Circuit:
        return lines.staircase(terms, self.layers)

    def size(self, terms: Terms) -> int:
        least = self.layers * len(terms)
        return self.circuit(terms).size if least <= MAX_ANGLES else least


class AdaptiveAnsatz(AnsatzSetting):
    """An ansatz that grows to meet the target fidelity, by the rotations that lower the residual most."""

    type: Literal["adaptive"] = "adaptive"
    labels: Labels | None = None
    """The rotations to start from, written as in the ansatz `generators`. By default they are two layers of
    the ansatz `hamiltonian`."""
    max_angles: Annotated[int, Field(ge=1, le=MAX_ANGLES)] | None = None
    """The most angles that the ansatz may grow to."""

    def circuit(self, terms: Terms) -> Circuit:
        labels = self.labels or super().circuit(terms).generators
        return ansatz.from_generators(labels[: self.max_angles], terms.units)

    def size(self, terms: Terms) -> int:
        size = len(self.labels) if self.labels else super().size(terms)
        return min(size, self.max_angles or size)


class GeneratorsAnsatz(AnsatzSetting):
    """Rotations of your own, which act on the Bell pairs in order. Their angles start at 0."""

    type: Literal["generators"] = "generators"
    labels: Labels
    """The Pauli label of each rotation. A label has a letter for each unit, and then one for each ancilla."""

    def circuit(self, terms: Terms) -> Circuit:
        return ansatz.from_generators(self.labels, terms.units)

    def size(self, terms: Terms) -> int:
        return len(self.labels)


class HardwareEfficientAnsatz(AnsatzSetting):
    """Zoufal, Lucchi and Woerner's ansatz: RY and RZ on every qubit, with a ring of CX between layers."""

    type: Literal["hardware_efficient"] = "hardware_efficient"
    layers: LayerCount | None = None
    """The number of layers of rotations. By default the job adds layers until it meets the target
    fidelity."""

    def circuit(self, terms: Terms) -> Circuit:
        return ansatz.hardware_efficient(terms.units, self.layers or FIRST_LAYERS)

    def size(self, terms: Terms) -> int:
        return (self.layers or FIRST_LAYERS) * 4 * terms.units


BuiltInAnsatz = (
    AutoAnsatz
    | HamiltonianAnsatz
    | DecimationAnsatz
    | StaircaseAnsatz
    | AdaptiveAnsatz
    | GeneratorsAnsatz
    | HardwareEfficientAnsatz
)
Ansatz = Annotated[BuiltInAnsatz, Choice()]


class AdaptiveSteps(Setting):
    """The Runge–Kutta method 3(2) of Bogacki and Shampine, which sizes each step by its estimated error."""

    type: Literal["adaptive"] = "adaptive"
    tolerance: Annotated[float, Field(ge=1e-10, le=1)] | None = None
    """The largest error allowed in one step, as a distance between states. By default the job chooses it, and
    lowers it as needed."""


class FixedSteps(Setting):
    type: str
    steps: Annotated[int, Field(ge=1, le=MAX_STEPS)] | None = None
    """The number of equal steps in imaginary time. By default the job chooses it, and raises it as needed."""
    stages_per_step: ClassVar[int]

    @property
    def stages(self) -> int:
        """How often the equations are solved, or 0 while the steps are open."""
        return self.stages_per_step * (self.steps or 0)


class Euler(FixedSteps):
    """The forward Euler method."""

    type: Literal["euler"] = "euler"
    stages_per_step = 1


class RungeKutta4(FixedSteps):
    """The classical fourth-order Runge–Kutta method."""

    type: Literal["rk4"] = "rk4"
    stages_per_step = 4


Integrator = Annotated[AdaptiveSteps | Euler | RungeKutta4, Choice()]


class Ridge(Setting):
    """Solve (A + λI) ω̇ = C."""

    type: Literal["ridge"] = "ridge"
    strength: Annotated[float, Field(ge=1e-12, le=1e6)] | None = None
    """The ridge λ. A larger one gives smoother steps and a larger bias. By default the job chooses it."""


class PseudoInverse(Setting):
    """Solve A ω̇ = C by the pseudo-inverse of A."""

    type: Literal["pseudo_inverse"] = "pseudo_inverse"
    cutoff: Annotated[float, Field(ge=1e-14, lt=1)] | None = None
    """Eigenvalues of A below this fraction of the largest one are dropped. By default the job chooses it."""


class LCurve(Setting):
    """A ridge whose strength is chosen at each stage, at the corner of the L-curve."""

    type: Literal["l_curve"] = "l_curve"


Regularization = Annotated[Ridge | PseudoInverse | LCurve, Choice()]
