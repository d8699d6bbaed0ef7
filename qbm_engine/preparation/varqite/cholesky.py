"""Cholesky solves for one system or a batch, with no Python between the systems."""

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from qbm_engine.compiled import kernel
from qbm_engine.exchange import Array

LOWER = ord("L")
"""LAPACK's lower triangle is the upper one of an array in C order."""

# Calling LAPACK by a name, and not by its address, lets numba cache the kernel.
add_symbol("qbm_dpotrf", get_cython_function_address("scipy.linalg.cython_lapack", "dpotrf"))
_dpotrf = types.ExternalFunction("qbm_dpotrf", types.void(*[types.voidptr] * 5))


@kernel
def factor(matrices: Array, ridges: Array) -> bool:
    """Replace each A by U, where UᵀU = A + λI, and say whether all were definite. One λ may serve all."""
    size = matrices.shape[-1]
    triangle, order, failure = np.full(1, LOWER, np.uint8), np.full(1, size, np.int32), np.zeros(1, np.int32)
    for case, matrix in enumerate(matrices.reshape(-1, size, size)):
        for row in range(size):
            matrix[row, row] += ridges[case % len(ridges)]
        _dpotrf(triangle.ctypes, order.ctypes, matrix.ctypes, order.ctypes, failure.ctypes)
        if failure[0]:
            return False
    return True


@kernel
def substitute(factors: Array, vectors: Array) -> None:
    """Replace each b by x, where UᵀUx = b."""
    size = vectors.shape[-1]
    uppers = factors.reshape(-1, size, size)
    for case, x in enumerate(vectors.reshape(-1, size)):
        for i in range(size):
            x[i] = known = x[i] / uppers[case, i, i]
            for j in range(np.uint64(i + 1), np.uint64(size)):
                x[j] -= known * uppers[case, i, j]
        for i in range(size - 1, -1, -1):
            rest = x[i]
            for j in range(np.uint64(i + 1), np.uint64(size)):
                rest -= uppers[case, i, j] * x[j]
            x[i] = rest / uppers[case, i, i]
