"""Lists as the packed items that are stored and published, and back."""

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.serving.edition import FULL_SCORE, ITEM

ITEM_TYPE = np.dtype(ITEM)


def pack(starts: Array, track: Array, reason: Array | int, also: Array | int, score: Array) -> pl.Series:
    """A binary value for each group."""
    items = np.empty(len(track), ITEM_TYPE)
    items["track"], items["reason"], items["also"] = track, reason, also
    items["score"] = score * FULL_SCORE + 0.5
    return Ragged(starts, items).packed().alias("items")


def unpack(packed: pl.Series) -> Ragged:
    return Ragged.unpacked(packed, ITEM_TYPE)
