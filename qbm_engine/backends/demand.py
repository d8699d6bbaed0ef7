"""The circuits that a job asks a backend to run, as counts and sizes."""

from dataclasses import dataclass, replace

ROUTING, NATIVE_DEPTH = 1.6, 1.3
"""The factors by which a device's swaps lengthen a circuit, and by which its own gates then deepen it."""
LINE_DEPTH, SHORT_LINE_QUBITS = 2.2, 16
"""The first replaces NATIVE_DEPTH on a line of more qubits than the second. Such a circuit is mostly CX, and
wide devices make each CX from about three layers of their own gates."""


@dataclass(frozen=True)
class Demand:
    """What a job asks of a backend, without the calibration that the backend adds."""

    qubits: int
    circuits: int
    submissions: int = 1
    gates: int = 50
    """The approximate number of gates in one circuit."""
    draws: int = 0
    """The number of shots wanted as samples. Any beyond one circuit's shots need a further submission."""
    two_qubit_gates: int | None = None
    depth: int | None = None
    """Both are for one circuit before it is transpiled. If unknown, they are guessed from `gates`."""
    linear: bool = False
    """Whether the gates join only neighbors on a line, so that a device needs no swaps."""
    bond: int | None = None
    """The state's bond dimension as a matrix product, if that is how Aer is to simulate it."""
    idle: int = 0
    """How many of the qubits no gate touches. Aer leaves those out."""

    def times(self, count: int) -> "Demand":
        return replace(self, circuits=count * self.circuits, submissions=count * self.submissions, draws=0)

    def there_and_back(self) -> "Demand":
        """The demand of overlaps, which run the circuit and then its inverse."""
        pairs, depth = self.size(on_device=False)
        return replace(self, gates=2 * self.gates, two_qubit_gates=2 * pairs, depth=2 * depth)

    def __add__(self, other: "Demand") -> "Demand":
        return replace(
            max(self, other, key=lambda demand: demand.gates),
            qubits=max(self.qubits, other.qubits),
            circuits=self.circuits + other.circuits,
            submissions=self.submissions + other.submissions,
            draws=0,
        )

    def size(self, on_device: bool) -> tuple[int, int]:
        """The expected two-qubit gates and depth of one circuit, as it runs."""
        pairs = self.gates // 3 if self.two_qubit_gates is None else self.two_qubit_gates
        depth = self.gates // 2 if self.depth is None else self.depth
        if not on_device:
            return pairs, depth
        routing = 1 if self.linear else ROUTING
        native = LINE_DEPTH if self.linear and self.qubits > SHORT_LINE_QUBITS else NATIVE_DEPTH
        return round(routing * pairs), round(routing * native * depth)
