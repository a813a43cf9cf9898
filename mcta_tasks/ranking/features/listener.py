"""The listener's habits, whatever the candidate."""

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.history import DAYS, FIRST_AGE, LAST_AGE, NEVER, PLAYS_14
from mcta_tasks.model.kernels import kernel
from mcta_tasks.ranking.candidates import Feature, Values

COLUMNS = {
    "library": "Tracks that they played in the window",
    "activity": "Their plays of the last weeks",
    "absence": "Days since their last play",
    "repeating": "The share of their tracks that they came back to",
    "novelty": "The share of their last month's tracks that were new to them",
}


@kernel
def habits(starts: Array, history: Array) -> Array:
    found = np.empty((len(starts) - 1, 5), np.float32)
    for user in range(len(found)):
        library, activity, absence, repeated, new, played = 0, 0.0, float(NEVER), 0, 0, 0
        for row in range(starts[user], starts[user + 1]):
            library += history[row, DAYS] > 0
            repeated += history[row, DAYS] > 1
            activity += history[row, PLAYS_14]
            new += history[row, FIRST_AGE] < 30
            played += history[row, LAST_AGE] < 30
            absence = min(absence, history[row, LAST_AGE])
        found[user, 0], found[user, 1], found[user, 2] = library, activity, absence
        found[user, 3], found[user, 4] = repeated / (library + 1), new / max(played, 1)
    return found


FEATURE = Feature(
    "their habits",
    COLUMNS,
    lambda batch, found: Values(habits(batch.pairs.starts, batch.history), found.user),
)
