"""Choices that code outside this package can add to."""

from typing import Any

from qbm_engine.core.job import Job
from qbm_engine.core.parsing import adapter_for
from qbm_engine.core.spec import Choice, Spec, by_type


class Registry(Choice):
    """The types that a field of a job may have. It marks their base class, as `Choice` does a union."""

    def __init__(self, *members: type[Spec]) -> None:
        self.members = by_type(members)

    def members_of(self, union: Any) -> dict[str, Any]:
        return self.members

    def add(self, member: type[Spec]) -> None:
        """Accept one more type in every spec that this process parses from now on."""
        self._rebuild(self.members | by_type([member]))

    def remove(self, member: type[Spec]) -> None:
        self._rebuild({name: kept for name, kept in self.members.items() if kept is not member})

    def _rebuild(self, members: dict[str, Any]) -> None:
        """Pydantic compiles a choice into the validator of each job, so those are compiled again."""
        self.members = members
        jobs: list[Any] = [Job]
        for job in jobs:
            job.model_rebuild(force=True)
            jobs += job.__subclasses__()
        adapter_for.cache_clear()
