"""What ranking works from: what is known of all tracks, and of one batch of listeners."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, Ragged, column, starts_of
from mcta_tasks.model.cascade import Shortlists
from mcta_tasks.model.merging import Merged
from mcta_tasks.model.points import Points
from mcta_tasks.model.scores import Events, Pairs
from mcta_tasks.model.together import Neighbours

BATCH_PAIRS = 40_000
TRACK_FEATURES = ("listeners", "trend", "surge", "momentum", "freshness", "arrivals", "loyalty", "track_age")


class Catalogue(NamedTuple):
    artist: Array
    """A number for each track's artist, or -1."""
    allowed: Array
    trending: Array
    """The allowed tracks that anyone played in the window, most popular now first."""
    trends: Array
    """Whether each track is among them."""
    by_artist: Ragged
    """The same tracks, for each artist."""
    features: Array
    """TRACK_FEATURES of each track."""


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
        pairs, events, points = self
        rows = slice(first, end + 1)
        return Listeners(
            pairs._replace(starts=pairs.starts[rows]),
            events._replace(starts=events.starts[rows]),
            points._replace(starts=points.starts[rows]),
        )

    def batches(self) -> Iterator[tuple[int, "Listeners"]]:
        """Batches whose candidates fit in the processor's cache, each with its first listener's row."""
        work = self.pairs.starts - self.pairs.starts[0] + 50 * np.arange(len(self.pairs.starts))
        firsts = np.unique(work[:-1] // BATCH_PAIRS, return_index=True)[1].tolist()
        for first, end in zip(firsts, [*firsts[1:], len(work) - 1], strict=False):
            yield first, self.between(first, end)


def catalogue_of(chart: pl.DataFrame, drop_unavailable: bool = True) -> Catalogue:
    artist = chart["artist"].rank("dense").cast(pl.Int32).fill_null(0).to_numpy() - 1
    allowed = column(chart, "available") | (not drop_unavailable)
    trend = column(chart, "trend")
    trending = np.argsort(-trend, kind="stable").astype(np.int32)
    trends = allowed & (trend > 0)
    trending = trending[trends[trending]]
    named = trending[artist[trending] >= 0]
    starts = starts_of(np.bincount(artist[named], minlength=artist.max() + 1))
    by_artist = Ragged(starts, named[np.argsort(artist[named], kind="stable")])
    return Catalogue(artist, allowed, trending, trends, by_artist, _track_features(chart))


def _track_features(chart: pl.DataFrame) -> Array:
    """Shares rather than counts, so that a ranker still holds when the service has grown."""
    listeners, trend, surge = pl.col("listeners"), pl.col("trend"), pl.col("surge")
    features = chart.select(
        listeners=listeners / listeners.top_k(100).mean(),
        trend=trend / trend.top_k(100).mean(),
        surge=surge / surge.top_k(100).mean(),
        momentum=trend / (listeners + 2),
        freshness=pl.col("newcomers") / (listeners + 2),
        arrivals="arrivals",
        loyalty=(pl.col("repeaters") + 1) / (listeners + 3),
        track_age=pl.col("age").clip(upper_bound=120),
    )
    return features.select(TRACK_FEATURES).fill_nan(0).cast(pl.Float32).to_numpy(order="c", writable=True)
