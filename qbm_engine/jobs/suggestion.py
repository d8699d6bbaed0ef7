"""The search for the nearest spec that fits."""

from abc import abstractmethod
from collections.abc import Iterator

from pydantic import TypeAdapter

from qbm_engine.backends.spec import affordable
from qbm_engine.core.errors import SpecError
from qbm_engine.core.job import Estimate, Job
from qbm_engine.core.parsing import parse
from qbm_engine.core.protocol import Documents, Json

PATIENCE_SECONDS = 600
"""A suggestion that would take longer is made only if no quicker one is found."""


class SizedJob(Job):
    def estimate(self, documents: Documents) -> Estimate:
        try:
            return self._estimate(documents)
        except SpecError as error:
            if error.code == "too_large":
                error.suggestion = self._suggestion(documents)
            raise

    @abstractmethod
    def _estimate(self, documents: Documents) -> Estimate: ...

    @abstractmethod
    def _smaller(self, documents: Documents) -> Iterator[Json]:
        """Changes that might make the job fit, the nearest first. A field that is None is left out."""

    def _suggestion(self, documents: Documents) -> Json | None:
        written, slow = self.model_dump(mode="json", exclude_unset=True), None
        adapter = TypeAdapter(type(self))
        for change in self._smaller(documents):
            candidate = {name: value for name, value in (written | change).items() if value is not None}
            try:
                job = parse(adapter, candidate)
                estimate = job._estimate(documents)
            except SpecError:
                continue
            if not affordable(job, estimate):
                continue
            if estimate.seconds <= PATIENCE_SECONDS:
                return candidate
            slow = slow or candidate
        return slow
