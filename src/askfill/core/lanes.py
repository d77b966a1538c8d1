"""Eight single-precision numbers that a kernel keeps in one vector register.

numba vectorises simple loops, but it cannot hold a tile of sums in registers or solve eight
systems in step. These intrinsics let a kernel say so. They emit plain LLVM vectors, which compile
for any processor, and support ``+ - * /``. Nothing checks bounds: an array must be C-contiguous,
with `LANES` numbers from the index onwards.

numba's cache does not notice edits to this file; delete the ``__pycache__`` folders after one.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


def padded(size: int) -> int:
    """Round a size up to whole vectors."""
    return -(-size // LANES) * LANES


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="askfill.lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _is_table(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any = _VECTOR) -> Any:
    array_type, index_type = signature.args[:2]
    index = [
        context.cast(builder, part, part_type, types.intp)
        for part, part_type in zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    ]
    array = context.make_array(array_type)(context, builder, args[0])
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(first, kind.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, LANES), order))


def _broadcast(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _INDEX(0))
    return _shuffle(builder, first, [0] * LANES)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """``array[index]`` and the seven numbers after it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return (_lanes(array, index), emit) if _is_table(array) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector to ``array[index]`` and the seven places after it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return (types.void(array, index, _lanes), emit) if _is_table(array) else None


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(builder, args[0])

    return _lanes(types.float32), emit


@intrinsic
def spread(typing: Any, array: Any, index: Any) -> Any:
    """``splat(array[index])``, without the test for a negative index that slows an inner loop."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, ir.FloatType())
        return _broadcast(builder, builder.load(address))

    return (_lanes(array, index), emit) if _is_table(array) else None


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        folded = args[0]
        for step in (4, 2, 1):
            swapped = _shuffle(builder, folded, [lane ^ step for lane in range(LANES)])
            folded = builder.fadd(folded, swapped)
        return builder.extract_element(folded, _INDEX(0))

    return types.float32(_lanes), emit


@intrinsic
def root(typing: Any, vector: Any, floor: Any) -> Any:
    """The square root of each lane, or of `floor` where that is larger."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sqrt = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.sqrt.v{LANES}f32"
        )
        return builder.call(sqrt, [builder.select(builder.fcmp_ordered(">", *args), *args)])

    return _lanes(_lanes, _lanes), emit


def _define(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # "contract" lets a product and a sum fuse, and nothing else be reordered.
        return getattr(builder, instruction)(*args, flags=["contract"])

    lower_builtin(operation, _LanesType, _LanesType)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)
