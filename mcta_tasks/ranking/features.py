"""What the rankers know of a listener and a candidate."""

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.history import DAYS, DAYS_14, FIRST_AGE, HISTORY, LAST_AGE, NEVER, PLAYS_14
from mcta_tasks.model.kernels import row_adder, tight_kernel
from mcta_tasks.model.scores import DOWNLOADED, LIKED, Pairs
from mcta_tasks.model.together import Neighbours
from mcta_tasks.ranking.candidates import SIGNALS, Candidates
from mcta_tasks.ranking.knowledge import TRACK_FEATURES, Knowledge

LISTENER_FEATURES = ("library", "activity", "absence", "repeating", "novelty")
# The listener's history with the candidate's own closest neighbours, which are often its album.
AROUND_FEATURES = ("around_heard", "around_found", "around_days_14", "around_days")
AROUND = 8
add_around = row_adder(len(AROUND_FEATURES))
_SHARED = (*SIGNALS, *TRACK_FEATURES, *LISTENER_FEATURES, *AROUND_FEATURES)
FEATURES = {"new": _SHARED, "familiar": (*_SHARED, *HISTORY, "saved")}
AT_TRACK, AT_LISTENER, AT_AROUND, AT_HISTORY = np.cumsum(
    [len(names) for names in (SIGNALS, TRACK_FEATURES, LISTENER_FEATURES, AROUND_FEATURES)]
).tolist()


def features_of(
    kind: str, pairs: Pairs, history: Array, candidates: Candidates, signals: Array, knowledge: Knowledge
) -> tuple[Array, Array]:
    """The rows of the `familiar` or the `new` candidates, and their features with a row for each feature."""
    rows = np.flatnonzero((candidates.pair < 0) == (kind == "new"))
    features, tracks = np.empty((len(FEATURES[kind]), len(rows)), np.float32), knowledge.catalogue.features
    own = np.zeros((len(tracks) + 1, len(AROUND_FEATURES)), np.float32)  # the last row is for sums
    _fill(rows, pairs, history, candidates, signals, tracks, knowledge.neighbours, own, features)
    return rows, features


@tight_kernel
def _fill(
    rows: Array,
    pairs: Pairs,
    history: Array,
    candidates: Candidates,
    signals: Array,
    tracks: Array,
    neighbours: Neighbours,
    own: Array,
    features: Array,
) -> None:
    offset, n = pairs.starts[0], 0
    for user in range(len(pairs.starts) - 1):
        library, activity, absence, repeated, found, played = 0, 0.0, float(NEVER), 0, 0.0, 1e-6
        for row in range(pairs.starts[user] - offset, pairs.starts[user + 1] - offset):
            m, newness = (
                pairs.track[offset + row],
                np.float32(10) / (np.float32(10) + history[row, FIRST_AGE]),
            )
            if pairs.score[offset + row] > 0:
                own[m, 0], own[m, 1], own[m, 2], own[m, 3] = (
                    1,
                    newness,
                    history[row, DAYS_14],
                    history[row, DAYS],
                )
            library += history[row, DAYS] > 0
            repeated += history[row, DAYS] > 1
            activity += history[row, PLAYS_14]
            found += history[row, FIRST_AGE] < 30
            played += history[row, LAST_AGE] < 30
            absence = min(absence, history[row, LAST_AGE])
        listener = float(library), activity, absence, repeated / (library + 1), found / played
        while n < len(rows) and rows[n] < candidates.starts[user + 1]:
            row, m = rows[n], candidates.track[rows[n]]
            for f in range(len(SIGNALS)):
                features[f, n] = signals[row, f]
            for f in range(len(TRACK_FEATURES)):
                features[AT_TRACK + f, n] = tracks[m, f]
            for f in range(len(listener)):
                features[AT_LISTENER + f, n] = listener[f]
            total = np.float32(1e-6)
            for i in range(
                neighbours.starts[m], min(neighbours.starts[m + 1], neighbours.starts[m] + AROUND)
            ):
                add_around(own, len(tracks), own, neighbours.track[i], neighbours.weight[i])
                total += neighbours.weight[i]
            for f in range(len(AROUND_FEATURES)):
                features[AT_AROUND + f, n], own[len(tracks), f] = own[len(tracks), f] / total, 0
            if len(features) > AT_HISTORY:
                for f in range(len(HISTORY)):
                    features[AT_HISTORY + f, n] = history[candidates.pair[row], f]
                features[len(features) - 1, n] = pairs.marks[offset + candidates.pair[row]] & (
                    LIKED | DOWNLOADED
                )
            n += 1
        for m in pairs.track[pairs.starts[user] : pairs.starts[user + 1]]:
            own[m, 0] = own[m, 1] = own[m, 2] = own[m, 3] = 0
