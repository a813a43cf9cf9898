"""Ragged arrays: the rows of group g are `starts[g]` up to `starts[g + 1]`."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
kernel = njit(cache=True, error_model="numpy")


class Ragged(NamedTuple):
    starts: Array
    values: Array

    @classmethod
    def of(cls, lists: pl.Series) -> "Ragged":
        values = lists.to_arrow().flatten().to_numpy(zero_copy_only=False, writable=True)
        return cls(starts_of(lists.list.len()), values)

    def series(self) -> pl.Series:
        import pyarrow as pa

        return pl.Series(pa.LargeListArray.from_arrays(self.starts, self.values))


def starts_of(sizes: ArrayLike) -> Array:
    return np.concatenate([[0], np.cumsum(np.asarray(sizes), dtype=np.int64)])


def owners_of(starts: Array) -> Array:
    """The group of each row."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def column(frame: pl.DataFrame, name: str) -> Array:
    """Writable, because Numba would compile each kernel a second time for read-only arrays."""
    return frame[name].to_numpy(writable=True)


def matrix_of(lists: pl.Series, width: int) -> Array:
    return Ragged.of(lists).values.reshape(len(lists), width)


def rows_of(matrix: Array) -> pl.Series:
    return Ragged(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel()).series()


def unit(vectors: Array) -> Array:
    """Rows of length 1. A zero row stays zero, so its similarity to anything is 0."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def has_vector(vectors: Array) -> Array:
    return np.asarray(vectors.any(axis=1))


def grouped(keys: Array, groups: int) -> Ragged:
    """For each key below `groups`, the rows that have it, in their order."""
    starts = starts_of(np.bincount(keys, minlength=groups))
    return Ragged(starts, _deal(keys.astype(np.int32, copy=True), starts[:-1].copy()))


@kernel
def _deal(keys: Array, free: Array) -> Array:
    rows = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        rows[free[keys[row]]] = row
        free[keys[row]] += 1
    return rows


@njit(cache=True, fastmath=True)
def dot(left: Array, i: int, right: Array, j: int) -> float:
    total = np.float32(0)
    for d in range(left.shape[1]):
        total += left[i, d] * right[j, d]
    return total  # type: ignore[return-value]


@kernel
def with_room(values: Array, needed: int) -> Array:
    if needed <= len(values):
        return values
    larger = np.empty(2 * needed, values.dtype)
    for i in range(len(values)):
        larger[i] = values[i]
    return larger


@kernel
def keep_best(items: Array, count: int, worth: Array, most: int) -> int:
    """Move the `most` worthiest of `items[:count]` to the front, in no order, and say how many there are."""
    low, high = 0, count
    while low < most < high:
        middle = (low + high) // 2
        pivot, items[middle] = items[middle], items[high - 1]
        bar, cut = worth[pivot], low
        for i in range(low, high - 1):  # without branches, which would be mispredicted half the time
            item = items[i]
            items[i] = items[cut]
            items[cut] = item
            cut += (worth[item] > bar) | ((worth[item] == bar) & (item < pivot))
        items[high - 1] = items[cut]
        items[cut] = pivot
        low, high = (cut + 1, high) if cut < most else (low, cut)
    return min(count, most)


def best_first(starts: Array, worth: Array) -> Array:
    """Row numbers, each group's by falling worth and then in their order. One plain sort is the fastest."""
    owners = owners_of(starts).astype(np.uint64)
    place_bits = np.uint64(int(np.diff(starts).max(initial=1)).bit_length())
    if len(starts).bit_length() + int(place_bits) > 32:
        return np.lexsort((-worth.astype(np.float32), owners))
    firsts = np.repeat(starts[:-1], np.diff(starts))
    bits = (worth.astype(np.float32) + np.float32(0)).view(np.int32)  # adding 0 turns -0 into 0
    falling = (bits ^ (~(bits >> 31) & 0x7FFFFFFF)).view(np.uint32)
    keys = (owners << np.uint64(32) | falling) << place_bits | (np.arange(len(worth)) - firsts).view(
        np.uint64
    )
    keys.sort()
    return firsts + (keys & ((np.uint64(1) << place_bits) - np.uint64(1))).view(np.int64)
