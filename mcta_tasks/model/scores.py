"""From events to track scores: how much each listener cares for each track."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, distinct_keys, owners_of, starts_where
from mcta_tasks.model.kernels import kernel, rows_in
from mcta_tasks.model.sampling import stir
from mcta_tasks.settings.model import Score
from mcta_tasks.tables import Event

HOUR, DAY = 3_600, 86_400
PLAY, SKIP, DOWNLOAD, UNDISLIKE, LIKE, UNLIKE, DISLIKE, IMPRESSION = map(int, Event)
# The marks of a listener and a track.
LIKED, DOWNLOADED, REPLAYED, UNLIKED, DISLIKED, IN_WINDOW = 1, 2, 4, 8, 16, 32
ENGAGED, REJECTED = LIKED | DOWNLOADED | REPLAYED, UNLIKED | DISLIKED
# We served it, and their plays say nothing of it to others; or their skips speak against it.
MUTED, SPURNED = 64, 128
# Of the plays that we served, one in so many is evidence. Or the lists would learn from themselves.
SERVED_PER_SAY = 3


class Log(NamedTuple):
    """Each listener's events, oldest first."""

    starts: Array
    recording: Array
    age: Array
    event: Array
    say: Array
    """As evidence about the track for other listeners: 1, 0, or -1 against it."""


class Pairs(NamedTuple):
    """Each listener's tracks, in the order in which they met them."""

    starts: Array
    track: Array
    score: Array
    idle: Array
    """Days from the listener's last event on this track to their last event on any."""
    marks: Array
    recording: Array
    """Where a track has several, the one that the listener last chose; otherwise -1."""

    @property
    def tracks(self) -> Ragged:
        return Ragged(self.starts, self.track)

    @property
    def is_evidence(self) -> Array:
        """Whether the listener's liking for each track counts for other listeners."""
        return (self.score > 0) & (self.marks & MUTED == 0)


class Events(NamedTuple):
    """Each listener's events in the window, oldest first."""

    starts: Array
    pair: Array
    """Counted from the listener's first pair."""
    age: Array
    """Seconds before the as-of instant."""
    event: Array
    say: Array


def say_of(is_served: Array, event: Array, ms: Array) -> Array:
    """A hash of a play's time picks those that count, so every day's run picks the same."""
    say, served = np.ones(len(event), np.int8), np.flatnonzero(is_served)
    is_muted = (event[served] == PLAY) & (stir(ms[served]) % SERVED_PER_SAY > 0)
    say[served] = np.where(event[served] == SKIP, -1, ~is_muted)
    return say


def in_order(starts: Array, track: Array, ms: Array, event: Array, repeat: Array) -> Array:
    """Each listener's rows by time, event and track, without duplicates."""
    rows, step = np.arange(len(ms)), np.diff(ms, prepend=0)
    step[starts[:-1]] = 1
    # Logs mostly come in time order. Only equal times need sorting, and the listeners who are not in order.
    untidy = np.zeros(len(starts) - 1, bool)
    untidy[np.searchsorted(starts, np.flatnonzero(step < 0), "right") - 1] = True
    unsure, tied = np.repeat(untidy, np.diff(starts)), np.flatnonzero(step == 0)
    unsure[tied] = unsure[tied - 1] = True
    places = np.flatnonzero(unsure)
    owner, moment = np.searchsorted(starts, places, "right"), ms[places] * len(Event) + event[places]
    keys = np.stack([track[places].astype(np.int64) << 16 | repeat[places], moment, owner])
    order = np.lexsort(keys)
    rows[places] = places[order]
    return np.delete(rows, places[1:][(np.diff(keys[:, order]) == 0).all(axis=0)])


def track_scores(log: Log, track_of: Array, settings: Score) -> tuple[Pairs, Events]:
    """score = WL·like/Σlike + WD·download/Σdownload + WP·plays/Σplays − rejected"""
    (starts, recording, age, event, say), window = log, settings.window_days * DAY
    weights = np.array([settings.like, settings.download, settings.play, settings.skip], np.float64)
    versions = np.bincount(track_of)
    track = recording if len(versions) == len(track_of) else track_of[recording]
    tracks, row = distinct_keys(Ragged(starts, track), len(versions))
    pair = row - np.repeat(tracks.starts[:-1].astype(np.int32), np.diff(starts))
    events, own = Events(starts, pair, age, event, say), np.full(len(tracks.values), -1, np.int32)
    score, idle, marks = _score(tracks.starts, events, window, weights)
    pairs = Pairs(tracks.starts, tracks.values, score, idle, marks, own)
    if len(versions) < len(track_of):
        chose = np.flatnonzero((versions[track] > 1) & np.isin(event, (PLAY, LIKE, DOWNLOAD)))
        own[row[chose]] = recording[chose]  # the last stays
    if not (recent := age <= window).all():
        events = Events(starts_where(starts, recent), *(values[recent] for values in events[1:]))
    return pairs, events._replace(age=events.age.astype(np.int32))


def pair_rows(pairs: Pairs, starts: Array, pair: Array) -> Array:
    """Row numbers in `pairs`, for a ragged array that counts from each listener's first pair."""
    return pairs.starts[owners_of(starts)] + pair


@kernel
def _score(pair_starts: Array, events: Events, window: int, weights: Array) -> tuple[Array, Array, Array]:
    size, (starts, pair, age, event, say) = pair_starts[-1], events
    score, idle, marks = (
        np.empty(size, np.float32),
        np.empty(size, np.float32),
        np.full(size, MUTED, np.uint8),
    )
    plays, skips = np.zeros(size, np.int32), np.zeros(size, np.int32)
    for user in range(len(starts) - 1):
        latest = age[starts[user + 1] - 1]
        for i in rows_in(starts, user):
            row, kind = np.uint64(pair_starts[user] + pair[i]), event[i]
            idle[row], mark = (age[i] - latest) / DAY, np.int64(marks[row])
            if say[i] > 0:
                mark &= ~(MUTED | SPURNED)
            if age[i] <= window:
                plays[row] += kind == PLAY
                skips[row] += kind == SKIP
                mark |= IN_WINDOW | SPURNED * (say[i] < 0) | DOWNLOADED * (kind == DOWNLOAD)
            if kind in (LIKE, UNLIKE, DISLIKE):  # the last of these decides, however old it is
                state = LIKED if kind == LIKE else UNLIKED if kind == UNLIKE else DISLIKED
                mark = mark & ~(LIKED | REJECTED) | state
            elif kind == UNDISLIKE:
                mark &= ~DISLIKED
            marks[row] = mark
        all_likes, all_downloads, all_plays = 0, 0, 0.0
        for row in rows_in(pair_starts, user):
            score[row] = max(0.0, plays[row] - weights[3] * skips[row])
            marks[row] |= REPLAYED * (plays[row] > 1)
            all_likes += marks[row] & LIKED > 0
            all_downloads += marks[row] & DOWNLOADED > 0
            all_plays += score[row]
        for row in rows_in(pair_starts, user):
            score[row] = (
                (weights[0] / all_likes if marks[row] & LIKED else 0)
                + (weights[1] / all_downloads if marks[row] & DOWNLOADED else 0)
                + (weights[2] * score[row] / all_plays if all_plays else 0)
                - (marks[row] & REJECTED > 0)
            )
    return score, idle, marks
