"""The search for the nearest spec that fits."""

import json
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

from pydantic import TypeAdapter

from qbm_engine.backends.qpu_caps import affordable
from qbm_engine.core.errors import SpecError, printable
from qbm_engine.core.job import Estimate, Job
from qbm_engine.core.parsing import parse
from qbm_engine.core.paulis import width
from qbm_engine.core.protocol import Documents, Json

PATIENCE_SECONDS = 600
"""A suggestion that would take longer is made only if no quicker one is found."""


def with_suggestion(error: SpecError, job: Job, suggestion: Json | None) -> SpecError:
    """The refusal with a spec that fits, and with a sentence on everything that this spec changes."""
    *others, last = error.faults
    if suggestion:
        changes = list(_changes(job.model_dump(mode="json", exclude_unset=True), suggestion))
        listed = " and ".join(filter(None, [", ".join(changes[:-1]), *changes[-1:]]))
        last = replace(last, message=f"{last.message} The suggestion {listed}.")
    return SpecError(*others, last, code=error.code, suggestion=suggestion)


def _changes(written: Json, suggested: Json) -> Iterator[str]:
    for name in written | suggested:
        before, after, words = written.get(name), suggested.get(name), name.replace("_", " ")
        if before == after or name == "type":
            continue
        if name == "hamiltonian":
            yield f"keeps only the Hamiltonian's first {width(suggested[name])} units, a different system"
        elif name == "dataset":
            yield "uses a smaller part of the dataset"
        elif name == "preparation" and isinstance(after, dict) and "backend" in after:
            yield from _changes(
                {"backend": before["backend"]} if before else {}, {"backend": after["backend"]}
            )
        elif after is None:
            yield f"leaves out your {words}"
        else:
            yield f"changes the {words} to {printable(json.dumps(after), 200)}"


class SizedJob(Job):
    def estimate(self, documents: Documents) -> Estimate:
        try:
            return self._estimate(documents)
        except SpecError as error:
            if error.code == "too_large":
                raise with_suggestion(error, self, self._suggestion(documents)) from None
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
