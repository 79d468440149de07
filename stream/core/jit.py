"""How kernels are compiled, and a sixteen-float SIMD value for them to compute with.

The hot loops are too short and too irregular for LLVM to vectorise by itself. `Lanes` is
one LLVM vector, which becomes one AVX-512, two AVX2 or four NEON registers.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from stream.core.arrays import Floats
from stream.core.kernel_cache import KernelCache

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Division by zero gives NaN, as in numpy."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # no folder can be written, so every start compiles
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return -(-count // WIDTH) * WIDTH


def aligned(values: Floats) -> Floats:
    """A copy that starts on a cache line, so that no vector straddles two."""
    room = np.empty(values.size + WIDTH, np.float32)
    start = -room.ctypes.data // room.itemsize % WIDTH
    copy = room[start : start + values.size].reshape(values.shape)
    copy[...] = values
    return copy


if TYPE_CHECKING:

    class Lanes:
        def __add__(self, other: "Lanes") -> "Lanes": ...
        def __sub__(self, other: "Lanes") -> "Lanes": ...
        def __mul__(self, other: "Lanes") -> "Lanes": ...

    def load(array: Floats, index: tuple[Any, ...]) -> Lanes: ...
    def store(array: Floats, index: tuple[Any, ...], value: Lanes) -> None: ...
    def spread(value: Any) -> Lanes: ...
    def maximum(a: Lanes, b: Lanes) -> Lanes: ...
    def minimum(a: Lanes, b: Lanes) -> Lanes: ...

else:

    class _LanesType(types.Type):
        pass

    _lanes = _LanesType("Lanes")
    register_model(_LanesType)(lambda dmm, kind: models.PrimitiveModel(dmm, kind, _VECTOR))

    def _address(context, builder, signature, args):
        array_type, index_type = signature.args[:2]
        array = context.make_array(array_type)(context, builder, args[0])
        index = [
            context.cast(builder, value, kind, types.intp)
            for value, kind in zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
        ]
        element = cgutils.get_item_pointer(context, builder, array_type, array, index)
        return builder.bitcast(element, _VECTOR.as_pointer())

    @intrinsic
    def load(_, array, index):
        """The sixteen floats from `array[index]` on."""

        def emit(context, builder, signature, args):
            return builder.load(_address(context, builder, signature, args), align=4)

        return _lanes(array, index), emit

    @intrinsic
    def store(_, array, index, value):
        """Write sixteen floats from `array[index]` on."""

        def emit(context, builder, signature, args):
            builder.store(args[2], _address(context, builder, signature, args), align=4)

        return types.none(array, index, value), emit

    @intrinsic
    def spread(_, value):
        """`value` in every lane."""

        def emit(context, builder, signature, args):
            first = builder.insert_element(_VECTOR(ir.Undefined), args[0], ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

        return _lanes(types.float32), emit

    def _lanewise(instruction):
        @intrinsic
        def apply(_, a, b):
            return _lanes(_lanes, _lanes), lambda _, builder, __, args: instruction(builder, *args)

        return apply

    def _define(symbol, instruction):
        apply = _lanewise(lambda builder, a, b: instruction(builder, a, b, flags=["contract"]))
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _lanes else None)

    maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
    minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
    _define(operator.add, ir.IRBuilder.fadd)
    _define(operator.sub, ir.IRBuilder.fsub)
    _define(operator.mul, ir.IRBuilder.fmul)


@kernel
def affine(x: Floats, weights: Floats, out: Floats) -> None:
    """out (N,) = x (M,) @ weights[:M] + weights[M], where N is a whole number of vectors."""
    # Most inputs after a ReLU are 0. Skipping their rows saves memory traffic, the real limit.
    rows, count = np.zeros(len(x) + 4, np.uint32), 0
    values = np.zeros(len(x) + 4, np.float32)
    for row in range(len(x)):
        rows[count], values[count] = row, x[row]
        count += x[row] != 0
    for column in range(0, len(out), WIDTH):
        a, b, c, d = load(weights, (len(x), column)), spread(0), spread(0), spread(0)
        for i in range(0, count, 4):  # four sums, so that none waits for another
            a = a + spread(values[i]) * load(weights, (rows[i], column))
            b = b + spread(values[i + 1]) * load(weights, (rows[i + 1], column))
            c = c + spread(values[i + 2]) * load(weights, (rows[i + 2], column))
            d = d + spread(values[i + 3]) * load(weights, (rows[i + 3], column))
        store(out, (column,), (a + b) + (c + d))
