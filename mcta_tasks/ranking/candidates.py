"""Candidates, and how a source, a feature and a rule declare themselves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, starts_of
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.settings import Settings

OF_OWN_MUSIC = ("for_you", "mix")
"""The other lists are of new music."""


class Proposal(NamedTuple):
    """Tracks that a source puts forward, in order of listener."""

    user: Array
    track: Array
    via: Array | int = -1
    """The listener's own pair that led to each, if one did."""

    def first(self, most: int) -> Proposal:
        """Each listener's."""
        kept = np.arange(len(self.user)) - starts_of(np.bincount(self.user))[self.user] < most
        return Proposal(*(values[kept] for values in np.broadcast_arrays(*self)))


class Candidates(NamedTuple):
    """A group for each list that is to be made."""

    starts: Array
    user: Array
    track: Array
    pair: Array
    """The row in the batch's pairs, or -1 for a track that is new to the listener."""
    source: Array
    via: Array

    def take(self, starts: Array, rows: Array) -> Candidates:
        return Candidates(starts, *(np.take(values, rows) for values in self[1:]))


class Reason(NamedTuple):
    """Each is one value, or one for each candidate."""

    phrase: Array | int = 0
    """Which of the source's phrases."""
    subject: Array | int = 0
    """A track for {track} or {artist}, or a number for {times}."""
    months: Array | int = 0
    """For "in the last 5 months" to follow."""


@dataclass(frozen=True)
class Source:
    propose: Callable[[Batch], Proposal]
    phrases: tuple[str, ...]
    """Each may be several with `|` between them. The first whose names may be shown is used."""
    reason: Callable[[Batch, Candidates], Reason] = lambda batch, shown: Reason()
    """For those of its candidates that a list shows."""


class Values(NamedTuple):
    table: Array
    """A column for each of a feature's columns."""
    rows: Array | None = None
    """Each candidate's row of it, or -1 for zeros. By default the table has a row for each candidate."""


@dataclass(frozen=True)
class Feature:
    about: str
    """What `mcta explain` calls its part of a score."""
    columns: Mapping[str, str]
    """Each name, and what it means."""
    values: Callable[[Batch, Candidates], Values]
    kinds: tuple[str, ...] = ("new", "familiar")
    """The rankers that see it."""
    source: str = ""
    """It is zero if `ranker.without` names this source."""


class Limit(NamedTuple):
    key: Array
    """A number for each candidate, or -1 for one that is not limited."""
    most: int
    """How many of any ten in a row may share a key."""


@dataclass(frozen=True)
class Rule:
    """It has one or more of these. It is told a list's name, which for any mix is `mix`."""

    allows: Callable[[pl.DataFrame, Settings], Array | bool] | None = None
    """Which tracks of the chart any list may hold."""
    bars: Callable[[Batch, Candidates, str], Array | bool] | None = None
    """Which candidates this list may not hold."""
    weighs: Callable[[Batch, Candidates, str], Array | int] | None = None
    """What each score counts for in choosing today's top ten. At 0 a track rests, after all others."""
    limit: Callable[[Batch, Candidates, str], Limit | None] | None = None
    """Which candidates this list must keep apart."""


def because_of_lead(batch: Batch, shown: Candidates) -> Reason:
    return Reason(subject=track_of(batch, shown.via))


def track_of(batch: Batch, pair: Array) -> Array:
    """For -1 it is one past the last track, which has no name."""
    return np.append(batch.pairs.track, batch.catalogue.size).take(pair)


def of_own(mask: Array, candidates: Candidates) -> Array:
    """A mask over the batch's pairs, as one over the candidates. It is false for new tracks."""
    return np.append(mask, False).take(candidates.pair)
