"""A vector of eight doubles as one value inside a kernel.

Kernels work on blocks: arrays with a row for each amplitude and a lane for each of eight states. The same
gate acts on every lane, so a row is one vector operation whichever qubits the gate touches. LLVM maps the
vectors onto the processor at hand. They can be added, subtracted and multiplied.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from qbm_engine.core.compiled import kernel
from qbm_engine.core.intrinsics import intrinsic
from qbm_engine.core.protocol import Array

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class LanesType(types.Type):  # type: ignore[misc]
    """Numba's type for the vectors."""


_LANES = LanesType("Lanes")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@kernel
def blocks(count: int, rows: int) -> Array:
    """Uninitialized blocks whose rows are whole cache lines."""
    size = count * rows * LANES
    memory = np.empty(size + LANES)
    skip = -np.int64(memory.ctypes.data // 8) % LANES
    return memory[skip : skip + size].reshape(count, rows, LANES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    block = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(block.data, _VECTOR.as_pointer()), [row])


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), LANES), order))


@intrinsic(lambda block, row: block[row].copy())
def load(_: Any, block: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_LANES(block, row), emit) if block.layout == "C" else None


@intrinsic(operator.setitem)
def store(_: Any, block: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return (types.void(block, row, value), emit) if block.layout == "C" else None


@intrinsic(lambda number: np.full(LANES, number, float))
def splat(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), arguments[0], ir.IntType(32)(0))
        return _shuffled(builder, first, [0] * LANES)

    return _LANES(types.float64), emit


@intrinsic(np.maximum)
def maximum(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _LANES(left, right), emit


def shuffle(order: list[int]) -> Any:
    """A function whose result has lane `order[i]` of its argument in lane i."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffled(builder, arguments[0], order)

    return intrinsic(lambda value: value[order])(lambda _, value: (_LANES(value), emit))


_swap_1, _swap_2, _swap_4 = (shuffle([lane ^ bit for lane in range(LANES)]) for bit in (1, 2, 4))


@kernel
def flipped(value: Any, mask: int) -> Any:
    """A vector that has lane i ⊕ mask of the value in lane i."""
    value = _swap_1(value) if mask & 1 else value
    value = _swap_2(value) if mask & 2 else value
    return _swap_4(value) if mask & 4 else value


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=("contract",))

    apply = intrinsic(operation)(lambda _, left, right: (_LANES(left, right), emit))
    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
