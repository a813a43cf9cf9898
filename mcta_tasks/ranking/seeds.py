"""How much each of a listener's tracks speaks for them, seen in several ways."""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.history import DAYS_90, FADED, FIRST_AGE, LAST_AGE, PLAYS_90, SKIPS_90, TAIL
from mcta_tasks.model.kernels import kernel
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.search import best, totals

# What someone has just found says most about what they will find next: round an old favourite, they have
# already played all that they want to. `overall` is the blend that picks candidates.
VIEWS = {
    "found_3": "first played in the last days",
    "found_20": "first played in the last weeks",
    "found_90": "first played in the last months",
    "played_14": "last played in the last weeks",
    "habit": "played on many days",
    "tail": "among the last few played",
    "overall": "a blend of those",
    "tracks": "each counted once",
}
FOUND_3, FOUND_20, FOUND_90, PLAYED_14, HABIT, LAST_PLAYS, OVERALL, TRACKS = range(len(VIEWS))
SEEDS = 30


@once
def views(batch: Batch) -> Array:
    """A row of VIEWS for each pair. Each view but `tracks` is shared out over a listener's tracks."""
    return weigh(batch.pairs.starts, batch.liked, batch.history, FADED)


@once
def seeds(batch: Batch) -> Ragged:
    """The pairs that speak most for each listener."""
    worth = views(batch)[:, OVERALL] + np.float64(0.2) * views(batch)[:, HABIT]
    return best(batch.tracks, batch.liked, worth, SEEDS + 3 * batch.extra, batch.catalogue.size)


@once
def affinities(batch: Batch) -> tuple[Ragged, Array]:
    """Each listener's artists, and the views of their tracks added up for each."""
    artist = Ragged(batch.pairs.starts, batch.catalogue.artist[batch.pairs.track])
    return totals(artist, batch.liked & (artist.values >= 0), views(batch), batch.catalogue.artists)


@kernel
def weigh(starts: Array, liked: Array, history: Array, faded: Array) -> Array:
    weights, sums = np.zeros((len(history), TRACKS + 1), np.float32), np.empty(OVERALL, np.float32)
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
                weights[row, LAST_PLAYS], weights[row, TRACKS] = history[row, TAIL], 1
                for view in range(OVERALL):
                    sums[view] += weights[row, view]
        for row in range(starts[user], starts[user + 1]):
            for view in range(OVERALL):
                weights[row, view] /= sums[view]
            weights[row, OVERALL] = (
                0.5 * weights[row, FOUND_20]
                + 0.1 * weights[row, FOUND_3]
                + 0.2 * (weights[row, FOUND_90] + weights[row, PLAYED_14])
            )
    return weights
