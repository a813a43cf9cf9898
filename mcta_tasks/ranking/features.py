"""What the ranker knows of a listener and a candidate."""

import numpy as np

from mcta_tasks.model.arrays import Array, kernel
from mcta_tasks.model.history import COLUMNS, DAYS, LAST_AGE, MEDIUM, NEVER
from mcta_tasks.model.scores import Pairs
from mcta_tasks.model.together import Neighbours
from mcta_tasks.ranking.candidates import SIGNALS, Candidates
from mcta_tasks.ranking.knowledge import TRACK_FEATURES, Catalogue

LISTENER_FEATURES = ("library", "activity", "absence", "repeating")
AROUND_FEATURES = ("around_heard", "around_medium", "around_slow")
HISTORY_FEATURES = (
    "plays_fast",
    "plays_medium",
    "plays_slow",
    "days_fast",
    "days_slow",
    "plays",
    "month_plays",
    "days",
    "skips",
    "first_age",
    "last_age",
    "prior_age",
    "marks",
)
NEW_FEATURES = (*SIGNALS, *TRACK_FEATURES, *LISTENER_FEATURES, *AROUND_FEATURES)
FEATURES = {"new": NEW_FEATURES, "familiar": (*NEW_FEATURES, *HISTORY_FEATURES)}
AROUND = 16


@kernel
def features_of(
    rows: Array,
    width: int,
    pairs: Pairs,
    history: Array,
    weights: Array,
    candidates: Candidates,
    catalogue: Catalogue,
    neighbours: Neighbours,
) -> Array:
    """The first `width` features of the candidates in `rows`, a row for each feature."""
    features, offset, n = np.empty((width, len(rows)), np.float32), pairs.starts[0], 0
    own = np.zeros((len(catalogue.artist), 3), np.float32)
    for user in range(len(pairs.starts) - 1):
        library, activity, absence, repeated = 0, 0.0, NEVER, 0
        for row in range(pairs.starts[user] - offset, pairs.starts[user + 1] - offset):
            m, liked = pairs.track[offset + row], pairs.score[offset + row] > 0
            own[m, 0], own[m, 1], own[m, 2] = liked, liked * weights[row, 1], liked * weights[row, 2]
            library += history[row, DAYS] > 0
            repeated += history[row, DAYS] > 1
            activity += history[row, MEDIUM]
            absence = min(absence, history[row, LAST_AGE])
        while n < len(rows) and rows[n] < candidates.starts[user + 1]:
            row, m = rows[n], candidates.track[rows[n]]
            for f in range(len(SIGNALS)):
                features[f, n] = candidates.signals[row, f]
            for f in range(len(TRACK_FEATURES)):
                features[len(SIGNALS) + f, n] = catalogue.features[m, f]
            f = len(SIGNALS) + len(TRACK_FEATURES)
            features[f, n], features[f + 1, n], features[f + 2, n] = library, activity, absence
            features[f + 3, n] = repeated / (library + 1)
            total, heard, medium, slow = np.float32(1e-6), np.float32(0), np.float32(0), np.float32(0)
            for i in range(
                neighbours.starts[m], min(neighbours.starts[m + 1], neighbours.starts[m] + AROUND)
            ):
                j, weight = neighbours.track[i], neighbours.weight[i]
                total += weight
                heard += weight * own[j, 0]
                medium += weight * own[j, 1]
                slow += weight * own[j, 2]
            features[f + 4, n], features[f + 5, n], features[f + 6, n] = (
                heard / total,
                medium / total,
                slow / total,
            )
            if width > len(NEW_FEATURES):
                for f in range(COLUMNS):
                    features[len(NEW_FEATURES) + f, n] = history[candidates.pair[row], f]
                features[width - 1, n] = pairs.marks[offset + candidates.pair[row]] & 3
            n += 1
        for row in range(pairs.starts[user], pairs.starts[user + 1]):
            own[pairs.track[row], 0] = own[pairs.track[row], 1] = own[pairs.track[row], 2] = 0
    return features
