"""A listener's interest points: clusters of similar tracks, each fading at its own pace."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, best_first, owners_of, starts_where
from mcta_tasks.model.kernels import dot, kernel, tight_kernel, with_room
from mcta_tasks.model.sampling import stir
from mcta_tasks.model.scores import ENGAGED, Pairs
from mcta_tasks.settings.model import Cluster


class Points(NamedTuple):
    """Each listener's points. Tracks are counted from the listener's first pair."""

    starts: Array
    share: Array
    """|P|/|U|."""
    idle: Array
    """D: the mean of its tracks' idle days."""
    log_score: Array
    member_starts: Array
    members: Array
    """The first of each point is the track that started it."""


def fade_rate(decay: float, share: Array) -> Array:
    """A point keeps exp(−rate · D) of its score: a large taste fades slowly, a small one fast."""
    return decay / share


def log_point_score(share: Array, mean_score: Array, idle: Array, decay: float) -> Array:
    """The logarithm of |P|/|U| · mean score · exp(−λ·|U|/|P|·D), which underflows for heavy listeners."""
    return np.log(share * mean_score) - fade_rate(decay, share) * idle


def find_points(pairs: Pairs, has_vector: Array, similar: Ragged, settings: Cluster) -> Points:
    positive = pairs.score > 0
    sizes = np.diff(starts_where(pairs.starts, positive))
    chosen = positive & has_vector[pairs.track]
    if sizes.max(initial=0) > settings.max_tracks:
        chosen &= _latest(pairs, positive, settings.max_tracks)
    rows = np.flatnonzero(chosen)
    starts = starts_where(pairs.starts, chosen)
    every = settings.seeds == "every"
    rows = rows[best_first(starts, -pairs.track[rows] if every else pairs.score[rows])]
    # A cluster is known by the sum of its tracks' random tags.
    numbers = np.arange(len(has_vector))
    tags = stir(2 * numbers + 1).astype(np.uint64) << np.uint64(32) | stir(2 * numbers + 2)
    starts, mean_score, idle, member_starts, members = _cluster(
        pairs, Ragged(starts, rows), similar, tags, every, settings.min_tracks
    )
    share = np.diff(member_starts) / sizes[owners_of(starts)]
    log_score = log_point_score(share, mean_score, idle, settings.decay)
    return Points(starts, share, idle, log_score, member_starts, members)


@tight_kernel
def centre_of(vectors: Array, own: Array, members: Array, centres: Array, row: int) -> float:
    """Write the direction of the mean of tracks `own[members]` to `centres[row]`, and return its length."""
    centre, whole = centres[row], len(members) // 4 * 4
    for d in range(len(centre)):
        centre[d] = 0
    for i in range(0, whole, 4):  # four at a time saves a third
        first, second = vectors[own[members[i]]], vectors[own[members[i + 1]]]
        third, fourth = vectors[own[members[i + 2]]], vectors[own[members[i + 3]]]
        for d in range(len(centre)):
            centre[d] += first[d] + second[d] + third[d] + fourth[d]
    for i in range(whole, len(members)):
        first = vectors[own[members[i]]]
        for d in range(len(centre)):
            centre[d] += first[d]
    length = np.sqrt(dot(centres, row, centres, row))
    scale = np.float32(1 / length if length else 0)
    for d in range(vectors.shape[1]):
        centres[row, d] *= scale
    return length / len(members)


def _latest(pairs: Pairs, among: Array, most: int) -> Array:
    latest = np.empty(len(among), bool)
    place = np.arange(len(among)) - pairs.starts[owners_of(pairs.starts)]
    latest[best_first(pairs.starts, np.where(among, -pairs.idle, -np.inf))] = place < most
    return latest


@kernel
def _cluster(
    pairs: Pairs, seeds: Ragged, similar: Ragged, tags: Array, every: bool, min_tracks: int
) -> tuple[Array, Array, Array, Array, Array]:
    most = len(seeds.values)
    starts, member_starts = np.zeros(len(seeds.starts), np.int64), np.zeros(most + 1, np.int64)
    mean_score, idle = np.empty(most), np.empty(most)
    members, count = np.empty(8 * most, np.int32), 0
    pair_of, covered_for = np.full(len(tags), -1, np.int32), np.full(len(tags), -1, np.int32)
    own_tags = np.zeros_like(tags)
    seen, seen_in = np.zeros(4 * len(tags), np.uint64), np.full(4 * len(tags), -1)
    for user in range(len(starts) - 1):
        first, own = pairs.starts[user], seeds.values[seeds.starts[user] : seeds.starts[user + 1]]
        for row in own:
            pair_of[pairs.track[row]], own_tags[pairs.track[row]] = row - first, tags[pairs.track[row]]
        # Points of tracks that were only tried are noise, unless the listener would then have none.
        for lenient in range(2):
            attempt = 2 * user + lenient
            for row in own:
                m = pairs.track[row]
                if not every and covered_for[m] == attempt:
                    continue
                near, tag = range(np.uint64(similar.starts[m]), np.uint64(similar.starts[m + 1])), tags[m]
                for i in near:
                    tag += own_tags[np.uint32(similar.values[i])]
                slot = np.int64((tag >> np.uint64(32)) * np.uint64(3 * len(own)) >> np.uint64(32))
                while seen_in[slot] == attempt and seen[slot] != tag:
                    slot += 1
                if seen_in[slot] == attempt:
                    continue
                seen[slot], seen_in[slot], begin = tag, attempt, member_starts[count]
                if begin + len(near) + 2 > len(members):
                    members = with_room(members, begin + len(near) + 2)
                members[begin], end = row - first, begin + 1
                for i in near:
                    members[np.uint64(end)] = member = pair_of[np.uint32(similar.values[i])]
                    end += member >= 0
                if end - begin < min_tracks:
                    continue
                marks, scores, days = 0, 0.0, 0.0
                for place in range(begin, end):
                    pair = np.uint64(first + members[place])
                    marks |= pairs.marks[pair]
                    scores += pairs.score[pair]
                    days += pairs.idle[pair]
                    covered_for[np.uint32(pairs.track[pair])] = attempt
                if lenient or marks & ENGAGED:
                    mean_score[count], idle[count] = scores / (end - begin), days / (end - begin)
                    count += 1
                    member_starts[count] = end
            if count > starts[user]:
                break
        for row in own:
            pair_of[pairs.track[row]], own_tags[pairs.track[row]] = -1, 0
        starts[user + 1] = count
    last = member_starts[count]
    return starts, mean_score[:count], idle[:count], member_starts[: count + 1], members[:last]
