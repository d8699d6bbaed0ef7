"""The jobs that use a stored model, of whatever type."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from pydantic import Field

from qbm_engine.backends.qpu_caps import affordable
from qbm_engine.backends.sampling_spec import Sampling
from qbm_engine.backends.spec import Backend, Statevector
from qbm_engine.core.errors import Fault, SpecError, shown
from qbm_engine.core.job import Estimate, Job
from qbm_engine.core.limits import DENSE_LABEL_UNITS, too_large
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import AssetReference, Id
from qbm_engine.data.shapes import Shape
from qbm_engine.data.spec import Dataset, check_compatible
from qbm_engine.data.values import Value
from qbm_engine.jobs.inference import answer_size
from qbm_engine.jobs.suggestion import with_suggestion
from qbm_engine.methods.qaoa.spec import Qaoa
from qbm_engine.methods.registry import reader_of
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.varqite.spec import Varqite
from qbm_engine.models.usage import Usage

if TYPE_CHECKING:
    from qbm_engine.data.codec import Codec

MAX_ANSWER_CELLS = 20_000_000
READING_SECONDS, ANSWER_SECONDS = 1.5e-8, 1.5e-9
"""The time to read a cell of a dataset, and to build a byte of an answer."""
INLINE_NUMBERS = 12
"""How many times as long a cell takes to read if the spec holds it as a number."""
ROW_BYTES = 200
"""For each row that is read: its indices, and its number and id in the answer."""


class Work(NamedTuple):
    """What a job asks of a model, beyond loading it."""

    rows: int
    """The number of distinct rows that the model works on."""
    answer_bytes: int
    """The memory that the answer takes."""
    seconds: float
    """To read the rows, and to sum or search over what is unknown in them."""
    memory_bytes: int = 0
    """For the rows that were read."""


class ModelJob(Job):
    type: str
    implementation = "qbm_engine.jobs.inference.job:infer"
    model_id: Id
    """The id of a stored model."""

    def references(self, pointer: str = "") -> Iterator[AssetReference]:
        yield AssetReference("model", self.model_id, f"{pointer}/model_id")
        yield from super().references(pointer)

    def estimate(self, documents: Documents) -> Estimate:
        from qbm_engine.data.codec import Codec  # which itself imports the specs

        model = documents[self.model_id]
        usage = Usage.model_validate(model["usage"])
        self._check_model(model, usage)
        work = self._work(usage, Codec.of_model(model), documents)
        seconds = usage.seconds + 5e-5 * usage.units + work.rows * usage.row_seconds + work.seconds
        seconds += ANSWER_SECONDS * work.answer_bytes
        return Estimate(
            qubits=usage.qubits,
            memory_bytes=2**21 + usage.memory_bytes + 50 * work.rows + work.answer_bytes + work.memory_bytes,
            seconds=seconds,
            evaluation_seconds=seconds,
        )

    def _check_model(self, model: Json, usage: Usage) -> None:
        if self.type not in usage.jobs:
            message = f"This model cannot {self.type}. It can {' and '.join(usage.jobs)}."
            raise SpecError(Fault("/model_id", message))

    @abstractmethod
    def _work(self, usage: Usage, codec: "Codec", documents: Documents) -> Work: ...


class Sample(ModelJob):
    """Draw rows from a model, in the names and values of its table."""

    type: Literal["sample"] = "sample"
    count: Annotated[int, Field(ge=1)] = 1000
    """The number of rows to draw."""
    given: (
        Annotated[dict[str, Value | None], Field(max_length=1000, examples=[{"color": "red", "size": 3}])]
        | None
    ) = None
    """Fixed values for some columns, by name. The other columns are drawn conditionally on them."""
    backend: Backend = Statevector()
    """Where the rows are drawn. With `aer` or `ibm`, a Boltzmann machine's state is prepared as a circuit,
    and the rows are its shots."""

    def preparation(self, model: Json) -> Varqite | Qaoa:
        """VarQITE, unless the model was trained to be read by QAOA."""
        if isinstance(reader := reader_of(model), Qaoa):
            return reader.model_copy(update={"backend": self.backend})
        return Varqite(backend=self.backend)

    def estimate(self, documents: Documents) -> Estimate:
        local, model = super().estimate(documents), documents[self.model_id]
        if not isinstance(self.backend, Sampling):
            return local
        if model["type"] != "boltzmann_machine":
            message = f"Only a Boltzmann machine is sampled on a backend, and this is a {model['type']}."
            raise SpecError(Fault("/backend", f"{message} Leave it out."))
        try:
            return self._on_circuits(model, local)
        except SpecError as error:
            faults = (replace(f, pointer=f.pointer.removeprefix("/preparation")) for f in error.faults)
            raise with_suggestion(
                SpecError(*faults, code=error.code), self, self._suggestion(model, local)
            ) from None

    def _on_circuits(self, model: Json, local: Estimate) -> Estimate:
        if not self.preparation(model).on_circuits:
            return local
        if (
            not (hamiltonian := model["hamiltonian"])
            or model["visible"] + model["hidden"] > DENSE_LABEL_UNITS
        ):
            raise too_large(f"A model of {local.qubits:,} units is too wide for circuits.", "/backend")
        norm = math.hypot(*hamiltonian.values())
        work = Workload(Terms.from_labels(hamiltonian), model["visible"], norm, draws=self.count)
        estimate = self.preparation(model).estimate(work)
        return estimate.model_copy(update={"memory_bytes": estimate.memory_bytes + local.memory_bytes})

    def _suggestion(self, model: Json, local: Estimate) -> Json | None:
        for method in self.preparation(model).smaller():
            written = self.model_dump(mode="json", exclude_unset=True) | {"backend": method["backend"]}
            with suppress(SpecError):
                job = Sample.model_validate(written)
                if affordable(job, job._on_circuits(model, local)):
                    return written
        return None

    def _work(self, usage: Usage, codec: "Codec", documents: Documents) -> Work:
        codec.condition(self.given or {})
        if self.count > (most := min(1_000_000, MAX_ANSWER_CELLS // usage.units)):
            error = too_large(
                f"Expected at most {most:,} rows of this model, got {shown(self.count)}.", "/count"
            )
            raise with_suggestion(
                error, self, self.model_dump(mode="json", exclude_unset=True) | {"count": most}
            )
        seconds = reader_of(documents[self.model_id]).sampling_seconds(usage, self.count)
        return Work(self.count, self.count * answer_size.table_row(codec), seconds)


class RowJob(ModelJob):
    dataset: Dataset
    """Rows with the columns that the model was trained on."""

    def _work(self, usage: Usage, codec: "Codec", documents: Documents) -> Work:
        shape, labeled = self._shape(usage, documents), self.type == "score"
        self._check_cells(self._cells(shape))
        reader = reader_of(documents[self.model_id])
        unknown = reader.gap_seconds(usage, shape, labeled) if shape.kind == "patterns" else 0
        reading = READING_SECONDS * shape.cells * (INLINE_NUMBERS if self.dataset.type == "points" else 1)
        held = shape.cells * (32 if shape.features else 8) + shape.count * ROW_BYTES
        return Work(shape.rows, shape.count * self._row_bytes(usage, codec, shape), reading + unknown, held)

    def _shape(self, usage: Usage, documents: Documents) -> Shape:
        trained = documents[self.model_id]["codec"] or usage.units
        return check_compatible(self.dataset, documents, "/dataset", trained, labeled=self.type == "score")

    def _check_cells(self, cells: int) -> None:
        if cells > MAX_ANSWER_CELLS:
            message = (
                f"Expected an answer of at most {MAX_ANSWER_CELLS:,} cells, got {cells:,}. Split the rows."
            )
            raise too_large(message, "/dataset")

    @abstractmethod
    def _cells(self, shape: Shape) -> int:
        """How many cells the answer has."""

    @abstractmethod
    def _row_bytes(self, usage: Usage, codec: "Codec", shape: Shape) -> int:
        """The memory that one row of the answer takes."""


class Score(RowJob):
    """How well a model fits a dataset, as a whole and row by row."""

    type: Literal["score"] = "score"

    def _cells(self, shape: Shape) -> int:
        if shape.kind == "expectations":
            raise SpecError(
                Fault("/dataset", "Expected rows, shots or a state to score, got expectation values.")
            )
        return shape.count

    def _row_bytes(self, usage: Usage, codec: "Codec", shape: Shape) -> int:
        return answer_size.NUMBER


class Predict(RowJob):
    """Each row's class or, from a model of whole rows, the likeliest values of its missing cells."""

    type: Literal["predict"] = "predict"

    def _cells(self, shape: Shape) -> int:
        if not shape.count:
            raise SpecError(Fault("/dataset", "Expected rows to predict from, got quantum data."))
        return shape.count * (1 + shape.classes if shape.classes else shape.units or shape.features)

    def _row_bytes(self, usage: Usage, codec: "Codec", shape: Shape) -> int:
        if codec.classes and "score" in usage.jobs:  # an unsupervised model ignores the classes
            return answer_size.class_row(codec)
        return answer_size.number_row(shape.features) if shape.features else answer_size.table_row(codec)
