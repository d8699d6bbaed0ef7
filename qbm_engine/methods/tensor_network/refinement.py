"""Evolving at ever finer resolutions, until a figure no longer changes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Array
from qbm_engine.methods.tensor_network.evolution import BondLimitError, OperatorEvolution, Resolution
from qbm_engine.methods.tensor_network.generator import SiteOperator
from qbm_engine.methods.tensor_network.spec import ACCEPTED, AIM, TensorNetwork

STEPS = 2.3, 1.5, 0.9, 0.5, 0.3, 0.18, 0.1
TRUNCATIONS = 3e-5, 1e-6, 3e-8, 1e-9, 3e-11, 1e-12, 2e-14
"""Each level has a fraction of the errors of the one before."""


class Measure(NamedTuple):
    """A figure of an evolution, with what its error is judged by."""

    name: str
    of: Callable[[OperatorEvolution], Array | float]
    unit: Callable[[Array], Array | float] = lambda value: 1.0
    """Gives, from its value, the figure's allowed error as a multiple of that of an expectation."""
    floors: Array | float = 1.0
    """What is added to the error, in the same multiples, as a number of times the resolution's floor."""


class Converged(NamedTuple):
    value: Array
    error: Array
    evolution: OperatorEvolution
    level: int


@dataclass
class Refinement:
    """The evolutions under one Hamiltonian. Each is started when first needed, and only ever goes on."""

    spec: TensorNetwork
    operators: tuple[list[SiteOperator], list[SiteOperator]]
    scale: float
    long_work: float
    _evolutions: dict[Resolution, OperatorEvolution | None] = field(default_factory=dict)

    def _started(self, resolution: Resolution) -> OperatorEvolution:
        return OperatorEvolution.start(self.operators, self.scale, resolution, self.spec.max_bond)

    def converged(self, measure: Measure, time: float, first: int) -> Converged:
        """The figure at the lowest level from `first` on where it differs little from a coarser evolution's.

        An entry's two values may agree by chance, so its error is at least the mean difference of all.
        """
        values: dict[Resolution, Array] = {}
        found, worst = None, np.inf
        for level, pair in list(enumerate(self._pairs()))[first:]:
            coarse, fine = (self._evolved(resolution, time) for resolution in pair)
            if not (coarse and fine):
                break
            values |= {
                it.resolution: np.asarray(measure.of(it))
                for it in (coarse, fine)
                if it.resolution not in values
            }
            value = values[fine.resolution]
            unit = measure.unit(value)
            change = np.abs(value - values[coarse.resolution]) / unit
            error = np.maximum(change, change.mean()) + measure.floors * fine.resolution.floor
            found, worst = Converged(value, error * unit, fine, level), error.max()
            if worst <= (self.spec.max_error or (ACCEPTED if fine.latest.work > self.long_work else AIM)):
                return found
        if found and worst <= (self.spec.max_error or ACCEPTED):
            return found
        raise JobError("accuracy_not_reached", self._why_not(measure, found, worst))

    def along(self, resolution: Resolution, times: Array) -> Iterator[OperatorEvolution]:
        """An evolution of its own, at each of some ascending times."""
        evolution = self._started(resolution)
        try:
            for time in times:
                yield (evolution := evolution.until(time))
        except BondLimitError:
            raise JobError("accuracy_not_reached", self._too_entangled) from None

    @property
    def _too_entangled(self) -> str:
        return (
            f"The state is too entangled for a bond dimension of {self.spec.max_bond}. "
            "Raise max_bond, lower beta, or use another preparation."
        )

    def _pairs(self) -> list[tuple[Resolution, Resolution]]:
        """Each level to try, after the one to compare it with, which is coarser in pinned settings too."""
        step, truncation = self.spec.step, self.spec.truncation
        steps = [(1.5 * step, step)] * 6 if step else pairwise(STEPS)
        truncations = [(30 * truncation, truncation)] * 6 if truncation else pairwise(TRUNCATIONS)
        levels = (map(Resolution, *settings) for settings in zip(steps, truncations, strict=True))
        return list(dict.fromkeys((coarse, fine) for coarse, fine in levels))

    def _evolved(self, resolution: Resolution, time: float) -> OperatorEvolution | None:
        """None if it needs too large a bond."""
        if resolution not in self._evolutions:
            self._evolutions[resolution] = self._started(resolution)
        if (evolution := self._evolutions[resolution]) and evolution.time != time:
            try:
                self._evolutions[resolution] = (
                    evolution if evolution.time < time else self._started(resolution)
                ).until(time)
            except BondLimitError:
                self._evolutions[resolution] = None
        return self._evolutions[resolution]

    def _why_not(self, measure: Measure, found: Converged | None, worst: float) -> str:
        excess = worst / (self.spec.max_error or ACCEPTED)
        missed = f"The error of {measure.name} is {excess:.3g} times what max_error allows. " if found else ""
        if None in self._evolutions.values():
            return missed + self._too_entangled
        if self.spec.step or self.spec.truncation:
            return f"{missed}Leave step and truncation open, or raise max_error."
        return (
            f"{missed}Step and truncation are at their finest. Raise max_error, or use another preparation."
        )
