"""How much each of a listener's tracks and artists speaks for them, seen in several ways."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, distinct_keys
from mcta_tasks.model.history import DAYS_90, FADED, FIRST_AGE, LAST_AGE, PLAYS_90, SKIPS_90
from mcta_tasks.model.kernels import kernel
from mcta_tasks.model.sequence import MOST_PLAYS, PLAYS_SINCE
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.search import best, find, totals, worthiest

# What someone has just found says most about what they will find next: round an old favourite, they have
# already played all that they want to. `overall` is the blend that picks candidates.
VIEWS = {
    "found_3": "first played in the last days",
    "found_20": "first played in the last weeks",
    "found_90": "first played in the last months",
    "played_14": "last played in the last weeks",
    "habit": "played on many days",
    "last_2": "played last",
    "last_10": "among the last few dozen played",
    "overall": "a blend of those",
}
FOUND_3, FOUND_20, FOUND_90, PLAYED_14, HABIT, LAST_2, LAST_10, OVERALL = range(len(VIEWS))
SHARES = np.array([0.12, 0.35, 0.15, 0.15, 0, 0.03, 0.2], np.float32)
SINCE = np.maximum(0.5 ** (np.arange(MOST_PLAYS + 1)[:, None] / [2, 10]), 1e-15).astype(np.float32)
SEEDS = 30


class OwnArtists(NamedTuple):
    """The artists whom each listener has ever touched."""

    artists: Ragged
    of_pair: Array
    """Each pair's row, or -1."""
    views: Array
    favourite: Array
    """The pair that they like best by each, or -1."""

    def total(self, values: Array) -> Array:
        return np.bincount(self.of_pair + 1, values, len(self.views) + 1)[1:].astype(np.float32)


@once
def views(batch: Batch) -> Array:
    """A row of VIEWS for each pair. Each view is shared out over a listener's tracks."""
    since = SINCE.take(batch.sequences[0][:, PLAYS_SINCE].astype(np.int32), axis=0)
    return weigh(batch.pairs.starts, batch.liked, batch.history, since, FADED, SHARES)


@once
def standing(batch: Batch) -> Array:
    """One number for how much each pair speaks for its listener. It is 0 unless they like it."""
    return (
        views(batch)[:, OVERALL] + np.float32(0.2) * views(batch)[:, HABIT] + np.float32(1e-20) * batch.liked
    )


@once
def seeds(batch: Batch) -> Ragged:
    """The pairs that speak most for each listener."""
    return best(batch.tracks, batch.liked, standing(batch), SEEDS + 2 * batch.extra, batch.catalogue.size)


@once
def own_artists(batch: Batch) -> OwnArtists:
    by = Ragged(batch.pairs.starts, batch.catalogue.artist[batch.pairs.track])
    artists, row = distinct_keys(by, batch.catalogue.artists)
    count = len(artists.values)
    return OwnArtists(artists, row, totals(row, views(batch), count), worthiest(row, standing(batch), count))


@once
def tracks_by_its_artist(batch: Batch) -> Array:
    """For each pair, how many the listener likes."""
    own = own_artists(batch)
    return np.append(own.total(batch.liked), np.float32(1))[own.of_pair]


def own_artist_of(batch: Batch, user: Array, track: Array) -> Array:
    """Rows of `own_artists`, or -1."""
    return find(own_artists(batch).artists, user, batch.catalogue.artist.take(track), batch.catalogue.artists)


@kernel
def weigh(starts: Array, liked: Array, history: Array, since: Array, faded: Array, shares: Array) -> Array:
    weights, sums = np.zeros((len(history), OVERALL + 1), np.float32), np.empty(OVERALL, np.float32)
    for user in range(len(starts) - 1):
        sums[:] = 1e-20
        for row in range(starts[user], starts[user + 1]):
            if liked[row]:
                found, played = int(history[row, FIRST_AGE] * 24), int(history[row, LAST_AGE] * 24)
                plays = history[row, PLAYS_90] + 1
                finished = plays / (plays + history[row, SKIPS_90])
                weights[row, FOUND_3] = finished * faded[found, 0]
                weights[row, FOUND_20] = finished * (faded[found, 1] + faded[found, 2])
                weights[row, FOUND_90] = finished * faded[found, 3]
                weights[row, PLAYED_14] = finished * faded[played, 1]
                weights[row, HABIT] = finished * np.sqrt(history[row, DAYS_90])
                weights[row, LAST_2], weights[row, LAST_10] = since[row, 0], since[row, 1]
                for view in range(OVERALL):
                    sums[view] += weights[row, view]
        for row in range(starts[user], starts[user + 1]):
            for view in range(OVERALL):
                weights[row, view] /= sums[view]
                weights[row, OVERALL] += shares[view] * weights[row, view]
    return weights
