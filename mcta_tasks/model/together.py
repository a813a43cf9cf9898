"""Tracks played close together. Each listener counts once for a pair, however often they play it."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, best_first, grouped, owners_of, some_groups, starts_where
from mcta_tasks.model.kernels import inline_kernel, keep_best, kernel, prefetch, rows_in, tight_kernel
from mcta_tasks.model.scores import DAY, HOUR

NEIGHBOURS = 24
HALF_LIFE = 365 * DAY
# A track counts for less the more plays away it is, if it came before, and if a long pause lies between.
REACH = 10
_AWAY = np.abs(np.arange(-REACH, REACH + 1))
CLOSENESS = (1 - _AWAY / (2 * REACH)) * np.maximum(_AWAY, 1) ** -0.3 * np.repeat([0.6, 1], [REACH, REACH + 1])
PAUSE, AFTER_PAUSE = 2 * HOUR, 0.4
# Imagined listeners who played nothing with it, so that one listener is weak evidence.
SHRINK = 2
AHEAD = 4


class Neighbours(NamedTuple):
    """For each track, by falling weight."""

    starts: Array
    track: Array
    weight: Array

    def select(self, rows: Array) -> "Neighbours":
        return Neighbours(*some_groups(self, rows))

    def where(self, kept: Array) -> "Neighbours":
        if kept.all():
            return self
        return Neighbours(starts_where(self.starts, kept), self.track[kept], self.weight[kept])


@inline_kernel
def prefetch_links(links: Neighbours, track: int) -> None:
    """A catalogue's links outgrow the cache, so loops ask for a track's AHEAD turns before they need them."""
    prefetch(links.track, links.starts[track])
    prefetch(links.weight, links.starts[track])


def renumbered(links: Neighbours, number: Array, tracks: int) -> Neighbours:
    """`number` is what each track is called now, or -1 if it has gone."""
    row, old = np.full(tracks + 1, len(number)), links.track
    row[number] = np.arange(len(number))
    links = Neighbours(np.append(links.starts, links.starts[-1]), number.take(old), links.weight)
    stands = (number >= 0) & (row[number] == np.arange(len(number)))  # of two that are now one song, one does
    return links.where(stands.take(old)).select(row[:-1])


def joined(links: Neighbours, more: Neighbours) -> Neighbours:
    """Each track's links of both, which have none in common."""
    changed, tracks = np.flatnonzero(np.diff(more.starts)), len(links.starts) - 1
    if not len(changed):
        return links
    parts = links.select(changed), more.select(changed)
    starts, order = grouped(np.concatenate([owners_of(part.starts) for part in parts]), len(changed))
    track, weight = (np.concatenate([part[n] for part in parts])[order] for n in (1, 2))
    order, row = best_first(starts, weight), np.arange(tracks)
    row[changed] = tracks + np.arange(len(changed))
    return Neighbours(
        np.append(links.starts, links.starts[-1] + starts[1:]),
        np.append(links.track, track[order]),
        np.append(links.weight, weight[order]),
    ).select(row)


@kernel
def by_group(links: Neighbours, group: Array, groups: int) -> Neighbours:
    """Each track's links added up by their tracks' group, such as an artist, but for its own and for -1."""
    starts, found, weight = (
        np.zeros_like(links.starts),
        np.empty_like(links.track),
        np.empty_like(links.weight),
    )
    row_of, end = np.full(groups, -1, np.int64), 0
    for track in range(len(starts) - 1):
        for link in rows_in(links.starts, track):
            other = group[links.track[link]]
            if other >= 0 and other != group[track]:
                if row_of[other] < starts[track]:
                    row_of[other], found[end], weight[end] = end, other, 0
                    end += 1
                weight[row_of[other]] += links.weight[link]
        starts[track + 1] = end
    return Neighbours(starts, found[:end], weight[:end])


def played_together(starts: Array, track: Array, age: Array, listeners: Array) -> Neighbours:
    """weight(i, j) is the share of i's listeners who played j close to it, recent ones counting more.

    Each track has at least these `listeners`, even if they are not among the plays.
    """
    tracks = len(listeners)
    room = min(tracks * NEIGHBOURS, len(track) * 2 * REACH)
    found = Neighbours(np.zeros(tracks + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32))
    recency = np.exp2(age * np.float32(-1 / HALF_LIFE), dtype=np.float32)
    scratch = *np.zeros((2, tracks), np.float32), *np.full((3, tracks + 1), -1, np.int32)
    _count(
        owners_of(starts),
        track,
        age,
        recency,
        grouped(track, tracks),
        listeners.astype(np.float32),
        found,
        *scratch,
    )
    order = best_first(found.starts, found.weight[: found.starts[-1]])
    return Neighbours(found.starts, found.track[order], found.weight[order])


@tight_kernel
def _count(
    user: Array,
    track: Array,
    age: Array,
    recency: Array,
    plays: Ragged,
    fewest: Array,
    found: Neighbours,
    total: Array,
    closest: Array,
    counted_for: Array,
    touched: Array,
    keys: Array,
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
        for j in touched[: keep_best(touched, count, total, NEIGHBOURS, keys)]:
            found.track[end], found.weight[end] = j, total[j] / (max(listeners, fewest[m]) + SHRINK)
            end += 1
        for j in touched[:count]:
            total[j], counted_for[j] = 0, -1
        found.starts[m + 1] = end
