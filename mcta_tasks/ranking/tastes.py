"""A listener's tastes: their points that are both strong and distinct, and the tracks that name them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.cascade import Matches
from mcta_tasks.model.kernels import dot, kernel
from mcta_tasks.model.points import Points
from mcta_tasks.model.scores import Pairs

# A taste is strong from this share of the listener's best, and distinct below this cosine to the others.
STRONG, DISTINCT = 0.01, 0.6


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
def leading_tracks(pairs: Pairs, points: Points, artist: Array) -> Array:
    """For each point, its best track, and the best by another artist or -1. Named tracks go first."""
    offset = points.starts[0]
    leading = np.full((points.starts[-1] - offset, 2), -1, np.int32)
    for user in range(len(points.starts) - 1):
        for point in range(points.starts[user], points.starts[user + 1]):
            for place in range(2):
                best, other = -1.0, artist[leading[point - offset, 0]]
                for i in range(points.member_starts[point], points.member_starts[point + 1]):
                    row = pairs.starts[user] + points.members[i]
                    m = pairs.track[row]
                    worth = pairs.score[row] + 1e3 * (artist[m] >= 0)
                    if worth > best and (place == 0 or (artist[m] >= 0 and artist[m] != other)):
                        best, leading[point - offset, place] = worth, m
    return leading


def names_of(leading: Array, chart: pl.DataFrame) -> pl.Series:
    """Points named after their leading tracks' artists, or else a label, or else the track itself."""
    label = pl.col("labels").list.first().str.to_titlecase()
    around = pl.format("Around {}", pl.coalesce("title", pl.format("track {}", "track_id")))
    names = chart.select(pl.coalesce("artist", label, around)).to_series()
    both = (names.gather(pl.Series(tracks).replace(-1, None)) for tracks in leading.T)
    return pl.select(pl.concat_str(*both, separator=" and ", ignore_nulls=True)).to_series()
