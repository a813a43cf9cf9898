"""What ranking knows of each track."""

from functools import cached_property

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, Ragged, column, starts_of
from mcta_tasks.model.together import Neighbours
from mcta_tasks.tables import SIMILAR_ARTISTS

DORMANT_DAYS = 14


class Catalogue:
    """Training has only the chart. Today's lists have the table `catalogue` and the rest too."""

    def __init__(
        self,
        chart: pl.DataFrame,
        allowed: Array,
        similar: pl.DataFrame | None = None,
        is_open: Array | None = None,
    ) -> None:
        self.chart, self.size = chart, len(chart)
        self.allowed = allowed
        """Whether any list may hold each track."""
        self.artist = chart["performer"].rank("dense").cast(pl.Int32).fill_null(0).to_numpy() - 1
        """A number for each track's artist, or -1."""
        self.artists = int(self.artist.max(initial=-1)) + 1
        self.work = column(
            chart.select(pl.when(pl.col("work").is_duplicated()).then("work").otherwise(-1)), "work"
        )
        """A number that versions of one title share, or -1."""
        self.similar, self.is_open = similar, is_open
        """The table of similar artists, and whether each recording may be served."""
        latest = column(chart, "latest")
        self.dormant = latest < latest.max(initial=0) - DORMANT_DAYS
        """Whether nobody has played each track for weeks."""
        trend = column(chart, "trend")
        order = np.lexsort((-trend, self.dormant)).astype(np.int32)
        self.popular = order[(allowed & (trend > 0))[order]]
        """The allowed tracks that anyone played in the window, most popular now first."""
        self.trending = self.popular[~self.dormant[self.popular]]
        named = self.popular[self.artist[self.popular] >= 0]
        starts = starts_of(np.bincount(self.artist[named], minlength=self.artists))
        self.by_artist = Ragged(starts, named[np.argsort(self.artist[named], kind="stable")])
        """The popular tracks of each artist."""

    @cached_property
    def track_by(self) -> Array:
        """A track by each artist, to stand for them in a reason."""
        artist, first = np.unique(self.artist, return_index=True)
        return first[artist >= 0].astype(np.int32)

    @cached_property
    def similar_artists(self) -> Neighbours:
        """For each artist, the nearest with whom they share a listener."""
        similar = (SIMILAR_ARTISTS.empty() if self.similar is None else self.similar).filter(
            pl.col("cosine") > 0
        )
        number = pl.Enum(self.chart["performer"].gather(self.track_by))
        links = similar.with_columns(
            pl.col("artist", "neighbour").cast(number).to_physical().cast(pl.Int32)
        ).sort("artist", "rank")
        starts = starts_of(np.bincount(links["artist"], minlength=self.artists))
        return Neighbours(starts, column(links, "neighbour"), column(links, "cosine").astype(np.float32))
