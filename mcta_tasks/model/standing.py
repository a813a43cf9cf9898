"""Who has a say in other people's lists. It is earned by coming back, day after day."""

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.kernels import kernel
from mcta_tasks.model.scores import DAY, HOUR, PLAY, Events

# A listener's standing is the highest of these that their active days reach.
STANDINGS = np.array([0, 1, 2, 4, 7])
# In a young log, or one of passing visitors, the bar is lowered until the voters hold this share of the days.
VOTERS_SHARE = 0.9
# Nobody listens steadily through this many hours of a day, or to this many tracks.
MOST_HOURS, STEADY_PLAYS, MOST_PLAYS = 21, 120, 1_000
RECENT_DAYS = 28


def standing_of(active_days: Array) -> Array:
    return STANDINGS[np.searchsorted(STANDINGS, active_days, "right") - 1]


def standing_needed(active_days: Array) -> int:
    """It goes by days and not by plays, of which new accounts could bring any number."""
    enough = VOTERS_SHARE * active_days.sum()
    return max(int(days) for days in STANDINGS[1:] if active_days[active_days >= days].sum() >= enough)


@kernel
def days_of(events: Events, days: int) -> tuple[Array, Array, Array, Array]:
    """Each listener's active days, and whether they play around the clock; then each day's listeners and
    events by the hour, latest first.

    An account plays around the clock if most of its plays, in the window or of late, fall on days on which
    no person could listen so.
    """
    users = len(events.starts) - 1
    active, around_the_clock = np.zeros(users, np.int32), np.zeros(users, np.bool_)
    listeners, by_hour = np.zeros(days, np.int64), np.zeros(24 * days, np.int64)
    for user in range(users):
        lead, recent_lead = 0, 0  # plays on such days, less those on other days
        i, end = events.starts[user], events.starts[user + 1]
        while i < end:
            day, hour, hours, plays = (events.age[i] - 1) // DAY, -1, 0, 0
            while i < end and (events.age[i] - 1) // DAY == day:
                hours += (events.age[i] - 1) // HOUR != hour
                hour = (events.age[i] - 1) // HOUR
                by_hour[hour] += 1
                plays += events.event[i] == PLAY
                i += 1
            inhuman = (hours >= MOST_HOURS and plays >= STEADY_PLAYS) or plays >= MOST_PLAYS
            lead += plays if inhuman else -plays
            if day < RECENT_DAYS:
                recent_lead = recent_lead + plays if inhuman else recent_lead - plays
            active[user] += 1
            listeners[day] += 1
        around_the_clock[user] = lead > 0 or recent_lead > 0
    return active, around_the_clock, listeners, by_hour
