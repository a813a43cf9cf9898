"""What ranking knows of each track."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, Ragged, column, grouped, starts_of
from mcta_tasks.model.popularity import in_season, is_dormant
from mcta_tasks.model.sampling import fingerprints
from mcta_tasks.model.together import Neighbours
from mcta_tasks.tables import SIMILAR_ARTISTS


class Artists(NamedTuple):
    of_track: Array
    """A number for each track's artist, or -1."""
    names: pl.Series


def artists_of(songs: pl.DataFrame) -> Artists:
    names = songs["performer"].unique().drop_nulls().sort()
    numbers = songs["performer"].cast(pl.Enum(names)).to_physical().cast(pl.Int32)
    return Artists(numbers.fill_null(-1).to_numpy(writable=True), names)


class Catalogue:
    """Training has only the chart. Today's lists have the table `catalogue` and the rest too."""

    def __init__(
        self,
        chart: pl.DataFrame,
        allowed: Array,
        artists: Artists,
        similar: pl.DataFrame | None = None,
        is_open: Array | None = None,
    ) -> None:
        self.chart, self.size = chart, len(chart)
        self.allowed = allowed
        """Whether any list may hold each track."""
        (self.artist, self.names), self.artists = artists, len(artists.names)
        work = column(chart, "work")
        self.work = np.where(np.bincount(work)[work] > 1, work, -1)
        """A number that versions of one title share, or -1."""
        self.similar, self.is_open = similar, is_open
        """The table of similar artists, and whether each recording may be served."""
        self.dormant = is_dormant(column(chart, "latest"))
        trend = column(chart, "trend")
        played = np.flatnonzero(allowed & (trend > 0)).astype(np.int32)
        self.popular = played[np.lexsort((-trend[played], self.dormant[played]))]
        """The allowed tracks that anyone played in the window, most popular now first."""
        self.trending = self.popular[~self.dormant[self.popular]]
        named = self.popular[self.artist[self.popular] >= 0]
        starts, rows = grouped(self.artist[named], self.artists)
        self.by_artist = Ragged(starts, named[rows])
        """The popular tracks of each artist."""

    @cached_property
    def key(self) -> Array:
        """A hash for each track, which stays from day to day."""
        return column(self.chart, "key")

    @cached_property
    def act_key(self) -> Array:
        """That of its artist, or its own if it has none."""
        return np.where(
            self.artist < 0, self.key, np.append(fingerprints(self.names), np.uint64(0))[self.artist]
        )

    @cached_property
    def in_season(self) -> Array:
        return in_season(column(self.chart, "latest"), column(self.chart, "listeners"))

    @cached_property
    def similar_artists(self) -> Neighbours:
        """For each artist, the nearest with whom they share a listener."""
        similar = SIMILAR_ARTISTS.empty() if self.similar is None else self.similar
        numbers = pl.col("artist", "neighbour").cast(pl.Enum(self.names), strict=False).to_physical()
        links = similar.filter(pl.col("cosine") > 0).with_columns(numbers.cast(pl.Int32)).drop_nulls()
        links = links.sort("artist", "rank")
        starts = starts_of(np.bincount(links["artist"], minlength=self.artists))
        return Neighbours(starts, column(links, "neighbour"), column(links, "cosine").astype(np.float32))
