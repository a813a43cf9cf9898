"""A finished run, in the shape that the database takes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.arrays import column, starts_of
from mcta_tasks.pipeline.items import pack
from mcta_tasks.pipeline.plan import SECTIONS
from mcta_tasks.pipeline.run import Run
from mcta_tasks.ranking.knowledge import catalogue_of
from mcta_tasks.ranking.reasons import Phrase, phrase_texts
from mcta_tasks.serving.edition import Edition
from mcta_tasks.store.keys import key_of

SIMILAR_TRACKS = 20


def edition_of(run: Run, key: str, report: dict[str, Any]) -> Edition:
    settings = run.settings
    chart = run.read(tables.CHART).with_row_index("track")
    catalogue = catalogue_of(chart, settings.lists.drop_unavailable)
    trending = catalogue.trending[: settings.lists.length]
    trend = column(chart, "trend")[trending]
    shares = trend / trend.max(initial=1e-30)
    return Edition(
        as_of=run.as_of,
        run=key,
        settings=key_of(settings.model_dump(include=SECTIONS - {"exclude"})),
        report=report,
        lists=_lists(run),
        tracks=chart.select("track", "track_id", "title", "artist"),
        phrases=phrase_texts(np.unique(column(run.read(tables.PHRASES), "phrase")), chart),
        trending=pack(starts_of([len(trending)]), trending, Phrase.popular, 0, shares).item(),
        similar_tracks=_similar_tracks(run, pl.Series(catalogue.allowed)),
        similar_artists=run.read(tables.SIMILAR_ARTISTS),
        artist_tracks=_artist_tracks(chart.filter(catalogue.allowed), settings.artists.tracks),
    )


def _lists(run: Run) -> Iterator[pl.DataFrame]:
    """Each chunk is read while the database takes the one before."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(run.read, tables.LISTS, 0)
        for chunk in range(1, run.chunks + 1):
            lists = coming.result()
            if chunk < run.chunks:
                coming = reader.submit(run.read, tables.LISTS, chunk)
            yield lists.drop("eligible")


def _similar_tracks(run: Run, allowed: pl.Series) -> pl.DataFrame:
    links = run.read(tables.NEIGHBOURS)
    links = links.filter(allowed.gather(links["neighbour"]))
    links = links.filter(pl.int_range(pl.len()).over("track") < SIMILAR_TRACKS)
    track, sizes = np.unique(column(links, "track"), return_counts=True)
    items = pack(starts_of(sizes), column(links, "neighbour"), 0, 0, column(links, "weight"))
    return pl.DataFrame({"track": track.astype(np.uint32), "items": items})


def _artist_tracks(chart: pl.DataFrame, most: int) -> pl.DataFrame:
    """Each artist's tracks with most listeners."""
    return (
        chart.filter(pl.col("artist").is_not_null(), pl.col("listeners") > 0)
        .sort("artist", -pl.col("listeners"), "track")
        .select("artist", pl.int_range(1, pl.len() + 1).over("artist").alias("rank"), "track")
        .filter(pl.col("rank") <= most)
    )
