"""The tracks of a mix: a taste's own, and what is played with them, familiar and new in turn."""

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.cascade import Matches
from mcta_tasks.model.kernels import keep_best, kernel, tight_kernel
from mcta_tasks.model.points import Points
from mcta_tasks.model.scores import Pairs
from mcta_tasks.ranking.candidates import CASCADE, HISTORY, TOGETHER, Candidates, no_candidates, trimmed
from mcta_tasks.ranking.knowledge import Knowledge
from mcta_tasks.ranking.tastes import Tastes

# Each round follows the neighbours of this many of the best tracks so far, until there is enough choice.
SEEDS, ROUNDS, CHOICE = 4, 6, 3
FROM_MERGED, MERGED_WORTH = 10, 0.1


def mix_candidates(
    tastes: Tastes, pairs: Pairs, points: Points, matches: Matches, knowledge: Knowledge, length: int
) -> tuple[Candidates, Array]:
    """Each taste's candidates, with their worth. A track goes to only one of a listener's mixes."""
    tracks, room = len(knowledge.vectors), len(tastes.point) * 2 * length
    found, worths = no_candidates(len(tastes.point), room), np.empty(room, np.float32)
    scratch = *np.full((6, tracks + 1), -1, np.int32), *np.zeros((2, tracks), np.float32)
    _grow(tastes, pairs, points, matches, knowledge, length, found, worths, *scratch)
    return trimmed(found), worths[: found.starts[-1]]


@tight_kernel
def _grow(
    tastes: Tastes,
    pairs: Pairs,
    points: Points,
    matches: Matches,
    knowledge: Knowledge,
    length: int,
    found: Candidates,
    worths: Array,
    pair_of: Array,
    taken_by: Array,
    followed_for: Array,
    origin: Array,
    near: Array,
    pool: Array,
    worth: Array,
    strongest: Array,
) -> None:
    merged, neighbours, offset, end = knowledge.merged, knowledge.neighbours, pairs.starts[0], 0
    for mix in range(len(tastes.point)):
        user, point, size = tastes.user[mix], tastes.point[mix], found.starts[0]
        for row in range(pairs.starts[user], pairs.starts[user + 1]):
            pair_of[pairs.track[row]] = row - offset
        for member in points.members[points.member_starts[point] : points.member_starts[point + 1]]:
            near[size] = pairs.track[pairs.starts[user] + member]
            worth[near[size]] = 1 + pairs.score[pairs.starts[user] + member]
            size += 1

        members = size
        for _ in range(ROUNDS):
            count = found.starts[0]
            for m in near[:size]:
                pool[count] = m
                count += followed_for[m] != mix
            for m in pool[: keep_best(pool, count, worth, SEEDS)]:
                followed_for[m], carried = mix, min(worth[m], np.float32(1))
                own = pair_of[m] if pair_of[m] >= 0 and pairs.score[offset + pair_of[m]] > 0 else -1
                for i in range(neighbours.starts[m], neighbours.starts[m + 1]):
                    j, weight = neighbours.track[i], carried * neighbours.weight[i]
                    near[size] = j
                    size += worth[j] == 0
                    worth[j] += weight
                    origin[j] = own if weight > strongest[j] else origin[j]
                    strongest[j] = max(strongest[j], weight)
            if size - members >= CHOICE * length:
                break
        h = matches.merged[point - points.starts[0]]
        for j in merged.track[merged.starts[h] : merged.starts[h + 1]][: FROM_MERGED * (h >= 0)]:
            near[size] = j
            size += worth[j] == 0
            worth[j] += MERGED_WORTH * matches.cosine[point - points.starts[0]]

        for familiar in (True, False):
            count = found.starts[0]
            for j in near[:size]:
                pool[count], free = j, knowledge.catalogue.allowed[j] & (taken_by[j] != user)
                count += free & (
                    pair_of[j] >= 0 and pairs.score[offset + pair_of[j]] > 0 if familiar else pair_of[j] < 0
                )
            for j in pool[: keep_best(pool, count, worth, length)]:
                direct = strongest[j] > 0 and origin[j] >= 0
                found.track[end], found.pair[end], worths[end], taken_by[j] = j, pair_of[j], worth[j], user
                found.source[end] = HISTORY if familiar else TOGETHER if direct else CASCADE
                found.via[end] = origin[j] if direct else point
                end += 1
        found.starts[mix + 1] = end
        for j in near[:size]:
            worth[j] = strongest[j] = 0
        for m in pairs.track[pairs.starts[user] : pairs.starts[user + 1]]:
            pair_of[m] = -1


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
