"""Some listeners, counted from 0, and what is known of all tracks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, owners_of, some_groups, starts_where
from mcta_tasks.model.cascade import Shortlists
from mcta_tasks.model.factors import Factors
from mcta_tasks.model.history import NEVER, history_of
from mcta_tasks.model.merging import Merged
from mcta_tasks.model.points import Points
from mcta_tasks.model.sampling import stir
from mcta_tasks.model.scores import DAY, Events, Pairs
from mcta_tasks.model.sequence import sequences_of
from mcta_tasks.model.tastes import Tastes
from mcta_tasks.model.together import Neighbours
from mcta_tasks.ranking.catalogue import Catalogue
from mcta_tasks.settings import Settings

# Enough pairs to outweigh what each batch costs by itself. A listener counts as a few more.
BATCH_PAIRS, PAIRS_PER_LISTENER = 240_000, 50
SMALL_LIBRARY, TRACKS_PER_EXTRA, MOST_EXTRA = 80, 8, 150


class Cascade(NamedTuple):
    vectors: Array
    merged: Merged
    shortlists: Shortlists


@dataclass
class Knowledge:
    """Training has only the first three."""

    catalogue: Catalogue
    neighbours: Neighbours
    track_factors: Factors
    artist_factors: Factors | None = None
    artist_vectors: Array = field(default_factory=lambda: np.zeros((0, 1), np.float32))
    cascade: Cascade | None = None
    day: int = 0


class Impressions(NamedTuple):
    """The tracks that each listener was shown in the last weeks, and on how many days."""

    starts: Array
    track: Array
    days: Array


class Listeners(NamedTuple):
    pairs: Pairs
    events: Events
    hash: Array
    tastes: Tastes
    taste_of: Array
    impressions: Impressions
    points: Points

    @classmethod
    def of(cls, pairs: Pairs, events: Events) -> Listeners:
        """With nothing but their listening."""
        starts, none = np.zeros_like(pairs.starts), pairs.track[:0]
        tastes, taste_of = Tastes(starts, *[none] * 6), np.full(len(pairs.track), -1, np.int8)
        points = Points(starts, none, none, none, starts[:1], none)
        return cls(pairs, events, starts[1:], tastes, taste_of, Impressions(starts, none, none), points)

    def between(self, first: int, end: int) -> Listeners:
        return self.some(slice(first, end))

    def some(self, users: Array | slice) -> Listeners:
        def part(table: Any) -> Any:
            return type(table)(*some_groups(table, users))

        points = some_groups([self.points.starts, np.arange(self.points.starts[-1])], users)[1]
        return Listeners(
            part(self.pairs),
            part(self.events),
            self.hash[users],
            part(self.tastes),
            some_groups([self.pairs.starts, self.taste_of], users)[1],
            part(self.impressions),
            Points(*some_groups(self.points[:-2], users), *some_groups(self.points[-2:], points)),
        )

    def stretches(self) -> list[tuple[int, int]]:
        """Where each batch starts and ends."""
        listeners = len(self.pairs.starts) - 1
        work = self.pairs.starts[:-1] + PAIRS_PER_LISTENER * np.arange(listeners)
        return list(pairwise([*np.unique(work // BATCH_PAIRS, return_index=True)[1].tolist(), listeners]))


class Batch:
    def __init__(self, listeners: Listeners, knowledge: Knowledge, settings: Settings) -> None:
        self.pairs, self.events, self.hash, self.tastes, self._taste_of, self.impressions, self.points = (
            listeners
        )
        self.knowledge, self.catalogue, self.settings = knowledge, knowledge.catalogue, settings
        self.size, self.tracks = len(self.pairs.starts) - 1, self.pairs.tracks

    def each(self, count: int) -> Array:
        return np.full(self.size, count)

    def day_of_cycle(self, user: Array, key: Array, days: int) -> Array:
        """It goes up by one each day, from a start of each listener's and key's own."""
        start = stir(key + self.hash.take(user)) >> 1
        return (start + np.uint32(self.knowledge.day)) % np.uint32(days)

    @cached_property
    def owner(self) -> Array:
        """Each pair's listener."""
        return owners_of(self.pairs.starts)

    @cached_property
    def liked(self) -> Array:
        """Whether each pair has a positive score."""
        return self.pairs.score > 0

    @cached_property
    def library(self) -> Ragged:
        """Each listener's liked tracks. A play from before the window adds none."""
        return Ragged(starts_where(self.pairs.starts, self.liked), self.pairs.track[self.liked])

    @cached_property
    def likes_any(self) -> Array:
        return np.diff(self.library.starts) > 0

    @cached_property
    def history(self) -> Array:
        """A row of `model.history.HISTORY` for each pair."""
        return history_of(self.pairs, self.events)

    @cached_property
    def sequences(self) -> tuple[Array, Array]:
        """A row of `model.sequence.SEQUENCE` for each pair, and one of MANNER for each listener."""
        return sequences_of(self.pairs.starts, self.events)

    @cached_property
    def absence(self) -> Array:
        """Days since each listener's last event."""
        last = np.append(self.events.age, 0)[self.events.starts[1:] - 1] / DAY
        return np.where(np.diff(self.events.starts), last, min(NEVER, self.settings.score.window_days))

    @cached_property
    def taste_of(self) -> Array:
        """Each pair's row of `tastes`, or -1. One more -1 follows, for a pair that is -1."""
        rows = np.where(self._taste_of < 0, -1, self.tastes.starts[self.owner] + self._taste_of)
        return np.append(rows, -1).astype(np.int32)

    @cached_property
    def extra(self) -> Array:
        """How many more candidates each listener is worth, for the size of their library."""
        return np.clip((np.diff(self.library.starts) - SMALL_LIBRARY) // TRACKS_PER_EXTRA, 0, MOST_EXTRA)


def once[T](work: Callable[[Any], T]) -> Callable[[Any], T]:
    """Keeps the result with the batch, knowledge or catalogue, so that all who need it share it."""
    key = f"{work.__module__}.{work.__name__}"

    @wraps(work)
    def kept(holder: Any) -> T:
        if key not in vars(holder):
            vars(holder)[key] = work(holder)
        return vars(holder)[key]

    return kept
