"""A listener's tastes: the artists whom they play most, each with those whose vectors are near.

Vectors are learnt anew each week. Who anchors a taste, and the tastes' order, go by the listener's own plays
over months, so both last.
"""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, has_vector, unit
from mcta_tasks.model.kernels import dot, kernel, rows_in
from mcta_tasks.model.scores import Pairs

MOST_TASTES = 8
HALF_LIFE = 120
# Two acts share a taste if they are nearer than this share of all pairs are.
NEARER_THAN = 0.96
# Music that many played and nobody plays any more, such as carols in January, anchors no taste.
OUT_OF_SEASON = 0.02


class Tastes(NamedTuple):
    """Each listener's, by their anchors' falling weight."""

    starts: Array
    anchor: Array
    """A pair by the act that started it, counted from the listener's first."""
    size: Array
    share: Array
    """Of the listener's tracks."""
    idle: Array
    """The mean of its tracks' idle days, each by its weight."""
    weight: Array
    """As a share of the listener's."""
    leading: Array
    """If it has the act that they played most in the last month, a pair by that one; or -1."""


def threshold_of(vectors: Array, nearer_than: float = NEARER_THAN) -> float:
    """It follows the vectors' spread, so that tastes are as wide on any log."""
    present = np.flatnonzero(has_vector(vectors))
    sample = unit(vectors[present[:: 1 + len(present) // 1000]])
    cosines = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
    return round(float(np.quantile(cosines, nearer_than)), 3) if len(cosines) else 1.0


def find_tastes(
    pairs: Pairs, month_plays: Array, act: Array, in_season: Array, vectors: Array, threshold: float
) -> tuple[Tastes, Array]:
    """The tastes, and which of its listener's each pair is in, or -1.

    `act` is each track's row of `vectors`, which have length 1: its artist's, or its own if it has no artist.
    """
    weight = np.sqrt(np.maximum(pairs.score, 0)) * np.exp2(pairs.idle * np.float32(-1 / HALF_LIFE))
    weight *= np.where(in_season, np.float32(1), np.float32(OUT_OF_SEASON))[pairs.track]
    acts = Ragged(pairs.starts, act[pairs.track])
    starts, anchor, leading, taste_of = _gather(acts, weight, month_plays * (weight > 0), vectors, threshold)
    owner, members = np.repeat(np.arange(len(starts) - 1), np.diff(pairs.starts)), taste_of >= 0
    user, taste = np.repeat(np.arange(len(starts) - 1), np.diff(starts)), (starts[owner] + taste_of)[members]
    size, total, idle = (
        np.bincount(taste, values, len(user))
        for values in (None, weight[members], (weight * pairs.idle)[members])
    )
    tracks, whole = (np.bincount(owner, values, len(starts))[user] for values in (weight > 0, weight))
    return Tastes(starts, anchor, size, size / tracks, idle / total, total / whole, leading), taste_of


@kernel
def _gather(
    acts: Ragged, weight: Array, month_plays: Array, vectors: Array, threshold: float
) -> tuple[Array, Array, Array, Array]:
    """The heaviest act that is near no anchor becomes the next. In the end each act joins the nearest."""
    starts, taste_of = np.zeros_like(acts.starts), np.full(len(weight), -1, np.int8)
    anchor = np.empty((len(starts) - 1) * (MOST_TASTES + 1), np.int32)
    leading, place_of = np.full(len(anchor), -1, np.int32), np.full(len(vectors), -1, np.int32)
    most = np.diff(acts.starts).max() if len(weight) else 0
    pair, taste = np.empty(most, np.int64), np.empty(most, np.int8)
    total, month, nearness = np.empty(most), np.empty(most), np.empty(most)
    for user in range(len(starts) - 1):
        count = tastes = 0
        for row in range(acts.starts[user], acts.starts[user + 1]):
            if weight[row] > 0:
                if place_of[acts.values[row]] < 0:
                    place_of[acts.values[row]], pair[count], taste[count] = count, row, -1
                    total[count], month[count], nearness[count] = 0, 0, threshold
                    count += 1
                own = place_of[acts.values[row]]
                total[own] += weight[row]
                month[own] += month_plays[row]
        leader = month[:count].argmax() if count and month[:count].max() > 0 else -1
        while tastes <= MOST_TASTES:
            best = -1
            for own in range(count):
                is_open = taste[own] < 0 and (tastes < MOST_TASTES or own == leader)
                best = own if is_open and (best < 0 or total[own] > total[best]) else best
            if best < 0:
                break
            anchor[starts[user] + tastes], taste[best], nearness[best] = (
                pair[best] - acts.starts[user],
                tastes,
                2,
            )
            for own in range(count):
                cosine = dot(vectors, acts.values[pair[own]], vectors, acts.values[pair[best]])
                if cosine > max(nearness[own], 0):
                    taste[own], nearness[own] = tastes, cosine
            tastes += 1
        if leader >= 0:
            leading[starts[user] + taste[leader]] = pair[leader] - acts.starts[user]
        for row in rows_in(acts.starts, user):
            taste_of[row] = taste[place_of[acts.values[row]]] if weight[row] > 0 else -1
        for own in range(count):
            place_of[acts.values[pair[own]]] = -1
        starts[user + 1] = starts[user] + tastes
    return starts, anchor[: starts[-1]], leading[: starts[-1]], taste_of
