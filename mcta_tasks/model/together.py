"""Tracks played close together. Each listener counts once for a pair, however often they play it."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, best_first, grouped, owners_of
from mcta_tasks.model.kernels import keep_best, tight_kernel
from mcta_tasks.model.scores import DAY, HOUR

NEIGHBOURS = 24
HALF_LIFE = 365 * DAY
# A track counts for less the more plays away it is, if it came before, and if a long pause lies between.
REACH = 6
_AWAY = np.abs(np.arange(-REACH, REACH + 1))
CLOSENESS = (1 - _AWAY / (2 * REACH)) * np.maximum(_AWAY, 1) ** -0.3 * np.repeat([0.6, 1], [REACH, REACH + 1])
PAUSE, AFTER_PAUSE = 2 * HOUR, 0.4
# Imagined listeners who played nothing with it, so that one listener is weak evidence.
SHRINK = 2


class Neighbours(NamedTuple):
    """For each track, by falling weight."""

    starts: Array
    track: Array
    weight: Array


def played_together(starts: Array, track: Array, age: Array, tracks: int) -> Neighbours:
    """weight(i, j) is the share of i's listeners who played j close to it, recent ones counting more."""
    room = min(tracks * NEIGHBOURS, len(track) * 2 * REACH)
    found = Neighbours(np.zeros(tracks + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32))
    recency = np.exp2(age * np.float32(-1 / HALF_LIFE), dtype=np.float32)
    scratch = *np.zeros((2, tracks), np.float32), *np.full((2, tracks + 1), -1, np.int32)
    _count(owners_of(starts), track, age, recency, grouped(track, tracks), found, *scratch)
    order = best_first(found.starts, found.weight[: found.starts[-1]])
    return Neighbours(found.starts, found.track[order], found.weight[order])


@tight_kernel
def _count(
    user: Array,
    track: Array,
    age: Array,
    recency: Array,
    plays: Ragged,
    found: Neighbours,
    total: Array,
    closest: Array,
    counted_for: Array,
    touched: Array,
) -> None:
    end = 0
    for m in range(len(total)):
        count, listeners, listener = 0, 0.0, -1
        for i in range(plays.starts[m + 1] - 1, plays.starts[m] - 1, -1):  # each listener's latest first
            play = plays.values[i]
            listeners += recency[play] * (user[play] != listener)
            listener = user[play]
            for other in range(max(0, play - REACH), min(len(track), play + REACH + 1)):
                j = track[other]
                if user[other] != listener or j == m:
                    continue
                paused = AFTER_PAUSE if abs(age[other] - age[play]) > PAUSE else 1.0
                weight = recency[play] * CLOSENESS[other - play + REACH] * paused
                before = closest[j] * (counted_for[j] == listener)
                closest[j], counted_for[j], touched[count] = max(before, weight), listener, j
                count += total[j] == 0
                total[j] += closest[j] - before
        for j in touched[: keep_best(touched, count, total, NEIGHBOURS)]:
            found.track[end], found.weight[end] = j, total[j] / (listeners + SHRINK)
            end += 1
        for j in touched[:count]:
            total[j], counted_for[j] = 0, -1
        found.starts[m + 1] = end
