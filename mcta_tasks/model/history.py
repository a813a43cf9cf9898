"""A listener's history with each track, as it fades with time."""

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.kernels import rows_in, tight_kernel
from mcta_tasks.model.scores import DAY, DOWNLOAD, HOUR, LIKE, PLAY, SKIP, Events, Pairs

# A number in a name is a half-life in days. Coming back on another day says more than a second play in a row.
HISTORY = {
    **{f"plays_{n}": "Their plays, faded" for n in (3, 14, 90)},
    **{f"days_{n}": "The days on which they played it, faded" for n in (14, 30, 90)},
    "skips_90": "Their skips, faded",
    "plays": "Their plays in the window",
    "month_plays": "Their plays in the last 30 days",
    "days": "The days on which they played it",
    "first_age": "Days since they first did",
    "last_age": "Days since they last did",
    "prior_age": "Days since the day before that",
}
PLAYS_3, PLAYS_14, PLAYS_90, DAYS_14, DAYS_30, DAYS_90, SKIPS_90 = range(7)
PLAYS, MONTH_PLAYS, DAYS, FIRST_AGE, LAST_AGE, PRIOR_AGE = range(7, len(HISTORY))
NEVER = 4000
# What is left after each hour, by each half-life. The floor keeps slow, denormal numbers out.
FADED = np.maximum(0.5 ** ((np.arange(NEVER * 24 + 1)[:, None] + 0.5) / 24 / [3, 14, 30, 90]), 1e-15)
FADED = FADED.astype(np.float32)


def history_of(pairs: Pairs, events: Events) -> Array:
    """A row for each pair. A like or a download weighs as a play does."""
    history = np.zeros((len(pairs.track), len(HISTORY)), np.float32)
    _add_up(pairs.starts, events, FADED, history)
    return history


@tight_kernel
def _add_up(pair_starts: Array, events: Events, faded: Array, history: Array) -> None:
    for user in range(len(pair_starts) - 1):
        first = pair_starts[user]
        for own in rows_in(pair_starts, user):
            history[own, FIRST_AGE] = history[own, LAST_AGE] = history[own, PRIOR_AGE] = NEVER
        for i in rows_in(events.starts, user):
            row, age, kind = np.uint64(first + events.pair[i]), events.age[i], events.event[i]
            hour, days = np.uint32(age - 1) // np.uint32(HOUR), np.float32((age - 0.5) / DAY)
            if kind == SKIP:
                history[row, SKIPS_90] += faded[hour, 3]
            elif kind == PLAY or kind == LIKE or kind == DOWNLOAD:  # noqa: SIM109 (`in` compiles slowly)
                history[row, PLAYS_3] += faded[hour, 0]
                history[row, PLAYS_14] += faded[hour, 1]
                history[row, PLAYS_90] += faded[hour, 3]
                history[row, PLAYS] += kind == PLAY
                history[row, MONTH_PLAYS] += (kind == PLAY) & (days < 30)
                if int(history[row, LAST_AGE]) != int(days):
                    history[row, DAYS] += 1
                    history[row, DAYS_14] += faded[hour, 1]
                    history[row, DAYS_30] += faded[hour, 2]
                    history[row, DAYS_90] += faded[hour, 3]
                    history[row, PRIOR_AGE] = history[row, LAST_AGE]
                    if history[row, DAYS] == 1:
                        history[row, FIRST_AGE] = days
                history[row, LAST_AGE] = days
