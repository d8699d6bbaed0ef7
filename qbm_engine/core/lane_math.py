"""Random numbers, exp and log for vectors of sixteen singles, to about the last bit."""

from typing import Any

import numpy as np
from numpy.random import Generator

from qbm_engine.core.compiled import kernel_step
from qbm_engine.core.lanes import SINGLE_LANES, from_bits, load, maximum, minimum, store, to_bits, to_single
from qbm_engine.core.protocol import Array

MAX_EXPONENT = 80.0
_LN_2, _MANTISSA_BITS = 0.6931471805599453, 23
_ONE, _ROOT_OF_HALF = 0x3F800000, 0x3F3504F3
"""The bits of 1 and of √½."""
_ROUNDER = 1.5 * 2**_MANTISSA_BITS
"""Adding this to a small number leaves the nearest integer in the lowest bits."""


def seeded(random: Generator) -> Array:
    """The state of a generator for each lane."""
    return random.bit_generator.random_raw((4, SINGLE_LANES // 2)).view(np.uint32)


@kernel_step
def uniform(state: Array) -> Any:
    """The middle of one of 2²³ equal parts of (0, 1), by xoshiro128+ (Blackman and Vigna, 2021)."""
    first, second, third, fourth = load(state, 0), load(state, 1), load(state, 2), load(state, 3)
    even, odd = first ^ third, second ^ fourth
    store(state, 0, first ^ odd)
    store(state, 1, second ^ even)
    store(state, 2, even ^ (second << 9))
    store(state, 3, (odd << 11) | (odd >> 21))
    return from_bits(((first + fourth) >> 9) | _ONE) - (1 - 2.0**-24)


@kernel_step
def log(value: Any) -> Any:
    """With value = 2ᵏm and m near 1, log m = 2 artanh((m − 1)/(m + 1)) has a short series."""
    bits = to_bits(value)
    power = (bits + (_ONE - _ROOT_OF_HALF)) >> _MANTISSA_BITS
    mantissa = from_bits(bits + _ONE - (power << _MANTISSA_BITS))
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    series = 2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))
    return (to_single(power) - 127) * _LN_2 + ratio * series


@kernel_step
def exponential(state: Array) -> Any:
    """A random number with the density e⁻ˣ."""
    return 0 - log(uniform(state))


@kernel_step
def exp(value: Any) -> Any:
    """2ᵏ times the Taylor series of the rest. The argument is clipped to ±`MAX_EXPONENT`."""
    value = minimum(maximum(value, -MAX_EXPONENT), MAX_EXPONENT)
    rounded = from_bits(to_bits(value * (1 / _LN_2) + _ROUNDER))
    rest = value - (rounded - _ROUNDER) * _LN_2
    series = 1 / 6 + rest * (1 / 24 + rest * (1 / 120 + rest * (1 / 720)))
    series = 1 + rest * (1 + rest * (1 / 2 + rest * series))
    return from_bits(to_bits(series) + (to_bits(rounded) << _MANTISSA_BITS))
