"""Merging all listeners' points, and the quality of each track in a merged point.

A point's centre lies close to the track that started it, its anchor. So only the leaders near that anchor
can be near the point, and nothing else is compared. The result is that of comparing everything.
"""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, grouped, starts_of, unit
from mcta_tasks.model.kernels import dot, kernel, prefetch, tight_kernel, with_room
from mcta_tasks.model.nearest import above, index_of
from mcta_tasks.model.points import centre_of
from mcta_tasks.settings.model import Merge

# Radians. A point farther than this from its anchor is compared with every leader.
FARTHEST = 0.55
SLACK = 0.002
FIRST_BATCH = 128


class Crowd(NamedTuple):
    """The points of many listeners, by listener."""

    listener: Array
    first_pair: Array
    """The row of `track` and `score` that the point's members are counted from."""
    starts: Array
    members: Array
    """The first of each point is its anchor."""
    track: Array
    score: Array


class Merged(NamedTuple):
    centres: Array
    """Of length 1."""
    listeners: Array
    starts: Array
    track: Array
    """By falling quality, then by track."""
    log_quality: Array


def merge_points(crowd: Crowd, listener_rank: Array, vectors: Array, settings: Merge) -> Merged:
    """Largest first, then by listener and track: each point joins the first similar leader, or else leads."""
    anchor = crowd.track[crowd.first_pair + crowd.members[crowd.starts[:-1]]]
    order = np.argsort(listener_rank.astype(np.int64)[crowd.listener] << 31 | anchor)
    order = order[np.argsort(-np.diff(crowd.starts).astype(np.int16)[order], kind="stable")]
    leader, sums = _follow_leaders(crowd, order, vectors, settings.threshold)
    listeners, owner, track, quality = _quality(crowd, grouped(leader, len(sums)), len(vectors))
    kept = listeners >= settings.min_listeners
    rows = np.lexsort((track, -quality, owner))
    rows = rows[kept[owner[rows]]]
    starts = starts_of(np.bincount(owner, minlength=len(kept))[kept])
    return Merged(unit(sums[kept]), listeners[kept], starts, track[rows], np.log(quality[rows]))


def _follow_leaders(crowd: Crowd, order: Array, vectors: Array, threshold: float) -> tuple[Array, Array]:
    directions, index = unit(vectors), None
    leader, centre = np.empty(len(order), np.int32), np.empty((1, vectors.shape[1]), np.float32)
    leaders, sums = np.empty((0, vectors.shape[1]), np.float32), np.empty((0, vectors.shape[1]))
    near = (np.zeros(len(vectors) + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))
    while len(order):
        known, room = len(leaders), max(FIRST_BATCH, len(leaders) // 8)
        leaders, sums = np.pad(leaders, ((0, room), (0, 0))), np.pad(sums, ((0, room), (0, 0)))
        done, count = _join(
            crowd, order, vectors, directions, threshold, near, known, leaders, sums, leader, centre
        )
        order, leaders, sums = order[done:], leaders[:count], sums[:count]
        if len(order):
            if index is None:  # a first batch of leaders needs none
                reach = _reach(crowd, vectors, directions, np.arccos(threshold))
                anchors = np.flatnonzero(reach < 1)
                # With this extra component, "within the anchor's reach" is an inner product above 0.
                index = index_of(np.column_stack([directions[anchors], -reach[anchors]]), len(anchors))
            fresh, match, excess = above(
                index, np.pad(leaders[known:], ((0, 0), (0, 1)), constant_values=1), 0
            )
            starts, rows = grouped(anchors[match], len(vectors))
            near = _extend(near, (starts, known + fresh[rows], (excess + reach[anchors[match]])[rows]))
    return leader, sums


@tight_kernel
def _centre(crowd: Crowd, point: int, vectors: Array, centre: Array) -> tuple[int, float]:
    """The point's anchor, and what `centre_of` returns."""
    own, members = (
        crowd.track[crowd.first_pair[point] :],
        crowd.members[crowd.starts[point] : crowd.starts[point + 1]],
    )
    return own[members[0]], centre_of(vectors, own, members, centre, 0)


@tight_kernel
def _look_ahead(crowd: Crowd, order: Array) -> None:
    """The next points lie all over the memory, and waiting for them would take half the time."""
    if len(order) > 3:
        prefetch(crowd.starts, order[3])
        prefetch(crowd.first_pair, order[3])
        for i in range(crowd.starts[order[2]], crowd.starts[order[2] + 1] + 15, 16):
            prefetch(crowd.members, i)
        for member in crowd.members[crowd.starts[order[1]] : crowd.starts[order[1] + 1]]:
            prefetch(crowd.track, crowd.first_pair[order[1]] + member)


@kernel
def _reach(crowd: Crowd, vectors: Array, directions: Array, angle: float) -> Array:
    """For each anchor, the cosine below which a leader is too far for any of its points."""
    closest, centre = np.full(len(vectors), 2.0), np.empty((1, vectors.shape[1]), np.float32)
    for point in range(len(crowd.listener)):
        anchor, _ = _centre(crowd, point, vectors, centre)
        closest[anchor] = min(closest[anchor], dot(centre, 0, directions, anchor))
    reach = np.ones(len(vectors), np.float32)
    for anchor in range(len(vectors)):
        if closest[anchor] < 2:
            reach[anchor] = np.cos(angle + min(FARTHEST, np.arccos(min(1.0, closest[anchor]))) + 2 * SLACK)
    return reach


@tight_kernel
def _join(
    crowd: Crowd,
    order: Array,
    vectors: Array,
    directions: Array,
    threshold: float,
    near: tuple[Array, Array, Array],
    known: int,
    leaders: Array,
    sums: Array,
    leader: Array,
    centre: Array,
) -> tuple[int, int]:
    """Place points until `leaders` is full. The first `known` leaders are listed in `near`, by anchor."""
    starts, nearby, cosines = near
    count, angle = known, np.arccos(threshold)
    for done in range(len(order)):
        if count == len(leaders):
            return done, count
        point = order[done]
        _look_ahead(crowd, order[done:])
        anchor, length = _centre(crowd, point, vectors, centre)
        offset = np.arccos(max(-1.0, min(1.0, dot(centre, 0, directions, anchor))))
        found = 0
        if offset <= FARTHEST:
            found, floor = known, np.cos(angle + offset + SLACK)
            for i in range(starts[anchor], starts[anchor + 1]):
                if cosines[i] > floor and dot(centre, 0, leaders, nearby[i]) > threshold:
                    found = nearby[i]
                    break
        while found < count and dot(centre, 0, leaders, found) <= threshold:
            found += 1
        for d in range(vectors.shape[1]):
            sums[found, d] += length * centre[0, d]
        if found == count:
            for d in range(vectors.shape[1]):
                leaders[count, d] = centre[0, d]
            count += 1
        leader[point] = found
    return len(order), count


@kernel
def _extend(old: tuple[Array, Array, Array], new: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
    starts = old[0] + new[0]
    nearby, cosines, end = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32), 0
    for anchor in range(len(starts) - 1):
        for part in (old, new):
            for i in range(part[0][anchor], part[0][anchor + 1]):
                nearby[end], cosines[end] = part[1][i], part[2][i]
                end += 1
    return starts, nearby, cosines


@kernel
def _quality(crowd: Crowd, groups: Ragged, tracks: int) -> tuple[Array, Array, Array, Array]:
    """quality = mean(score of m among the UN listeners who brought it) · ln(UN), where that is positive."""
    listeners = np.zeros(len(groups.starts) - 1, np.int32)
    owner, track, quality, end = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), 0
    last, bringers, total = np.full(tracks, -1), np.zeros(tracks, np.int64), np.zeros(tracks)
    touched = np.empty(tracks, np.int32)
    for merged in range(len(listeners)):
        count, previous = 0, -1
        for place in range(groups.starts[merged], groups.starts[merged + 1]):
            _look_ahead(crowd, groups.values[place:])
            point = groups.values[place]
            listener = crowd.listener[point]
            listeners[merged] += listener != previous
            previous = listener
            for i in range(crowd.starts[point], crowd.starts[point + 1]):
                pair = crowd.first_pair[point] + crowd.members[i]
                m = np.uint32(crowd.track[pair])
                if last[m] != listener:
                    if not bringers[m]:
                        touched[count] = m
                        count += 1
                    last[m], bringers[m], total[m] = listener, bringers[m] + 1, total[m] + crowd.score[pair]
        owner, track = with_room(owner, end + count), with_room(track, end + count)
        quality = with_room(quality, end + count)
        for m in touched[:count]:
            if bringers[m] > 1:
                owner[end], track[end], quality[end] = merged, m, total[m] / bringers[m] * np.log(bringers[m])
                end += 1
            last[m], bringers[m], total[m] = -1, 0, 0
    return listeners, owner[:end], track[:end], quality[:end]
