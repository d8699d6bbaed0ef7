"""The spec and cost of the job `factor_graph` (Gao, Zhang and Duan)."""

from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from qbm_engine.backends.demand import Demand
from qbm_engine.backends.sampling_spec import Sampling
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import VARYING_DEFAULT, Spec, as_written, invalid
from qbm_engine.data.shapes import Shape
from qbm_engine.data.spec import Dataset, check_compatible, check_fractions
from qbm_engine.learners.spec import MAX_QUBITS, LearnerCost, OptimizedLearner, TestedLearner, check_count
from qbm_engine.optimizers.spec import Lbfgs, NaturalGradient, Optimizer

MAX_UNITS = 16
DEFAULT_QUBITS = 16
"""An open number of hidden qubits fills the graph up to this size at most."""
MAX_RATIO = 1e12
VISIBLE_PARAMETERS, HIDDEN_PARAMETERS = 5, 3
FACTOR = {"variables": [0, 1], "table": [4, 1, 1, 4]}

Qubit = Annotated[int, Field(ge=0, lt=MAX_QUBITS)]


class Factor(Spec):
    """A positive function of some of the bits."""

    variables: Annotated[list[Annotated[int, Field(ge=0, lt=MAX_UNITS)]], Field(min_length=1, max_length=4)]
    """The bits, counted from 0 at the left."""
    table: Annotated[list[float], Field(max_length=16)]
    """Its values in binary order: for two variables, at 00, 01, 10 and 11."""

    @model_validator(mode="after")
    def _check_table(self) -> Self:
        if len(set(self.variables)) < len(self.variables):
            raise invalid("Expected different variables, got one twice.", "variables")
        if len(self.table) != (size := 2 ** len(self.variables)):
            raise invalid(f"Expected {size} values, one for each string, got {len(self.table)}.", "table")
        if not 0 < max(self.table) <= MAX_RATIO * min(self.table):
            message = f"Expected positive values within a factor of {MAX_RATIO:g} of each other."
            raise invalid(f"{message} An invertible matrix rules nothing out, so write 1e-9 for 0.", "table")
        return self


class FactorGraph(TestedLearner, OptimizedLearner):
    """A graph state with an invertible 2×2 matrix on each qubit. Its visible qubits give the rows."""

    implementation = "qbm_engine.learners.factor_graph.job:factor_graph"
    model_loader = "qbm_engine.learners.generated:Generated.load"

    type: Literal["factor_graph"] = "factor_graph"
    dataset: Dataset | None = Field(None, exclude_if=lambda dataset: dataset is None)
    """Bit strings or a table without a target, to train on. It may be left out if `factors` are given."""
    factors: Annotated[list[Factor], Field(min_length=1, max_length=200, examples=[[FACTOR]])] | None = None
    """A classical factor graph to represent exactly. With a dataset, training starts from it."""
    hidden: Annotated[int, Field(ge=0, lt=MAX_QUBITS)] | None = None
    """The number of hidden qubits. By default as many as `edges` name, or as the data needs."""
    edges: (
        Annotated[
            list[Annotated[list[Qubit], Field(min_length=2, max_length=2)]],
            Field(max_length=190, examples=[[[0, 2], [1, 2]]]),
        ]
        | None
    ) = None
    """The graph, as pairs of qubits, the visible ones first. By default it is grown from the data."""
    l2: Annotated[float, Field(ge=0, le=1e6)] | None = None
    """The loss includes this times the parameters' squares. By default 0.5 over the number of rows, or
    0.00001 for a distribution."""
    optimizer: Annotated[Optimizer, VARYING_DEFAULT] = Lbfgs()
    """How the loss is minimized. The default is 300 iterations of `lbfgs`, with 4 restarts if you give
    `edges`."""

    @property
    def sampled(self) -> bool:
        return False

    def optimizer_defaults(self, chosen: object) -> Json:
        restarts = 0 if self.edges is None else 4
        return {"type": "lbfgs", "max_iterations": 300 if self.dataset else 0, "restarts": restarts}

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if not (self.dataset or self.factors):
            raise invalid("Expected a dataset to learn, or factors to represent, got neither.", "dataset")
        for name in "hidden", "edges":
            if self.factors and getattr(self, name) is not None:
                raise invalid(f"The factors decide the graph. Leave {name} out.", name)
        for name in "test_dataset", "test_fraction":
            if getattr(self, name) and not self.dataset:
                raise invalid("Without a dataset nothing is trained. Use `score` on the model instead.", name)
        for position, (first, second) in enumerate(self.edges or ()):
            if first == second:
                raise invalid(f"Expected two different qubits, got {first} twice.", "edges", position)
        if isinstance(self.optimizer, NaturalGradient):
            raise invalid('natural_gradient is for Boltzmann machines. Use "lbfgs".', "optimizer")
        if isinstance(backend := self.backend, Sampling) and backend.runs not in (None, "readout"):
            raise invalid("Only the trained circuit is measured. Leave `runs` out.", "backend", "runs")
        return self

    @property
    def scopes(self) -> list[tuple[int, ...]]:
        """The sets of two or more variables that lie within a factor. Each gets a hidden qubit."""
        within = [sorted(factor.variables) for factor in self.factors or ()]
        return sorted({scope for each in within for size in (2, 3, 4) for scope in combinations(each, size)})

    @property
    def variables(self) -> int:
        return 1 + max((max(factor.variables) for factor in self.factors or ()), default=-1)

    def most_hidden(self, units: int) -> int:
        """The number of hidden qubits or, if that is left to the data, its limit."""
        if self.factors:
            return len(self.scopes)
        if self.edges is not None:
            needed = max(0, 1 + max(map(max, self.edges), default=0) - units)
            if self.hidden is not None and self.hidden < needed:
                raise SpecError(Fault("/hidden", f"Expected at least the {needed} that the edges name."))
            return max(needed, self.hidden or 0)
        parities = 2**units - 1 - units
        if self.hidden is None:
            ancillas = units if isinstance(self.backend, Sampling) else 0
            return min(parities, max(1, DEFAULT_QUBITS - units - ancillas))
        if self.hidden > parities:
            message = f"Expected at most {parities}, one for each set of two or more units. Or give `edges`."
            raise SpecError(Fault("/hidden", message))
        return self.hidden

    def cost(self, documents: Documents) -> LearnerCost:
        shape = self._shape(documents)
        units, hidden, circuit = (
            shape.units,
            self.most_hidden(shape.units),
            isinstance(self.backend, Sampling),
        )
        where = "/factors" if self.factors else "/hidden" if self.edges is None else "/edges"
        what = "qubits, with an ancilla for each visible one" if circuit else "visible and hidden qubits"
        check_count((qubits := units + hidden) + units * circuit, MAX_QUBITS, what, where, "Use fewer.")
        evaluations = (1 + self.optimizer.restarts) * (1 + self.optimizer.max_iterations)
        seconds = evaluations * (3e-4 + qubits * (2e-5 + 1e-8 * 2**qubits)) + 0.05 + 2e-5 * 2**units
        memory = 2**27 + 16 * (qubits + 8) * 2**qubits + 24 * shape.cells
        demand = Demand(qubits + units * circuit, 1, 1, 10 * qubits + 6 * hidden)
        grown = self.hidden is None and self.edges is None and not self.factors
        least = 0.005 + 1e-8 * shape.cells if grown else None
        return LearnerCost(seconds + 1e-7 * shape.cells, memory, evaluations, demand, least)

    def _shape(self, documents: Documents) -> Shape:
        if not self.dataset:
            return Shape("patterns", self.variables, 2**self.variables)
        shape = self.dataset.shape(documents, "/dataset")
        if shape.kind != "patterns":
            found = "rows with a target" if shape.kind == "examples" else "quantum data"
            raise SpecError(Fault("/dataset", f"Expected bit strings or a table, got {found}."))
        check_count(shape.units, MAX_UNITS, "units", "/dataset", "Use fewer columns or units.")
        if self.variables > shape.units:
            message = (
                f"Expected variables from 0 to {shape.units - 1}, as in the data, got {self.variables - 1}."
            )
            raise SpecError(Fault("/factors", message))
        check_fractions(shape, self.test_fraction, None)
        test = self.test_dataset
        if test and check_compatible(test, documents, "/test_dataset", self.dataset).kind != "patterns":
            raise SpecError(Fault("/test_dataset", "Expected rows to test on, got quantum data."))
        return shape

    def _smaller(self, documents: Documents) -> Iterator[Json]:
        yield {"hidden": None, "edges": None}
        if isinstance(self.backend, Sampling):
            yield from ({"backend": "aer"}, {"backend": None})
        for units in range(MAX_UNITS, 0, -1):
            if self.dataset and (dataset := self.dataset.narrowed(units, documents)):
                yield {"dataset": as_written(dataset), "test_dataset": None, "hidden": None, "edges": None}
