"""Plays as they are visited track by track, which is all over the log."""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, grouped, owners_of
from mcta_tasks.model.kernels import inline_kernel, prefetch

# Side by side, so that a play and those round it are one fetch from memory.
PLAY = np.dtype([("user", "i4"), ("track", "i4"), ("age", "i4"), ("recency", "f4")])
AHEAD = 8


def by_track(starts: Array, track: Array, age: Array, tracks: int, half_life: float) -> tuple[Array, Ragged]:
    """The listeners' plays as PLAYs, and the rows of each track's."""
    plays, recency = np.empty(len(track), PLAY), np.multiply(age, -1 / half_life, dtype=np.float32)
    plays["user"], plays["track"], plays["age"] = owners_of(starts), track, age
    plays["recency"] = np.exp2(recency, out=recency)
    return plays, grouped(track, tracks)


@inline_kernel
def fetch_ahead(plays: Array, rows: Array, n: int, before: int, after: int) -> None:
    """Start to fetch the plays round a row that comes some turns after the nth."""
    coming = rows[min(n + AHEAD, len(rows) - 1)]
    for row in range(coming - before, coming + after + 4, 4):  # four to a line of the cache
        prefetch(plays, row)
