"""Tracks played close together. Each listener counts once for a pair, however often they play it."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import (
    Array,
    Ragged,
    best_first,
    end_to_end,
    grouped,
    owners_of,
    some_groups,
    starts_where,
)
from mcta_tasks.model.kernels import inline_kernel, keep_best, kernel, prefetch, rows_in, tight_kernel
from mcta_tasks.model.plays import by_track, fetch_ahead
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
# Side by side, so that a neighbour's tally is one fetch from memory.
TALLY = np.dtype([("total", "f4"), ("closest", "f4"), ("counted_for", "i4")])
AHEAD = 4


class Neighbours(NamedTuple):
    """For each track, by falling weight."""

    starts: Array
    track: Array
    weight: Array

    def select(self, rows: Array) -> Neighbours:
        return Neighbours(*some_groups(self, rows))

    def where(self, kept: Array) -> Neighbours:
        if kept.all():
            return self
        return Neighbours(starts_where(self.starts, kept), self.track[kept], self.weight[kept])

    def in_order(self) -> Neighbours:
        """Without the room that was left over."""
        order = best_first(self.starts, self.weight[: self.starts[-1]])
        return Neighbours(self.starts, self.track[order], self.weight[order])


def room_for(tracks: int, links: int) -> Neighbours:
    return Neighbours(np.zeros(tracks + 1, np.int64), np.empty(links, np.int32), np.empty(links, np.float32))


@inline_kernel
def coming(values: Array, i: int) -> int:
    return values[min(i + AHEAD, len(values) - 1)]


@inline_kernel
def prefetch_links(links: Neighbours, track: int) -> None:
    """A catalogue's links outgrow the cache, so loops ask for those of a track that is `coming`."""
    prefetch(links.track, links.starts[track])
    prefetch(links.weight, links.starts[track])


def renumbered(links: Neighbours, number: Array, tracks: int) -> Neighbours:
    """`number` is what each track is called now, or -1 if it has gone."""
    row = np.full(tracks + 1, len(number))
    row[number] = np.arange(len(number))
    stands = row[number] == np.arange(len(number))  # of two that are now one song, one does
    track = np.where(stands, number, np.int32(-1))[links.track]
    links = Neighbours(np.append(links.starts, links.starts[-1]), track, links.weight)
    return links.where(track >= 0).select(row[:-1])


def joined(links: Neighbours, more: Neighbours) -> Neighbours:
    """Each track's links of both, which have none in common."""
    changed, tracks = np.flatnonzero(np.diff(more.starts)), len(links.starts) - 1
    if not len(changed):
        return links
    parts = links.select(changed), more.select(changed)
    starts, order = grouped(np.concatenate([owners_of(part.starts) for part in parts]), len(changed))
    track, weight = (np.concatenate([part[n] for part in parts])[order] for n in (1, 2))
    both, row = Neighbours(starts, track, weight).in_order(), np.arange(tracks)
    row[changed] = tracks + np.arange(len(changed))
    return Neighbours(*end_to_end([links, both])).select(row)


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
    found = room_for(tracks, min(tracks * NEIGHBOURS, len(track) * 2 * REACH))
    tally, scratch = np.full(tracks, np.array((0, 0, -1), TALLY)), np.empty((2, tracks + 1), np.int32)
    plays, fewest = by_track(starts, track, age, tracks, HALF_LIFE), listeners.astype(np.float32)
    _count(*plays, fewest, found, tally, tally["total"], *scratch)
    return found.in_order()


@tight_kernel
def _count(
    plays: Array,
    rows: Ragged,
    fewest: Array,
    found: Neighbours,
    tallies: Array,
    total: Array,
    touched: Array,
    keys: Array,
) -> None:
    end = 0
    for m in range(len(total)):
        count, listeners, listener = 0, 0.0, -1
        latest_first = rows.values[rows.starts[m] : rows.starts[m + 1]][::-1]
        for n, row in enumerate(latest_first):
            fetch_ahead(plays, latest_first, n, REACH, REACH)
            play = plays[row]
            listeners += play.recency * (play.user != listener)
            listener = play.user
            for near in range(max(0, row - REACH), min(len(plays), row + REACH + 1)):
                other = plays[np.uint64(near)]
                if other.user != listener or other.track == m:
                    continue
                paused = AFTER_PAUSE if abs(other.age - play.age) > PAUSE else 1.0
                weight = np.float32(play.recency * CLOSENESS[np.uint64(near - row + REACH)] * paused)
                tally, touched[np.uint64(count)] = tallies[np.uint32(other.track)], other.track
                before = tally.closest * np.float32(tally.counted_for == listener)
                count += tally.counted_for < 0
                tally.closest, tally.counted_for = max(before, weight), listener
                tally.total += max(before, weight) - before
        for j in touched[: keep_best(touched, count, total, NEIGHBOURS, keys)]:
            found.track[end], found.weight[end] = j, total[j] / (max(listeners, fewest[m]) + SHRINK)
            end += 1
        for j in touched[:count]:
            total[j], tallies[j].counted_for = 0, -1
        found.starts[m + 1] = end
