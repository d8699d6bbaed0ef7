"""Trained models, which the service keeps even after their jobs are deleted."""

from typing import IO

from qbm_client.artifacts import ArtifactHolder
from qbm_client.jobs import ModelJobs
from qbm_client.records import Owned


class Model(Owned, ArtifactHolder, ModelJobs):
    collection = "models"
    repr_fields = ("id", "name", "type")

    type: str
    job_id: str

    def _fetch(self, name: str, file: IO[bytes]) -> None:
        self._connection.send("GET", self._path("artifacts", name), file)

    def _model_id(self) -> str:
        return self.id
