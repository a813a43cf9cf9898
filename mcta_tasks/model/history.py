"""A listener's history with each track, as it fades with time."""

import numpy as np

from mcta_tasks.model.arrays import Array, kernel
from mcta_tasks.model.scores import DAY, DOWNLOAD, HOUR, LIKE, PLAY, SKIP, Events, Pairs

HALF_LIVES = np.array([3.0, 14.0, 60.0])
# The columns of a history. The first three are plays, each faded by one of the half-lives.
FAST, MEDIUM, SLOW, DAYS_FAST, DAYS_SLOW, PLAYS, MONTH_PLAYS, DAYS, SKIPS, FIRST_AGE, LAST_AGE, PRIOR_AGE = (
    range(12)
)
COLUMNS = 12
NEVER = 4000.0
FADED = (0.5 ** ((np.arange(int(NEVER) * 24)[:, None] + 0.5) / 24 / HALF_LIVES)).astype(np.float32)
MONTH = 30 * DAY


def history_of(pairs: Pairs, events: Events) -> Array:
    """A row for each pair from `pairs.starts[0]` on. Likes and downloads weigh as a play does."""
    return _history(pairs.starts, events, FADED)


@kernel
def _history(pair_starts: Array, events: Events, faded: Array) -> Array:
    history = np.zeros((pair_starts[-1] - pair_starts[0], COLUMNS), np.float32)
    for row in range(len(history)):
        history[row, FIRST_AGE] = history[row, LAST_AGE] = history[row, PRIOR_AGE] = NEVER
    for user in range(len(pair_starts) - 1):
        for i in range(events.starts[user], events.starts[user + 1]):
            row, age, kind = (
                pair_starts[user] - pair_starts[0] + events.pair[i],
                events.age[i],
                events.event[i],
            )
            hour, days = age // HOUR, np.float32(age) / np.float32(DAY)
            if kind == SKIP:
                history[row, SKIPS] += faded[hour, SLOW]
            if kind not in (PLAY, LIKE, DOWNLOAD):
                continue
            for speed in (FAST, MEDIUM, SLOW):
                history[row, speed] += faded[hour, speed]
            history[row, PLAYS] += kind == PLAY
            history[row, MONTH_PLAYS] += kind == PLAY and age <= MONTH
            if history[row, DAYS] == 0:
                history[row, FIRST_AGE] = days
            # Coming back another day says more than playing it twice in a row.
            if history[row, LAST_AGE] - days > 0.25:
                history[row, PRIOR_AGE] = history[row, LAST_AGE]
                history[row, DAYS] += 1
                history[row, DAYS_FAST] += faded[hour, MEDIUM]
                history[row, DAYS_SLOW] += faded[hour, SLOW]
            history[row, LAST_AGE] = days
    return history
