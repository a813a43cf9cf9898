"""What ranking knows of each track."""

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, Ragged, column, starts_of


class Catalogue:
    def __init__(self, chart: pl.DataFrame, allowed: Array) -> None:
        self.chart, self.size = chart, len(chart)
        self.allowed = allowed
        """Whether any list may hold each track."""
        self.artist = chart["artist"].rank("dense").cast(pl.Int32).fill_null(0).to_numpy() - 1
        """A number for each track's artist, or -1."""
        self.artists = int(self.artist.max(initial=-1)) + 1
        trend = column(chart, "trend")
        trending = np.argsort(-trend, kind="stable").astype(np.int32)
        self.trending = trending[(allowed & (trend > 0))[trending]]
        """The allowed tracks that anyone played in the window, most popular now first."""
        named = self.trending[self.artist[self.trending] >= 0]
        starts = starts_of(np.bincount(self.artist[named], minlength=self.artists))
        self.by_artist = Ragged(starts, named[np.argsort(self.artist[named], kind="stable")])
        """The same tracks, for each artist."""
