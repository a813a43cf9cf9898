"""What is played next. A listener's repeats count by their square root, so that a habit is not a crowd."""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, best_first, grouped, owners_of
from mcta_tasks.model.kernels import keep_best, prefetch, tight_kernel
from mcta_tasks.model.scores import DAY
from mcta_tasks.model.together import Neighbours

FOLLOWERS, REACH = 12, 3
HALF_LIFE = 180 * DAY
SESSION_PAUSE = 30 * 60
"""Seconds without a play that end a session."""
# A track's plays lie all over the log, so each is fetched so many turns before it is needed.
AHEAD = 8
# Side by side, so that a follower's tally is one fetch from memory.
TALLY = np.dtype([("total", "f4"), ("own_sum", "f4"), ("own_most", "f4"), ("counted_for", "i4")])


def followers_of(starts: Array, track: Array, age: Array, tracks: int) -> Neighbours:
    """A play of j that is d plays after i counts 1 / d². weight(i, j) is j's share of all that follow i."""
    opens = np.append(np.diff(age, prepend=age[:1]) < -SESSION_PAUSE, True)
    opens[starts] = True
    room = min(tracks * FOLLOWERS, len(track) * REACH)
    found = Neighbours(np.zeros(tracks + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32))
    recency = np.exp2(age * np.float32(-1 / HALF_LIFE), dtype=np.float32)
    user, tally = owners_of(starts), np.full(tracks, np.array((0, 0, 0, -1), TALLY))
    scratch = *(tally[name] for name in TALLY.names or ()), *np.empty((2, tracks), np.int32)
    _count(user, track, opens, recency, grouped(track, tracks), found, *scratch)
    order = best_first(found.starts, found.weight[: found.starts[-1]])
    return Neighbours(found.starts, found.track[order], found.weight[order])


@tight_kernel
def _count(
    user: Array,
    track: Array,
    opens: Array,
    recency: Array,
    plays: Ragged,
    found: Neighbours,
    total: Array,
    own_sum: Array,
    own_most: Array,
    counted_for: Array,
    touched: Array,
    keys: Array,
) -> None:
    """A listener gives the geometric mean of their strongest sighting and of the sum of them all."""
    end = 0
    for i in range(len(total)):
        count = 0
        for n in range(plays.starts[i], plays.starts[i + 1]):
            play, coming = plays.values[n], plays.values[min(n + AHEAD, len(track) - 1)]
            prefetch(user, coming)
            prefetch(track, coming)
            prefetch(opens, coming)
            prefetch(recency, coming)
            for away in range(1, REACH + 1):
                if opens[play + away]:
                    break
                j, weight = track[play + away], recency[play] / away**2
                if j == i:
                    continue
                if counted_for[j] < 0:
                    touched[count] = j
                    count += 1
                if counted_for[j] != user[play]:
                    total[j] += np.sqrt(own_sum[j] * own_most[j])
                    counted_for[j], own_sum[j], own_most[j] = user[play], 0, 0
                own_sum[j] += weight
                own_most[j] = max(own_most[j], weight)
        whole = 1.0  # an imagined listener, so that one sighting is weak evidence
        for j in touched[:count]:
            total[j] += np.sqrt(own_sum[j] * own_most[j])
            whole += total[j]
        for j in touched[: keep_best(touched, count, total, FOLLOWERS, keys)]:
            found.track[end], found.weight[end] = j, total[j] / whole
            end += 1
        for j in touched[:count]:
            total[j], own_sum[j], own_most[j], counted_for[j] = 0, 0, 0, -1
        found.starts[i + 1] = end
