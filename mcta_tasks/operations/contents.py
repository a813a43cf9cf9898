"""A finished run, in the shape that the database takes."""

from typing import Any

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.run import Run
from mcta_tasks.model.arrays import Array, Ragged, column, starts_of
from mcta_tasks.model.together import Neighbours
from mcta_tasks.ranking.catalogue import Catalogue, artists_of
from mcta_tasks.ranking.placing import pick
from mcta_tasks.ranking.reasons import FIRST_PHRASE, NOTHING, phrase_texts
from mcta_tasks.ranking.rules import allowed_tracks
from mcta_tasks.serving import items
from mcta_tasks.serving.contents import Contents
from mcta_tasks.steps.arrays import neighbours_in
from mcta_tasks.store.keys import key_of

# A request may rule most of them out.
FEWEST_ARTIST_TRACKS = 10


def contents_of(run: Run, key: str, report: dict[str, Any]) -> Contents:
    settings, chart = run.settings, run.read(tables.CATALOGUE)
    catalogue = Catalogue(chart, allowed_tracks(chart, settings), artists_of(chart))
    usual = np.where(catalogue.allowed, chart["recording"].fill_null(-1), np.int32(-1))
    trending = _trending(catalogue, settings.lists.artist_cap, settings.lists.length)
    popular = FIRST_PHRASE["trending"]
    trend = column(chart, "trend")[trending]
    shares = np.minimum.accumulate(trend / trend[:1].max(initial=1e-30))
    # A work goes by its first track.
    work = pl.when(pl.col("work").is_duplicated()).then(pl.min("index").over("work"))
    recordings = run.read(tables.RECORDINGS)
    recordings = recordings.hstack(chart.with_row_index().select("performer", work=work)[recordings["track"]])
    similar = run.read(tables.SIMILAR_ARTISTS).filter(pl.col("cosine") > 0)
    phrases = run.read(tables.PHRASES)["phrase"]
    phrases.append(pl.Series([NOTHING, popular, popular + 1], dtype=phrases.dtype))
    return Contents(
        as_of=run.as_of,
        run=key,
        settings=shaping_key(run),
        report=report,
        chunks=((run.read(tables.LISTS, n), run.read(tables.PROFILES, n)) for n in range(run.chunks)),
        recordings=recordings.with_columns(pl.col("available") | (not settings.lists.drop_unavailable)),
        phrases=phrase_texts(phrases.unique().sort().to_numpy(), chart),
        trending=items.pack(
            usual[trending], popular + catalogue.dormant[trending], NOTHING, shares
        ).tobytes(),
        similar_artists=similar.with_columns(rank=pl.int_range(1, pl.len() + 1).over("artist")),
        artist_tracks=_artist_tracks(
            chart.filter(catalogue.allowed), max(FEWEST_ARTIST_TRACKS, settings.artists.tracks)
        ),
        similar_tracks=_similar_tracks(run, usual),
        next_tracks=_servable(run.read(tables.FOLLOWERS), usual),
    )


def shaping_key(run: Run) -> str:
    """A key of the settings that shape the lists."""
    names = {name for step in run.plan.values() for name in step.settings if not name.startswith("exclude")}
    return key_of(run.settings.flat(sorted(names)))


def _trending(catalogue: Catalogue, cap: int, length: int) -> Array:
    """Spaced as a list is, and then the rest of the top, for requests that rule most of it out."""
    top = catalogue.popular[: items.MAX_ITEMS]
    keys = np.column_stack(
        [
            (catalogue.artist[top] + 1) * bool(cap),
            (catalogue.work[top] + catalogue.artists + 2) * (catalogue.work[top] >= 0),
        ]
    )
    order = Ragged(starts_of([len(top)]), np.arange(len(top)))
    rows = pick(
        order, np.zeros(len(top), np.int8), keys.astype(np.int32).ravel(), np.array([cap, 1]), length
    )[0].values
    return top[np.concatenate([rows, np.delete(order.values, rows)]) if len(rows) == length else rows]


def _similar_tracks(run: Run, usual: Array) -> Neighbours:
    """Weights are shares of the nearest's, which stay the same while neither track is played."""
    links = _servable(run.read(tables.LINKS, columns=["neighbours", "weights"]), usual)
    sizes = np.diff(links.starts)
    nearest = links.weight[links.starts[:-1][sizes > 0]].repeat(sizes[sizes > 0])
    return links._replace(weight=np.divide(links.weight, nearest, out=nearest).round(2, out=nearest))


def _servable(table: pl.DataFrame, usual: Array) -> Neighbours:
    """To each track's usual recording, if it has one."""
    links = neighbours_in(table)
    recording = usual[links.track]
    return links._replace(track=recording).where(recording >= 0)


def _artist_tracks(chart: pl.DataFrame, most: int) -> pl.DataFrame:
    """Each artist's tracks with most listeners."""
    heard = chart.filter(pl.col("performer").is_not_null(), pl.col("listeners") > 0)
    ranked = heard.select("listeners", "recording", artist="performer").sort(
        -pl.col("listeners"), "recording"
    )
    return ranked.with_columns(rank=pl.int_range(1, pl.len() + 1).over("artist")).filter(
        pl.col("rank") <= most
    )
