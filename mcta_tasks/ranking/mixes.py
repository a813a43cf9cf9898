"""The tracks of a mix: a taste's own, and what is played with them, familiar and new in turn."""

import math
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import best_first, owners_of
from mcta_tasks.model.cascade import Matches
from mcta_tasks.model.kernels import Array, keep_best, kernel, tight_kernel
from mcta_tasks.model.merging import Merged
from mcta_tasks.model.points import Points, fade_rate
from mcta_tasks.model.scores import Pairs
from mcta_tasks.model.together import Neighbours
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates
from mcta_tasks.ranking.placing import Ranked
from mcta_tasks.ranking.sources import number_of
from mcta_tasks.ranking.tastes import Tastes, leading_tracks, names_of
from mcta_tasks.spacing import SPAN

HISTORY, TOGETHER, CASCADE = map(number_of, ("history", "together", "cascade"))
SHORTEST_MIX = 10

# Each round follows the neighbours of the best few tracks so far, until the mix has twice what it needs.
SEEDS, ROUNDS, CHOICE = 3, 8, 2
FROM_MERGED, MERGED_WORTH = 10, 0.1


class Growth(NamedTuple):
    """The tracks reached from the taste at hand. All but `near`, `pool` and `by_artist` go by track."""

    pair_of: Array
    taken_by: Array
    followed_for: Array
    origin: Array
    """The listener's own track that led here most strongly, or -1."""
    near: Array
    pool: Array
    by_artist: Array
    worth: Array
    strongest: Array


def describe(batch: Batch, tastes: Tastes, length: Array) -> tuple[Array, dict[str, Any]]:
    """Which mixes are long enough, and their numbers, names and tastes."""
    is_first = np.diff(tastes.user, prepend=-1) != 0
    kept = np.flatnonzero(
        (length >= min(SHORTEST_MIX, batch.settings.lists.mix_length)) | is_first & (length > 0)
    )
    user, point, points = tastes.user[kept], tastes.point[kept], batch.points
    return kept, {
        "list": "mix_" + pl.Series(np.arange(1, len(kept) + 1) - np.searchsorted(user, user)).cast(pl.String),
        "eligible": length[kept],
        "name": names_of(leading_tracks(batch)[point], batch.catalogue),
        "size": np.diff(points.member_starts)[point],
        "share": points.share[point],
        "age": points.idle[point],
        "fade": fade_rate(batch.settings.cluster.decay, points.share[point]),
    }


def mix_candidates(batch: Batch, tastes: Tastes) -> Ranked:
    """Each taste's candidates. A track goes to only one of a listener's mixes."""
    lists, catalogue, knowledge = batch.settings.lists, batch.catalogue, batch.knowledge
    tracks, room = catalogue.size, len(tastes.point) * 2 * lists.mix_length
    found, worths = (
        Candidates(np.zeros(len(tastes.point) + 1, np.int64), *np.empty((5, room), np.int32)),
        np.empty(room, np.float32),
    )
    pair_of, taken_by, followed_for, origin, near, pool = np.full((6, tracks + 1), -1, np.int32)
    by_artist = np.zeros(catalogue.artists + 1, np.int32)
    worth, strongest = np.zeros((2, tracks), np.float32)
    growth = Growth(pair_of, taken_by, followed_for, origin, near, pool, by_artist, worth, strongest)
    # One prolific artist must not take all the room from the others that the cap will need.
    quota = math.ceil(lists.artist_cap * lists.mix_length / SPAN) or tracks
    shared = knowledge.merged, knowledge.neighbours, catalogue.artist, catalogue.allowed
    _grow(
        tastes,
        batch.pairs,
        batch.points,
        batch.matches,
        *shared,
        lists.mix_length,
        quota,
        growth,
        found,
        worths,
    )
    found, worths = found.take(found.starts, np.arange(found.starts[-1])), worths[: found.starts[-1]]
    order = in_turn(found.starts, best_first(found.starts, worths), found.pair)
    return Ranked(
        tastes.user, found._replace(user=tastes.user[owners_of(found.starts)]), worths / (1 + worths), order
    )


@tight_kernel
def _grow(
    tastes: Tastes,
    pairs: Pairs,
    points: Points,
    matches: Matches,
    merged: Merged,
    neighbours: Neighbours,
    artist: Array,
    allowed: Array,
    length: int,
    quota: int,
    growth: Growth,
    found: Candidates,
    worths: Array,
) -> None:
    pair_of, taken_by, _, origin, near, pool, by_artist, worth, strongest = growth
    scores, end = pairs.score, 0
    for mix in range(len(tastes.point)):
        user, point = tastes.user[mix], tastes.point[mix]
        own = pairs.track[pairs.starts[user] : pairs.starts[user + 1]]
        for i in range(len(own) if mix == 0 or tastes.user[mix - 1] != user else 0):
            pair_of[own[i]] = pairs.starts[user] + i
        members = points.members[points.member_starts[point] : points.member_starts[point + 1]]
        for i in range(len(members)):
            near[i], worth[own[members[i]]] = own[members[i]], 1 + scores[pair_of[own[members[i]]]]
        size = _follow(len(members), mix, scores, neighbours, artist, CHOICE * length, quota, growth)
        h = matches.merged[point]
        for j in merged.track[merged.starts[h] : merged.starts[h + 1]][: FROM_MERGED * (h >= 0)]:
            near[size] = j
            size += worth[j] == 0
            worth[j] += MERGED_WORTH * matches.cosine[point]

        for familiar in (True, False):
            count = 0
            for j in near[:size]:
                by_artist[artist[j]] = 0
            for j in near[:size]:
                fits = (pair_of[j] >= 0) & (scores[max(pair_of[j], 0)] > 0) if familiar else pair_of[j] < 0
                fits &= allowed[j] & (taken_by[j] != user) & (by_artist[artist[j]] < quota)
                by_artist[artist[j]] += fits & (artist[j] >= 0)
                pool[count] = j
                count += fits
            for j in pool[: keep_best(pool, count, worth, length)]:
                direct = strongest[j] > 0 and origin[j] >= 0
                found.track[end], found.pair[end], worths[end], taken_by[j] = j, pair_of[j], worth[j], user
                found.source[end] = HISTORY if familiar else TOGETHER if direct else CASCADE
                found.via[end] = origin[j] if direct else point
                end += 1
        found.starts[mix + 1] = end
        for j in near[:size]:
            worth[j] = strongest[j] = by_artist[artist[j]] = 0
        for i in range(len(own) if mix + 1 < len(tastes.user) and tastes.user[mix + 1] != user else 0):
            pair_of[own[i]] = -1


@tight_kernel
def _follow(
    size: int,
    mix: int,
    scores: Array,
    neighbours: Neighbours,
    artist: Array,
    wanted: int,
    quota: int,
    growth: Growth,
) -> int:
    """Add the neighbours of the best of `near[:size]` to it, round after round, and return its new size."""
    pair_of, _, followed_for, origin, near, pool, by_artist, worth, strongest = growth
    counted = 0
    for _ in range(ROUNDS):
        count = 0
        for m in near[:size]:
            pool[count] = m
            count += followed_for[m] != mix
        for m in pool[: keep_best(pool, count, worth, SEEDS)]:
            followed_for[m], carried = mix, min(worth[m], np.float32(1))
            own = pair_of[m] if pair_of[m] >= 0 and scores[pair_of[m]] > 0 else -1
            for i in range(neighbours.starts[m], neighbours.starts[m + 1]):
                j, weight = np.uint32(neighbours.track[i]), carried * neighbours.weight[i]
                near[size] = j
                size += worth[j] == 0
                worth[j] += weight
                origin[j] = own if weight > strongest[j] else origin[j]
                strongest[j] = max(strongest[j], weight)
        for j in near[counted:size]:
            wanted -= by_artist[artist[j]] < quota
            by_artist[artist[j]] += artist[j] >= 0
        counted = size
        if wanted <= 0:
            break
    return size


@kernel
def in_turn(starts: Array, order: Array, pair: Array) -> Array:
    """Each group of `order` again, with a familiar and a new track in turn while both last."""
    turns = np.empty_like(order)
    for group in range(len(starts) - 1):
        first, size, familiar = starts[group], starts[group + 1] - starts[group], 0
        for row in order[first : first + size]:
            familiar += pair[row] >= 0
        old = new = 0
        for row in order[first : first + size]:
            if pair[row] >= 0:
                turns[first + old + min(old, size - familiar)] = row
                old += 1
            else:
                turns[first + new + min(new + 1, familiar)] = row
                new += 1
    return turns
