"""The weights of sixteen chains at once, with a vector lane for each chain. `network` defines the symbols."""

from typing import Any, NamedTuple

import numpy as np

from qbm_engine.core.compiled import inner_kernel, kernel, kernel_step
from qbm_engine.core.lane_blocks import add_product, fill, read_singles
from qbm_engine.core.lane_math import exp, log
from qbm_engine.core.lanes import SINGLE_LANES, load, maximum, single_block, single_splat, sqrt, store
from qbm_engine.core.protocol import Array

MOST_FACTORS = 64
"""One logarithm serves the product of this many factors from 1 to 2, which cannot overflow."""


class Matrices(NamedTuple):
    """A `SpinNetwork` in single precision, as the kernels take it."""

    biases: Array
    lateral: Array
    offsets: Array
    couplings: Array
    components: int


class Batch(NamedTuple):
    """Sixteen chains. Each array has a row for each unit, or for each component of the layer's fields."""

    spins: Array
    local: Array
    """The field on each sampled unit, a + Ls."""
    fields: Array


@kernel
def empty_batch(network: Matrices) -> Batch:
    size = len(network.biases)
    return Batch(single_block(size), single_block(size), single_block(len(network.offsets)))


@inner_kernel
def set_fields(batch: Batch, network: Matrices) -> None:
    fill(batch.local, network.biases)
    add_product(batch.local, network.lateral, batch.spins)
    fill(batch.fields, network.offsets)
    add_product(batch.fields, network.couplings.T, batch.spins)


@kernel_step
def direct_weight(batch: Batch, biases: Array) -> Any:
    """a·s + ½ sᵀLs."""
    total = single_splat(0)
    for unit in range(len(biases)):
        total = total + load(batch.spins, unit) * (load(batch.local, unit) + biases[unit])
    return 0.5 * total


@inner_kernel
def trace_parts(fields: Array, components: int, beta: float) -> tuple[Any, Any]:
    """Σ‖f‖ and Σ log(1 + exp(−2β‖f‖)). The layer's Σ log 2cosh β‖f‖ is β times the first, plus the second.

    A difference between two temperatures is more precise if the first, large part is taken apart.
    """
    size, norms, rest = len(fields) // components, single_splat(0), single_splat(0)
    for start in range(0, size, MOST_FACTORS):
        product = single_splat(1)
        for unit in range(start, min(start + MOST_FACTORS, size)):
            z = load(fields, unit)
            if components == 1:
                norm = maximum(z, 0 - z)
            else:
                x, y = load(fields, size + unit), load(fields, 2 * size + unit)
                norm = sqrt(z * z + x * x + y * y)
            norms, product = norms + norm, product + product * exp(-2 * beta * norm)
        rest = rest + log(product)
    return norms, rest


@kernel_step
def log_trace(fields: Array, components: int, beta: float) -> Any:
    norms, rest = trace_parts(fields, components, beta)
    return beta * norms + rest


@inner_kernel
def log_weight(batch: Batch, network: Matrices) -> Any:
    set_fields(batch, network)
    return direct_weight(batch, network.biases) + log_trace(batch.fields, network.components, 1.0)


@kernel
def log_weights(chains: Array, network: Matrices) -> Array:
    batch, logs = empty_batch(network), np.empty((-(-len(chains) // SINGLE_LANES), SINGLE_LANES), np.float32)
    for number in range(len(logs)):
        read_singles(chains, number * SINGLE_LANES, batch.spins)
        store(logs, number, log_weight(batch, network))
    return logs.reshape(-1)[: len(chains)]
