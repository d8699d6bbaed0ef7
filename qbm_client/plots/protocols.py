"""What the plots read from a result and from its job."""

from typing import Any, Protocol

from numpy.typing import NDArray

from qbm_client.artifacts import ArtifactHolder, Term
from qbm_client.connection import Json


class PlottedJob(Protocol):
    id: str
    name: str | None
    type: str
    spec: Json

    def iterations(self, after: int = 0, points: int | None = None) -> list[Json]: ...


class PlottedResult(Protocol):
    document: Json
    metrics: dict[str, float]
    artifacts: list[str]

    @property
    def job(self) -> PlottedJob: ...

    def artifact(self, name: str) -> bytes: ...

    def array(self, name: str) -> NDArray[Any]: ...

    def data_probabilities(self) -> dict[str, float] | None: ...

    def sparse_hamiltonian(self) -> tuple[int, list[Term]]: ...

    def unit_names_of(self, units: int) -> list[str]: ...

    def ask(self, job: str, **fields: Any) -> ArtifactHolder: ...
