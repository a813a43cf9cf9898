"""A finished run, in the shape that the database takes."""

from typing import Any

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.run import Run
from mcta_tasks.model.arrays import Ragged, column, starts_of
from mcta_tasks.ranking.catalogue import Catalogue
from mcta_tasks.ranking.reasons import FIRST_PHRASE, NOTHING, phrase_texts
from mcta_tasks.ranking.rules import allowed_tracks
from mcta_tasks.serving import items
from mcta_tasks.serving.contents import Contents
from mcta_tasks.store.keys import key_of

SIMILAR_TRACKS = 20


def contents_of(run: Run, key: str, report: dict[str, Any]) -> Contents:
    settings = run.settings
    chart = run.read(tables.CHART).with_row_index("track")
    catalogue = Catalogue(chart, allowed_tracks(chart, settings))
    trending = catalogue.trending[: settings.lists.length]
    trend = column(chart, "trend")[trending]
    shares, popular = trend / trend.max(initial=1e-30), FIRST_PHRASE["trending"]
    return Contents(
        as_of=run.as_of,
        run=key,
        settings=shaping_key(run),
        report=report,
        lists=(run.read(tables.LISTS, chunk) for chunk in range(run.chunks)),
        tracks=chart.select("track", "track_id", "title", "artist"),
        phrases=phrase_texts(np.union1d(run.read(tables.PHRASES)["phrase"], [NOTHING, popular]), chart),
        trending=items.pack(trending, popular, NOTHING, shares).tobytes(),
        similar_tracks=_similar_tracks(run, pl.Series(catalogue.allowed)),
        similar_artists=run.read(tables.SIMILAR_ARTISTS),
        artist_tracks=_artist_tracks(chart.filter(catalogue.allowed), settings.artists.tracks),
    )


def shaping_key(run: Run) -> str:
    """A key of the settings that shape the lists."""
    names = {name for step in run.plan.values() for name in step.settings if not name.startswith("exclude")}
    return key_of(run.settings.flat(sorted(names)))


def _similar_tracks(run: Run, allowed: pl.Series) -> pl.DataFrame:
    links = run.read(tables.NEIGHBOURS)
    links = links.filter(allowed.gather(links["neighbour"]))
    links = links.filter(pl.int_range(pl.len()).over("track") < SIMILAR_TRACKS)
    track, sizes = np.unique(column(links, "track"), return_counts=True)
    near = items.pack(column(links, "neighbour"), NOTHING, NOTHING, column(links, "weight"))
    return pl.DataFrame({"track": track.astype(np.uint32), "items": Ragged(starts_of(sizes), near).packed()})


def _artist_tracks(chart: pl.DataFrame, most: int) -> pl.DataFrame:
    """Each artist's tracks with most listeners."""
    return (
        chart.filter(pl.col("artist").is_not_null(), pl.col("listeners") > 0)
        .sort("artist", -pl.col("listeners"), "track")
        .select("artist", pl.int_range(1, pl.len() + 1).over("artist").alias("rank"), "track")
        .filter(pl.col("rank") <= most)
    )
