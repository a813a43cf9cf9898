"""A listener's plays in order. What they play tomorrow goes more by that than by the calendar."""

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.kernels import kernel, tight_kernel
from mcta_tasks.model.scores import DAY, PLAY, Events

# A number in a name is a half-life. A visit is a day on which the listener played anything.
SEQUENCE = {
    **{f"lately_{n}": "Their plays, faded by the plays since" for n in (25, 100, 1600)},
    **{f"visits_{n}": "The visits in which they played it, faded by the visits since" for n in (3, 10)},
    "share_20": "Its share of each visit's plays, faded so",
    "plays_since": "Plays since they last played it",
    "visits_since": "Visits since then",
    "after_last": "How often it came soon after the track that they played last",
    "after_latest": "How often it came soon after any of their last few",
}
LATELY_25, LATELY_100, LATELY_1600, VISITS_3, VISITS_10, SHARE_20, PLAYS_SINCE, VISITS_SINCE = range(8)
AFTER_LAST, AFTER_LATEST = range(8, len(SEQUENCE))
MANNER = {
    "returning": "The share of a visit's tracks that they played in the visit before",
    "returning_later": "The share that they last played two to seven visits before",
    "in_order": "The share of their replays that follow the same track as the time before",
}
RETURNING, RETURNING_LATER, IN_ORDER = range(len(MANNER))
MOST_PLAYS, LATEST = 6_000, 20
_AGO = np.arange(MOST_PLAYS)[:, None]
FADED = np.maximum(0.5 ** (_AGO / [25, 100, 1600, 3, 10, 20]), 1e-15).astype(np.float32)


def sequences_of(pair_starts: Array, events: Events) -> tuple[Array, Array]:
    """A row of SEQUENCE for each pair, and one of MANNER for each listener."""
    return _sequences(pair_starts, events, FADED)


@kernel
def _sequences(pair_starts: Array, events: Events, faded: Array) -> tuple[Array, Array]:
    found = np.zeros((pair_starts[-1], AFTER_LATEST + 1), np.float32)
    manner = np.zeros((len(pair_starts) - 1, IN_ORDER + 1), np.float32)
    before, pull = np.full(len(found), -1, np.int32), np.zeros(len(found), np.float32)
    # A listener's plays, the latest first: each one's pair and visit, and each visit's plays.
    pair, visit, size = np.empty(MOST_PLAYS, np.uint32), np.empty(MOST_PLAYS, np.uint32), np.empty(MOST_PLAYS)
    for row in range(len(found)):
        found[row, PLAYS_SINCE] = found[row, VISITS_SINCE] = MOST_PLAYS
    for user in range(len(manner)):
        plays, visits, day = 0, 0, -1
        for i in range(events.starts[user + 1] - 1, events.starts[user] - 1, -1):
            if events.event[i] == PLAY and plays < MOST_PLAYS:
                if (events.age[i] - 1) // DAY != day:
                    day, size[visits] = (events.age[i] - 1) // DAY, 0
                    visits += 1
                pair[plays], visit[plays] = pair_starts[user] + events.pair[i], visits - 1
                size[visits - 1] += 1
                plays += 1
        _fade(pair[:plays], visit, size, faded, before, found, manner[user])
        _follow(pair[:plays], faded, pull, found)
    return found, manner


@tight_kernel
def _fade(
    pair: Array, visit: Array, size: Array, faded: Array, before: Array, found: Array, manner: Array
) -> None:
    tracks = replays = 1e-9
    for ago in range(len(pair) - 1, -1, -1):
        row, now = pair[ago], visit[ago]
        found[row, LATELY_25] += faded[ago, 0]
        found[row, LATELY_100] += faded[ago, 1]
        found[row, LATELY_1600] += faded[ago, 2]
        found[row, SHARE_20] += faded[now, 5] / size[now]
        gap = found[row, VISITS_SINCE] - now
        if gap:
            found[row, VISITS_3] += faded[now, 3]
            found[row, VISITS_10] += faded[now, 4]
            tracks += faded[now, 4]
            manner[RETURNING] += faded[now, 4] * (gap == 1)
            manner[RETURNING_LATER] += faded[now, 4] * (1 < gap < 8)
        found[row, PLAYS_SINCE], found[row, VISITS_SINCE] = ago, now
        if ago + 1 < len(pair):
            replays += faded[now, 4] * (before[row] >= 0)
            manner[IN_ORDER] += faded[now, 4] * (before[row] == pair[ago + 1])
            before[row] = pair[ago + 1]
    manner[RETURNING] /= tracks
    manner[RETURNING_LATER] /= tracks
    manner[IN_ORDER] /= replays


@tight_kernel
def _follow(pair: Array, faded: Array, pull: Array, found: Array) -> None:
    """Each earlier play of the latest tracks leaves a trail, which fades over the plays after it."""
    for ago in range(min(LATEST, len(pair))):
        pull[pair[ago]] += faded[ago, 3] / (1 + found[pair[ago], LATELY_1600])
    last = latest = 0.0
    total = 0.5
    for ago in range(1, len(pair)):
        total += _likeness(pair, ago) * faded[ago, 2]
    for ago in range(len(pair) - 1, 0, -1):
        last = 0.85 * last + _likeness(pair, ago) * faded[ago, 2] / total + 1e-12
        latest = 0.8 * latest + pull[pair[ago]] * faded[ago, 2] * (ago >= LATEST) + 1e-12
        found[pair[ago - 1], AFTER_LAST] += last
        found[pair[ago - 1], AFTER_LATEST] += latest


@tight_kernel
def _likeness(pair: Array, ago: int) -> int:
    """0 unless this play is of the last track, and the more, the more of the three before agree too."""
    same = 0
    while same < 4 and ago + same < len(pair) and pair[ago + same] == pair[same]:
        same += 1
    return max(0, 2 * same - 1)
