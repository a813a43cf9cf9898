"""A listener's tastes: their points that are both strong and distinct, and the tracks that name them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.kernels import dot, kernel
from mcta_tasks.model.points import Points, fade_rate
from mcta_tasks.model.scores import Pairs
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.catalogue import Catalogue

# A taste is strong from this share of the listener's best, and distinct below this cosine to the others.
STRONG, DISTINCT = 0.05, 0.6


class Tastes(NamedTuple):
    user: Array
    point: Array


def choose_tastes(batch: Batch) -> Tastes:
    points, artist = batch.points, batch.catalogue.artist[leading_tracks(batch)[:, 0]]
    # Faded in full, a heavy listener's points leave only their last few hours, so here they fade gently.
    fading = fade_rate(batch.settings.cluster.decay, points.share) * points.idle
    strength = points.log_score + fading - np.log1p(fading)
    return Tastes(
        *_choose(points.starts, strength, batch.matches.centres, artist, batch.settings.lists.mixes)
    )


@kernel
def _choose(starts: Array, strength: Array, centres: Array, name: Array, most: int) -> tuple[Array, Array]:
    user_of, chosen, end = np.empty(len(strength), np.int32), np.empty(len(strength), np.int64), 0
    for user in range(len(starts) - 1):
        own, floor = range(starts[user], starts[user + 1]), -np.inf
        for _ in range(min(most, len(own))):
            best = starts[user]
            for p in own:
                best = p if strength[p] > strength[best] else best
            if strength[best] <= floor:
                break
            floor, user_of[end], chosen[end] = max(floor, strength[best] + np.log(STRONG)), user, best
            end += 1
            for p in own:
                alike = p == best or (name[best] >= 0 and name[p] == name[best])
                if strength[p] > floor and (alike or dot(centres, p, centres, best) > DISTINCT):
                    strength[p] = -np.inf
    return user_of[:end], chosen[:end]


@once
def leading_tracks(batch: Batch) -> Array:
    """For each point, its best track, and the best by another artist or -1. Named tracks go first."""
    return _leading(batch.pairs, batch.points, batch.catalogue.artist)


@kernel
def _leading(pairs: Pairs, points: Points, artist: Array) -> Array:
    leading, track, by = np.full((points.starts[-1], 2), -1, np.int32), pairs.track, artist[pairs.track]
    worth = pairs.score + 1e3 * (by >= 0)
    for user in range(len(points.starts) - 1):
        first = pairs.starts[user]
        for point in range(points.starts[user], points.starts[user + 1]):
            members = points.members[points.member_starts[point] : points.member_starts[point + 1]]
            best, other = first + members[0], -1
            for member in members:
                best = first + member if worth[first + member] > worth[best] else best
            bar = 0.0
            for member in members:
                row = np.uint64(first + member)
                if worth[row] * ((by[row] >= 0) & (by[row] != by[best])) > bar:
                    bar, other = worth[row], track[row]
            leading[point, 0], leading[point, 1] = track[best], other
    return leading


@once
def _names(catalogue: Catalogue) -> pl.Series:
    label = pl.col("labels").list.first().str.to_titlecase()
    return catalogue.chart.select(pl.coalesce("lead", label, pl.lit("Your mix"))).to_series()


def names_of(leading: Array, catalogue: Catalogue) -> pl.Series:
    """Points named after their leading tracks' artists, or else a label."""
    names = _names(catalogue)
    both = (names.gather(pl.Series(tracks).replace(-1, None)) for tracks in leading.T)
    return pl.select(pl.concat_str(*both, separator=" and ", ignore_nulls=True)).to_series()
