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
HIGHEST = 2**31 - 1
kernel = compiler()
# For loops that allocate nothing: without reference counting they compile and run much faster.
tight_kernel = compiler(_nrt=False)
inline_kernel = compiler(_nrt=False, inline="always")


@compiler(fastmath=True, _nrt=False, forceinline=True)
def dot(left: Array, i: int, right: Array, j: int) -> Any:
    total = np.float32(0)
    for d in range(left.shape[1]):
        total += left[i, d] * right[j, d]
    return total


@inline_kernel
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
def keep_best(items: Array, count: int, worth: Array, most: int, keys: Array) -> int:
    """Move the `most` worthiest of `items[:count]` to the front, and say how many there are.

    Ties go to the lower item. `keys` is room for `count` 32-bit integers.
    """
    if count <= most or not most:
        return min(count, most)
    for i in range(count):
        bits = np.float32(worth[np.uint32(items[i])] + np.float32(0)).view(np.int32)  # -0 becomes 0
        keys[i] = bits ^ (bits >> 31 & HIGHEST)  # in the order of the floats
    bar, reaching = _bar(keys, count, most)
    if reaching > most:
        for i in range(count):
            keys[i] = HIGHEST if keys[i] > bar else -items[i] if keys[i] == bar else -HIGHEST
        bar, _ = _bar(keys, count, most)
    kept = np.uint64(0)
    for i in range(count):  # no branches: many would be mispredicted
        items[i], items[kept] = items[kept], items[i]
        kept += np.uint64(keys[i] >= bar)
    return most


@tight_kernel
def _bar(keys: Array, count: int, most: int) -> tuple[int, int]:
    """One that `most` keys reach, or as few more as ties allow; and how many do.

    Counting vectorises, so halving the range is several times faster than quickselect.
    """
    lowest, highest = keys[0], keys[0]
    for i in range(count):
        lowest, highest = min(lowest, keys[i]), max(highest, keys[i])
    low: Any = np.int64(lowest)
    high, reaching = np.int64(highest), count
    while low < high and reaching > most:
        middle, found = np.int32((low + high + 1) >> 1), np.int32(0)
        for i in range(count):
            found = np.int32(found + (keys[i] >= middle))
        if found >= most:
            low, reaching = middle, int(found)
        else:
            high = np.int64(middle) - 1
    return low, reaching
