"""Some listeners, counted from 0, and what is known of all tracks."""

from collections.abc import Callable
from functools import cached_property, wraps
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, owners_of
from mcta_tasks.model.cascade import Matches, Shortlists, match_points
from mcta_tasks.model.history import history_of
from mcta_tasks.model.merging import Merged
from mcta_tasks.model.points import Points
from mcta_tasks.model.scores import Events, Pairs
from mcta_tasks.model.together import Neighbours
from mcta_tasks.ranking.catalogue import Catalogue
from mcta_tasks.settings import Settings

T = TypeVar("T")
# So many pairs have candidates that fit in the processor's cache. A listener counts as a few more.
BATCH_PAIRS, PAIRS_PER_LISTENER = 40_000, 50
SHORT_HISTORY, TRACKS_PER_EXTRA, MOST_EXTRA = 80, 8, 150


class Knowledge(NamedTuple):
    catalogue: Catalogue
    neighbours: Neighbours
    vectors: Array
    merged: Merged
    shortlists: Shortlists


class Listeners(NamedTuple):
    pairs: Pairs
    events: Events
    points: Points

    def between(self, first: int, end: int) -> "Listeners":
        *points, member_starts, members = self.points
        own = _groups((member_starts, members), *self.points.starts[[first, end]])
        pairs, events, points = (_groups(table, first, end) for table in (self.pairs, self.events, points))
        return Listeners(Pairs(*pairs), Events(*events), Points(*points, *own))

    def stretches(self) -> list[tuple[int, int]]:
        """Where each batch starts and ends."""
        listeners = len(self.pairs.starts) - 1
        work = self.pairs.starts[:-1] + PAIRS_PER_LISTENER * np.arange(listeners)
        return list(pairwise([*np.unique(work // BATCH_PAIRS, return_index=True)[1].tolist(), listeners]))


def _groups(table: Any, first: int, end: int) -> list[Array]:
    starts, *columns = table
    return [starts[first : end + 1] - starts[first], *(c[starts[first] : starts[end]] for c in columns)]


class Batch:
    def __init__(self, listeners: Listeners, knowledge: Knowledge, settings: Settings) -> None:
        self.pairs, self.events, self.points = listeners
        self.knowledge, self.catalogue, self.settings = knowledge, knowledge.catalogue, settings
        self.size, self.tracks = len(self.pairs.starts) - 1, Ragged(self.pairs.starts, self.pairs.track)

    @cached_property
    def owner(self) -> Array:
        """Each pair's listener."""
        return owners_of(self.pairs.starts)

    @cached_property
    def liked(self) -> Array:
        """Whether each pair has a positive score."""
        return self.pairs.score > 0

    @cached_property
    def history(self) -> Array:
        """A row of `model.history.HISTORY` for each pair."""
        return history_of(self.pairs, self.events)

    @cached_property
    def matches(self) -> Matches:
        shared = self.knowledge.vectors, self.knowledge.merged.centres, self.knowledge.shortlists
        return match_points(self.pairs, self.points, *shared, self.settings.merge.exact)

    @cached_property
    def extra(self) -> Array:
        """How many more candidates each listener is worth, for the length of their history."""
        return np.clip((np.diff(self.pairs.starts) - SHORT_HISTORY) // TRACKS_PER_EXTRA, 0, MOST_EXTRA)


def once(work: Callable[[Any], T]) -> Callable[[Any], T]:
    """Keeps the result with the batch or the catalogue, so that sources, features and rules can share it."""
    key = f"{work.__module__}.{work.__name__}"

    @wraps(work)
    def kept(holder: Any) -> T:
        if key not in vars(holder):
            vars(holder)[key] = work(holder)
        return vars(holder)[key]

    return kept
