"""A grid over the fields of a spec."""

import math
import secrets
from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field, model_validator

from app.encoding import encode
from qbm_engine.core.errors import Fault, SpecError, pointer, shown
from qbm_engine.core.protocol import Json
from qbm_engine.core.spec import Spec, Text, invalid

MAX_JOBS = 10_000

Grid: TypeAlias = dict[str, list[Any]]
Seed = Annotated[int, Field(ge=0, lt=2**53)]


class Sweep(Spec):
    job: dict[str, Any]
    """The spec that the grid varies. It may leave out what the grid fills in."""
    grid: dict[Text, Annotated[list[Any], Field(min_length=1)]] = Field(default={}, max_length=32)
    """The values to try, by the dotted path of their field. Every combination becomes a job."""
    seeds: Annotated[list[Seed], Field(min_length=1)] | None = None
    """Repeats each combination with each of these seeds. Otherwise all jobs have the same seed."""
    name: Text | None = None
    max_qpu_seconds: Annotated[float, Field(gt=0, le=1e9)] | None = None
    """The most that its jobs may use together. Needed if any runs on hardware."""

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.seeds and "seed" in self.grid:
            raise invalid("The grid has seeds already. Give them in one place.", "seeds")
        if (size := math.prod(map(len, self.axes.values()))) > MAX_JOBS:
            message = f"Expected at most {MAX_JOBS:,} jobs, got {shown(size)}. Split the grid."
            raise invalid(message, "grid", code="too_large")
        return self

    @model_validator(mode="after")
    def _check_storable(self) -> Self:
        try:
            encode(self.grid)
        except TypeError:
            message = "Expected whole numbers below 10^19, got a larger one. Write it like 1e20."
            raise invalid(message, "grid") from None
        return self

    @property
    def axes(self) -> Grid:
        return {**self.grid, "seed": self.seeds} if self.seeds else self.grid

    def specs(self) -> Iterator[tuple[Json, Json]]:
        """Each point of the grid with its spec. Settings are compared best on the same random numbers."""
        base = self.job if "seed" in self.job else {**self.job, "seed": secrets.randbelow(2**31)}
        for point in points(self.axes):
            yield point, changed(base, point)

    def blame(self, error: SpecError, point: Json) -> SpecError:
        """Point a refusal of one job's spec into the request that it came from."""
        where = ", ".join(f"{path} = {shown(value)}" for path, value in point.items())
        faults = (
            Fault(
                self._origin(fault.pointer, point),
                f"{fault.message} (In the job with {where}.)" if where else fault.message,
            )
            for fault in error.faults
        )
        return SpecError(*faults, code=error.code, suggestion=error.suggestion)

    def _origin(self, in_spec: str, point: Json) -> str:
        for path in sorted(self.grid, key=len, reverse=True):
            field = pointer(*path.split("."))
            if f"{in_spec}/".startswith(f"{field}/"):
                return pointer("grid", path, self.grid[path].index(point[path])) + in_spec.removeprefix(field)
        return "/job" + in_spec


def points(grid: Grid) -> Iterator[Json]:
    """Every combination, the last field varying fastest."""
    return (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))


def changed(spec: Json, point: Json) -> Json:
    """A copy of a spec with these values at their dotted paths."""
    for path in sorted(point, key=lambda path: path.count(".")):  # a whole choice before its fields
        spec = _with(spec, path.split("."), point[path], path)
    return spec


def _with(node: Any, steps: list[str], value: Any, path: str) -> Any:
    """A copy of `node` with `value` at the end of `steps`. What is off the path is shared, not copied."""
    if not steps:
        return value
    step, *rest = steps
    if node is None or isinstance(node, str):  # a choice that is left out, or given by its bare name
        node = {"type": node} if node else {}
    if isinstance(node, dict):
        return {**node, step: _with(node.get(step), rest, value, path)}
    if isinstance(node, list) and step in map(str, range(len(node))):
        index = int(step)
        return [*node[:index], _with(node[index], rest, value, path), *node[index + 1 :]]
    raise SpecError(
        Fault(pointer("grid", path), f"The path leads to {shown(step)} in {shown(node)}, which has none.")
    )
