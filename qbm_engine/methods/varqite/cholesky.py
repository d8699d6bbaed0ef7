"""Cholesky solves for a batch of systems, with no Python between the systems."""

import numpy as np
from llvmlite.binding import add_symbol
from numba import config, types
from numba.extending import get_cython_function_address
from scipy.linalg import lapack

from qbm_engine.core.compiled import kernel
from qbm_engine.core.protocol import Array

LOWER = np.array([ord("L")], np.uint8)
"""LAPACK's lower triangle is the upper one of an array in C order."""

# Calling LAPACK by a name, and not by its address, lets numba cache the kernel.
add_symbol("qbm_dpotrf", get_cython_function_address("scipy.linalg.cython_lapack", "dpotrf"))
_dpotrf = types.ExternalFunction("qbm_dpotrf", types.void(*[types.voidptr] * 5))


def _factor_by_scipy(upper: Array) -> bool:
    return bool(lapack.dpotrf(upper.T, lower=True, overwrite_a=True)[1] == 0)


@kernel
def _factor_by_lapack(upper: Array) -> bool:
    """Factor in place by LAPACK. Numba's `np.linalg.cholesky` takes twice as long from 200 angles on."""
    order, failure = np.empty(1, np.int32), np.empty(1, np.int32)
    order[0] = len(upper)
    _dpotrf(LOWER.ctypes, order.ctypes, upper.ctypes, order.ctypes, failure.ctypes)
    return bool(failure[0] == 0)


_factor_in_place = _factor_by_scipy if config.DISABLE_JIT else _factor_by_lapack


@kernel
def factor(matrices: Array, ridges: Array, uppers: Array) -> bool:
    """Write each U with UᵀU = A + λI, and return whether all were positive definite. One λ may serve all."""
    size = matrices.shape[1]
    for case, upper in enumerate(uppers):
        for i in range(size):
            for j in range(size):
                upper[i, j] = matrices[case, i, j]
            upper[i, i] += ridges[case % len(ridges)]
        if not _factor_in_place(upper):
            return False
    return True


@kernel
def solve(uppers: Array, vectors: Array) -> Array:
    """Solve UᵀUx = b for each factor U and vector b."""
    size, solutions = vectors.shape[1], vectors.copy()
    for case, x in enumerate(solutions):
        for i in range(size):
            x[i] = known = x[i] / uppers[case, i, i]
            for j in range(np.uint64(i + 1), np.uint64(size)):
                x[j] -= known * uppers[case, i, j]
        for i in range(size - 1, -1, -1):
            rest = x[i]
            for j in range(np.uint64(i + 1), np.uint64(size)):
                rest -= uppers[case, i, j] * x[j]
            x[i] = rest / uppers[case, i, i]
    return solutions
