"""Lists as the packed items that are stored and published, and back."""

import numpy as np
import polars as pl
import pyarrow as pa

from mcta_tasks.model.arrays import Array, starts_of
from mcta_tasks.serving.edition import FULL_SCORE, ITEM

ITEM_TYPE = np.dtype(ITEM)


def pack(starts: Array, track: Array, reason: Array | int, also: Array | int, score: Array) -> pl.Series:
    """A binary value for each group."""
    items = np.empty(len(track), ITEM_TYPE)
    items["track"], items["reason"], items["also"] = track, reason, also
    items["score"] = score * FULL_SCORE + 0.5
    buffers = [None, pa.py_buffer(starts * ITEM_TYPE.itemsize), pa.py_buffer(items.view(np.uint8))]
    return pl.Series("items", pa.Array.from_buffers(pa.large_binary(), len(starts) - 1, buffers))


def unpack(packed: pl.Series) -> tuple[Array, Array]:
    """Where each list starts, and all the items end to end."""
    starts = starts_of(packed.bin.size()) // ITEM_TYPE.itemsize
    data = packed.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest()).buffers()[2]
    return starts, np.frombuffer(data or b"", ITEM_TYPE, count=starts[-1])
