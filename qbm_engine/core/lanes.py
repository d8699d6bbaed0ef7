"""A vector of eight doubles, or of sixteen 32-bit numbers, as one value inside a kernel.

Kernels work on blocks: arrays whose rows are vectors, with a lane for each of several states or chains. Every
lane takes the same steps, so a row is one vector operation. LLVM maps the vectors onto the processor at hand.
They have NumPy's operators, and a scalar operand stands for a vector with that number in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from qbm_engine.core.compiled import kernel
from qbm_engine.core.intrinsics import intrinsic
from qbm_engine.core.protocol import Array

LANES, SINGLE_LANES = 8, 16


class LanesType(types.Type):  # type: ignore[misc]
    """Numba's type for the vectors."""

    def __init__(self, element: Any, machine_element: Any, count: int) -> None:
        self.element, self.vector = element, ir.VectorType(machine_element, count)
        super().__init__(f"Lanes({element})")


_DOUBLES = LanesType(types.float64, ir.DoubleType(), LANES)
_SINGLES = LanesType(types.float32, ir.FloatType(), SINGLE_LANES)
_WORDS = LanesType(types.uint32, ir.IntType(32), SINGLE_LANES)
_MASKS = LanesType(types.boolean, ir.IntType(1), SINGLE_LANES)
_ROWS = {kind.element: kind for kind in (_DOUBLES, _SINGLES, _WORDS)}
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


@kernel
def blocks(count: int, rows: int) -> Array:
    """Uninitialized blocks of doubles whose rows are whole cache lines."""
    size = count * rows * LANES
    memory = np.empty(size + LANES)
    skip = -np.int64(memory.ctypes.data // 8) % LANES
    return memory[skip : skip + size].reshape(count, rows, LANES)


@kernel
def single_block(rows: int) -> Array:
    """One such block of single precision."""
    return np.asarray(blocks(1, rows)[0].view(np.float32))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    block = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(block.data, _ROWS[signature.args[0].dtype].vector.as_pointer()), [row])


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    positions = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(vector, vector, positions)


def _vector(context: Any, builder: Any, value: Any, given: Any, kind: LanesType) -> Any:
    if given == kind:
        return value
    number = context.cast(builder, value, given, kind.element)
    first = builder.insert_element(ir.Constant(kind.vector, None), number, ir.IntType(32)(0))
    return _shuffled(builder, first, [0] * kind.vector.count)


@intrinsic(lambda block, row: block[row].copy())
def load(_: Any, block: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_ROWS[block.dtype](block, row), emit) if block.layout == "C" else None


@intrinsic(operator.setitem)
def store(_: Any, block: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _vector(context, builder, arguments[2], value, _ROWS[block.dtype])
        builder.store(vector, _address(context, builder, signature, arguments), align=4)

    return (types.void(block, row, value), emit) if block.layout == "C" else None


def _splat(kind: LanesType) -> Any:
    def typed(_: Any, number: Any) -> Any:
        return kind(number), lambda context, builder, _, given: _vector(
            context, builder, given[0], number, kind
        )

    return intrinsic(lambda number: np.full(kind.vector.count, number, kind.element.name))(typed)


splat, single_splat = _splat(_DOUBLES), _splat(_SINGLES)


def _conversion(plain: Callable[[Array], Array], instruction: str, source: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(arguments[0], target.vector)

    return intrinsic(plain)(lambda _, value: (target(source), emit))


to_bits = _conversion(lambda value: value.astype(np.float32).view(np.uint32), "bitcast", _SINGLES, _WORDS)
from_bits = _conversion(lambda value: value.view(np.float32), "bitcast", _WORDS, _SINGLES)
to_single = _conversion(lambda value: value.view(np.int32).astype(np.float32), "sitofp", _WORDS, _SINGLES)


@intrinsic(np.sqrt)
def sqrt(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = ir.FunctionType(_SINGLES.vector, [_SINGLES.vector]), f"llvm.sqrt.v{SINGLE_LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return _SINGLES(_SINGLES), emit


@intrinsic(np.where)
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _vector(context, builder, arguments[1], chosen, _SINGLES)
        return builder.select(arguments[0], first, _vector(context, builder, arguments[2], other, _SINGLES))

    return _SINGLES(_MASKS, chosen, other), emit


@intrinsic(np.any)
def any_lane(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = ir.IntType(SINGLE_LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(arguments[0], bits), bits(0))

    return types.boolean(_MASKS), emit


@intrinsic(np.max)
def largest(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for bit in (8, 4, 2, 1):
            other = _shuffled(builder, vector, [lane ^ bit for lane in range(SINGLE_LANES)])
            vector = builder.select(builder.fcmp_ordered(">", vector, other), vector, other)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_SINGLES), emit


def shuffle(order: list[int]) -> Any:
    """A function whose result has lane `order[i]` of its argument in lane i."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffled(builder, arguments[0], order)

    return intrinsic(lambda value: value[order])(lambda _, value: (_DOUBLES(value), emit))


_swap_1, _swap_2, _swap_4 = (shuffle([lane ^ bit for lane in range(LANES)]) for bit in (1, 2, 4))


@kernel
def flipped(value: Any, mask: int) -> Any:
    """A vector that has lane i ⊕ mask of the value in lane i."""
    value = _swap_1(value) if mask & 1 else value
    value = _swap_2(value) if mask & 2 else value
    return _swap_4(value) if mask & 4 else value


def _define(operation: Any, instruction: Callable[[Any, Any, Any], Any], result: Any = None) -> None:
    """Let kernels apply an operation to two vectors, or to a vector and a number."""

    def kind_of(*operands: Any) -> Any:
        return next((operand for operand in operands if isinstance(operand, LanesType)), None)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, operands = kind_of(*signature.args), zip(arguments, signature.args, strict=True)
        return instruction(builder, *(_vector(context, builder, *operand, kind) for operand in operands))

    type_callable(operation)(
        lambda _: lambda left, right: (kind := kind_of(left, right)) and (result or kind)
    )
    for operands in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(operation, *operands)(emit)


def _instruction(for_floats: str | None, for_integers: str | None) -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        if isinstance(left.type.element, ir.IntType):
            return getattr(builder, str(for_integers))(left, right)
        return getattr(builder, str(for_floats))(left, right, flags=("contract",))

    return emit


def _comparison(relation: str) -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        integers = isinstance(left.type.element, ir.IntType)
        return (builder.icmp_unsigned if integers else builder.fcmp_ordered)(relation, left, right)

    return emit


def _extreme(relation: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, left, right: builder.select(
        _comparison(relation)(builder, left, right), left, right
    )


def minimum(left: Any, right: Any) -> Any:
    return np.minimum(left, right)


def maximum(left: Any, right: Any) -> Any:
    return np.maximum(left, right)


_define(operator.add, _instruction("fadd", "add"))
_define(operator.sub, _instruction("fsub", "sub"))
_define(operator.mul, _instruction("fmul", "mul"))
_define(operator.truediv, _instruction("fdiv", None))
_define(operator.and_, _instruction(None, "and_"))
_define(operator.or_, _instruction(None, "or_"))
_define(operator.xor, _instruction(None, "xor"))
_define(operator.lshift, _instruction(None, "shl"))
_define(operator.rshift, _instruction(None, "lshr"))
_define(operator.lt, _comparison("<"), _MASKS)
_define(operator.gt, _comparison(">"), _MASKS)
_define(operator.eq, _comparison("=="), _MASKS)
_define(minimum, _extreme("<"))
_define(maximum, _extreme(">"))
