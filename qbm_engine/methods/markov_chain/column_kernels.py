"""Compiled loops that keep to the values of a table's columns. Arrays are as in `kernels`.

`columns` and `values` are the arrays of a `Columns`.
"""

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array
from qbm_engine.methods.markov_chain.kernels import log_trace, odds_of


@kernel
def _choose(logs: Array, noise: Array) -> Array:
    """Draw a row for each column of `logs`, in proportion to its exponential. `logs` is overwritten."""
    peaks, totals, chosen = logs[0].copy(), np.zeros(len(noise)), np.zeros(len(noise), np.uint32)
    for row in logs:
        for chain in range(len(noise)):
            peaks[chain] = row[chain] if row[chain] > peaks[chain] else peaks[chain]
    for row in logs:
        for chain in range(len(noise)):
            totals[chain] += 1 / odds_of((peaks[chain] - row[chain]) / 2)
            row[chain] = totals[chain]
    for chain in range(len(noise)):
        totals[chain] *= (noise[chain] + 0.5) / 2.0**32
    for row in logs[:-1]:
        for chain in range(len(noise)):
            chosen[chain] += row[chain] < totals[chain]
    return chosen


@kernel
def _gains(own: Array, local_fields: Array, lateral: Array, values: Array, beta: float) -> Array:
    """The change in β(a·s + ½ sᵀLs) for each value of one column and each chain."""
    gains = np.zeros((len(values), own.shape[1]))
    for value in range(len(values)):
        gain, codes = gains[value], values[value]
        for bit in range(len(own)):
            for chain in range(len(gain)):
                gain[chain] += beta * (codes[bit] - own[bit, chain]) * local_fields[bit, chain]
            for other in range(bit if len(lateral) else 0):
                for chain in range(len(gain)):
                    both = (codes[bit] - own[bit, chain]) * (codes[other] - own[other, chain])
                    gain[chain] += beta * lateral[bit, other] * both
    return gains


@kernel
def _add_traces(logs: Array, own: Array, fields: Array, couplings: Array, values: Array, beta: float) -> None:
    """Add the log-traces of a quantum layer, under each value of one column."""
    trial = np.empty(fields.shape[1], fields.dtype)
    for chain in range(len(fields)):
        for value in range(len(values)):
            for k in range(len(trial)):
                trial[k] = fields[chain, k]
            for bit in range(len(own)):
                change = values[value, bit] - own[bit, chain]
                for k in range(len(trial) if change else 0):
                    trial[k] += change * couplings[bit, k]
            logs[value, chain] += log_trace(trial, 3, beta)


@kernel
def draw_values(
    spins: Array,
    local_fields: Array,
    lateral: Array,
    fields: Array,
    couplings: Array,
    beta: float,
    free: Array,
    noise: Array,
    columns: Array,
    values: Array,
) -> None:
    """Draw each column as a whole, from among its values, given all the other units."""
    chains = len(spins)
    for column, (first, width, start, stop) in enumerate(columns):
        last, codes = first + width, values[start:stop]
        own, pulls = spins[:, first:last].T.copy(), local_fields[:, first:last].T.copy()
        logs = _gains(own, pulls, lateral[first:last, first:last], codes, beta)
        if len(couplings):
            _add_traces(logs, own, fields, couplings[first:last], codes, beta)
        chosen = _choose(logs, noise[column * chains : (column + 1) * chains])
        for unit in range(first, last):
            for chain in range(chains):
                if not len(free) or free[chain, unit]:
                    spins[chain, unit] = codes[chosen[chain], unit - first]
            for chain in range(chains if len(lateral) or len(couplings) else 0):
                change = spins[chain, unit] - own[unit - first, chain]
                for k in range(fields.shape[1] if len(couplings) and change else 0):
                    fields[chain, k] += change * couplings[unit, k]
                for other in range(len(lateral) if change else 0):
                    local_fields[chain, other] += change * lateral[unit, other]


@kernel
def _flip(
    unit: int,
    spins: Array,
    local_fields: Array,
    lateral: Array,
    fields: Array,
    couplings: Array,
    others: Array,
) -> float:
    """Flip a spin of one row, update the fields that it acts on, and return the change in a·s + ½ sᵀLs."""
    change = -2 * spins[unit]
    spins[unit] += change
    for k in range(len(others) if len(lateral) else 0):
        local_fields[others[k]] += change * lateral[unit, others[k]]
    for k in range(len(fields)):
        fields[k] += change * couplings[unit, k]
    return float(change * local_fields[unit])


@kernel
def sum_over_free(
    spins: Array,
    local_fields: Array,
    lateral: Array,
    fields: Array,
    couplings: Array,
    components: int,
    free: Array,
    columns: Array,
    values: Array,
    best: Array,
) -> Array:
    """For each row, log Σ over its free spins, less the row's own classical energy. The rows are overwritten.

    The string of the greatest weight is left in `best`. Free columns count through their values. For each
    count the other spins go in the order of a Gray code, in which each string is one flip from the last.
    """
    sums = np.empty(len(spins))
    for row in range(len(spins)):
        spin, local, field, loose = spins[row], local_fields[row], fields[row], free[row].copy()
        others, counts = np.flatnonzero(loose), 1
        for first, width, start, stop in columns:
            counts *= stop - start if loose[first] else 1
            loose[first : first + width] = False
        units, gain, peak, total = np.flatnonzero(loose), 0.0, -np.inf, 0.0
        for count in range(counts):
            digits = count
            for column in range(len(columns)):
                first, start = columns[column, 0], columns[column, 2]
                if free[row, first]:
                    digits, digit = divmod(digits, columns[column, 3] - start)
                    for bit in range(columns[column, 1]):
                        if spin[first + bit] != values[start + digit, bit]:
                            gain += _flip(first + bit, spin, local, lateral, field, couplings, others)
                    if count and digit:
                        break
            for code in range(1 << len(units)):
                if code:
                    place = 0
                    while not code >> place & 1:
                        place += 1
                    gain += _flip(units[place], spin, local, lateral, field, couplings, others)
                value = gain + log_trace(field, components, 1.0)
                if value > peak:
                    peak, total = value, 1 + total * np.exp(peak - value)
                    for unit in others:
                        best[row, unit] = spin[unit]
                elif value > peak - 50:
                    total += np.exp(value - peak)
        sums[row] = peak + np.log(total)
    return sums
