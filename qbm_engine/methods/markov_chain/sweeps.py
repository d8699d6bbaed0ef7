"""Gibbs sweeps of sixteen chains at once, with a vector lane for each. `network` defines the symbols.

`columns` and `values` are the arrays of a `Columns`. `noise` is the state of the lanes' random generators.
"""

from typing import Any

import numpy as np

from qbm_engine.core.compiled import inner_kernel, kernel, kernel_step
from qbm_engine.core.lane_blocks import add_product, read_rows, read_singles, write_singles
from qbm_engine.core.lane_math import exp, exponential, log, uniform
from qbm_engine.core.lanes import (
    SINGLE_LANES,
    any_lane,
    load,
    maximum,
    single_block,
    single_splat,
    store,
    where,
)
from qbm_engine.core.protocol import Array
from qbm_engine.methods.markov_chain.weights import (
    Batch,
    Matrices,
    direct_weight,
    empty_batch,
    log_trace,
    set_fields,
    trace_parts,
)


@kernel_step
def drawn_spin(field: Any, noise: Array) -> Any:
    """+1 with the probability 1/(1 + exp(−2f)), and otherwise −1."""
    return where(uniform(noise) * (1 + exp(-2 * field)) < 1, 1, -1)


@kernel
def sweep(
    chains: Array,
    free: Array,
    network: Matrices,
    columns: Array,
    values: Array,
    base: Array,
    shares: Array,
    noise: Array,
) -> Array:
    """Sweep at each share after the first, and return what each chain's log weight gains between them.

    At the share λ, the chains see λ times the network and 1 − λ times the `base` fields. `free` has a row for
    each chain, or no rows if all spins are free.
    """
    batch, gains = empty_batch(network), np.zeros(len(chains))
    size, quantum = len(base), network.components > 1
    loose, chosen, gain = single_block(size), single_block(size), single_block(1)
    trial, inner = single_block(len(network.offsets)), _inner_weights(network.lateral, columns, values)
    loose[:] = 1
    for first in range(0, len(chains), SINGLE_LANES):
        read_singles(chains, first, batch.spins)
        if len(free):
            read_rows(free, first, loose)
        for step in range(1, len(shares)):
            before, share = shares[step - 1], shares[step]
            set_fields(batch, network)
            if share != before:
                store(gain, 0, _gain(batch, network, base, before, share))
                for lane in range(min(SINGLE_LANES, len(chains) - first)):
                    gains[first + lane] += gain[0, lane]
            for unit in range(size if share != 1 else 0):
                store(batch.local, unit, load(batch.local, unit) + base[unit] * (1 / share - 1))
            if not quantum:
                _draw_layer(batch, network.couplings, share, noise)
            done = 0
            for column in range(len(columns)):
                start, width, low, high = columns[column]
                _draw_bits(batch, network, loose, done, start, share, trial, noise)
                if any_lane(load(loose, start) > 0):
                    codes = values[low:high, :width]
                    _choose_value(batch, network, start, codes, inner[low:high], share, chosen, trial, noise)
                    for unit in range(start, start + width):
                        spin = where(load(loose, unit) > 0, load(chosen, unit), load(batch.spins, unit))
                        _set_spin(batch, network, unit, spin)
                done = start + width
            _draw_bits(batch, network, loose, done, size, share, trial, noise)
        write_singles(batch.spins, chains, first)
    return gains


@inner_kernel
def _gain(batch: Batch, network: Matrices, base: Array, before: float, after: float) -> Any:
    excess = direct_weight(batch, network.biases)
    for unit in range(len(base)):
        excess = excess - base[unit] * load(batch.spins, unit)
    norms, earlier = trace_parts(batch.fields, network.components, before)
    later = trace_parts(batch.fields, network.components, after)[1]
    return (after - before) * (excess + norms) + (later - earlier)


@inner_kernel
def _draw_layer(batch: Batch, couplings: Array, beta: float, noise: Array) -> None:
    """Draw a classical layer, and add its pull to the local fields. It then couples the spins no longer.

    A quantum layer has no such variable, since cosh‖f‖ is no mixture of exponentials.
    """
    for unit in range(len(batch.fields)):
        store(batch.fields, unit, drawn_spin(beta * load(batch.fields, unit), noise))
    add_product(batch.local, couplings, batch.fields)


@inner_kernel
def _draw_bits(
    batch: Batch,
    network: Matrices,
    free: Array,
    start: int,
    stop: int,
    beta: float,
    trial: Array,
    noise: Array,
) -> None:
    """Draw the units from `start` up to `stop` in turn, each given all the others."""
    spins, local, fields = batch
    quantum = network.components > 1
    trace = flipped = log_trace(fields, 3, beta) if quantum and start < stop else single_splat(0)
    for unit in range(start, stop):
        loose, old, pull = load(free, unit) > 0, load(spins, unit), beta * load(local, unit)
        if not any_lane(loose):
            continue
        if quantum:
            for k in range(len(fields)):
                store(trial, k, load(fields, k) - 2 * old * network.couplings[unit, k])
            flipped = log_trace(trial, 3, beta)
            pull = pull + 0.5 * old * (trace - flipped)
        new = where(loose, drawn_spin(pull, noise), old)
        trace = where(new == old, trace, flipped)
        _set_spin(batch, network, unit, new)


@kernel_step
def _set_spin(batch: Batch, network: Matrices, unit: int, spin: Any) -> None:
    """Also update the fields that the rest of the sweep will read."""
    spins, local, fields = batch
    change, quantum = spin - load(spins, unit), network.components > 1
    store(spins, unit, spin)
    if (quantum or len(network.lateral)) and any_lane(change * change > 0):
        row = np.uint64(unit)
        for later in range(unit + 1, len(network.lateral)):
            store(local, later, load(local, later) + change * network.lateral[row, np.uint64(later)])
        for k in range(len(fields) if quantum else 0):
            store(fields, k, load(fields, k) + change * network.couplings[row, k])


@kernel
def _inner_weights(lateral: Array, columns: Array, values: Array) -> Array:
    """For each value of each column, ½ sᵀLs over the column's own units."""
    weights = np.zeros(len(values), np.float32)
    for column in range(len(columns) if len(lateral) else 0):
        start, width, low, high = columns[column]
        for value in range(low, high):
            for bit in range(width):
                for other in range(bit):
                    pair = values[value, bit] * values[value, other]
                    weights[value] += pair * lateral[start + bit, start + other]
    return weights


@inner_kernel
def _choose_value(
    batch: Batch,
    network: Matrices,
    start: int,
    codes: Array,
    inner: Array,
    beta: float,
    chosen: Array,
    trial: Array,
    noise: Array,
) -> None:
    """Draw one of a column's codes into `chosen`: the one whose log weight, plus Gumbel noise, is largest."""
    spins, local, fields = batch
    units, record = range(start, start + codes.shape[1]), single_splat(-np.inf)
    for unit in units:
        for other in units if len(network.lateral) else range(0):  # leave only the pull of other columns
            store(local, unit, load(local, unit) - network.lateral[unit, other] * load(spins, other))
        store(chosen, unit, load(spins, unit))
    for value in range(len(codes)):
        weight = single_splat(inner[value])
        for unit in units:
            weight = weight + codes[value, unit - start] * load(local, unit)
        weight = beta * weight - log(exponential(noise))
        if network.components > 1:
            for k in range(len(fields)):
                field = load(fields, k)
                for unit in units:
                    field = (
                        field + (codes[value, unit - start] - load(spins, unit)) * network.couplings[unit, k]
                    )
                store(trial, k, field)
            weight = weight + log_trace(trial, 3, beta)
        for unit in units:
            store(chosen, unit, where(weight > record, codes[value, unit - start], load(chosen, unit)))
        record = maximum(weight, record)
