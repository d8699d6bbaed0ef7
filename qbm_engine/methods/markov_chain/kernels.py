"""Compiled loops over spins. A spin in a field f is +1 with probability 1/(1 + exp(−2f)).

Arrays have a row for each chain. `noise` holds 32 random bits for each spin. An array with no rows stands
for couplings that the model lacks, or for a mask that leaves every unit free.
"""

import numpy as np

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array


@kernel
def odds_of(strength: float) -> float:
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
    against = (noise + 0.5) * (1 + odds_of(abs(field))) < 2.0**32
    return 1.0 if (field < 0) == against else -1.0


@kernel
def log_trace(fields: Array, components: int, beta: float) -> float:
    """Σ log 2cosh(β‖f‖). One logarithm serves all units: each factor is at most 2."""
    size, total, product = len(fields) // components, 0.0, 1.0
    if components == 1:
        for unit in range(size):
            strength = beta * abs(fields[unit])
            total += strength
            product *= 1 + 1 / odds_of(strength)
    else:
        z, x, y = fields[:size], fields[size : 2 * size], fields[2 * size :]
        for unit in range(size):
            strength = beta * np.sqrt(z[unit] * z[unit] + x[unit] * x[unit] + y[unit] * y[unit])
            total += strength
            product *= 1 + 1 / odds_of(strength)
    return float(total + np.log(product))


@kernel
def log_traces(fields: Array, components: int, beta: float) -> Array:
    traces = np.empty(len(fields))
    for chain in range(len(fields)):
        traces[chain] = log_trace(fields[chain], components, beta)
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
            sums[column] += 1 / odds_of(abs(peaks[column] + norms[k] - exponents[k, column]) / 2)
    return np.asarray(peaks + np.log(sums))


@kernel
def draw(spins: Array, fields: Array, beta: float, free: Array, noise: Array) -> None:
    """Draw independent spins, all at once."""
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
    local_fields: Array,
    lateral: Array,
    fields: Array,
    couplings: Array,
    beta: float,
    free: Array,
    thresholds: Array,
) -> None:
    """Draw spins that are coupled, directly or through quantum units, one at a time.

    A spin goes against its field if that is weaker than its random threshold.
    """
    trial, size = np.empty(fields.shape[1], fields.dtype), spins.shape[1]
    for chain in range(len(spins)):
        local, field = local_fields[chain], fields[chain]
        trace = flipped = log_trace(field, 3, beta) if len(couplings) else 0.0
        for unit in range(size):
            if len(free) and not free[chain, unit]:
                continue
            spin = spins[chain, unit]
            change = -(spin + spin)
            if len(couplings):
                for k in range(len(trial)):
                    trial[k] = field[k] + change * couplings[unit, k]
                flipped = log_trace(trial, 3, beta)
            pull = beta * local[unit] + spin * (trace - flipped) / 2
            if ((pull < 0) == (abs(pull) < thresholds[chain * size + unit])) != (spin > 0):
                spins[chain, unit], trace = -spin, flipped
                for k in range(len(trial) if len(couplings) else 0):
                    field[k] = trial[k]
                for other in range(len(lateral)):
                    local[other] += change * lateral[unit, other]


@kernel
def place(table: Array, slots: Array, coefficients: Array) -> None:
    for term in range(len(slots)):
        table[slots[term]] = -coefficients[term]
