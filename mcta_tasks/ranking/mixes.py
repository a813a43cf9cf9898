"""One mix for each of a listener's strong and distinct tastes: its own tracks and new ones, in turn."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, dot, keep_best, kernel
from mcta_tasks.model.cascade import Matches
from mcta_tasks.model.merging import Merged
from mcta_tasks.model.points import Points
from mcta_tasks.model.scores import Pairs
from mcta_tasks.model.together import Neighbours
from mcta_tasks.ranking.candidates import CASCADE, HISTORY, TOGETHER, Candidates

# A taste is strong from this share of the listener's best, and distinct below this cosine to the others.
STRONG, DISTINCT = 0.02, 0.5
SEEDS, FROM_MERGED = 4, 10


class Tastes(NamedTuple):
    user: Array
    point: Array


@kernel
def choose_tastes(points: Points, matches: Matches, leading: Array, artist: Array, most: int) -> Tastes:
    offset, users = points.starts[0], len(points.starts) - 1
    user_of, chosen, end = np.empty(users * most, np.int32), np.empty(users * most, np.int64), 0
    taken = np.zeros(points.starts[-1] - offset, np.bool_)
    for user in range(users):
        begin = end
        while end - begin < most:
            best = -1
            for p in range(points.starts[user], points.starts[user + 1]):
                if not taken[p - offset] and (best < 0 or points.log_score[p] > points.log_score[best]):
                    best = p
            if best < 0 or (
                end > begin and points.log_score[best] < points.log_score[chosen[begin]] + np.log(STRONG)
            ):
                break
            user_of[end], chosen[end], name = user, best, artist[leading[best - offset, 0]]
            end += 1
            for p in range(points.starts[user] - offset, points.starts[user + 1] - offset):
                if not taken[p]:
                    same_name = name >= 0 and artist[leading[p, 0]] == name
                    taken[p] = same_name or dot(matches.centres, p, matches.centres, best - offset) > DISTINCT
            taken[best - offset] = True
    return Tastes(user_of[:end], chosen[:end])


@kernel
def mix_candidates(
    tastes: Tastes,
    pairs: Pairs,
    points: Points,
    matches: Matches,
    merged: Merged,
    neighbours: Neighbours,
    allowed: Array,
    length: int,
) -> tuple[Candidates, Array]:
    """Each taste's candidates, with their worth. A track goes to only one of a listener's mixes."""
    tracks, offset, side = len(allowed), pairs.starts[0], length
    most = len(tastes.point) * 2 * side
    starts, end = np.zeros(len(tastes.point) + 1, np.int64), 0
    track, pair, via = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.int32)
    source, worths = np.empty(most, np.uint8), np.empty(most, np.float32)
    pair_of, taken_by = np.full(tracks, -1, np.int32), np.full(tracks, -1, np.int32)
    worth, strongest, origin = (
        np.zeros(tracks, np.float32),
        np.zeros(tracks, np.float32),
        np.empty(tracks, np.int32),
    )
    touched, pool, previous = np.empty(tracks + 1, np.int32), np.empty(tracks + 1, np.int32), -1
    for mix in range(len(tastes.point)):
        user, point, near = tastes.user[mix], tastes.point[mix], 0
        if user != previous:
            for row in range(pairs.starts[max(previous, 0)], pairs.starts[previous + 1]):
                pair_of[pairs.track[row]] = -1
            for row in range(pairs.starts[user], pairs.starts[user + 1]):
                pair_of[pairs.track[row]] = row - offset
            previous = user
        for i in range(points.member_starts[point], points.member_starts[point + 1]):
            row = pairs.starts[user] + points.members[i]
            touched[near] = pool[near] = pairs.track[row]
            worth[pairs.track[row]] = 1 + pairs.score[row]
            near += 1
        for m in pool[: keep_best(pool, near, worth, SEEDS)]:
            for i in range(neighbours.starts[m], neighbours.starts[m + 1]):
                j, weight = neighbours.track[i], neighbours.weight[i]
                touched[near] = j
                near += worth[j] == 0
                worth[j] += weight
                origin[j] = pair_of[m] if weight > strongest[j] else origin[j]
                strongest[j] = max(strongest[j], weight)
        h = matches.merged[point - points.starts[0]]
        for i in range(
            merged.starts[h], min(merged.starts[h + 1], merged.starts[h] + FROM_MERGED) if h >= 0 else 0
        ):
            j = merged.track[i]
            touched[near] = j
            near += worth[j] == 0
            worth[j] += 0.1 * matches.cosine[point - points.starts[0]]

        for familiar in (True, False):
            count = 0
            for j in touched[:near]:
                pool[count] = j
                known = pair_of[j] >= 0
                count += (
                    (known == familiar)
                    & allowed[j]
                    & (taken_by[j] != user)
                    & (not known or pairs.score[offset + pair_of[j]] > 0)
                )
            for j in pool[: keep_best(pool, count, worth, side)]:
                track[end], pair[end], worths[end], taken_by[j] = j, pair_of[j], worth[j], user
                source[end] = HISTORY if familiar else TOGETHER if strongest[j] else CASCADE
                via[end] = origin[j] if strongest[j] else point
                end += 1
        for j in touched[:near]:
            worth[j] = strongest[j] = 0
        starts[mix + 1] = end
    signals = np.empty((0, 0), np.float32)
    return Candidates(starts, track[:end], pair[:end], source[:end], via[:end], signals), worths[:end]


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
