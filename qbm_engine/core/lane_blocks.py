"""Sixteen rows of a matrix as a block, which has a lane for each row, and products with such a block."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from qbm_engine.core.compiled import inner_kernel, kernel_step
from qbm_engine.core.intrinsics import intrinsic
from qbm_engine.core.lanes import SINGLE_LANES, load, store
from qbm_engine.core.protocol import Array


def _plain_transpose(
    source: Array, row: int, column: int, target: Array, to_row: int, to_column: int
) -> None:
    square = source[row:, column:][:SINGLE_LANES, :SINGLE_LANES]
    target[to_row:, to_column:][:SINGLE_LANES, :SINGLE_LANES] = square.T


@intrinsic(_plain_transpose)
def _transpose(_: Any, source: Any, row: Any, column: Any, target: Any, to_row: Any, to_column: Any) -> Any:
    """Copy a square of 16×16 singles, transposed. Four rounds of interleaving its halves do that."""
    half, vector = SINGLE_LANES // 2, ir.VectorType(ir.FloatType(), SINGLE_LANES)
    low = [lane // 2 + lane % 2 * SINGLE_LANES for lane in range(SINGLE_LANES)]
    orders = [ir.VectorType(ir.IntType(32), SINGLE_LANES)([at + by for at in low]) for by in (0, half)]

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def addresses(kind: Any, matrix: Any, top: Any, left: Any) -> list[Any]:
            array = context.make_array(kind)(context, builder, matrix)
            width = builder.extract_value(array.shape, 1)
            tops = (builder.mul(builder.add(top, top.type(down)), width) for down in range(SINGLE_LANES))
            starts = (builder.gep(array.data, [builder.add(start, left)]) for start in tops)
            return [builder.bitcast(start, vector.as_pointer()) for start in starts]

        rows = [builder.load(address, align=4) for address in addresses(source, *arguments[:3])]
        for _ in range(4):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(*pair, order) for pair in pairs for order in orders]
        for value, address in zip(rows, addresses(target, *arguments[3:]), strict=True):
            builder.store(value, address, align=4)

    suited = all(kind.layout == "C" and kind.dtype == types.float32 for kind in (source, target))
    return (
        (types.void(source, types.intp, types.intp, target, types.intp, types.intp), emit) if suited else None
    )


@inner_kernel
def read_rows(values: Array, first: int, block: Array) -> None:
    """Take the rows from `first` on. Lanes beyond the last row repeat it, so a single row serves them all."""
    for lane in range(SINGLE_LANES if len(values) > 1 or not first else 0):
        number = np.uint64(min(first + lane, len(values) - 1))
        for unit in range(len(block)):
            block[unit, lane] = values[number, unit]


@inner_kernel
def read_singles(values: Array, first: int, block: Array) -> None:
    """`read_rows` for single precision, in which whole squares can be moved at once."""
    if min(len(block), len(values) - first) < SINGLE_LANES:
        read_rows(values, first, block)
        return
    for start in range(0, len(block), SINGLE_LANES):
        unit = min(start, len(block) - SINGLE_LANES)
        _transpose(values, first, unit, block, unit, 0)


@inner_kernel
def write_singles(block: Array, values: Array, first: int) -> None:
    if min(len(block), len(values) - first) < SINGLE_LANES:
        for lane in range(min(SINGLE_LANES, len(values) - first)):
            for unit in range(len(block)):
                values[np.uint64(first + lane), unit] = block[unit, lane]
        return
    for start in range(0, len(block), SINGLE_LANES):
        unit = min(start, len(block) - SINGLE_LANES)
        _transpose(block, unit, 0, values, first, unit)


@kernel_step
def fill(block: Array, numbers: Array) -> None:
    """Give every lane these numbers."""
    for row in range(len(block)):
        store(block, row, numbers[row])


@inner_kernel
def add_product(sums: Array, matrix: Array, block: Array) -> None:
    """sums += matrix @ block. Six rows at a time keep the multipliers busy, and still fit the registers."""
    for a in range(0, len(matrix), 6):
        last = len(matrix) - 1
        b, c, d, e, f = (
            min(a + 1, last),
            min(a + 2, last),
            min(a + 3, last),
            min(a + 4, last),
            min(a + 5, last),
        )
        sum_a, sum_b, sum_c = load(sums, a), load(sums, b), load(sums, c)
        sum_d, sum_e, sum_f = load(sums, d), load(sums, e), load(sums, f)
        for row in range(len(block)):
            value, k = load(block, row), np.uint64(row)
            sum_a, sum_b = sum_a + value * matrix[a, k], sum_b + value * matrix[b, k]
            sum_c, sum_d = sum_c + value * matrix[c, k], sum_d + value * matrix[d, k]
            sum_e, sum_f = sum_e + value * matrix[e, k], sum_f + value * matrix[f, k]
        for row, value in (a, sum_a), (b, sum_b), (c, sum_c), (d, sum_d), (e, sum_e), (f, sum_f):
            store(sums, row, value)
