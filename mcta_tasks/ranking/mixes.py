"""The tracks of a mix: a taste's own, and what is played with them, familiar and new in turn."""

import math
from typing import NamedTuple

import numpy as np

from mcta_tasks.model.cascade import Matches
from mcta_tasks.model.kernels import Array, keep_best, kernel, tight_kernel
from mcta_tasks.model.points import Points
from mcta_tasks.model.scores import Pairs
from mcta_tasks.model.together import Neighbours
from mcta_tasks.ranking.candidates import CASCADE, HISTORY, TOGETHER, Candidates, no_candidates, trimmed
from mcta_tasks.ranking.knowledge import Knowledge
from mcta_tasks.ranking.rules import CAP_SPAN, Rules
from mcta_tasks.ranking.tastes import Tastes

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


def mix_candidates(
    tastes: Tastes, pairs: Pairs, points: Points, matches: Matches, knowledge: Knowledge, rules: Rules
) -> tuple[Candidates, Array]:
    """Each taste's candidates, with their worth. A track goes to only one of a listener's mixes."""
    tracks, room = len(knowledge.vectors), len(tastes.point) * 2 * rules.length
    found, worths = no_candidates(len(tastes.point), room), np.empty(room, np.float32)
    pair_of, taken_by, followed_for, origin, near, pool = np.full((6, tracks + 1), -1, np.int32)
    by_artist = np.zeros(len(knowledge.catalogue.by_artist.starts), np.int32)
    worth, strongest = np.zeros((2, tracks), np.float32)
    growth = Growth(pair_of, taken_by, followed_for, origin, near, pool, by_artist, worth, strongest)
    # One prolific artist must not take all the room from the others that the cap will need.
    quota = math.ceil(rules.cap * rules.length / CAP_SPAN) or tracks
    _grow(tastes, pairs, points, matches, knowledge, rules.length, quota, growth, found, worths)
    return trimmed(found), worths[: found.starts[-1]]


@tight_kernel
def _grow(
    tastes: Tastes,
    pairs: Pairs,
    points: Points,
    matches: Matches,
    knowledge: Knowledge,
    length: int,
    quota: int,
    growth: Growth,
    found: Candidates,
    worths: Array,
) -> None:
    pair_of, taken_by, _, origin, near, pool, by_artist, worth, strongest = growth
    merged, artist, offset = knowledge.merged, knowledge.catalogue.artist, pairs.starts[0]
    scores, end = pairs.score[offset:], 0
    for mix in range(len(tastes.point)):
        user, point = tastes.user[mix], tastes.point[mix]
        own = pairs.track[pairs.starts[user] : pairs.starts[user + 1]]
        for i in range(len(own) if mix == 0 or tastes.user[mix - 1] != user else 0):
            pair_of[own[i]] = pairs.starts[user] - offset + i
        members = points.members[points.member_starts[point] : points.member_starts[point + 1]]
        for i in range(len(members)):
            near[i], worth[own[members[i]]] = own[members[i]], 1 + scores[pair_of[own[members[i]]]]
        size = _follow(
            len(members), mix, scores, knowledge.neighbours, artist, CHOICE * length, quota, growth
        )
        h = matches.merged[point - points.starts[0]]
        for j in merged.track[merged.starts[h] : merged.starts[h + 1]][: FROM_MERGED * (h >= 0)]:
            near[size] = j
            size += worth[j] == 0
            worth[j] += MERGED_WORTH * matches.cosine[point - points.starts[0]]

        for familiar in (True, False):
            count = 0
            for j in near[:size]:
                by_artist[artist[j]] = 0
            for j in near[:size]:
                fits = (pair_of[j] >= 0) & (scores[max(pair_of[j], 0)] > 0) if familiar else pair_of[j] < 0
                fits &= (
                    knowledge.catalogue.allowed[j] & (taken_by[j] != user) & (by_artist[artist[j]] < quota)
                )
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
