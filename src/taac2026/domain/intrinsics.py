"""Two machine operations on rows of arrays, which Numba kernels cannot spell themselves."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _row_address(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    fields = context.make_array(kind)(context, builder, array)
    stride = cgutils.unpack_tuple(builder, fields.strides)[0]
    return cgutils.pointer_add(builder, fields.data, builder.mul(row, stride), cgutils.voidptr_t)


@intrinsic
def add_row(_: Any, target: Any, row: Any, source: Any, index: Any, scale: Any, width: Any) -> Any:
    """`target[row] += scale * source[index]` as one vector operation, which Numba does not find."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), width.count)
        into, start = (
            builder.bitcast(_row_address(context, builder, kind, *at), vector.as_pointer())
            for kind, at in ((target, values[0:2]), (source, values[2:4]))
        )
        scales = vector(ir.Undefined)
        for lane in range(width.count):
            scales = builder.insert_element(scales, values[4], ir.IntType(32)(lane))
        change = builder.fmul(scales, builder.load(start, align=4))
        builder.store(builder.fadd(builder.load(into, align=4), change), into, align=4)

    return types.void(target, types.intp, source, types.intp, types.float32, width), generate


@intrinsic
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """Ask for the start of `array[row]`, without waiting for it."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(
            function, [_row_address(context, builder, array, *values), word(1), word(3), word(1)]
        )

    return types.void(array, types.intp), generate
