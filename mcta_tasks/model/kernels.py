"""The small loops that many others share."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from mcta_tasks.model.compiling import compiler

Array = NDArray[Any]
kernel = compiler()
# For loops that allocate nothing: without reference counting they compile and run much faster.
tight_kernel = compiler(_nrt=False)


@compiler(fastmath=True, _nrt=False)
def dot(left: Array, i: int, right: Array, j: int) -> Any:
    total = np.float32(0)
    for d in range(left.shape[1]):
        total += left[i, d] * right[j, d]
    return total


@compiler(_nrt=False, inline="always")
def rows_in(starts: Array, group: int) -> range:
    """Unsigned, so that indexing by them need not allow for a negative index."""
    return range(np.uint64(starts[group]), np.uint64(starts[group + 1]))


def row_adder(width: int) -> Any:
    """`add(target, i, source, j, scale)` is `target[i] += scale * source[j]` in one vector instruction.

    Both are contiguous float32 matrices this wide. Numba itself vectorises only long loops.
    """
    row = ir.VectorType(ir.FloatType(), width)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(at: int) -> Any:
            matrix = context.make_array(signature.args[at])(context, builder, arguments[at])
            first = builder.mul(arguments[at + 1], cgutils.intp_t(width))
            return builder.bitcast(builder.gep(matrix.data, [first]), row.as_pointer())

        scale = row(None)
        for lane in range(width):
            scale = builder.insert_element(scale, arguments[4], cgutils.int32_t(lane))
        added = builder.fmul(builder.load(address(2), align=4), scale)
        builder.store(builder.fadd(builder.load(address(0), align=4), added), address(0), align=4)

    matrix = types.float32[:, ::1]
    signature = types.void(matrix, types.intp, matrix, types.intp, types.float32)
    return intrinsic(lambda context, target, i, source, j, scale: (signature, generate))


_intrinsic: Any = intrinsic


@_intrinsic
def prefetch(context: Any, values: Any, i: Any) -> Any:
    """Start to bring `values[i]` into the cache, and do not wait for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(values)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])  # to read, to keep, as data

    return types.void(values, types.intp), generate


@kernel
def with_room(values: Array, needed: int) -> Array:
    if needed <= len(values):
        return values
    larger = np.empty(2 * needed, values.dtype)
    for i in range(len(values)):
        larger[i] = values[i]
    return larger


@tight_kernel
def keep_best(items: Array, count: int, worth: Array, most: int) -> int:
    """Move the `most` worthiest of `items[:count]` to the front, in no order, and say how many there are."""
    low, high = 0, count
    while low < most < high:
        middle = (low + high) // 2
        pivot, items[middle] = items[middle], items[high - 1]
        bar, cut = worth[pivot], np.uint64(low)
        for i in range(np.uint64(low), np.uint64(high - 1)):  # no branches: half would be mispredicted
            item = items[i]
            items[i] = items[cut]
            items[cut] = item
            value = worth[np.uint32(item)]
            cut += np.uint64((value > bar) | ((value == bar) & (item < pivot)))
        items[high - 1] = items[cut]
        items[cut] = pivot
        place: Any = np.int64(cut)
        low, high = (place + 1, high) if place < most else (low, place)
    return min(count, most)
