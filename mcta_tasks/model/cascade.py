"""The paper's recommendation: listener → points → nearest merged points → their best tracks."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, has_vector, unit
from mcta_tasks.model.kernels import dot, kernel
from mcta_tasks.model.merging import SLACK, Merged
from mcta_tasks.model.nearest import index_of
from mcta_tasks.model.points import Points, centre_of
from mcta_tasks.model.scores import Pairs

SHORTLIST = 48
MOST_SEARCHED = 50_000


class Shortlists(NamedTuple):
    """For each track, the merged points nearest to it, nearest first."""

    merged: Array
    cosine: Array


class Matches(NamedTuple):
    """For each point: its direction, and the nearest merged point or -1."""

    centres: Array
    merged: Array
    cosine: Array


class Reached(NamedTuple):
    """Each listener's tracks by falling score, then by track."""

    starts: Array
    track: Array
    log_score: Array
    point: Array


def shortlists_of(vectors: Array, centres: Array) -> Shortlists:
    width, present = min(SHORTLIST, len(centres)), np.flatnonzero(has_vector(vectors))
    merged, cosine = np.full((len(vectors), width), -1, np.int32), np.zeros((len(vectors), width), np.float32)
    if width:
        cosine[present], merged[present] = index_of(centres, len(present)).search(
            unit(vectors[present]), width
        )
    return Shortlists(merged, cosine)


@kernel
def match_points(
    pairs: Pairs, points: Points, vectors: Array, merged: Array, shortlists: Shortlists, exact: bool
) -> Matches:
    """Search the shortlist of each point's first track, until the rest is provably farther away."""
    count = points.starts[-1]
    centres = np.empty((count, vectors.shape[1]), np.float32)
    nearest, cosine = np.full(count, -1, np.int32), np.zeros(count, np.float32)
    search_all = exact and shortlists.merged.shape[1] < len(merged) <= MOST_SEARCHED
    for user in range(len(points.starts) - 1):
        own = pairs.track[pairs.starts[user] :]
        for p in range(points.starts[user], points.starts[user + 1]):
            members = points.members[points.member_starts[p] : points.member_starts[p + 1]]
            centre_of(vectors, own, members, centres, p)
            anchor, floor, proven = own[members[0]], -1.0, False
            closeness = dot(centres, p, vectors, anchor) / np.sqrt(dot(vectors, anchor, vectors, anchor))
            for i in range(shortlists.merged.shape[1]):
                h, proven = shortlists.merged[anchor, i], shortlists.cosine[anchor, i] < floor
                if proven or h < 0:
                    break
                found = dot(centres, p, merged, h)
                if found > cosine[p]:
                    nearest[p], cosine[p] = h, found
                    # The cosine of the two angles' sum.
                    sines = np.sqrt(max(0.0, (1 - found * found) * (1 - closeness * closeness)))
                    floor = found * closeness - sines - SLACK if closeness > 0 else -1.0
            if search_all and not proven:
                for h in range(len(merged)):
                    found = dot(centres, p, merged, h)
                    if found > cosine[p]:
                        nearest[p], cosine[p] = h, found
    return Matches(centres, nearest, cosine)


@kernel
def reach_tracks(
    pairs: Pairs, points: Points, matches: Matches, merged: Merged, allowed: Array, new: int
) -> Reached:
    """score = point_score · cosine · quality, for each listener's tracks down to the `new`-th new one."""
    users = len(points.starts) - 1
    most = len(pairs.track) + users * new
    starts, end = np.zeros(users + 1, np.int64), 0
    track, log_score, point = np.empty(most, np.int32), np.empty(most), np.empty(most, np.int32)
    known_to, taken_by = np.full(len(allowed), -1, np.int32), np.full(len(allowed), -1, np.int32)
    # One stream of tracks for each merged point that the listener reaches, through their best point for it.
    stream_of, size = np.full(len(merged.listeners), -1), len(merged.listeners)
    source, cursor, base, head = (
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty(size),
        np.empty(size),
    )
    for user in range(users):
        for row in range(pairs.starts[user], pairs.starts[user + 1]):
            known_to[pairs.track[row]] = user
        streams = 0
        for p in range(points.starts[user], points.starts[user + 1]):
            h = matches.merged[p]
            if h < 0 or merged.starts[h] == merged.starts[h + 1]:
                continue
            if stream_of[h] < 0:
                stream_of[h], base[streams], cursor[streams] = streams, -np.inf, merged.starts[h]
                streams += 1
            s, worth = stream_of[h], points.log_score[p] + np.log(np.float64(matches.cosine[p]))
            if worth > base[s]:
                source[s], base[s], head[s] = p, worth, worth + merged.log_quality[cursor[s]]
        for s in range(streams):
            stream_of[matches.merged[source[s]]] = -1
        wanted = new
        while wanted and streams:
            s = 0
            for t in range(1, streams):
                if head[t] > head[s] or (
                    head[t] == head[s] and merged.track[cursor[t]] < merged.track[cursor[s]]
                ):
                    s = t
            m = merged.track[cursor[s]]
            if taken_by[m] != user and allowed[m]:
                taken_by[m], track[end], log_score[end], point[end] = user, m, head[s], source[s]
                end += 1
                wanted -= known_to[m] != user
            cursor[s] += 1
            if cursor[s] < merged.starts[matches.merged[source[s]] + 1]:
                head[s] = base[s] + merged.log_quality[cursor[s]]
            else:
                streams -= 1
                source[s], cursor[s], base[s], head[s] = (
                    source[streams],
                    cursor[streams],
                    base[streams],
                    head[streams],
                )
        starts[user + 1] = end
    return Reached(starts, track[:end], log_score[:end], point[:end])
