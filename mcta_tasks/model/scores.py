"""From events to track scores: how much each listener cares for each track."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, owners_of, starts_where
from mcta_tasks.model.kernels import kernel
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
    pair, *pairs = _score(starts, track, age, event, say, len(versions), window, weights)
    own = np.full(len(pairs[1]), -1, np.int32)
    if len(versions) < len(track_of):
        chose = np.flatnonzero((versions[track] > 1) & np.isin(event, (PLAY, LIKE, DOWNLOAD)))
        rows = pairs[0][np.searchsorted(starts, chose, "right") - 1] + pair[chose]
        own[rows] = recording[chose]  # the last stays
    events, recent = Events(starts, pair, age, event, say), age <= window
    if not recent.all():
        events = Events(starts_where(starts, recent), *(values[recent] for values in events[1:]))
    return Pairs._make([*pairs, own]), events._replace(age=events.age.astype(np.int32))


def pair_rows(pairs: Pairs, starts: Array, pair: Array) -> Array:
    """Row numbers in `pairs`, for a ragged array that counts from each listener's first pair."""
    return pairs.starts[owners_of(starts)] + pair


@kernel
def _score(
    starts: Array,
    track: Array,
    age: Array,
    event: Array,
    say: Array,
    tracks: int,
    window: int,
    weights: Array,
) -> tuple[Array, Array, Array, Array, Array, Array]:
    size = len(track)
    pair, pair_starts = np.empty(size, np.int32), np.zeros(len(starts), np.int64)
    pair_track, marks = np.empty(size, np.int32), np.zeros(size, np.uint8)
    score, idle = np.zeros(size, np.float32), np.empty(size, np.float32)
    row_of, plays, skips = np.full(tracks, -1), np.zeros(tracks, np.int64), np.zeros(tracks, np.int64)
    end = 0
    for user in range(len(starts) - 1):
        first, latest = end, age[starts[user + 1] - 1]
        for i in range(starts[user], starts[user + 1]):
            m, kind = track[i], event[i]
            if row_of[m] < first:
                row_of[m], pair_track[end], plays[m], skips[m] = end, m, 0, 0
                marks[end] = MUTED
                end += 1
            row = row_of[m]
            pair[i], idle[row] = row - first, (age[i] - latest) / DAY
            if say[i] > 0:
                marks[row] &= ~(MUTED | SPURNED)
            if age[i] <= window:
                marks[row] |= SPURNED * (say[i] < 0)
                plays[m] += kind == PLAY
                skips[m] += kind == SKIP
                marks[row] |= IN_WINDOW | DOWNLOADED * (kind == DOWNLOAD) | REPLAYED * (plays[m] > 1)
            if kind in (LIKE, UNLIKE, DISLIKE):  # the last of these decides, however old it is
                state = LIKED if kind == LIKE else UNLIKED if kind == UNLIKE else DISLIKED
                marks[row] = marks[row] & ~(LIKED | REJECTED) | state
            elif kind == UNDISLIKE:
                marks[row] &= ~DISLIKED
        all_likes, all_downloads, all_plays = 0, 0, 0.0
        for row in range(first, end):
            score[row] = max(0.0, plays[pair_track[row]] - weights[3] * skips[pair_track[row]])
            all_likes += marks[row] & LIKED > 0
            all_downloads += marks[row] & DOWNLOADED > 0
            all_plays += score[row]
        for row in range(first, end):
            score[row] = (
                (weights[0] / all_likes if marks[row] & LIKED else 0)
                + (weights[1] / all_downloads if marks[row] & DOWNLOADED else 0)
                + (weights[2] * score[row] / all_plays if all_plays else 0)
                - (marks[row] & REJECTED > 0)
            )
        pair_starts[user + 1] = end
    return pair, pair_starts, pair_track[:end], score[:end], idle[:end], marks[:end]
