"""Cooling the identity to exp(−τH), as a matrix product operator.

The integrator is the one-site time-dependent variational principle (Haegeman et al.), which has no Trotter
error and takes terms of any length. Each bond's basis is chosen anew in every sweep, from the state and from
what the terms that cross the bond make of it, as in White's correction to the density matrix.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.methods.tensor_network.generator import SiteOperator
from qbm_engine.methods.tensor_network.kernels import advance, extended
from qbm_engine.simulators.mps.links import AFTER, BEFORE

GROWTH = 4
"""A step is at most this many times the time so far, since the bonds' bases must grow ahead of the state."""
DENSE_CHANNELS = 14
"""Terms with more channels than this at a bond count as densely joined. A chain with all nine couplings has 8
channels, and a ladder or a ring with them has 14."""
WHOLE_TRUNCATION = 1e-14
"""With complete bases, a coarser truncation would save nothing."""


class Resolution(NamedTuple):
    step: float
    """The longest step in τ, times the local energy scale."""
    truncation: float
    """The weight that a sweep may discard at each bond."""

    @property
    def floor(self) -> float:
        """About the error that an expectation can have in common with that of a coarser resolution."""
        return 0.3 * math.sqrt(self.truncation) + 4e-6 * self.step


class BondLimitError(Exception):
    """The truncation that was asked for needs a larger bond dimension than is allowed."""


class SweepResult(NamedTuple):
    """What a sweep leaves, in the order and with the axes in which the sweep back will meet it."""

    tensors: list[Array]
    """Isometries, so that the operator has the norm 1."""
    environments: list[Array]
    """For each site, the generator's environment ahead of it."""
    log_norm: float = 0.0
    variance: float = 0.0
    work: float = 0.0
    """About how many multiplications one product with the generator takes, summed over all sites so far."""


@dataclass(frozen=True)
class OperatorEvolution:
    """exp(−time · H), where `operators` are those of H in both directions and `scale` is its local size."""

    operators: tuple[list[SiteOperator], list[SiteOperator]]
    scale: float
    resolution: Resolution
    max_bond: int
    latest: SweepResult
    time: float = 0.0

    @classmethod
    def start(
        cls,
        operators: tuple[list[SiteOperator], list[SiteOperator]],
        scale: float,
        resolution: Resolution,
        max_bond: int,
    ) -> "OperatorEvolution":
        identity = [np.eye(4)[0].reshape(1, 4, 1) for _ in operators[0]]
        environments = [_edge(AFTER, len(site.mixing)) for site in operators[0]]
        start = cls(operators, scale, resolution, max_bond, SweepResult(identity, environments))
        if start._whole:  # sweeps of no duration complete the bases
            return replace(start, latest=start._swept(start._swept(start.latest, BEFORE, 0.0), AFTER, 0.0))
        return start

    def until(self, end: float) -> "OperatorEvolution":
        """A step is a sweep to the right and one back, which together are accurate to the second order."""
        step, truncation = self.resolution
        time, sweep = self.time, self.latest
        while time < end:
            reached = min(
                end, time + min(step, max(GROWTH * time * self.scale, 2 * truncation**0.25)) / self.scale
            )
            for direction in BEFORE, AFTER:
                sweep = self._swept(sweep, direction, (reached - time) / 2)
            time = reached
        return replace(self, latest=sweep, time=time)

    @property
    def tensors(self) -> list[Array]:
        """The operator divided by its norm, in right-canonical form."""
        return self.latest.tensors

    @property
    def bond(self) -> int:
        return max(map(len, self.tensors))

    @property
    def log_partition(self) -> float:
        """log Tr exp(−2 · time · H)."""
        return 2 * self.latest.log_norm + len(self.tensors) * math.log(2)

    @cached_property
    def variance(self) -> float:
        """⟨H²⟩ − ⟨H⟩² in the square of the operator, as the rate at which a sweep would lower ⟨H⟩."""
        return max(0.0, self._swept(self.latest, BEFORE, 0.0).variance)

    @cached_property
    def _whole(self) -> bool:
        """Whether all bases are complete from the start. On a few densely joined units they soon would be."""
        sites = self.operators[0]
        return (
            4 ** (len(sites) // 2) <= self.max_bond
            and max(len(site.mixing) for site in sites) > DENSE_CHANNELS
        )

    def _swept(self, last: SweepResult, direction: int, time: float) -> SweepResult:
        """`direction` is the idle channel at the end where the sweep starts."""
        behind, carried = _edge(direction, 2), np.ones((1, 1))
        truncation = WHOLE_TRUNCATION if self._whole else self.resolution.truncation
        tensors, environments, log_norm, variance, work = [], [], last.log_norm, 0.0, last.work
        for site, (indices, values, mixing) in enumerate(self.operators[direction]):
            given, ahead, rows = last.tensors[site], last.environments[site], 4 * len(carried)
            tensor = (carried @ given.reshape(len(given), -1)).reshape(len(carried), 4, -1)
            environments.append(behind)
            if rows <= min(2 * len(ahead), self.max_bond) or (self._whole and site < len(last.tensors) // 2):
                # Near an end, a complete basis costs little, and its steps forward and backward cancel.
                basis, carried = np.eye(rows), tensor.reshape(rows, -1)
                behind = extended(behind, indices, values, len(mixing), basis)
            else:
                space_ahead = 4 ** (len(last.tensors) - 1 - site)
                if len(ahead) == space_ahead:  # a complete basis ahead leaves nothing to make room for
                    mixing = _edge(direction, len(mixing)).ravel()
                most = self.max_bond if space_ahead > self.max_bond else rows
                basis, behind, carried, growth, share = advance(
                    behind, indices, values, mixing, ahead, tensor, time, truncation, most + 1
                )
                if len(basis) > most:
                    raise BondLimitError
                log_norm, variance = log_norm + growth, variance + share
                work += tensor.size * len(mixing) * (len(tensor) + len(ahead))
            tensors.append(np.ascontiguousarray(basis.reshape(len(basis), -1, 4).swapaxes(1, 2)))
        # The last bond is the whole state, whose evolution backward must not count.
        log_norm -= time * behind[0, 1 - direction, 0]
        return SweepResult(tensors[::-1], environments[::-1], log_norm, variance, work)


def _edge(channel: int, channels: int) -> Array:
    environment = np.zeros((1, channels, 1))
    environment[0, channel] = 1
    return environment
