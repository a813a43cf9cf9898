"""The weekly models as of today: under today's numbers, and with the tracks first played since."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.step import Step
from mcta_tasks.gates.figures import Figures, Totals
from mcta_tasks.model.arrays import (
    Array,
    Ragged,
    column,
    grouped,
    has_vector,
    matrix_of,
    owners_of,
    rows_of,
    scattered,
    unit,
)
from mcta_tasks.model.embedding import fold_in
from mcta_tasks.model.factors import sums
from mcta_tasks.model.sampling import numbers_of
from mcta_tasks.model.similarity import similar_tracks
from mcta_tasks.model.together import Neighbours, joined, played_together, renumbered
from mcta_tasks.ranking.catalogue import artists_of
from mcta_tasks.steps.arrays import SAMPLED, as_columns, neighbours_in, sample_share, sampled_plays


def link(given: Inputs) -> tuple[pl.DataFrame, pl.DataFrame]:
    chart, settings = given.read(tables.CHART, columns=["age", "listeners", "performer"]), given.settings
    ids, listeners = given.read(tables.TRACK_IDS, columns=["key", "track"]), column(chart, "listeners")

    def numbered(table: tables.Table, name: str, width: int = 0) -> tuple[Array, Array]:
        rows = (rows := given.read(table)).with_columns(track=numbers_of(rows["key"], *ids))
        rows = rows.filter(pl.col("track") >= 0, pl.col("track").is_first_distinct())
        return column(rows, "track"), matrix_of(rows[name], width)

    days = (given.as_of - given.made_as_of(tables.NEIGHBOURS)).days
    weekly, newer = given.read(tables.NEIGHBOURS), column(chart, "age") < days
    together = renumbered(neighbours_in(weekly), numbers_of(weekly["key"], *ids), len(chart))
    if days:
        together = joined(
            together, _since_monday(given, days, newer & (np.diff(together.starts) == 0), listeners)
        )

    tracks, learnt = numbered(tables.VECTORS, "vector", settings.embedding.size)
    vectors = np.zeros((len(chart), settings.embedding.size), np.float32)
    vectors[tracks] = learnt
    fold_in(vectors, newer, together)
    present, similar = np.flatnonzero(has_vector(vectors)), Ragged(np.zeros(len(chart) + 1, int), tracks[:0])
    if settings.ranker.method == "cascade":
        similar = similar_tracks(vectors, listeners, settings.cluster)
    links = {
        "vector": scattered(present, vectors[present], len(chart)),
        "factors": scattered(*numbered(tables.TRACK_FACTORS, "factors"), len(chart)),
        "similar": similar.series(),
    }
    return pl.DataFrame(links | as_columns(together)), _artists(given, chart, present, unit(vectors[present]))


def _since_monday(given: Inputs, days: int, newer: Array, listeners: Array) -> Neighbours:
    """The links to and from the newer tracks."""
    found = played_together(*sampled_plays(given, days), listeners * sample_share(given))
    return found.where(newer[found.track] | newer[owners_of(found.starts)])


def _artists(given: Inputs, chart: pl.DataFrame, tracks: Array, vectors: Array) -> pl.DataFrame:
    """An artist's vector is the mean of their tracks', each by its listeners."""
    artist, names = artists_of(chart)
    own = grouped(artist[tracks] + 1, len(names) + 1)
    mean = sums(own, 1 + column(chart, "listeners")[tracks[own.values]], vectors)[1:]
    found = pl.DataFrame({"artist": names, "vector": rows_of(unit(mean))})
    return found.join(given.read(tables.ARTIST_FACTORS), on="artist", how="left", maintain_order="left")


def figures(run: Run, totals: Totals) -> dict[str, Figures]:
    return {"links": {"tracks_lost": run.rows(tables.SONGS) - totals["rows"]["links"]}}


STEP = Step(
    link,
    "Bring the weekly models up to date",
    reads=(
        *SAMPLED,
        tables.CHART,
        tables.VECTORS,
        tables.NEIGHBOURS,
        tables.TRACK_FACTORS,
        tables.ARTIST_FACTORS,
    ),
    settings=(
        "embedding.size",
        "ranker.method",
        "cluster.threshold",
        "cluster.similarity",
        "cluster.known_listeners",
        "cluster.cut",
    ),
    writes=(tables.LINKS, tables.ARTISTS),
    figures=figures,
)
