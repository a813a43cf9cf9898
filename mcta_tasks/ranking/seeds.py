"""How much each of a listener's tracks speaks for them, seen in several ways."""

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.history import DAYS_90, FADED, FIRST_AGE, LAST_AGE, PLAYS_90, SKIPS_90, TAIL
from mcta_tasks.model.kernels import row_adder, tight_kernel
from mcta_tasks.model.scores import Pairs

# What someone has just found says most about what they will find next: round an old favourite, they have
# already played all that they want to. `overall` is the blend that picks candidates.
VIEWS = ("found_3", "found_20", "found_90", "played_14", "habit", "tail", "overall", "tracks")
FOUND_3, FOUND_20, FOUND_90, PLAYED_14, HABIT, LAST_PLAYS, OVERALL, TRACKS = range(len(VIEWS))
add_views = row_adder(len(VIEWS))


def seed_weights(pairs: Pairs, history: Array) -> Array:
    """A row for each row of `history`. Each view but `tracks` is shared out over a listener's tracks."""
    weights = np.zeros((len(history), len(VIEWS)), np.float32)
    _weigh(pairs, history, FADED, weights, np.empty(OVERALL, np.float32))
    return weights


@tight_kernel
def _weigh(pairs: Pairs, history: Array, faded: Array, weights: Array, totals: Array) -> None:
    offset = pairs.starts[0]
    for user in range(len(pairs.starts) - 1):
        rows = range(pairs.starts[user] - offset, pairs.starts[user + 1] - offset)
        for view in range(OVERALL):
            totals[view] = 1e-20
        for row in rows:
            if pairs.score[offset + row] > 0:
                found, played = int(history[row, FIRST_AGE] * 24), int(history[row, LAST_AGE] * 24)
                finished = (history[row, PLAYS_90] + 1) / (
                    history[row, PLAYS_90] + 1 + history[row, SKIPS_90]
                )
                weights[row, FOUND_3] = finished * faded[found, 0]
                weights[row, FOUND_20] = finished * (faded[found, 1] + faded[found, 2])
                weights[row, FOUND_90] = finished * faded[found, 3]
                weights[row, PLAYED_14] = finished * faded[played, 1]
                weights[row, HABIT] = finished * np.sqrt(history[row, DAYS_90])
                weights[row, LAST_PLAYS], weights[row, TRACKS] = history[row, TAIL], 1
                for view in range(OVERALL):
                    totals[view] += weights[row, view]
        for row in rows:
            for view in range(OVERALL):
                weights[row, view] /= totals[view]
            weights[row, OVERALL] = (
                0.5 * weights[row, FOUND_20]
                + 0.1 * weights[row, FOUND_3]
                + 0.2 * (weights[row, FOUND_90] + weights[row, PLAYED_14])
            )
