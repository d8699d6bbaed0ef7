"""Compiled loops over spins. A spin in a field f is +1 with probability 1/(1 + exp(−2f)).

Arrays have a row for each chain. `noise` holds 32 random bits for each spin. An array with no rows stands
for couplings that the model lacks, or for a mask that leaves every unit free. Each row of `columns` is
a first unit, a width, and the range of rows of `values` that hold the spins of the column's values.
"""

import numpy as np

from qbm_engine.compiled import kernel
from qbm_engine.exchange import Array


@kernel
def _odds(strength: float) -> float:
    """exp(2r) for r ≥ 0, as a power of a series, which unlike the library's exp is vectorized.

    Its reciprocal, which is all that matters, is off by less than 10⁻¹¹.
    """
    x = strength / 32
    odds = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(6):
        odds *= odds
    return odds


@kernel
def _spin(field: float, noise: int) -> float:
    against = (noise + 0.5) * (1 + _odds(abs(field))) < 2.0**32
    return 1.0 if (field < 0) == against else -1.0


@kernel
def _log_trace(fields: Array, components: int, beta: float) -> float:
    """Σ log 2cosh(β‖f‖). One logarithm serves all units: each factor is at most 2."""
    size, total, product = len(fields) // components, 0.0, 1.0
    if components == 1:
        for unit in range(size):
            strength = beta * abs(fields[unit])
            total += strength
            product *= 1 + 1 / _odds(strength)
    else:
        z, x, y = fields[:size], fields[size : 2 * size], fields[2 * size :]
        for unit in range(size):
            strength = beta * np.sqrt(z[unit] * z[unit] + x[unit] * x[unit] + y[unit] * y[unit])
            total += strength
            product *= 1 + 1 / _odds(strength)
    return float(total + np.log(product))


@kernel
def log_traces(fields: Array, components: int, beta: float) -> Array:
    traces = np.empty(len(fields))
    for chain in range(len(fields)):
        traces[chain] = _log_trace(fields[chain], components, beta)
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


@kernel
def draw(spins: Array, fields: Array, beta: float, free: Array, noise: Array) -> None:
    """Independent spins, all at once."""
    spins, fields, free = spins.reshape(-1), fields.reshape(-1), free.reshape(-1)
    if len(free):
        for cell in range(len(spins)):
            drawn = _spin(beta * fields[cell], noise[cell])
            spins[cell] = drawn if free[cell] else spins[cell]
    else:
        for cell in range(len(spins)):
            spins[cell] = _spin(beta * fields[cell], noise[cell])


@kernel
def draw_in_turn(
    spins: Array,
    drives: Array,
    lateral: Array,
    fields: Array,
    couplings: Array,
    beta: float,
    free: Array,
    noise: Array,
) -> None:
    """Spins that feel each other, directly or through quantum units, each given all the rest."""
    trial, size = np.empty(fields.shape[1], fields.dtype), spins.shape[1]
    for chain in range(len(spins)):
        drive, field = drives[chain], fields[chain]
        trace = flipped = _log_trace(field, 3, beta) if len(couplings) else 0.0
        for unit in range(size):
            if len(free) and not free[chain, unit]:
                continue
            spin = spins[chain, unit]
            change = -(spin + spin)
            if len(couplings):
                for k in range(len(trial)):
                    trial[k] = field[k] + change * couplings[unit, k]
                flipped = _log_trace(trial, 3, beta)
            if _spin(beta * drive[unit] + spin * (trace - flipped) / 2, noise[chain * size + unit]) != spin:
                spins[chain, unit], trace = -spin, flipped
                for k in range(len(trial) if len(couplings) else 0):
                    field[k] = trial[k]
                for other in range(len(lateral)):
                    drive[other] += change * lateral[unit, other]


@kernel
def _flip(
    unit: int, spins: Array, drives: Array, lateral: Array, fields: Array, couplings: Array, others: Array
) -> float:
    """Flip a spin of one row, with its fields and the others' drives. Gives the gain in a·s + ½ sᵀLs."""
    change = -2 * spins[unit]
    spins[unit] += change
    for k in range(len(others) if len(lateral) else 0):
        drives[others[k]] += change * lateral[unit, others[k]]
    for k in range(len(fields)):
        fields[k] += change * couplings[unit, k]
    return float(change * drives[unit])


@kernel
def draw_values(
    spins: Array,
    drives: Array,
    lateral: Array,
    fields: Array,
    couplings: Array,
    beta: float,
    free: Array,
    noise: Array,
    columns: Array,
    values: Array,
) -> None:
    """Each column as a whole, from among its values, given all the rest."""
    logs, trial, size = np.empty(len(values)), np.empty(fields.shape[1], fields.dtype), spins.shape[1]
    for chain in range(len(spins)):
        for column in range(len(columns)):
            first, width, start, stop = (
                columns[column, 0],
                columns[column, 1],
                columns[column, 2],
                columns[column, 3],
            )
            if len(free) and not free[chain, first]:
                continue
            peak, total = -np.inf, 0.0
            for value in range(start, stop):
                gain = 0.0
                for k in range(len(trial) if len(couplings) else 0):
                    trial[k] = fields[chain, k]
                for unit in range(first, first + width):
                    change = values[value, unit - first] - spins[chain, unit]
                    gain += change * drives[chain, unit]
                    for other in range(first, unit if len(lateral) and change else first):
                        gain += (
                            change
                            * lateral[unit, other]
                            * (values[value, other - first] - spins[chain, other])
                        )
                    for k in range(len(trial) if len(couplings) and change else 0):
                        trial[k] += change * couplings[unit, k]
                logs[value] = beta * gain + (_log_trace(trial, 3, beta) if len(couplings) else 0.0)
                peak = max(peak, logs[value])
            for value in range(start, stop):
                logs[value] = total = total + np.exp(logs[value] - peak)
            mark, drawn = total * (noise[chain * size + first] + 0.5) / 2.0**32, start
            for value in range(start, stop - 1):
                drawn += logs[value] < mark
            for unit in range(first, first + width):
                change = values[drawn, unit - first] - spins[chain, unit]
                spins[chain, unit] += change
                for k in range(len(trial) if len(couplings) and change else 0):
                    fields[chain, k] += change * couplings[unit, k]
                for other in range(len(lateral) if change else 0):
                    drives[chain, other] += change * lateral[unit, other]


@kernel
def sum_over_free(
    spins: Array,
    drives: Array,
    lateral: Array,
    fields: Array,
    couplings: Array,
    components: int,
    free: Array,
    columns: Array,
    values: Array,
) -> Array:
    """For each row, log Σ over its free spins, less the row's own classical energy. The rows are used up.

    Free columns count through their values. For each count the other spins go in the order of a Gray code,
    in which each string is one flip away from the last.
    """
    sums = np.empty(len(spins))
    for row in range(len(spins)):
        spin, drive, field, loose = spins[row], drives[row], fields[row], free[row].copy()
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
                            gain += _flip(first + bit, spin, drive, lateral, field, couplings, others)
                    if count and digit:
                        break
            for code in range(1 << len(units)):
                if code:
                    place = 0
                    while not code >> place & 1:
                        place += 1
                    gain += _flip(units[place], spin, drive, lateral, field, couplings, others)
                value = gain + _log_trace(field, components, 1.0)
                if value > peak:
                    peak, total = value, 1 + total * np.exp(peak - value)
                elif value > peak - 50:
                    total += np.exp(value - peak)
        sums[row] = peak + np.log(total)
    return sums


@kernel
def place(table: Array, slots: Array, coefficients: Array) -> None:
    for term in range(len(slots)):
        table[slots[term]] = -coefficients[term]
