"""Tracks played close together. Each listener counts once for a pair, and recent listening counts more."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, best_first, grouped, keep_best, kernel, owners_of
from mcta_tasks.model.scores import DAY

REACH = 10
NEIGHBOURS = 60
HALF_LIFE = 120
SHRINK = 3.0


class Neighbours(NamedTuple):
    """For each track, by falling weight."""

    starts: Array
    track: Array
    weight: Array


def played_together(starts: Array, track: Array, age: Array, tracks: int) -> Neighbours:
    """weight(i, j): the share of i's listeners who played j within a few plays of it."""
    recency = (0.5 ** (age / np.float32(DAY * HALF_LIFE))).astype(np.float32)
    starts, neighbour, weight = _count(owners_of(starts), track, recency, grouped(track, tracks))
    order = best_first(starts, weight)
    return Neighbours(starts, neighbour[order], weight[order])


@kernel
def _count(user: Array, track: Array, recency: Array, plays: Ragged) -> tuple[Array, Array, Array]:
    tracks = len(plays.starts) - 1
    starts, end = np.zeros(tracks + 1, np.int64), 0
    neighbour, weight = np.empty(tracks * NEIGHBOURS, np.int32), np.empty(tracks * NEIGHBOURS, np.float32)
    total, counted_for = np.zeros(tracks, np.float32), np.full(tracks, -1, np.int32)
    touched = np.empty(tracks + 1, np.int32)
    for m in range(tracks):
        count, listeners = 0, 0.0
        for i in range(plays.starts[m + 1] - 1, plays.starts[m] - 1, -1):  # each listener's latest first
            play = plays.values[i]
            listener = user[play]
            if counted_for[m] != listener:
                counted_for[m] = listener
                listeners += recency[play]
            for other in range(max(0, play - REACH), min(len(track), play + REACH + 1)):
                j = track[other]
                if user[other] == listener and counted_for[j] != listener:
                    counted_for[j], touched[count] = listener, j
                    count += total[j] == 0
                    total[j] += recency[play] * (1 - abs(other - play) / (2 * REACH))
        for j in touched[: keep_best(touched, count, total, NEIGHBOURS)]:
            neighbour[end], weight[end] = j, total[j] / (listeners + SHRINK)
            end += 1
        for j in touched[:count]:
            total[j], counted_for[j] = 0, -1
        starts[m + 1], counted_for[m] = end, -1
    return starts, neighbour[:end], weight[:end]
