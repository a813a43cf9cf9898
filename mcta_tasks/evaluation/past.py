"""All that a rival may know: the events before the as-of date."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

from mcta_tasks.errors import MctaError
from mcta_tasks.model import counting
from mcta_tasks.model.measures import HIT_EVENTS
from mcta_tasks.tables import TIME

Scorer = Callable[[np.ndarray], np.ndarray]
"""A fitted rival: for some listeners, a row each with a score for every track. -inf is never offered."""

IS_HIT = pl.col("event").is_in(HIT_EVENTS)


class CannotRun(MctaError):
    """A model lacks an input or an extra. The others are still scored."""


def midnight(day: date) -> pl.Expr:
    return pl.lit(day).cast(TIME)


@dataclass(frozen=True)
class Past:
    as_of: date
    listeners: pl.DataFrame
    """user, user_id, plays: everyone with an event in the window."""
    tracks: pl.DataFrame
    """track, track_id, listeners, artist, labels: the window's tracks, those with most listeners first."""
    plays: pl.DataFrame
    """user, track, timestamp: the window's full plays, likes and downloads, by listener and time."""
    known: csr_matrix
    """By listener and track: whether there was ever an event, even before the window."""

    @cached_property
    def counts(self) -> csr_matrix:
        return csr_matrix((np.ones(len(self.plays)), _cells(self.plays)), shape=self.known.shape)

    def faded(self, half_life: float) -> pl.DataFrame:
        age = (midnight(self.as_of) - pl.col("timestamp")).dt.total_seconds() / 86_400
        return counting.faded(self.plays.with_columns(age=age), half_life)

    def weights(self, half_life: float) -> csr_matrix:
        """The same, by listener and track."""
        pairs = self.faded(half_life)
        return csr_matrix((pairs["weight"].to_numpy(), _cells(pairs)), shape=self.known.shape)


def look_back(events: pl.DataFrame, catalogue: pl.DataFrame, as_of: date, window_days: int) -> Past:
    """Even the numbering of listeners and tracks comes from earlier events alone."""
    before = events.lazy().filter(pl.col("timestamp") < midnight(as_of))
    in_window = pl.col("timestamp") >= midnight(as_of - timedelta(window_days))
    window = before.filter(in_window)
    listeners = window.group_by("user_id").agg(plays=IS_HIT.sum()).sort("user_id").with_row_index("user")
    tracks = (
        window.group_by("track_id")
        .agg(listeners=pl.col("user_id").filter(IS_HIT).n_unique())
        .join(catalogue.lazy().select("track_id", "artist", "labels"), on="track_id", how="left")
        .sort("listeners", "track_id", descending=[True, False])
        .with_row_index("track")
    )
    rows, columns = listeners.collect(), tracks.collect()
    numbered = (
        before.join(rows.lazy(), on="user_id")
        .join(columns.lazy(), on="track_id")
        .select("user", "track", "timestamp", counts=IS_HIT & in_window)
        .collect()
    )
    known = csr_matrix((np.ones(len(numbered), bool), _cells(numbered)), shape=(len(rows), len(columns)))
    plays = numbered.filter("counts").drop("counts").sort("user", "timestamp", "track")
    return Past(as_of, rows, columns, plays, known)


def _cells(events: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return events["user"].to_numpy(), events["track"].to_numpy()
