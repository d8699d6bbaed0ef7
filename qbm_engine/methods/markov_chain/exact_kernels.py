"""Compiled loops for sums over spins, in double precision. `network` defines the symbols.

Arrays have a row for each string of spins. `columns` and `values` are the arrays of a `Columns`.
"""

import numpy as np

from qbm_engine.core.compiled import inner_kernel, kernel
from qbm_engine.core.protocol import Array


@inner_kernel
def _odds(strength: float) -> float:
    """exp(2r) for r ≥ 0, as a power of a series, which unlike the library's exp is vectorized.

    Its reciprocal, which is all that matters, is off by less than 10⁻¹¹.
    """
    x = strength / 32
    odds = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(6):
        odds *= odds
    return odds


@inner_kernel
def _log_trace(fields: Array, components: int) -> float:
    """Σ log 2cosh(‖f‖). One logarithm serves all units: each factor is at most 2."""
    size, total, product = len(fields) // components, 0.0, 1.0
    if components == 1:
        for unit in range(size):
            strength = abs(fields[unit])
            total += strength
            product *= 1 + 1 / _odds(strength)
    else:
        z, x, y = fields[:size], fields[size : 2 * size], fields[2 * size :]
        for unit in range(size):
            strength = np.sqrt(z[unit] * z[unit] + x[unit] * x[unit] + y[unit] * y[unit])
            total += strength
            product *= 1 + 1 / _odds(strength)
    return float(total + np.log(product))


@kernel
def log_traces(fields: Array, components: int) -> Array:
    traces = np.empty(len(fields))
    for chain in range(len(fields)):
        traces[chain] = _log_trace(fields[chain], components)
    return traces


@kernel
def log_mixture(exponents: Array, norms: Array) -> Array:
    """log Σₖ exp(exponents[k] − norms[k]), for each column."""
    peaks, sums = np.full(exponents.shape[1], -np.inf), np.zeros(exponents.shape[1])
    for k in range(len(norms)):
        for column in range(len(peaks)):
            value = exponents[k, column] - norms[k]
            peaks[column] = value if value > peaks[column] else peaks[column]
    for k in range(len(norms)):
        for column in range(len(peaks)):
            sums[column] += 1 / _odds(abs(peaks[column] + norms[k] - exponents[k, column]) / 2)
    return np.asarray(peaks + np.log(sums))


@inner_kernel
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
                value = gain + _log_trace(field, components)
                if value > peak:
                    peak, total = value, 1 + total * np.exp(peak - value)
                    for unit in others:
                        best[row, unit] = spin[unit]
                elif value > peak - 50:
                    total += np.exp(value - peak)
        sums[row] = peak + np.log(total)
    return sums
