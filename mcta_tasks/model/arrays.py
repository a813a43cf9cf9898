"""Ragged arrays: the rows of group g are `starts[g]` up to `starts[g + 1]`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from mcta_tasks.model.kernels import Array, kernel, rows_in

LANES = 32
SMALL_GROUP = 24 * LANES


class Ragged(NamedTuple):
    starts: Array
    values: Array

    @classmethod
    def of(cls, lists: pl.Series) -> Ragged:
        values = lists.explode(empty_as_null=False, keep_nulls=False)
        return cls(starts_of(lists.list.len()), values.to_numpy(writable=True))

    def select(self, groups: Array) -> Ragged:
        return Ragged(*some_groups(self, groups))

    def series(self) -> pl.Series:
        import pyarrow as pa

        # Built from buffers, since pyarrow's other constructors import pandas.
        kind, data = pa.from_numpy_dtype(self.values.dtype), pa.py_buffer(np.ascontiguousarray(self.values))
        values = pa.Array.from_buffers(kind, len(self.values), [None, data])
        buffers = [None, pa.py_buffer(self.starts)]
        return pl.Series(
            pa.Array.from_buffers(pa.large_list(kind), len(self.starts) - 1, buffers, children=[values])
        )

    @classmethod
    def unpacked(cls, packed: pl.Series, record: np.dtype) -> Ragged:
        starts = starts_of(packed.bin.size()) // record.itemsize
        data = packed.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest()).buffers()[2]
        return cls(starts, np.frombuffer(data or b"", record, count=starts[-1]))

    def packed(self) -> pl.Series:
        """A binary value for each group."""
        import pyarrow as pa

        offsets, data = self.starts * self.values.itemsize, self.values.view(np.uint8)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        return pl.Series(pa.Array.from_buffers(pa.large_binary(), len(self.starts) - 1, buffers))


def starts_of(sizes: ArrayLike) -> Array:
    starts = np.concatenate([[0], np.asarray(sizes)], dtype=np.int64, casting="unsafe")
    return np.cumsum(starts, out=starts)


@kernel
def starts_where(starts: Array, kept: Array) -> Array:
    """Of the groups, once only the rows that are `kept` are left."""
    found = np.zeros(len(starts), np.int64)
    for group in range(len(starts) - 1):
        count = found[group]
        for row in rows_in(starts, group):
            count += kept[row]
        found[group + 1] = count
    return found


def owners_of(starts: Array) -> Array:
    """The group of each row."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def column(frame: pl.DataFrame, name: str) -> Array:
    """Writable, because Numba would compile each kernel a second time for read-only arrays."""
    return frame[name].to_numpy(writable=True)


def matrix_of(lists: pl.Series, width: int = 0) -> Array:
    """`width` is needed only if there may be no row."""
    return Ragged.of(lists).values.reshape(len(lists), len(lists[0]) if len(lists) else width)


def rows_of(matrix: Array) -> pl.Series:
    return Ragged(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel()).series()


def scattered(groups: Array, matrix: Array, size: int) -> pl.Series:
    """`size` lists, which are empty but for these distinct groups, each with its row of the matrix."""
    sizes = np.bincount(groups, minlength=size) * matrix.shape[1]
    return Ragged(starts_of(sizes), matrix[np.argsort(groups)].ravel()).series()


def present_in(lists: pl.Series) -> tuple[Array, Array]:
    """The groups and the matrix again."""
    starts, values = Ragged.of(lists.fill_null([]))
    groups = np.flatnonzero(np.diff(starts))
    return groups, values.reshape(len(groups), len(values) // max(1, len(groups)) or 1)


def padded(lists: pl.Series) -> Array:
    """The matrix with a row of zeros for each empty list."""
    groups, rows = present_in(lists)
    matrix = np.zeros((len(lists), rows.shape[1]), np.float32)
    matrix[groups] = rows
    return matrix


def end_to_end(parts: Sequence[Sequence[Array]]) -> list[Array]:
    """Several tables, each `starts` and then columns, as one."""
    starts, *columns = zip(*parts, strict=True)
    return [starts_of(np.concatenate([np.diff(some) for some in starts])), *map(np.concatenate, columns)]


def some_groups(table: Sequence[Array], groups: Array | slice) -> list[Array]:
    """Of such a table. A slice copies nothing."""
    starts, *columns = table
    if isinstance(groups, slice):
        rows: Array | slice = slice(starts[groups.start], starts[groups.stop])
        starts = starts[groups.start : groups.stop + 1] - starts[groups.start]
    else:
        starts, rows = _rows_in(starts, groups)
    return [starts, *(values[rows] for values in columns)]


def _rows_in(starts: Array, groups: Array) -> Ragged:
    firsts = starts[:-1][groups]
    chosen = starts_of(starts[1:][groups] - firsts)
    return Ragged(chosen, _counted_from(firsts.astype(np.int64), chosen))


@kernel
def _counted_from(firsts: Array, starts: Array) -> Array:
    rows = np.empty(starts[-1], np.int64)
    for group in range(len(firsts)):
        for row in rows_in(starts, group):
            rows[row] = firsts[group] - starts[group] + np.int64(row)
    return rows


def unit(vectors: Array) -> Array:
    """Rows of length 1. A zero row stays zero, so its similarity to anything is 0."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def has_vector(vectors: Array) -> Array:
    return np.asarray(vectors.any(axis=1))


def grouped(keys: Array, groups: int) -> Ragged:
    """For each key below `groups`, the rows that have it, in their order."""
    return _deal(np.require(keys, np.int32, ["C", "W"]), groups)


@kernel
def _deal(keys: Array, groups: int) -> Ragged:
    sizes, rows = np.zeros(groups + 1, np.int64), np.empty(len(keys), np.int64)
    for key in keys:
        if not 0 <= key < groups:
            raise IndexError("A key has no group.")
        sizes[key + 1] += 1
    starts = sizes.cumsum()
    free = starts.copy()
    for row in range(len(keys)):
        rows[free[keys[row]]] = row
        free[keys[row]] += 1
    return Ragged(starts, rows)


@kernel
def distinct_keys(keys: Ragged, size: int) -> tuple[Ragged, Array]:
    """Each group's distinct keys but -1, and for each row which of those it has, or -1."""
    starts, distinct, found = (
        np.zeros_like(keys.starts),
        np.empty_like(keys.values),
        np.full_like(keys.values, -1),
    )
    row_of, end = np.full(size, -1, np.int32), 0
    for group in range(len(starts) - 1):
        for row in rows_in(keys.starts, group):
            key = keys.values[row]
            if key >= 0:
                if row_of[key] < starts[group]:
                    row_of[key], distinct[end] = end, key
                    end += 1
                found[row] = row_of[key]
        starts[group + 1] = end
    return Ragged(starts, distinct[:end]), found


def best_first(starts: Array, worth: Array) -> Array:
    """Row numbers, each group's by falling worth and then in their order."""
    worth = np.ascontiguousarray(worth, np.float32)
    order = _small_groups_in_order(starts, worth)
    large, rows = _rows_in(starts, np.flatnonzero(np.diff(starts) > SMALL_GROUP))
    order[rows] = rows[np.lexsort((-worth[rows], owners_of(large)))]
    return order


@kernel
def _small_groups_in_order(starts: Array, worth: Array) -> Array:
    """A row's place is the number of worthier ones. Counting vectorises, and so beats sorting by far."""
    order, own = np.full(len(worth), -1, np.int64), np.zeros(SMALL_GROUP, np.float32)
    place = np.empty(SMALL_GROUP, np.int32)
    for group in range(len(starts) - 1):
        first, size = starts[group], starts[group + 1] - starts[group]
        if size > SMALL_GROUP:
            continue
        for i in range(size):
            own[i], place[i] = worth[first + i], 0
        for rival in own[:size]:
            for i in range((size + LANES - 1) // LANES * LANES):  # whole vectors
                place[i] += np.int32(rival > own[i])
        for i in range(size):
            at = first + place[i]
            while order[at] >= 0:  # an equal one came before
                at += 1
            order[at] = first + i
    return order
