"""How much each track is played. A listener counts at most once, however often they play it."""

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.history import DAYS, FIRST_AGE, PLAYS, PLAYS_3, PLAYS_14
from mcta_tasks.model.kernels import kernel
from mcta_tasks.model.scores import DAY, HOUR, PLAY, REJECTED, Events, Pairs
from mcta_tasks.tables import TALLIED

# Newcomers and arrivals played it for the first time of late. Its age is the days since anyone first did.
LISTENERS, ALL_PLAYS, REPEATERS, NEWCOMERS, ARRIVALS, TREND, SURGE, AGE = range(len(TALLIED))
# Tallies are whole numbers of these parts, so that their sum does not depend on the chunks.
PARTS = 1 << 24
NEWCOMER_DAYS = 14
# Nobody listens steadily through this many hours of a day, or to this many tracks.
MOST_HOURS, STEADY_PLAYS, MOST_PLAYS = 21, 120, 1_000
RECENT_DAYS = 28


@kernel
def tally(pairs: Pairs, history: Array, voter: Array, tracks: int) -> Array:
    """A row of TALLIED for each track."""
    tallies = np.zeros((tracks, len(TALLIED)), np.int64)
    for user in range(len(voter)):
        for row in range(pairs.starts[user], pairs.starts[user + 1] if voter[user] else 0):
            m, found = pairs.track[row], history[row, FIRST_AGE]
            tallies[m, LISTENERS] += PARTS * (pairs.score[row] > 0)
            tallies[m, ALL_PLAYS] += PARTS * int(history[row, PLAYS])
            if history[row, DAYS] > 0 and not pairs.marks[row] & REJECTED:
                tallies[m, REPEATERS] += PARTS * (history[row, DAYS] > 1)
                tallies[m, NEWCOMERS] += PARTS * (found <= NEWCOMER_DAYS)
                tallies[m, ARRIVALS] += int(PARTS * 0.5 ** (found / 3)) if found < 30 else 0
                tallies[m, TREND] += 1 + int(PARTS * min(1.0, history[row, PLAYS_14]))
                tallies[m, SURGE] += int(PARTS * min(1.0, history[row, PLAYS_3]))
                tallies[m, AGE] = max(tallies[m, AGE], int(PARTS * found))
    return tallies


@kernel
def around_the_clock(events: Events) -> Array:
    """Accounts with most of their plays, in the window or of late, on days that no person could listen so."""
    found = np.zeros(len(events.starts) - 1, np.bool_)
    for user in range(len(found)):
        lead, recent_lead = 0, 0  # plays on such days, less those on other days
        i, end = events.starts[user], events.starts[user + 1]
        while i < end:
            day, hour, hours, plays = (events.age[i] - 1) // DAY, -1, 0, 0
            while i < end and (events.age[i] - 1) // DAY == day:
                hours += (events.age[i] - 1) // HOUR != hour
                hour = (events.age[i] - 1) // HOUR
                plays += events.event[i] == PLAY
                i += 1
            signed = (
                plays if (hours >= MOST_HOURS and plays >= STEADY_PLAYS) or plays >= MOST_PLAYS else -plays
            )
            lead += signed
            recent_lead += signed * (day < RECENT_DAYS)
        found[user] = lead > 0 or recent_lead > 0
    return found
