"""Chunks and samples follow from a hash of the listener's id, so they are the same on every machine."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.kernels import inline_kernel, kernel


def fingerprints(ids: pl.Series) -> Array:
    """64 bits for each id, by FNV-1a. Polars' own hash may change from one version to the next."""
    starts, text = Ragged.unpacked(ids.cast(pl.Binary), np.dtype(np.uint8))
    return _fnv(text, starts)


def numbers_of(keys: ArrayLike, known: ArrayLike, numbers: ArrayLike | None = None) -> Array:
    """For each fingerprint, the number of the known one that equals it, by default its row; or -1."""
    rows = _rows_among(*(np.require(np.asarray(some), np.uint64, ["C", "W"]) for some in (keys, known)))
    return rows if numbers is None else np.append(numbers, np.int32(-1))[rows]


def listener_hashes(user_ids: pl.Series) -> Array:
    """What picks each listener's chunk, and their place in a sample."""
    return stir(fingerprints(user_ids))


def stir(numbers: Array) -> Array:
    """Evenly spread 32-bit hashes of 64-bit numbers."""
    return (mix(numbers) >> 32).astype(np.uint32)


def mix(numbers: Array) -> Array:
    """SplitMix64's finaliser, less its last shift."""
    x = numbers.astype(np.uint64)
    x = (x ^ x >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    return (x ^ x >> 27) * np.uint64(0x94D049BB133111EB)


@kernel
def _rows_among(keys: Array, known: Array) -> Array:
    """A hash table, which takes a third of the time of Polars' join."""
    table, found = np.full(4 * len(known) + 1, -1, np.int32), np.empty(len(keys), np.int32)
    for row in range(len(known)):
        table[_slot(known[row], known, table)] = row
    for i in range(len(keys)):
        found[i] = table[_slot(keys[i], known, table)]
    return found


@inline_kernel
def _slot(key: Any, known: Array, table: Array) -> int:
    """The key's own, or the free one that it would take. The last quarter is room to run on into."""
    slot = np.int64(
        (key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) * np.uint64(3 * len(known)) >> np.uint64(32)
    )
    while table[slot] >= 0 and known[table[slot]] != key:
        slot += np.int64(1)
    return int(slot)


@kernel
def _fnv(text: Array, starts: Array) -> Array:
    hashes = np.empty(len(starts) - 1, np.uint64)
    for row in range(len(hashes)):
        value = np.uint64(0xCBF29CE484222325)
        for i in range(starts[row], starts[row + 1]):
            value = (value ^ np.uint64(text[i])) * np.uint64(0x100000001B3)
        hashes[row] = value
    return hashes
