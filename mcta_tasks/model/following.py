"""What is played next. A listener's repeats count by their square root, so that a habit is not a crowd."""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.kernels import keep_best, tight_kernel
from mcta_tasks.model.plays import by_track, fetch_ahead
from mcta_tasks.model.scores import DAY
from mcta_tasks.model.together import Neighbours, room_for

FOLLOWERS, REACH = 12, 3
HALF_LIFE = 180 * DAY
SESSION_PAUSE = 30 * 60
"""Seconds without a play that end a session."""
# Side by side, so that a follower's tally is one fetch from memory.
TALLY = np.dtype([("total", "f4"), ("own_sum", "f4"), ("own_most", "f4"), ("counted_for", "i4")])


def followers_of(starts: Array, track: Array, age: Array, tracks: int) -> Neighbours:
    """A play of j that is d plays after i counts 1 / d². weight(i, j) is j's share of all that follow i."""
    found = room_for(tracks, min(tracks * FOLLOWERS, len(track) * REACH))
    tally, scratch = np.full(tracks, np.array((0, 0, 0, -1), TALLY)), np.empty((2, tracks), np.int32)
    _count(*by_track(starts, track, age, tracks, HALF_LIFE), found, tally, tally["total"], *scratch)
    return found.in_order()


@tight_kernel
def _count(
    plays: Array, rows: Ragged, found: Neighbours, tallies: Array, total: Array, touched: Array, keys: Array
) -> None:
    """A listener gives the geometric mean of their strongest sighting and of the sum of them all."""
    end = 0
    for i in range(len(total)):
        count = 0
        for n in range(rows.starts[i], rows.starts[i + 1]):
            fetch_ahead(plays, rows.values, n, 0, REACH)
            row = rows.values[n]
            user = plays[row].user
            for away in range(1, min(REACH + 1, len(plays) - row)):
                later = plays[row + away]
                if later.user != user or plays[row + away - 1].age - later.age > SESSION_PAUSE:
                    break
                if later.track == i:
                    continue
                tally, weight = tallies[later.track], plays[row].recency / away**2
                touched[count] = later.track
                count += tally.counted_for < 0
                if tally.counted_for != user:
                    tally.total += np.sqrt(tally.own_sum * tally.own_most)
                    tally.counted_for, tally.own_sum, tally.own_most = user, 0, 0
                tally.own_sum += weight
                tally.own_most = max(tally.own_most, weight)
        whole = 1.0  # an imagined listener, so that one sighting is weak evidence
        for j in touched[:count]:
            total[j] += np.sqrt(tallies[j].own_sum * tallies[j].own_most)
            whole += total[j]
        for j in touched[: keep_best(touched, count, total, FOLLOWERS, keys)]:
            found.track[end], found.weight[end] = j, total[j] / whole
            end += 1
        for j in touched[:count]:
            total[j], tallies[j].own_sum, tallies[j].own_most, tallies[j].counted_for = 0, 0, 0, -1
        found.starts[i + 1] = end
