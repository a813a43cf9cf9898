"""How much each track is played. A listener counts at most once, however often they play it."""

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.history import DAYS, FIRST_AGE, LAST_AGE, NEVER, PLAYS, PLAYS_3, PLAYS_14, SKIPS_90
from mcta_tasks.model.kernels import kernel
from mcta_tasks.model.scores import MUTED, REJECTED, SERVED_PER_SAY, SPURNED, Pairs
from mcta_tasks.tables import TALLIED

# Newcomers and arrivals played it for the first time of late. Its age is the days since anyone first did,
# and `latest` is NEVER less the days since anyone last did. Those two are maxima, and the others sums.
LISTENERS, ALL_PLAYS, REPEATERS, NEWCOMERS, ARRIVALS, TREND, SURGE, AGE, LATEST = range(len(TALLIED))
# Tallies are whole numbers of these parts, so that their sum does not depend on the chunks.
PARTS = 1 << 24
NEWCOMER_DAYS, DORMANT_DAYS = 14, 14


@kernel
def tally(pairs: Pairs, history: Array, voter: Array, tracks: int) -> Array:
    """A row of TALLIED for each track."""
    tallies = np.zeros((tracks, len(TALLIED)), np.int64)
    for user in range(len(voter)):
        if not voter[user]:
            continue
        for row in range(pairs.starts[user], pairs.starts[user + 1]):
            m, found = pairs.track[row], history[row, FIRST_AGE]
            if pairs.marks[row] & SPURNED and pairs.score[row] <= 0:
                # To the sixth power, a skip fades about as fast as the plays do.
                tallies[m, TREND] -= int(PARTS * min(1.0, history[row, SKIPS_90]) ** 6 / SERVED_PER_SAY)
            if pairs.marks[row] & MUTED:
                continue
            tallies[m, LISTENERS] += PARTS * (pairs.score[row] > 0)
            tallies[m, ALL_PLAYS] += PARTS * int(history[row, PLAYS])
            if history[row, DAYS] > 0 and not pairs.marks[row] & REJECTED:
                tallies[m, REPEATERS] += PARTS * (history[row, DAYS] > 1)
                tallies[m, NEWCOMERS] += PARTS * (found <= NEWCOMER_DAYS)
                tallies[m, ARRIVALS] += int(PARTS * 0.5 ** (found / 3)) if found < 30 else 0
                tallies[m, TREND] += 1 + int(PARTS * min(1.0, history[row, PLAYS_14]))
                tallies[m, SURGE] += int(PARTS * min(1.0, history[row, PLAYS_3]))
                tallies[m, AGE] = max(tallies[m, AGE], int(PARTS * found))
                tallies[m, LATEST] = max(tallies[m, LATEST], int(PARTS * (NEVER - history[row, LAST_AGE])))
    return tallies


@kernel
def add_up(total: Array, track: Array, tallies: Array) -> None:
    for row in range(len(track)):
        for n in range(LATEST + 1):
            before, more = total[track[row], n], tallies[row, n]
            total[track[row], n] = before + more if n < AGE else max(before, more)


def is_dormant(latest: Array) -> Array:
    """Whether nobody has played each track for weeks."""
    return latest < latest.max(initial=0) - DORMANT_DAYS


def in_season(latest: Array, listeners: Array) -> Array:
    """Not a hit that all have stopped playing."""
    return ~is_dormant(latest) | (listeners < max(10, listeners.max(initial=0) / 8))
