"""Chunks and samples follow from a hash of the listener's id, so they are the same on every machine."""

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.kernels import kernel


def fingerprints(ids: pl.Series) -> Array:
    """64 bits for each id, by FNV-1a. Polars' own hash may change from one version to the next."""
    starts, text = Ragged.unpacked(ids.cast(pl.Binary), np.dtype(np.uint8))
    return _fnv(text, starts)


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
def _fnv(text: Array, starts: Array) -> Array:
    hashes = np.empty(len(starts) - 1, np.uint64)
    for row in range(len(hashes)):
        value = np.uint64(0xCBF29CE484222325)
        for i in range(starts[row], starts[row + 1]):
            value = (value ^ np.uint64(text[i])) * np.uint64(0x100000001B3)
        hashes[row] = value
    return hashes
