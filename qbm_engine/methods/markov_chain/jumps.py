"""Metropolis–Hastings jumps between a model's modes, proposed from the data.

Sweeps seldom leave a sharp mode. Persistent chains then keep the wrong share in each, and training pushes
the modes' weights apart without end. A jump is proposed from a mixture q with a component for each row of
data: independent spins in the fields that the model puts on that row. It is accepted with probability
min(1, p(new) q(old) / p(old) q(new)), so the chains still sample the model, whatever the rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from qbm_engine.core.compiled import inner_kernel, kernel
from qbm_engine.core.lane_blocks import add_product, fill, read_singles, write_singles
from qbm_engine.core.lane_math import exp, exponential, log
from qbm_engine.core.lanes import SINGLE_LANES, load, maximum, single_block, single_splat, store, where
from qbm_engine.core.protocol import Array
from qbm_engine.data.distinct import distinct_bits
from qbm_engine.methods.markov_chain import exact_kernels
from qbm_engine.methods.markov_chain.cost import REBALANCING_ROUNDS
from qbm_engine.methods.markov_chain.network import (
    TASK_OPERATIONS,
    UNIT_OPERATIONS,
    SpinAnnealing,
    SpinNetwork,
)
from qbm_engine.methods.markov_chain.sweeps import drawn_spin
from qbm_engine.methods.markov_chain.weights import Matrices, empty_batch, log_weight
from qbm_engine.methods.sampling.annealing import resampled
from qbm_engine.methods.sampling.tasks import in_tasks

CHUNK_CELLS = 2**19
ANCHORS = 100
"""The mixture has a component for at most this many rows."""
JUMP_INTERVAL = 10
"""Annealed chains jump at one in this many temperatures."""


def jump(network: SpinNetwork, spins: Array, rows: Array, random: Generator) -> float:
    """Propose a jump for each chain, and return the share of the chains that moved."""
    rows = rows[:ANCHORS]
    local = network.local_fields(rows) + network.means(network.fields(rows)) @ network.couplings.T
    norms = exact_kernels.log_traces(local, 1)
    mixture, picks = (local, -norms, network.matrices), random.integers(len(rows), size=len(spins))
    least = TASK_OPERATIONS / (network.operations + 2 * local.size + UNIT_OPERATIONS * len(rows))
    moved = in_tasks(
        len(spins), least, random, lambda some, noise: _jump(spins[some], local[picks[some]], *mixture, noise)
    )
    return sum(moved) / len(spins)


@kernel
def _jump(chains: Array, picked: Array, local: Array, offsets: Array, network: Matrices, noise: Array) -> int:
    """Each chain's proposal is drawn in its row of the `picked` fields. Returns how many were accepted."""
    batch, old, logs = empty_batch(network), single_block(chains.shape[1]), single_block(len(local))
    spins, accepted, moved = batch.spins, single_block(1), 0
    for first in range(0, len(chains), SINGLE_LANES):
        read_singles(chains, first, spins)
        before = log_weight(batch, network) - _log_mixture(spins, local, offsets, logs)
        read_singles(picked, first, batch.local)
        for unit in range(len(spins)):
            store(old, unit, load(spins, unit))
            store(spins, unit, drawn_spin(load(batch.local, unit), noise))
        after = log_weight(batch, network) - _log_mixture(spins, local, offsets, logs)
        taken = exponential(noise) > before - after
        for unit in range(len(spins)):
            store(spins, unit, where(taken, load(spins, unit), load(old, unit)))
        write_singles(spins, chains, first)
        store(accepted, 0, where(taken, 1, 0))
        for lane in range(min(SINGLE_LANES, len(chains) - first)):
            moved += accepted[0, lane] > 0
    return moved


@inner_kernel
def _log_mixture(spins: Array, local: Array, offsets: Array, logs: Array) -> Any:
    """log Σₖ exp(localₖ·s + offsetₖ). `logs` is a workspace."""
    fill(logs, offsets)
    add_product(logs, local, spins)
    peak, total = load(logs, 0), single_splat(0)
    for k in range(len(logs)):
        peak = maximum(peak, load(logs, k))
    for k in range(len(logs)):
        total = total + exp(load(logs, k) - peak)
    return peak + log(total)


def rebalance(network: SpinNetwork, spins: Array, random: Generator) -> None:
    """Give the modes among some samples their right shares, by jumps toward the samples themselves.

    A proposal must not depend on the string that it would replace, so each group jumps toward another's.
    Half of the anchors are drawn by their weights, and half evenly, so that light modes can be left.
    """
    groups = np.array_split(spins, max(2, spins.size // CHUNK_CELLS))
    kinds = [group[distinct_bits(group < 0)[0]] for group in groups]
    for position, moving in enumerate(groups):
        leading = kinds[position - 1].astype(np.float32)
        logs, chains = network.log_weight(leading), moving.astype(np.float32)
        shares = np.exp(logs - logs.max()), np.ones(len(leading))
        for _ in range(REBALANCING_ROUNDS):
            anchors = np.concatenate([resampled(share, ANCHORS // 2, random) for share in shares])
            jump(network, chains, leading[anchors], random)
        moving[:] = chains


@dataclass(frozen=True, eq=False, kw_only=True)
class AnchoredNetwork(SpinNetwork):
    """A network whose annealing also jumps toward known strings. Sweeps alone can miss a narrow mode, which
    takes its weight only after they have stopped crossing between modes."""

    anchors: Array

    def annealing(self, base: Array, spins: Array, free: Array, random: Generator) -> SpinAnnealing:
        kind = JumpingAnnealing if free.all() and not self.columns else SpinAnnealing
        return kind(self, base, spins, free, random)


class JumpingAnnealing(SpinAnnealing):
    network: AnchoredNetwork
    steps = 0

    def cool(self, shares: Array, random: Generator) -> None:
        super().cool(shares, random)
        self.steps += len(shares) - 1
        if self.steps >= JUMP_INTERVAL:
            self.steps %= JUMP_INTERVAL
            network, share = self.network, np.float32(shares[-1])
            parts = share * network.lateral, share * network.offsets, share * network.couplings
            warm = SpinNetwork(share * network.biases + (1 - share) * self.base, *parts, network.components)
            anchors = network.anchors[random.integers(len(network.anchors), size=ANCHORS)]
            jump(warm, self.chains, anchors, random)
