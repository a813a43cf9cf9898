"""What the rankers know of a listener and a candidate."""

import numpy as np

from mcta_tasks.model.arrays import Array, owners_of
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


def features_of(
    pairs: Pairs, history: Array, candidates: Candidates, signals: Array, knowledge: Knowledge
) -> dict[str, tuple[Array, Array]]:
    """For the `new` and the `familiar` candidates: their rows, and a matrix with a row for each feature."""
    tracks, new = knowledge.catalogue.features, candidates.pair < 0
    own = np.zeros((len(tracks), len(AROUND_FEATURES)), np.float32)
    around = np.zeros((len(new), len(AROUND_FEATURES)), np.float32)
    habits = np.empty((len(pairs.starts) - 1, len(LISTENER_FEATURES)), np.float32)
    _look_around(pairs, history, candidates, knowledge.neighbours, own, around, habits)
    user, saved = (
        owners_of(candidates.starts),
        pairs.marks[pairs.starts[0] : pairs.starts[-1]] & (LIKED | DOWNLOADED),
    )

    found = {}
    for kind, rows in (("new", np.flatnonzero(new)), ("familiar", np.flatnonzero(~new))):
        sources = [(signals, rows), (tracks, candidates.track[rows]), (habits, user[rows]), (around, rows)]
        features, first = np.empty((len(FEATURES[kind]), len(rows)), np.float32), 0
        if kind == "familiar":
            sources.append((history, candidates.pair[rows]))
            features[-1] = saved[candidates.pair[rows]]
        for table, index in sources:
            _copy_across(table, index.astype(np.uint32), features[first : first + table.shape[1]])
            first += table.shape[1]
        found[kind] = rows, features
    return found


@tight_kernel
def _copy_across(table: Array, index: Array, features: Array) -> None:
    """features = table[index].T, a cacheful at a time."""
    for first in range(0, len(index), 256):
        rows = index[first : first + 256]
        for feature in range(len(features)):
            values = features[feature, first : first + 256]
            for n in range(len(rows)):
                values[n] = table[rows[n], feature]


@tight_kernel
def _look_around(
    pairs: Pairs,
    history: Array,
    candidates: Candidates,
    neighbours: Neighbours,
    own: Array,
    around: Array,
    habits: Array,
) -> None:
    offset = pairs.starts[0]
    for user in range(len(habits)):
        library, activity, absence, repeated, found, played = 0, 0.0, float(NEVER), 0, 0, 0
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
        habits[user, 0], habits[user, 1], habits[user, 2] = library, activity, absence
        habits[user, 3], habits[user, 4] = repeated / (library + 1), found / max(played, 1)

        for row in range(candidates.starts[user], candidates.starts[user + 1]):
            m, total = candidates.track[row], np.float32(1e-6)
            closest = range(
                np.uint64(neighbours.starts[m]),
                np.uint64(min(neighbours.starts[m + 1], neighbours.starts[m] + AROUND)),
            )
            for i in closest:
                total += neighbours.weight[i]
            scale = np.float32(1) / total
            for i in closest:
                add_around(around, row, own, neighbours.track[i], neighbours.weight[i] * scale)
        for m in pairs.track[pairs.starts[user] : pairs.starts[user + 1]]:
            own[m, 0] = own[m, 1] = own[m, 2] = own[m, 3] = 0
